"""Everything that the author of a game needs."""

from cardhall_domain.rules.catalog import AnyGame, Catalog
from cardhall_domain.rules.faces import Face
from cardhall_domain.rules.game import NO_CARRY, Cards, Carry, Game, Outcome, Setup, Step
from cardhall_domain.rules.layout import (
    EVERYONE,
    NOBODY,
    Audience,
    Fact,
    Happening,
    Layout,
    Zone,
    ZoneKind,
    only,
)
from cardhall_domain.rules.moves import Choice, Foul, Move, Mover
from cardhall_domain.rules.options import Option
from cardhall_domain.rules.sight import SeenZone, Sight

__all__ = [
    "EVERYONE",
    "NOBODY",
    "NO_CARRY",
    "AnyGame",
    "Audience",
    "Cards",
    "Carry",
    "Catalog",
    "Choice",
    "Face",
    "Fact",
    "Foul",
    "Game",
    "Happening",
    "Layout",
    "Move",
    "Mover",
    "Option",
    "Outcome",
    "SeenZone",
    "Setup",
    "Sight",
    "Step",
    "Zone",
    "ZoneKind",
    "only",
]
