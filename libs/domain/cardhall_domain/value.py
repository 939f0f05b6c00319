"""The values that every move makes anew.

A named tuple takes twice as long to read, and a frozen dataclass far longer to make. So it is
mypy that refuses an assignment to one of these. A game's code is never given the engine's.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self, TypeVar, dataclass_transform


class Value:
    __slots__ = ()

    if TYPE_CHECKING:

        def _replace(self, **changes: Any) -> Self: ...


_Class = TypeVar("_Class", bound=type)
_Shared = TypeVar("_Shared")


@dataclass_transform(frozen_default=True)
def value(cls: _Class) -> _Class:
    """Make a dataclass that compares by value. A subclass of `Value` also gets `_replace`."""
    made: Any = dataclass(slots=True, unsafe_hash=True)(cls)
    if issubclass(made, Value):
        names = [field.name for field in fields(made)]
        parameters = ", ".join(f"{name}=_same" for name in names)
        # `dataclasses.replace` would be much of a move's cost. Field names are identifiers, so this
        # is as safe as the `exec` that made `__init__`.
        lines = [f"def _replace(_old, {parameters}):", "_new = _make(_cls)"]
        lines += [f"_new.{name} = _old.{name} if {name} is _same else {name}" for name in names]
        known: dict[str, Any] = {"_same": object(), "_make": object.__new__, "_cls": made}
        exec("\n    ".join([*lines, "return _new"]), known)
        made._replace = known["_replace"]
    return made  # type: ignore[no-any-return]


@lru_cache(maxsize=8_192, typed=True)
def _first_seen(value: Any) -> Any:
    return value


shared: Callable[[_Shared], _Shared] = _first_seen
"""One object for a small immutable value that many tables keep."""
