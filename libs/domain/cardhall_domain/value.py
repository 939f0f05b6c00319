"""The values that every move makes anew.

A named tuple takes twice as long to read, and a frozen dataclass far longer to make. So it is
mypy that refuses an assignment to one of these. A game's code is never given the engine's.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast, dataclass_transform


class Value:
    __slots__ = ()

    if TYPE_CHECKING:

        def _replace(self, **changes: Any) -> Self: ...


_Class = TypeVar("_Class", bound=type)
_Value = TypeVar("_Value", bound=Value)
_Shared = TypeVar("_Shared")


@dataclass_transform(frozen_default=True)
def value(cls: _Class) -> _Class:
    """Make a dataclass that compares by value. A subclass of `Value` also gets `_replace`."""
    made: Any = dataclass(slots=True, unsafe_hash=True)(cls)
    if issubclass(made, Value):
        new = {f.name: f"_old.{f.name} if {f.name} is _same else {f.name}" for f in fields(made)}
        made._replace = _copier(made, [f"{name}=_same" for name in new], new)
    return made  # type: ignore[no-any-return]


def replacer(cls: type[_Value], *names: str) -> Callable[..., _Value]:
    """A `_replace` that takes just these fields, in this order, in half the time."""
    new = {field.name: f"_old.{field.name}" for field in fields(cast(Any, cls))}
    if unknown := set(names) - new.keys():
        raise TypeError(f"{cls.__name__} has no field {unknown.pop()!r}")
    return _copier(cls, names, new | {name: name for name in names})


def _copier(cls: type, parameters: Sequence[str], new: Mapping[str, str]) -> Callable[..., Any]:
    # `dataclasses.replace` would be much of a move's cost. Field names are identifiers, so this
    # is as safe as the `exec` that made `__init__`.
    lines = [f"def _replace(_old, {', '.join(parameters)}):", "_new = _make(_cls)"]
    lines += [f"_new.{name} = {expression}" for name, expression in new.items()]
    known: dict[str, Any] = {"_same": object(), "_make": object.__new__, "_cls": cls}
    exec("\n    ".join([*lines, "return _new"]), known)
    return known["_replace"]  # type: ignore[no-any-return]


@lru_cache(maxsize=8_192, typed=True)
def _first_seen(value: Any) -> Any:
    return value


shared: Callable[[_Shared], _Shared] = _first_seen
"""One object for a small immutable value that many tables keep."""
