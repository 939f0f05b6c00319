"""Telling when a server has all the work that it can carry."""

import asyncio
import time

from cardhall_runtime.dozing import doze
from cardhall_runtime.telemetry.metrics import REFUSED, total_of
from cardhall_table import metrics

_SAMPLE_S = 0.1
_MEMORY_S = 3.0
OVERLOADED_LAG_S = 0.03
OVERLOADED_CPU_SHARE = 0.4
# A server at its limit has quiet moments, and each would let in tables that it cannot carry.
EASED_LAG_S = 0.015
EASED_CPU_SHARE = 0.8


class Load:
    """Overloaded means that moves wait to be decided, and that our own work is the reason.

    A process that is only starved, frozen or flooded with calls that it refuses would gain nothing
    by refusing tables. Overload lasts until the server has room to spare again.
    """

    def __init__(self) -> None:
        self._lag_s = 0.0
        self._cpu_share = 0.0
        self._useful_share = 0.0
        self._is_overloaded = False

    def is_overloaded(self) -> bool:
        return self._is_overloaded

    def note(self, elapsed_s: float, cpu_s: float, records: float = 0, wasted: float = 0) -> None:
        """Take in one sample. However long it is, it counts for at most a tenth.

        `wasted` counts the calls that were refused or changed nothing.
        """
        weight = min(elapsed_s / _MEMORY_S, 0.1)
        lag_s = min(elapsed_s - _SAMPLE_S, 4 * OVERLOADED_LAG_S)
        self._lag_s += weight * (lag_s - self._lag_s)
        self._cpu_share += weight * (cpu_s / elapsed_s - self._cpu_share)
        useful_s = cpu_s * records / (records + wasted) if wasted else cpu_s
        self._useful_share += weight * (useful_s / elapsed_s - self._useful_share)
        if self._is_overloaded:
            is_strained = self._lag_s > EASED_LAG_S or self._cpu_share > EASED_CPU_SHARE
        else:
            is_strained = self._lag_s > OVERLOADED_LAG_S
        self._is_overloaded = is_strained and self._useful_share > OVERLOADED_CPU_SHARE

    async def run(self) -> None:
        while True:
            await doze()
            began, cpu_before = time.monotonic(), time.process_time()
            records, wasted = total_of(metrics.RECORDS), _wasted()
            await asyncio.sleep(_SAMPLE_S)
            self.note(
                time.monotonic() - began,
                time.process_time() - cpu_before,
                total_of(metrics.RECORDS) - records,
                _wasted() - wasted,
            )


def _wasted() -> float:
    return total_of(REFUSED) + total_of(metrics.REPEATS)
