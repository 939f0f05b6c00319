"""How a game lays out its cards, and says who may see them. Hidden is the default."""

from enum import StrEnum
from typing import Final, NamedTuple, TypeAlias

from cardhall_domain.cards import Card, Suit
from cardhall_domain.rules.moves import Mover

Audience: TypeAlias = int
"""A set of seats, one bit each. Combine audiences with `|`."""

NOBODY: Final[Audience] = 0
EVERYONE: Final[Audience] = -1
"""Every seat, and spectators too."""


def only(seat: int) -> Audience:
    return 1 << seat


class ZoneKind(StrEnum):
    """How a client that has never heard of the game should draw a zone."""

    HAND = "hand"
    TRICK = "trick"
    PILE = "pile"
    """Stacked, with the last card on top."""
    ROW = "row"
    GRID = "grid"


class Zone(NamedTuple):
    """A place for cards. Its name and seat together are unique in a layout."""

    name: str
    kind: ZoneKind
    cards: tuple[Card, ...]
    seen_by: Audience | tuple[Audience, ...] = NOBODY
    """One audience for all the cards, or one for each."""
    seat: int | None = None
    played_by: tuple[int, ...] = ()
    """In a trick, the seat that played each card."""
    columns: int = 0
    ordered: bool = False
    """Clients keep the cards in this order, and do not sort them."""
    places: int = 0
    """How many places clients draw even while they are empty."""
    notes: tuple[str, ...] = ()
    """A few public words for each card, such as the hints that it was given."""


class Fact(NamedTuple):
    """Something that everyone may know, about the table or one seat."""

    name: str
    value: int | str
    seat: int | None = None


class Layout(NamedTuple):
    """Every card of the deck, each in one zone, and the public facts."""

    zones: tuple[Zone, ...]
    facts: tuple[Fact, ...] = ()
    covered: frozenset[int] = frozenset()
    """Places in a grid that are face down. Views stop retelling the faces once shown there."""


class Happening(NamedTuple):
    """Something to tell or animate. All of it is public but the faces of its cards."""

    verb: str
    """Past tense, to follow a name: "played", "drew", "took the trick"."""
    seat: int | None = None
    cards: tuple[Card, ...] = ()
    seen_by: Audience = NOBODY
    amount: int | None = None
    suit: Suit | None = None
    positions: tuple[int, ...] = ()
    by: Mover = Mover.PLAYER
    """Set by the engine on the first happening of a move."""
    target: int | None = None
    """The seat that it was done to."""
    word: str = ""
    zone: str = ""
    """The zone whose places `positions` are. Empty for the grid."""
    zone_seat: int | None = None
    sentence: str = ""
    """The whole telling. Clients fill in {seat}, {target} and {cards}."""
