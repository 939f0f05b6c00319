"""The tables of one partition, from adopting them to giving them up."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from cardhall_domain.table import Decision, Phase
from cardhall_log import Entry, LogConflict, LogFull, LogUnavailable
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import table_unavailable
from cardhall_table import metrics
from cardhall_table.drafting import change_for
from cardhall_table.house import House
from cardhall_table.live import LiveTable, Tenancy
from cardhall_table.loading import Stored, fold, load_table, read_unended
from cardhall_wire import BadRecord, CannotRead

_log = logging.getLogger(__name__)
_Result = TypeVar("_Result")

_RETRY_S = 0.2
_ADOPTION_WAIT_S = 3.0
# Scoring gives back the stakes of a table that has not opened two hours after its id was made.
_OPENING_LIMIT_MS = 600_000


class Partition:
    def __init__(
        self,
        number: int,
        house: House,
        is_held: Callable[[], bool],
        decline: Callable[[], None],
        folding: asyncio.Lock,
    ) -> None:
        """`decline` asks for the partition to go to a server that can read all its tables."""
        self.tables: dict[str, LiveTable] = {}
        self._number = number
        self._house = house
        self._is_held = is_held
        self._decline = decline
        self._folding = folding
        self._tenancy = Tenancy(self.is_held, self._note_stalled, self._forget)
        self._stalled: dict[LiveTable, None] = {}
        self._is_released = False
        self._has_lapsed = False
        self._adopted = asyncio.Event()
        self._tasks: dict[asyncio.Task[Any], None] = {}
        self._openings: dict[str, asyncio.Task[LiveTable | None]] = {}
        self._spawn(self._adopt())

    @property
    def is_adopted(self) -> bool:
        return self._adopted.is_set()

    def is_held(self) -> bool:
        return not self._is_released and self._is_held()

    def tend(self) -> None:
        """Pause the tables when the lease lapses, and take stalled ones up while it is held."""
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
        await asyncio.wait([opening], timeout=_ADOPTION_WAIT_S)
        if not opening.done() or opening.cancelled() or (live := opening.result()) is None:
            raise table_unavailable()
        return live

    async def _open(self, decision: Decision) -> LiveTable | None:
        """None if the log is full. A table that might be stored is never left without a writer."""
        table_id, change = decision.table.terms.table_id, change_for(decision, None, self._house)
        try:
            while True:
                try:
                    sequence = await self._house.log.append(table_id, change.data, 0)
                except LogConflict:
                    return await self._load_patiently(table_id)
                except LogUnavailable:
                    if self._house.now() - decision.table.opened_at > _OPENING_LIMIT_MS:
                        return await self._load_patiently(table_id)
                    await asyncio.sleep(_RETRY_S)
                except LogFull:
                    return None
                else:
                    _log.debug("Opened", extra={"table_id": table_id})
                    live = self._install(change.stored_at(sequence, 0))
                    if self.is_held():
                        live.carry_on(change.views)
                    else:
                        live.stall()
                    return live
        finally:
            del self._openings[table_id]

    async def _load_patiently(self, table_id: str) -> LiveTable | None:
        while True:
            try:
                return await self._load(table_id)
            except HallError:
                await asyncio.sleep(_RETRY_S)

    async def _load(self, table_id: str) -> LiveTable | None:
        try:
            stored = await load_table(table_id, self._house)
        except (LogUnavailable, BadRecord, CannotRead):
            raise table_unavailable() from None
        # An opening that began during the read will install the table itself, as it first was.
        is_being_opened = self._openings.get(table_id) not in (None, asyncio.current_task())
        if not self.is_held() or is_being_opened:
            raise table_unavailable()
        if stored is None or table_id in self.tables:
            return self.tables.get(table_id)
        if stored.tip.table.phase is Phase.ENDED:
            live = LiveTable(stored, self._house, self._tenancy)
            live.carry_on()
        else:  # Its opening reached the log after this partition was adopted.
            live = self._install(stored)
            await asyncio.wait([live.recover(reload=False)])
        return live

    async def _adopt(self) -> None:
        while True:
            try:
                tables = await read_unended(self._house.log, self._number)
                break
            except LogUnavailable:
                await asyncio.sleep(_RETRY_S)
        resuming = []
        for table_id, entries in tables.items():
            # One table a turn of the loop, over all partitions, so that leases are still renewed.
            async with self._folding:
                if stored := self._fold(table_id, entries):
                    resuming.append(self._install(stored).recover(reload=False))
                await asyncio.sleep(0)
        if resuming:
            await asyncio.wait(resuming)
            metrics.ADOPTIONS.value += len(resuming)
            _log.info("Adopted", extra={"partition": self._number, "tables": len(resuming)})
        self._adopted.set()

    def _fold(self, table_id: str, entries: list[Entry]) -> Stored | None:
        try:
            return fold(entries, self._house)
        except CannotRead as error:
            details = {"table_id": table_id, "cause": str(error)}
            _log.error("A table is left to a server that can read it", extra=details)
            self._decline()
        except BadRecord as error:
            details = {"table_id": table_id, "record": str(error.number)}
            _log.error("A table's records cannot be read", extra=details)
        return None

    def _install(self, stored: Stored) -> LiveTable:
        table_id = stored.tip.table.terms.table_id
        if earlier := self.tables.get(table_id):
            self._stalled.pop(earlier, None)
            earlier.release()
        else:
            metrics.count_table(stored.tip.table, +1)
        live = self.tables[table_id] = LiveTable(stored, self._house, self._tenancy)
        return live

    def _note_stalled(self, live: LiveTable) -> None:
        self._stalled[live] = None

    def _forget(self, live: LiveTable) -> None:
        table_id = live.table.terms.table_id
        if self.tables.get(table_id) is live:
            del self.tables[table_id]
            metrics.count_table(live.table, -1)
            _log.debug("Put away", extra={"table_id": table_id})

    def _spawn(self, work: Coroutine[Any, Any, _Result]) -> asyncio.Task[_Result]:
        task = asyncio.create_task(work)
        self._tasks[task] = None
        task.add_done_callback(self._tasks.pop)
        return task
