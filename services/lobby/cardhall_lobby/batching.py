"""Doing many callers' work in one go."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from cardhall_runtime.limits import too_many_requests

MAX_BATCH = 256
MAX_BACKLOG = 20_000

# A transaction costs as much as several joins, so in a busy lobby calls wait to share one. gRPC
# lets in about one call for each turn of the loop, so without a rest batches stay tiny.
_SHORTEST_REST_S = 0.03
_LONGEST_REST_S = 0.25

_In = TypeVar("_In")
_Out = TypeVar("_Out")


class Batcher(Generic[_In, _Out]):
    """Runs one batch at a time. What arrives meanwhile is the next, so a lone call never waits."""

    def __init__(self, run: Callable[[Sequence[_In]], Awaitable[Sequence[_Out]]]) -> None:
        self._run = run
        self._backlog: deque[tuple[_In, asyncio.Future[_Out]]] = deque()
        self._draining: asyncio.Task[None] | None = None

    async def submit(self, item: _In) -> _Out:
        if len(self._backlog) >= MAX_BACKLOG:
            raise too_many_requests(1_000, "The lobby is busy. Try again shortly.")
        answer: asyncio.Future[_Out] = asyncio.get_running_loop().create_future()
        self._backlog.append((item, answer))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await answer

    async def idle(self) -> None:
        if self._draining:
            await self._draining

    async def _drain(self) -> None:
        while self._backlog:
            began = time.monotonic()
            taken = [self._backlog.popleft() for _ in range(min(len(self._backlog), MAX_BATCH))]
            if batch := [(item, answer) for item, answer in taken if not answer.done()]:
                await self._answer(batch)
            if 0 < len(self._backlog) < MAX_BATCH:
                rest_s = 2 * (time.monotonic() - began)
                await asyncio.sleep(min(max(rest_s, _SHORTEST_REST_S), _LONGEST_REST_S))

    async def _answer(self, batch: Sequence[tuple[_In, "asyncio.Future[_Out]"]]) -> None:
        try:
            results = await self._run([item for item, _ in batch])
        except Exception as error:
            for _, answer in batch:
                if not answer.done():
                    answer.set_exception(error)
        else:
            for (_, answer), result in zip(batch, results, strict=True):
                if not answer.done():
                    answer.set_result(result)
