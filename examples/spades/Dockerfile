# cardhall's image with this game added: `docker build -t cardhall-spades:dev .`
ARG CARDHALL=cardhall:dev

FROM ${CARDHALL} AS build
USER root
COPY . /game
# The game may bring packages of its own, but may not replace one of the hall's.
RUN pip --python /opt/cardhall list --format freeze > /hall.txt \
    && pip --python /opt/cardhall install --constraint /hall.txt /game

FROM ${CARDHALL}
COPY --from=build /opt/cardhall /opt/cardhall
# No service starts beside a game that cannot be loaded, so find that out here.
RUN cardhall rules test spades --matches 1
