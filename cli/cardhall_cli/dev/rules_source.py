"""A game's Python files: loading them afresh, and noticing a save."""

import importlib
import site
import sys
from contextlib import suppress
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path

from cardhall_domain import games
from cardhall_domain.rules import AnyGame, Catalog
from cardhall_domain.rules.catalog import game_name


class RulesSource:
    """The game's package is reloaded, and so are the modules that lie beside it in a project."""

    def __init__(self, name: str) -> None:
        """Raises `Refusal` if no such game is installed. One that cannot be loaded will do."""
        self.name = game_name(name)
        self._entry = _entry_for(self.name)
        parts = self._entry.module.split(".")
        is_built_in = self._entry.module.startswith(f"{games.__name__}.")
        self._package = ".".join(parts[: 3 if is_built_in else 1])
        folder = None if is_built_in else _folder_holding(self._package)
        shared = [*site.getsitepackages(), site.getusersitepackages()]
        self.is_a_copy = folder in [Path(each) for each in shared]
        self._project = None if self.is_a_copy else folder
        self._stamps: dict[Path, tuple[int, int] | None] = {}

    def load(self) -> AnyGame:
        """Raises whatever the author's code does."""
        self._stamps = {file: _stamp(file) for file in self._modules().values()}
        for module in self._modules():
            del sys.modules[module]
        importlib.invalidate_caches()
        game = games.load_game(self._entry)
        Catalog([game])  # It checks what the class declares.
        self._note_new_files()
        return game

    def has_changed(self) -> bool:
        self._note_new_files()
        return any(_stamp(file) != stamp for file, stamp in self._stamps.items())

    def _note_new_files(self) -> None:
        for file in self._modules().values():
            self._stamps.setdefault(file, _stamp(file))

    def _modules(self) -> dict[str, Path]:
        beside = {each.stem for each in self._project.glob("*")} if self._project else set()
        found = {}
        for name, module in list(sys.modules.items()):
            top = name.partition(".")[0]
            is_inside = f"{name}.".startswith(f"{self._package}.")
            if (is_inside or top in beside) and (file := getattr(module, "__file__", None)):
                path = Path(file)
                if is_inside or self._lies_beside(top, path):
                    found[name] = path
        return found

    def _lies_beside(self, top: str, file: Path) -> bool:
        home = self._project and self._project / top
        return home is not None and (file == home.with_suffix(".py") or file.is_relative_to(home))


def _entry_for(name: str) -> EntryPoint:
    for entry in entry_points(group=games.ENTRY_POINT_GROUP):
        if game_name(entry.name) == name:
            return entry
    found = type(games.working_games()[0].find(name))
    return EntryPoint(name, f"{found.__module__}:{found.__qualname__}", games.ENTRY_POINT_GROUP)


def _folder_holding(package: str) -> Path | None:
    spec = find_spec(package)
    places = spec and (spec.submodule_search_locations or [spec.origin or ""])
    return Path(next(iter(places))).parent if places else None


def _stamp(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = file.stat()
        return status.st_mtime_ns, status.st_size
    return None
