"""Keeping the hall's time, which every other service takes from a table server.

Deadlines in the log are times of day, so all servers must agree on one that never jumps. Each runs
it on its monotonic clock, and stores it in NATS once a second for the next server to start from.
Two wall clocks are witnesses to the true time: this machine's and NATS's. Neither is believed
alone. When both say that the hall is wrong it creeps towards them, or jumps if no table is live.
"""

import asyncio
from contextlib import suppress
from statistics import median_low
from typing import NamedTuple

from cardhall_log import JetStreamLog, LogFull, LogUnavailable
from cardhall_log.clock import Beat
from cardhall_runtime import clock
from cardhall_runtime.telemetry.checking_in import report_skew, skew_of

_INTERVAL_S = 1
_FIRST_INTERVAL_S = 0.02
# A turn is then 5% longer or shorter, and an hour's error takes 20 hours to mend.
_MOST_CREEP_MS = 50
_LONGEST_READING_MS = 500
_HARMLESS_OUTAGE_MS = 60_000


class Reading(NamedTuple):
    own_ms: int
    wall_ms: int
    log_ms: int
    beat: Beat | None
    has_live_tables: bool


def first_time(reading: Reading) -> int:
    """The hall's time for a server that has just started."""
    _, wall_ms, log_ms, beat, has_live_tables = reading
    if beat is None:
        return log_ms
    carried_on_ms = beat.hall_ms + max(0, log_ms - beat.log_ms)
    if not has_live_tables:
        return median_low([carried_on_ms, wall_ms, log_ms])
    # A long outage ends tables, so that takes both witnesses.
    return min(carried_on_ms, max(wall_ms, beat.hall_ms + _HARMLESS_OUTAGE_MS))


def next_time(reading: Reading) -> int:
    """The hall's time for a server that has been keeping it."""
    own_ms, wall_ms, log_ms, beat, has_live_tables = reading
    witnessed_ms = median_low([own_ms, wall_ms, log_ms])
    if not has_live_tables:
        return witnessed_ms
    crept_ms = min(max(witnessed_ms, own_ms - _MOST_CREEP_MS), own_ms + _MOST_CREEP_MS)
    # Another server's beat is ahead only if our monotonic clock stood still, as in a paused VM.
    return beat.hall_ms if beat and beat.hall_ms > own_ms else crept_ms


class Timekeeper:
    def __init__(self, log: JetStreamLog) -> None:
        self._log = log
        self.has_time = asyncio.Event()

    async def run(self) -> None:
        while True:
            with suppress(LogUnavailable, LogFull):
                await self._keep_time()
            await asyncio.sleep(_INTERVAL_S if self.has_time.is_set() else _FIRST_INTERVAL_S)

    async def _keep_time(self) -> None:
        stored = self._log.clock
        has_live_tables, beat = await asyncio.gather(self._log.index.has_any(), stored.last_beat())
        asked_at = clock.now_ms()
        log_ms = await stored.log_ms()
        own_ms = clock.now_ms()
        if own_ms - asked_at > _LONGEST_READING_MS:
            return
        # NATS read its clock at some moment during the call.
        log_ms += min(max(own_ms - log_ms, 0), own_ms - asked_at)
        reading = Reading(own_ms, clock.wall_ms(), log_ms, beat, has_live_tables)
        clock.adjust((next_time if self.has_time.is_set() else first_time)(reading) - own_ms)
        self.has_time.set()
        report_skew(skew_of("NATS's clock", log_ms))
        if beat is None or abs(clock.now_ms() - beat.hall_ms) > _INTERVAL_S * 1000 / 2:
            await stored.beat(clock.now_ms())
