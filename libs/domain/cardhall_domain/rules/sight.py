"""The one filter between a game's cards and anyone's eyes."""

from collections.abc import Mapping
from typing import NamedTuple

from cardhall_domain.cards import Card
from cardhall_domain.rules.layout import EVERYONE, Audience, Fact, Happening, Zone, ZoneKind
from cardhall_domain.rules.moves import Choice

_GRID = ZoneKind.GRID


class SeenZone(NamedTuple):
    """A zone as one reader sees it."""

    name: str
    kind: ZoneKind
    seat: int | None
    size: int
    cards: tuple[Card | None, ...]
    """None for a face-down place. Empty when all are face down, except in a grid."""
    played_by: tuple[int, ...]
    columns: int
    ordered: bool = False
    places: int = 0
    notes: tuple[str, ...] = ()


class SeenHappening(NamedTuple):
    """A happening as one reader sees it: `what.cards` is empty unless they may see them."""

    what: Happening
    size: int


def sees(seat: int | None, audience: Audience) -> bool:
    """Whether a seat, or with None a spectator, is in the audience."""
    return audience == EVERYONE if seat is None else bool(audience >> seat & 1)


def faces_seen(zone: Zone, seat: int | None) -> tuple[Card | None, ...]:
    """As `SeenZone.cards`."""
    kind, cards, seen_by = zone[1:4]
    if isinstance(seen_by, tuple):
        faces = zip(cards, seen_by, strict=True)
        seen = tuple([card if sees(seat, audience) else None for card, audience in faces])
        return seen if kind is _GRID or any(seen) else ()
    if sees(seat, seen_by):
        return cards
    return (None,) * len(cards) if kind is _GRID else ()


def see_zone(zone: Zone, seat: int | None) -> SeenZone:
    name, kind, cards, _, owner, *rest = zone
    return SeenZone._make((name, kind, owner, len(cards), faces_seen(zone, seat), *rest))


def see_happening(happening: Happening, seat: int | None) -> SeenHappening:
    if happening.seen_by == EVERYONE:
        return SeenHappening(happening, len(happening.cards))
    cards = happening.cards if sees(seat, happening.seen_by) else ()
    return SeenHappening(happening._replace(cards=cards, seen_by=EVERYONE), len(happening.cards))


def insiders(seen_by: Audience | tuple[Audience, ...]) -> Audience:
    """The seats that see more than a spectator does."""
    if not isinstance(seen_by, tuple):
        return 0 if seen_by == EVERYONE else seen_by
    seats = 0
    for audience in seen_by:
        seats |= insiders(audience)
    return seats


class Sight(NamedTuple):
    """All that one seat knows. Default moves and bots get this, and never the game's state."""

    seat: int
    seats: int
    options: Mapping[str, str]
    zones: tuple[SeenZone, ...]
    facts: tuple[Fact, ...]
    choices: tuple[Choice, ...]
    history: tuple[Happening, ...]
    """The whole round so far, with the cards that this seat did not see left out."""
    offers: tuple[Choice, ...] = ()
    """The optional moves that this seat has now."""
    prompt: str = ""

    def zone(self, name: str, seat: int | None = None) -> SeenZone:
        """Raises `LookupError` if the game has not laid it out."""
        for zone in self.zones:
            if zone.name == name and zone.seat == seat:
                return zone
        raise LookupError(f"There is no zone {name!r} with the seat {seat}.")

    def cards(self, name: str, seat: int | None = None) -> tuple[Card, ...]:
        """The cards that this seat can see in a zone."""
        return tuple(card for card in self.zone(name, seat).cards if card is not None)

    def number(self, name: str, seat: int | None = None) -> int:
        """A numeric fact, or 0 if the game does not state it now."""
        values = (fact.value for fact in self.facts if fact.name == name and fact.seat == seat)
        return int(next(values, 0))

    def text(self, name: str, seat: int | None = None) -> str:
        """A fact as text, or "" if the game does not state it now."""
        values = (fact.value for fact in self.facts if fact.name == name and fact.seat == seat)
        return str(next(values, ""))
