"""Waking tables. A timer of the loop's for each would be a twentieth of a table's memory."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple, Protocol

_GRAIN_MS = 250
_CLOCK_STEP_S = 0.1


class Sleeper(Protocol):
    def wake(self, at: int) -> None:
        """The time that `Alarms.set` gave has come. It may not raise."""


class _Alarm(NamedTuple):
    timer: asyncio.TimerHandle
    loop_time: float
    sleepers: dict[Sleeper, None]


class Alarms:
    def __init__(self, now: Callable[[], int]) -> None:
        self._now = now
        self._by_time: dict[int, _Alarm] = {}

    def set(self, sleeper: Sleeper, due: int) -> int:
        """Gives the time of waking. That may be a little early, in which case set it again."""
        now, rounded = self._now(), due - due % _GRAIN_MS
        at = rounded if rounded > now + _GRAIN_MS else due
        loop, delay_s = asyncio.get_running_loop(), max(0, at - now) / 1000
        alarm, loop_time = self._by_time.get(at), loop.time() + delay_s
        # The loop's clock does not follow a step in the time of day.
        if alarm is None or abs(alarm.loop_time - loop_time) > _CLOCK_STEP_S:
            if alarm:
                alarm.timer.cancel()
            timer = loop.call_later(delay_s, self._ring, at)
            alarm = self._by_time[at] = _Alarm(timer, loop_time, alarm.sleepers if alarm else {})
        alarm.sleepers[sleeper] = None
        return at

    def cancel(self, sleeper: Sleeper, at: int) -> None:
        if alarm := self._by_time.get(at):
            alarm.sleepers.pop(sleeper, None)
            if not alarm.sleepers:
                alarm.timer.cancel()
                del self._by_time[at]

    def _ring(self, at: int) -> None:
        for sleeper in self._by_time.pop(at).sleepers:
            sleeper.wake(at)
