"""The games that come with cardhall, and the way to those that others install."""

from functools import cache
from importlib.metadata import entry_points

from cardhall_domain.games.crazy_eights import CrazyEights
from cardhall_domain.games.hearts import Hearts
from cardhall_domain.games.holdem import FirstHoldem, Holdem
from cardhall_domain.games.memory import Memory
from cardhall_domain.games.oh_hell import OhHell
from cardhall_domain.rules import AnyGame, Catalog, Game

__all__ = ["installed_games"]

ENTRY_POINT_GROUP = "cardhall.games"
BUILT_IN: tuple[AnyGame, ...] = (
    Holdem(),
    OhHell(),
    Hearts(),
    CrazyEights(),
    Memory(),
)


@cache
def installed_games() -> Catalog:
    """The built-in games, and each `Game` subclass named in the entry point group."""
    games = [*BUILT_IN, FirstHoldem()]
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        loaded = entry.load()
        if not (isinstance(loaded, type) and issubclass(loaded, Game)):
            raise TypeError(f"the entry point {entry.name} = {entry.value} is not a Game subclass")
        games.append(loaded())
    return Catalog(games)
