"""What this process knows to be wrong, for `cardhall admin status` and for alerts."""

import time
from enum import StrEnum, auto

MAX_SENTENCE_CHARACTERS = 500


class Kind(StrEnum):
    """Each has an alert in deploy/monitoring/alerts.yml."""

    CLOCK_SKEW = auto()
    DATABASE_FAILING = auto()
    HALL_FULL = auto()
    POOLS_REFUSED = auto()
    SCORING_FAILING = auto()
    SLOW_GAME = auto()
    """A game's code ran too long, or raised."""
    STAKES_STUCK = auto()
    TABLE_REFUSED = auto()
    TABLES_STUCK = auto()
    TRIM_HELD_BACK = auto()


_latest: dict[Kind, tuple[str, float]] = {}


def report(kind: Kind, sentence: str, *, for_s: float = 60) -> None:
    """It stands for that long, or until the next report of its kind. It may not name a card."""
    _latest[kind] = sentence[:MAX_SENTENCE_CHARACTERS], time.monotonic() + for_s


def clear(kind: Kind) -> None:
    _latest.pop(kind, None)


def current() -> dict[Kind, str]:
    now = time.monotonic()
    return {kind: sentence for kind, (sentence, until) in _latest.copy().items() if now < until}
