"""Waking tables. A timer of the loop's for each would be a twentieth of a table's memory."""

import asyncio
from collections.abc import Callable
from typing import Protocol

_GRAIN_MS = 250


class Sleeper(Protocol):
    def wake(self, at: int) -> None:
        """The time that `Alarms.set` gave has come. It may not raise."""


class Alarms:
    def __init__(self, now: Callable[[], int]) -> None:
        self._now = now
        self._by_time: dict[int, tuple[asyncio.TimerHandle, dict[Sleeper, None]]] = {}

    def set(self, sleeper: Sleeper, due: int) -> int:
        """Gives the time of waking. That may be a little early, in which case set it again."""
        now, shared = self._now(), due - due % _GRAIN_MS
        at = shared if shared > now + _GRAIN_MS else due
        if at not in self._by_time:
            timer = asyncio.get_running_loop().call_later(max(0, at - now) / 1000, self._ring, at)
            self._by_time[at] = timer, {}
        self._by_time[at][1][sleeper] = None
        return at

    def cancel(self, sleeper: Sleeper, at: int) -> None:
        if at in self._by_time:
            timer, sleepers = self._by_time[at]
            sleepers.pop(sleeper, None)
            if not sleepers:
                timer.cancel()
                del self._by_time[at]

    def _ring(self, at: int) -> None:
        _, sleepers = self._by_time.pop(at)
        for sleeper in sleepers:
            sleeper.wake(at)
