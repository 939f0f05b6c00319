"""What can happen at a table. The events are the same for every game."""

from dataclasses import dataclass
from typing import TypeAlias

from cardhall_domain.refusal import Reason
from cardhall_domain.rules import Cards, Carry, Move, Mover
from cardhall_domain.table.state import Commitment, Ending, Leaving, Standing, Terms


@dataclass(frozen=True, slots=True)
class Opened:
    at: int
    terms: Terms
    dealer: int
    """Who deals first, or the next playing seat to their left."""
    carry: Carry
    commitment: Commitment


@dataclass(frozen=True, slots=True)
class Seated:
    at: int
    seat: int
    player: str
    """Empty for a bot."""
    hold: str
    stake: int
    stack: int


@dataclass(frozen=True, slots=True)
class ToppedUp:
    at: int
    seat: int
    hold: str
    amount: int


@dataclass(frozen=True, slots=True)
class TurnedAway:
    """A player's stake was refused, so their hold is free again."""

    at: int
    player: str
    hold: str
    reason: Reason


@dataclass(frozen=True, slots=True)
class EntropyAdded:
    at: int
    seat: int
    entropy: bytes


@dataclass(frozen=True, slots=True)
class Dealt:
    at: int
    round: int
    secret: bytes
    order: Cards
    deck_hash: bytes
    commitment: Commitment
    """To the next round's secret."""


@dataclass(frozen=True, slots=True)
class Acted:
    at: int
    seat: int
    turn: int
    move: Move
    by: Mover
    deadline: int
    offer: int = 0
    """For an optional move, the offer's number. It has no turn and no deadline."""


@dataclass(frozen=True, slots=True)
class TimedOut:
    """A deadline passed. The default move follows."""

    at: int
    seat: int
    turn: int
    deadline: int


@dataclass(frozen=True, slots=True)
class TooLate:
    """A move arrived after the server had moved for the seat at `due`."""

    at: int
    seat: int
    turn: int
    due: int


@dataclass(frozen=True, slots=True)
class PauseEnded:
    at: int


@dataclass(frozen=True, slots=True)
class OvertimeBegan:
    """The round passed a limit. Default moves play it out."""

    at: int


@dataclass(frozen=True, slots=True)
class Dropped:
    at: int
    seat: int


@dataclass(frozen=True, slots=True)
class Reconnected:
    at: int
    seat: int


@dataclass(frozen=True, slots=True)
class WentAway:
    at: int
    seat: int


@dataclass(frozen=True, slots=True)
class Returned:
    at: int
    seat: int


@dataclass(frozen=True, slots=True)
class SatOut:
    at: int
    seat: int


@dataclass(frozen=True, slots=True)
class SatIn:
    at: int
    seat: int


@dataclass(frozen=True, slots=True)
class Emoted:
    at: int
    seat: int
    name: str


@dataclass(frozen=True, slots=True)
class Left:
    at: int
    seat: int
    how: Leaving


@dataclass(frozen=True, slots=True)
class Vacated:
    """A seat is free again, and its player takes their stake or stack with them."""

    at: int
    seat: int
    player: str
    hold: str
    stack: int


@dataclass(frozen=True, slots=True)
class Replaced:
    """A bot took over a leaver's seat."""

    at: int
    seat: int


@dataclass(frozen=True, slots=True)
class RoundScored:
    at: int
    round: int
    points: tuple[int, ...]
    chips: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class RoundVoided:
    at: int
    round: int


@dataclass(frozen=True, slots=True)
class Cleared:
    """The scored round's cards were gathered up."""

    at: int


@dataclass(frozen=True, slots=True)
class Resumed:
    """A server took the table up after an outage, and every clock starts afresh."""

    at: int


@dataclass(frozen=True, slots=True)
class Ended:
    at: int
    why: Ending
    standings: tuple[Standing, ...]


SeatingEvent: TypeAlias = Seated | ToppedUp | TurnedAway | Vacated | Replaced
PresenceEvent: TypeAlias = Dropped | Reconnected | WentAway | Returned | SatOut | SatIn | Left
Event: TypeAlias = (
    Opened
    | SeatingEvent
    | PresenceEvent
    | EntropyAdded
    | Emoted
    | Dealt
    | Acted
    | TimedOut
    | TooLate
    | PauseEnded
    | OvertimeBegan
    | RoundScored
    | RoundVoided
    | Cleared
    | Resumed
    | Ended
)


class Impossible(Exception):
    """An event that cannot follow from the table: the history is wrong, or the rules are."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Impossible(otherwise)
