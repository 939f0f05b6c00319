"""Whether this process is alive, and whether it is ready for calls.

The event loop writes both answers down, and the metrics port's threads read them. So a loop that
is only busy still passes, and a loop that is stuck is still reported.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cardhall_runtime.dozing import doze

STUCK_AFTER_S = 30.0

_LOOK_INTERVAL_S = 0.1

_conditions: list[Callable[[], bool]] = []


@contextmanager
def ready_while(condition: Callable[[], bool]) -> Iterator[None]:
    """The process is ready only inside such a block, and only while the condition holds."""
    _conditions.append(condition)
    try:
        yield
    finally:
        _conditions.remove(condition)


class Probes:
    """Keep `run` running. Any thread may read `is_alive` and `is_ready`."""

    def __init__(self, is_stopping: Callable[[], bool]) -> None:
        self._is_stopping = is_stopping
        self._looked_at = time.monotonic()
        self._was_ready = False

    @property
    def is_alive(self) -> bool:
        return time.monotonic() - self._looked_at < STUCK_AFTER_S

    @property
    def is_ready(self) -> bool:
        return self._was_ready and self.is_alive and not self._is_stopping()

    async def run(self) -> None:
        while True:
            self._looked_at = time.monotonic()
            self._was_ready = bool(_conditions) and all(holds() for holds in _conditions)
            await asyncio.sleep(_LOOK_INTERVAL_S)
            if self._was_ready:
                await doze(1)
