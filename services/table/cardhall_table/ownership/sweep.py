"""Looking over a server's tables for silent players, and tables that are stuck or must close."""

from collections.abc import Mapping

from cardhall_runtime.telemetry import troubles
from cardhall_table.ownership.partition import Partition

STUCK_MS = 10_000
_STEPS = 16
_STANDS_FOR_S = 8
"""Longer than a whole sweep."""


class Sweep:
    """Each step takes a few partitions, so that no one step is long."""

    def __init__(self) -> None:
        self._step = 0
        self._adopting_since: dict[Partition, int] = {}

    def step(self, partitions: Mapping[int, Partition], now: int) -> None:
        self._step = (self._step + 1) % _STEPS
        since = self._adopting_since
        self._adopting_since = {
            each: since.get(each, now) for each in partitions.values() if not each.is_adopted
        }
        for number, partition in partitions.items():
            if number % _STEPS != self._step:
                continue
            if (waited_ms := now - since.get(partition, now)) > STUCK_MS:
                _report(f"Partition {number} has waited {waited_ms // 1000} s to be adopted")
            for table_id, live in partition.tables.items():
                live.drop_the_silent(now)
                live.end_if_closed(now)
                if (stuck_ms := live.stuck_for_ms(now)) > STUCK_MS:
                    _report(f"Table {table_id} has not been able to play for {stuck_ms // 1000} s")


def _report(fact: str) -> None:
    sentence = f"{fact}, and others may be stuck too. Check NATS, and this server's log and load."
    troubles.report(troubles.Kind.TABLES_STUCK, sentence, for_s=_STANDS_FOR_S)
