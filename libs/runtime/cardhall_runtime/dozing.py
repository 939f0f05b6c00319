"""Letting housekeeping slow down in a process that nobody is using, such as a laptop's hall.

Lease beats and NATS's pings keep their pace, and so does a server that may have to evict another.
"""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

IDLE_AFTER_S = 30
_DOZE_S = 4


@dataclass(slots=True)
class _Process:
    idle_after_s: float = math.inf
    worked_at: float = 0
    dozers: set[asyncio.Future[None]] = field(default_factory=set)


_process = _Process()


@contextmanager
def allowing_dozing(idle_after_s: float = IDLE_AFTER_S) -> Iterator[None]:
    """For a process that runs one service. Outside this block, `doze` returns at once."""
    _process.idle_after_s = idle_after_s
    note_work()
    try:
        yield
    finally:
        _process.idle_after_s = math.inf


def note_work() -> None:
    """Something has happened that housekeeping may have to follow up. Every doze ends."""
    _process.worked_at = time.monotonic()
    while _process.dozers:
        _wake(_process.dozers.pop())


async def doze(longest_s: float = _DOZE_S) -> None:
    """Return at once, unless the process is idle: then at the next work, or after this long."""
    if time.monotonic() - _process.worked_at < _process.idle_after_s:
        return
    loop = asyncio.get_running_loop()
    woken = loop.create_future()
    # On the beat, so that one waking of the process serves every dozer.
    timer = loop.call_later(longest_s - loop.time() % longest_s, _wake, woken)
    _process.dozers.add(woken)
    try:
        await woken
    finally:
        timer.cancel()
        _process.dozers.discard(woken)


def _wake(dozer: asyncio.Future[None]) -> None:
    if not dozer.done():
        dozer.set_result(None)
