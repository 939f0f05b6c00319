"""Preparing many tables' changes together, without letting a slow game hold the others up.

A batch is all decided, then all written, then all encoded, which avoids instruction-cache misses.
By `make bench-turns` that saves 7% of the whole hall's CPU, and it adds no wait at a quiet one.
"""

import asyncio
from collections import deque
from typing import NamedTuple, Protocol

from cardhall_runtime.time_limit import TICK_MS, time_limit

_BATCH = 64
_LONG_MS = 2 * TICK_MS
"""Of games' code: in one step, or in one turn of the loop."""
_REST_PER_MS = 3
"""After a long step its game rests, so that a slow game gets about a quarter of the time."""


class Preparation(Protocol):
    game: str

    def step(self) -> bool:
        """True when there are no more steps."""


class _Job(NamedTuple):
    preparation: Preparation
    done: asyncio.Future[None]


class Batcher:
    def __init__(self) -> None:
        self._queue: deque[_Job] = deque()
        self._resting: dict[str, list[_Job]] = {}
        self._is_scheduled = False

    async def prepare(self, preparation: Preparation) -> None:
        done = asyncio.get_running_loop().create_future()
        self._queue.append(_Job(preparation, done))
        self._schedule()
        await done

    def _schedule(self) -> None:
        if self._queue and not self._is_scheduled:
            self._is_scheduled = True
            asyncio.get_running_loop().call_soon(self._run)

    def _run(self) -> None:
        batch = [self._queue.popleft() for _ in range(min(len(self._queue), _BATCH))]
        meter = time_limit()
        until_ms = meter.total_ms + _LONG_MS
        while batch and meter.total_ms < until_ms:
            batch = [job for job in batch if meter.total_ms >= until_ms or self._step(job)]
        self._queue.extendleft(reversed(batch))
        self._is_scheduled = False
        self._schedule()

    def _step(self, job: _Job) -> bool:
        """Take the job one step on. True if it stays in the batch."""
        preparation, done = job
        if done.cancelled():
            return False
        if preparation.game in self._resting:
            self._resting[preparation.game].append(job)
            return False
        meter = time_limit()
        before_ms = meter.total_ms
        try:
            if preparation.step():
                done.set_result(None)
        except Exception as error:
            done.set_exception(error)
        if (took_ms := meter.total_ms - before_ms) >= _LONG_MS:
            # A table that has overrun ends, so its game need only let the others by.
            self._rest(preparation.game, TICK_MS if meter.has_overrun else _REST_PER_MS * took_ms)
        return not done.done()

    def _rest(self, game: str, rest_ms: float) -> None:
        def end_rest() -> None:
            self._queue.extendleft(reversed(self._resting.pop(game)))
            self._schedule()

        self._resting[game] = []
        asyncio.get_running_loop().call_later(rest_ms / 1000, end_rest)
