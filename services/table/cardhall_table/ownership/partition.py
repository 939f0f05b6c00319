"""The tables of one partition, from adopting them to giving them up."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial
from itertools import starmap
from typing import Any, Protocol, TypeVar

from grpc import StatusCode

from cardhall_domain.table import Decision, Phase
from cardhall_log import Entry, LogConflict, LogFull, LogUnavailable, parse_table_id
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import table_unavailable
from cardhall_runtime.refusals import not_now
from cardhall_runtime.telemetry import troubles
from cardhall_table import metrics
from cardhall_table.context import ServerContext
from cardhall_table.live import LiveTable, Tenancy
from cardhall_table.ownership.loading import Stored, fold, is_over, load_table, read_rounds
from cardhall_table.preparing import change_for
from cardhall_wire import BadRecord, CannotRead

_log = logging.getLogger(__name__)
_Result = TypeVar("_Result")

_RETRY_S = 0.2
_ADOPTION_WAIT_S = 3.0
# Scoring gives back the stakes of a table that has not opened two hours after its id was made.
_OPENING_LIMIT_MS = 600_000
_NEVER_OPENS_AFTER_MS = 2 * 3_600_000
_LONGEST_BETWEEN_LOOKS_S = 60
_TABLES_IN_A_SURVEY_BATCH = 1_000
_DAMAGED_TABLES_KEPT = 64


class Lessor(Protocol):
    def holds(self, share: int) -> bool: ...

    def decline(self, share: int) -> None: ...

    def note_on(self, share: int) -> str: ...

    def leave_note(self, share: int, note: str) -> None: ...


class Partition:
    def __init__(
        self, number: int, context: ServerContext, leases: Lessor, folding: asyncio.Lock
    ) -> None:
        """All of a server's partitions share `folding`, so that its leases are still renewed."""
        self.tables: dict[str, LiveTable] = {}
        self._number = number
        self._context = context
        self._leases = leases
        self._folding = folding
        self._tenancy = Tenancy(self.is_held, self._note_stalled, self._forget)
        self._stalled: dict[LiveTable, None] = {}
        self._is_released = False
        self._has_lapsed = False
        self._adopted = asyncio.Event()
        self._tasks: dict[asyncio.Task[Any], None] = {}
        self._openings: dict[str, asyncio.Task[LiveTable | None]] = {}
        self._damaged: dict[str, Stored | None] = {}
        """Ended tables that did not replay, which may cost the game's time limit at each try."""
        self._unreadable: set[str] = set()
        self._spawn(self._adopt())

    @property
    def is_adopted(self) -> bool:
        return self._adopted.is_set()

    def is_held(self) -> bool:
        return not self._is_released and self._leases.holds(self._number)

    def tend(self) -> None:
        """Pause the tables when the lease lapses, and take stalled ones up while it is held."""
        self._report_unreadable()
        if self.is_held():
            self._has_lapsed = False
            stalled, self._stalled = self._stalled, {}
            for live in stalled:
                live.recover(reload=True)
        elif not self._has_lapsed:
            self._has_lapsed = True
            for live in list(self.tables.values()):
                live.stall()

    def release(self) -> None:
        self._is_released = True
        self._adopted.set()
        for task in self._tasks:
            task.cancel()
        for live in self.tables.values():
            live.release()
            metrics.count_table(live.table, -1)
        self.tables.clear()

    async def find(self, table_id: str) -> LiveTable | None:
        """A table that is not in memory: still being adopted or opened, ended, or unknown."""
        try:
            async with asyncio.timeout(_ADOPTION_WAIT_S):
                await self._adopted.wait()
        except TimeoutError:
            raise table_unavailable() from None
        if not self.is_held() or table_id in self._openings:
            raise table_unavailable()
        return self.tables.get(table_id) or await self._load(table_id)

    async def open(self, decision: Decision) -> LiveTable:
        """Store a new table. Once begun, that goes on whether or not the caller still waits."""
        table_id = decision.table.terms.table_id
        if table_id in self._openings or not self.is_held():
            raise table_unavailable()
        opening = self._openings[table_id] = self._spawn(self._open(decision))
        opening.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.wait([opening], timeout=_ADOPTION_WAIT_S)
        if not opening.done() or opening.cancelled() or (live := opening.result()) is None:
            raise table_unavailable()
        return live

    async def _open(self, decision: Decision) -> LiveTable | None:
        """None if the log is full. A table that might be stored is never left without a writer."""
        table_id, change = decision.table.terms.table_id, change_for(decision, None, self._context)
        try:
            while True:
                try:
                    # Indexed under our lease, so any later owner knows to look for the record.
                    await self._context.log.index.add(table_id)
                    if not self.is_held():
                        raise LogUnavailable("the lease has lapsed")
                    sequence = await self._context.log.append(table_id, change.data, 0)
                except LogConflict:
                    if live := await self._load_patiently(table_id):
                        return live
                    sentence = "That table was given up before it opened. Use a new id."
                    raise not_now("TABLE_ID_EXPIRED", sentence) from None
                except LogUnavailable:
                    if self._context.now() - decision.table.opened_at > _OPENING_LIMIT_MS:
                        return await self._load_patiently(table_id)
                    await asyncio.sleep(_RETRY_S)
                except LogFull:
                    return None
                else:
                    _log.debug("Opened", extra={"table_id": table_id})
                    live = self._install(change.stored_at(sequence, 0))
                    if self.is_held():
                        live.tell(change.views)
                    else:
                        live.stall()
                    return live
        finally:
            del self._openings[table_id]
            if table_id not in self.tables and not self._is_released:
                self._spawn(self._follow_up(table_id))

    async def _load_patiently(self, table_id: str) -> LiveTable | None:
        while True:
            try:
                return await self._load(table_id)
            except HallError as error:
                if not error.retryable:
                    raise
                await asyncio.sleep(_RETRY_S)

    async def _load(self, table_id: str) -> LiveTable | None:
        stored = await self._read(table_id)
        # An opening that began during the read will install the table itself, as it first was.
        is_being_opened = self._openings.get(table_id) not in (None, asyncio.current_task())
        if not self.is_held() or is_being_opened:
            raise table_unavailable()
        if stored is None or table_id in self.tables:
            return self.tables.get(table_id)
        if stored.snapshot.table.phase is Phase.ENDED:
            live = LiveTable(stored, self._context, self._tenancy)
            live.tell()
        else:  # Its opening reached the log after this partition was adopted.
            live = self._install(stored)
            await asyncio.wait([live.recover(reload=False)])
        return live

    async def _read(self, table_id: str) -> Stored | None:
        if table_id not in self._damaged:
            try:
                stored = await load_table(table_id, self._context)
                if stored and stored.snapshot.table.phase is not Phase.ENDED:
                    await self._context.log.index.add(table_id)
                elif stored and stored.is_damaged:
                    self._keep_damaged(table_id, stored)
                return stored
            except (LogUnavailable, LogFull, CannotRead):
                raise table_unavailable() from None
            except BadRecord:
                self._keep_damaged(table_id, None)
        if stored := self._damaged[table_id]:
            return stored
        raise HallError(StatusCode.DATA_LOSS, "BAD_RECORD", "That table's records do not replay.")

    def _keep_damaged(self, table_id: str, stored: Stored | None) -> None:
        self._damaged[table_id] = stored
        if len(self._damaged) > _DAMAGED_TABLES_KEPT:
            del self._damaged[next(iter(self._damaged))]

    async def _adopt(self) -> None:
        log, number = self._context.log, self._number
        indexed, identity = await _patiently(partial(log.index.tables, number))
        others: list[str] = []
        if self._leases.note_on(number) != identity:
            # No owner vouches for this index, so every stored table is looked at, newest first.
            stored = await _patiently(partial(log.stored_tables, number))
            others = sorted(set(stored).difference(indexed), reverse=True)
        size = _TABLES_IN_A_SURVEY_BATCH
        await self._take_up(indexed, others[:size])
        self._adopted.set()
        for start in range(size, len(others), size):
            await self._take_up((), others[start : start + size])
        self._leases.leave_note(number, identity)

    async def _take_up(self, indexed: Sequence[str], others: Sequence[str]) -> None:
        """Resume those of these tables that are live, and make the index agree."""
        log = self._context.log
        ids = [*indexed, *others]
        found = await asyncio.gather(*(_patiently(partial(log.last, each)) for each in ids))
        lasts = {last.table_id: last for last in found if last and not is_over(last)}
        for table_id in indexed:
            if table_id not in lasts:
                self._spawn(self._follow_up(table_id))
        for table_id in others:
            if table_id in lasts:
                await _patiently(partial(log.index.add, table_id))
        rounds = await _patiently(partial(read_rounds, log, self._number, [*lasts.values()]))
        if resumed := sum(await asyncio.gather(*starmap(self._resume, rounds.items()))):
            metrics.ADOPTIONS.inc(resumed)
            _log.info("Adopted", extra={"partition": self._number, "tables": resumed})

    async def _resume(self, table_id: str, entries: list[Entry]) -> bool:
        try:
            stored = await fold(entries, self._context, self._folding)
        except CannotRead as error:
            details = {"table_id": table_id, "cause": str(error)}
            _log.error("A table is left to a server that can read it", extra=details)
            self._leases.decline(self._number)
            return False
        except BadRecord as error:
            details = {"table_id": table_id, "record": str(error.number)}
            _log.error("A table's records cannot be read", extra=details)
            self._unreadable.add(table_id)
            following = self._spawn(self._follow_up(table_id))
            following.add_done_callback(lambda _: self._unreadable.discard(table_id))
            return False
        finally:
            entries.clear()  # Or every table's records would be kept until the last had resumed.
        if table_id in self.tables or table_id in self._openings:
            return False  # A caller has asked for it meanwhile.
        await asyncio.wait([self._install(stored).recover(reload=False)])
        return True

    async def _follow_up(self, table_id: str) -> None:
        """Follow up an entry of the index that has no live table, until it has one or is over."""
        log, pause_s = self._context.log, 1
        give_up_at = parse_table_id(table_id).created_at + _NEVER_OPENS_AFTER_MS
        while table_id not in self.tables and table_id not in self._openings:
            last = await _patiently(partial(log.last, table_id))
            if is_over(last) if last else self._context.now() > give_up_at:
                await _patiently(partial(log.index.remove, table_id))
                return
            if last:
                with suppress(HallError):
                    await self._load(table_id)
            await asyncio.sleep(pause_s)
            pause_s = min(2 * pause_s, _LONGEST_BETWEEN_LOOKS_S)

    def _report_unreadable(self) -> None:
        if self._unreadable:
            sentence = f"The records of table {min(self._unreadable)} cannot be read, so it waits."
            troubles.report(troubles.Kind.TABLES_STUCK, sentence, for_s=5)

    def _install(self, stored: Stored) -> LiveTable:
        table_id = stored.snapshot.table.terms.table_id
        if earlier := self.tables.get(table_id):
            self._stalled.pop(earlier, None)
            earlier.release()
        else:
            metrics.count_table(stored.snapshot.table, +1)
        live = self.tables[table_id] = LiveTable(stored, self._context, self._tenancy)
        return live

    def _note_stalled(self, live: LiveTable) -> None:
        self._stalled[live] = None

    def _forget(self, live: LiveTable) -> None:
        table_id = live.table.terms.table_id
        if self.tables.get(table_id) is live:
            del self.tables[table_id]
            metrics.count_table(live.table, -1)
            _log.debug("Put away", extra={"table_id": table_id})
            self._spawn(_patiently(partial(self._context.log.index.remove, table_id)))

    def _spawn(self, work: Coroutine[Any, Any, _Result]) -> asyncio.Task[_Result]:
        task = asyncio.create_task(work)
        self._tasks[task] = None
        task.add_done_callback(self._tasks.pop)
        return task


async def _patiently(attempt: Callable[[], Awaitable[_Result]]) -> _Result:
    """Wait out an outage of the log, however long."""
    while True:
        with suppress(LogUnavailable, LogFull):
            return await attempt()
        await asyncio.sleep(_RETRY_S)
