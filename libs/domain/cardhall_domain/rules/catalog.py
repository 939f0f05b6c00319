"""Finding a game by name and rules version."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from cardhall_domain.refusal import Reason, Refusal, quoted
from cardhall_domain.rules.faces import fault_among
from cardhall_domain.rules.game import Game
from cardhall_domain.rules.misfits import misfit_among_attributes

AnyGame: TypeAlias = Game[Any]


def game_name(typed: str) -> str:
    return re.sub(r"[\s-]+", "_", typed.strip().lower()).replace("'", "")


def _check_declarations(game: AnyGame) -> None:
    """Raises `ValueError` for a game that no catalog takes."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,31}", game.name):
        raise ValueError(f"a game's name must look like oh_hell, not {quoted(game.name)}")
    if fault := misfit_among_attributes(game) or fault_among(game.card_faces):
        raise ValueError(f"in the game {game.name}, {fault.removesuffix('.')}")


class Catalog:
    """Games, each in every rules version that is installed."""

    def __init__(self, games: Iterable[AnyGame]) -> None:
        self._games: dict[str, dict[int, AnyGame]] = {}
        for game in games:
            _check_declarations(game)
            known = self._games.setdefault(game.name, {}).setdefault(game.version, game)
            if type(known) is not type(game):
                raise ValueError(f"two games claim to be {game.name}, version {game.version}")

    def find(self, name: str, version: int = 0) -> AnyGame:
        """The game in that rules version, or with 0 in its newest. "Oh Hell" finds oh_hell."""
        versions = self._games.get(game_name(name))
        if versions is None:
            known = ", ".join(sorted(self._games))
            sentence = f"There is no game {quoted(name)}. The games are: {known}."
            raise Refusal(Reason.UNKNOWN_GAME, sentence)
        if version and version not in versions:
            sentence = f"Version {version} of the rules of {quoted(name)} is not installed."
            raise Refusal(Reason.UNKNOWN_GAME, sentence)
        return versions[version or max(versions)]

    def __iter__(self) -> Iterator[AnyGame]:
        """The newest version of each game, by name."""
        return (self.find(name) for name in sorted(self._games))
