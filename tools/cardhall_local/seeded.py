"""The services of a hall whose deals repeat. `cardhall up --seed` runs this in place of `serve`."""

import sys
from hashlib import sha256

from cardhall_domain import deal
from cardhall_domain.rules import Cards
from cardhall_domain.table import Table
from cardhall_domain.table.play import next_setup
from cardhall_runtime.errors import StartupError
from cardhall_tooling.errors import printable
from cardhall_tooling.serving import run_service


class SeededRig:
    """It keeps no state and reads no table's id, so a restart or another table changes nothing."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def dealer(self, table_id: str) -> int:
        return int.from_bytes(self._draw("dealer"))

    def order(self, table: Table) -> Cards:
        setup = next_setup(table)
        return deal.shuffle(self._draw("order", setup.round), table.terms.game.deck(setup))[0]

    def secret(self, round: int) -> bytes:
        return self._draw("secret", round)

    def bot_seed(self, table: Table) -> int:
        turns = (seat.turn for seat in table.seats if seat.bot)
        return int.from_bytes(self._draw("bots", *turns))

    def _draw(self, purpose: str, *numbers: int) -> bytes:
        return sha256(" ".join(map(str, (self._seed, purpose, *numbers))).encode()).digest()


def main(service: str, seed: int) -> None:
    rigging: dict[str, dict[str, object]] = {
        "table": {"rig": SeededRig(seed)},
        "lobby": {"by_lot": False},
    }
    try:
        run_service(service, **rigging.get(service, {}))
    except StartupError as error:
        sys.exit(f"Error: {printable(str(error))}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
