"""The `cardhall` command, with a scoring service that makes no events. For `bench.feed`."""

from contextlib import ExitStack
from unittest.mock import patch

from cardhall_cli.main import main


async def _do_nothing(*_: object) -> None:
    pass


def _make_nothing(*_: object) -> tuple[()]:
    return ()


_REPLACED = {
    "chips.ledger.emit": _do_nothing,
    "chips.ledger.entry_event": _make_nothing,
    "chips.stakes.emit": _do_nothing,
    "chips.stakes.entry_event": _make_nothing,
    "journals.grants.emit": _do_nothing,
    "ratings.emit": _do_nothing,
    "ratings._event": _make_nothing,
    "fold.saving._tell_the_feed": _do_nothing,
    "feed.publisher.Publisher.run": _do_nothing,
}

if __name__ == "__main__":
    with ExitStack() as patches:
        for name, stand_in in _REPLACED.items():
            patches.enter_context(patch(f"cardhall_scoring.{name}", stand_in))
        main(prog_name="cardhall")
