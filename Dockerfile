# One image for every service and command: `docker build -t cardhall:dev .`
ARG BASE=python:3.11-slim-trixie

FROM ${BASE} AS build
WORKDIR /src
COPY . .
RUN pip install --no-cache-dir --constraint requirements.lock uv
RUN sh scripts/install_release.sh /opt/cardhall

FROM ${BASE}
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /nonexistent cardhall
COPY --from=build /opt/cardhall /opt/cardhall
ENV PATH=/opt/cardhall/bin:$PATH
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# Process 1 never gets a signal that it has no handler for. Python handles this one from its start,
# and a service stops on it as on SIGTERM.
STOPSIGNAL SIGINT
ENTRYPOINT ["cardhall"]
CMD ["--help"]
