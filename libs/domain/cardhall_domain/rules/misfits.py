"""Finding where a game departs from its declared types, on which the engine relies."""

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import repeat
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

from cardhall_domain.rules.game import Game

_hints_of = cache(get_type_hints)


def misfit_among_attributes(game: Game[Any]) -> str | None:
    for name, hint in _hints_of(Game).items():
        if hasattr(game, name) and (misfit := _misfit(getattr(game, name), *get_args(hint))):
            return f"`{name}` has {misfit}."
    return None


def misfit_in_result(method: str, value: object) -> str | None:
    misfit = _misfit(value, _hints_of(getattr(Game, method))["return"])
    return misfit and f"`{method}` gave {misfit}."


def _misfit(value: Any, hint: Any) -> str | None:
    """The first part of a value that is not of its type, in words."""
    if type(value) is hint and not isinstance(value, tuple):
        return None
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if isinstance(hint, TypeVar):
        return None
    if kind in (Union, UnionType):
        kinds = [get_origin(each) or each for each in inner]
        meant = [each for each, kind in zip(inner, kinds, strict=True) if isinstance(value, kind)]
        return _misfit(value, meant[0]) if meant else _in_place_of(value, *kinds)
    if not isinstance(value, kind):
        return _in_place_of(value, kind)
    if hasattr(kind, "_fields"):
        for name, field in _hints_of(kind).items():
            if misfit := _misfit(getattr(value, name), field):
                return f"{misfit} in `{kind.__name__}.{name}`"
    elif kind is Mapping:
        return _first(value, repeat(inner[0])) or _first(value.values(), repeat(inner[1]))
    elif inner:
        return _first(value, repeat(inner[0]) if kind is not tuple or ... in inner else inner)
    return None


def _first(values: Iterable[Any], hints: Iterable[Any]) -> str | None:
    return next(filter(None, map(_misfit, values, hints)), None)


def _in_place_of(value: object, *kinds: type) -> str:
    return f"{type(value).__name__} for {' or '.join(kind.__name__ for kind in kinds)}"
