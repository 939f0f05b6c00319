"""One object for a small immutable value that many tables keep."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

_Shared = TypeVar("_Shared")


@lru_cache(maxsize=8_192, typed=True)
def _first_seen(value: Any) -> Any:
    return value


shared: Callable[[_Shared], _Shared] = _first_seen
