# One image for every service and command: `docker build -t cardhall:dev .`
ARG BASE=python:3.11-slim-trixie

FROM ${BASE} AS build
WORKDIR /src
COPY . .
RUN pip install --no-cache-dir --constraint requirements.lock uv
ENV UV_PYTHON=python3 UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
RUN uv build --wheel --build-constraints requirements.lock --out-dir /wheels
# Bytecode is made now, because a read-only image would otherwise make it at every start.
RUN uv venv /opt/cardhall \
    && uv pip install --python /opt/cardhall --constraints requirements.lock \
        --only-binary :all: --compile-bytecode /wheels/cardhall-*.whl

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
