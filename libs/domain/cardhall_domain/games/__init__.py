"""The games that come with cardhall, and the way to those that others install."""

from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from cardhall_domain.games.crazy_eights import CrazyEights
from cardhall_domain.games.dou_dizhu import DouDizhu
from cardhall_domain.games.euchre import Euchre
from cardhall_domain.games.fireworks import Fireworks
from cardhall_domain.games.gin_rummy import GinRummy
from cardhall_domain.games.hearts import Hearts
from cardhall_domain.games.holdem import FirstHoldem, Holdem
from cardhall_domain.games.last_card import LastCard
from cardhall_domain.games.memory import Memory
from cardhall_domain.games.oh_hell import OhHell
from cardhall_domain.rules import AnyGame, Catalog, Game

__all__ = ["installed_games"]

ENTRY_POINT_GROUP = "cardhall.games"
_FIRST_RELEASED: tuple[AnyGame, ...] = (FirstHoldem(), OhHell(), Hearts(), CrazyEights(), Memory())
_ADDED_LATER: tuple[AnyGame, ...] = (
    Holdem(),
    GinRummy(),
    DouDizhu(),
    Fireworks(),
    LastCard(),
    Euchre(),
)
"""A plug-in may have had any of these names first, and its tables must go on being its own."""
BUILT_IN = _FIRST_RELEASED + _ADDED_LATER


@cache
def installed_games() -> Catalog:
    """The built-in games, and each `Game` subclass named in the entry point group."""
    return _with_built_in(map(load_game, entry_points(group=ENTRY_POINT_GROUP)))


def working_games() -> tuple[Catalog, Mapping[str, Exception]]:
    """For an author's tools: the games without the faulty plug-ins, and those by their names."""
    games: list[AnyGame] = []
    faults = {}
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            game = load_game(entry)
            Catalog([*_FIRST_RELEASED, *games, game])
        except Exception as error:
            faults[entry.name] = error
        else:
            games.append(game)
    return _with_built_in(games), faults


def load_game(entry: EntryPoint) -> AnyGame:
    loaded = entry.load()
    if not (isinstance(loaded, type) and issubclass(loaded, Game)):
        raise TypeError(f"the entry point {entry.name} = {entry.value} is not a Game subclass")
    game: AnyGame = loaded()
    return game


def _with_built_in(plug_ins: Iterable[AnyGame]) -> Catalog:
    added = list(plug_ins)
    taken = {game.name for game in added}
    return Catalog([*_FIRST_RELEASED, *(g for g in _ADDED_LATER if g.name not in taken), *added])
