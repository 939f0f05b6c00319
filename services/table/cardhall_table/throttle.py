"""Keeping a slow game from holding up the event loop, and with it every other table."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from cardhall_runtime.time_limit import TICK_MS, time_limit

_LONG_MS = 2 * TICK_MS
"""Of games' code: in one move, or in one turn of the loop."""
_REST_PER_MS = 3
"""After a long move its game rests, so that a slow game gets about a quarter of the time."""


class Throttle:
    def __init__(self) -> None:
        self._resting: dict[str, asyncio.Event] = {}
        self._spent_ms = 0.0

    async def wait_for_turn(self, game: str) -> None:
        """Returns at once, unless the game is resting or the loop has other work overdue."""
        while (rest := self._resting.get(game)) or self._spent_ms >= _LONG_MS:
            await (rest.wait() if rest else asyncio.sleep(0))

    @contextmanager
    def charging(self, game: str) -> Iterator[None]:
        """Count against the game the time that its code takes in this block."""
        meter = time_limit()
        before_ms = meter.total_ms
        yield
        if took_ms := meter.total_ms - before_ms:
            loop = asyncio.get_running_loop()
            self._spent_ms += took_ms
            loop.call_soon(self._start_again)
            if took_ms >= _LONG_MS:
                # A table that has overrun ends, so its game need only let the others by.
                rest_ms = TICK_MS if meter.has_overrun else _REST_PER_MS * took_ms
                self._resting[game] = asyncio.Event()
                loop.call_later(rest_ms / 1000, lambda: self._resting.pop(game).set())

    def _start_again(self) -> None:
        self._spent_ms = 0
