"""Telling when a server has all the work that it can carry."""

import asyncio
import time

from cardhall_table.lockstep import Lockstep

_SAMPLE_S = 0.1
_MEMORY_S = 3.0
OVERLOADED_LAG_S = 0.03
OVERLOADED_CPU_SHARE = 0.4


class Load:
    """Overloaded means that moves wait to be decided, and that our own work is the reason.

    A process that is only starved or frozen would gain nothing by refusing tables.
    """

    def __init__(self) -> None:
        self._lag_s = 0.0
        self._cpu_share = 0.0

    def is_overloaded(self) -> bool:
        return self._lag_s > OVERLOADED_LAG_S and self._cpu_share > OVERLOADED_CPU_SHARE

    def note(self, elapsed_s: float, cpu_s: float) -> None:
        """Take in one sample. However long it is, it counts for at most a tenth."""
        weight = min(elapsed_s / _MEMORY_S, 0.1)
        lag_s = min(elapsed_s - _SAMPLE_S, 4 * OVERLOADED_LAG_S)
        self._lag_s += weight * (lag_s - self._lag_s)
        self._cpu_share += weight * (cpu_s / elapsed_s - self._cpu_share)

    async def run(self, lockstep: Lockstep) -> None:
        while True:
            began, cpu_before = time.monotonic(), time.process_time()
            await asyncio.sleep(_SAMPLE_S)
            await lockstep.wait_in_line()
            self.note(time.monotonic() - began, time.process_time() - cpu_before)
