"""Following one stream: read, fold, save, and trim behind."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import NoReturn, TypeVar

from cardhall_domain.rules import Catalog
from cardhall_log import TOMBSTONE, Entry, JetStreamLog, LogReplaced, LogUnavailable, Mark
from cardhall_log.planning import start_of_pass
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import backoff
from cardhall_runtime.clock import now_ms
from cardhall_runtime.dozing import note_work
from cardhall_runtime.tasks import running, stop_if_cancelled
from cardhall_runtime.telemetry import troubles
from cardhall_scoring import metrics
from cardhall_scoring.archive import readable
from cardhall_scoring.continuity import Continuity, close_diverged_tables, continuity_of
from cardhall_scoring.fold import saving
from cardhall_scoring.fold.saving import Cursor
from cardhall_scoring.fold.table import Changes, Progress, TableFold
from cardhall_scoring.pacing import Pacer
from cardhall_scoring.pruning import keep_pruning
from cardhall_scoring.settings import ScoringSettings
from cardhall_scoring.store import Store
from cardhall_wire import CannotRead

_log = logging.getLogger(__name__)

_Answer = TypeVar("_Answer")

_BATCH_RECORDS = 4_000
_REPLACED_POLL_S = 1
# Reading one table's two rounds by themselves costs about as much as following this much.
_SOLO_READ_COST_BYTES = 200_000
_SAVE_INTERVAL_S = 5
_TRIM_GRACE_S = 3_600


class StreamFold:
    """Runs until it is cancelled or raises, as with `Overtaken`. Then it is of no more use."""

    def __init__(
        self,
        store: Store,
        log: JetStreamLog,
        games: Catalog,
        settings: ScoringSettings,
        pacer: Pacer,
        decline: Callable[[int], None],
        stream: int,
    ) -> None:
        """`decline` offers the stream to any replica that can read more of it."""
        self._decline = decline
        self._pacer = pacer
        self._store = store
        self._log = log
        self._games = games
        self._settings = settings
        self._cursor = Cursor(stream, 0, 0)
        self._unread = 0
        self._mark: Mark | None = None
        self._tables: dict[str, TableFold] = {}
        self._frozen: set[str] = set()
        """Those of `_tables` that were frozen already when they were loaded."""
        self._unreadable: dict[str, int] = {}
        """Tables that need a newer release, with the sequence that the cursor may not pass."""
        self._inbox: list[Entry] = []
        self._digesting: Entry | None = None
        """The first entry of the batch in hand."""
        self._lag_s = 0.0
        """The longest that a record has waited to be done with, since the last report."""
        self._arrival = asyncio.Event()
        self._room = asyncio.Event()

    async def run(self) -> None:
        identity = await self._log.identity(self._cursor.stream)
        self._cursor = await _patiently(lambda: self._claim(identity))
        if (continuity := await continuity_of(self._log, self._cursor)) is not Continuity.WHOLE:
            await self._wait_for_an_operator(continuity)
        self._unread, self._mark = self._cursor.unread, self._cursor.mark
        await self._check_bounds()
        since = await self._take_up_idle_tables()
        report = metrics.report_stream(self._log, self._cursor.stream, self._tables, self._progress)
        keep_days = self._settings.archive_keep_days
        pruning = keep_pruning(self._store, self._log, self._cursor.stream, keep_days)
        # Not as one more job: before Python 3.13, a failure would leave this task marked cancelled.
        async with running(self._read(since), report, pruning):
            await self._work()

    def _progress(self) -> tuple[int, float]:
        self._note_lag()
        lag_s, self._lag_s = self._lag_s, 0
        return self._unread, lag_s

    def _note_lag(self) -> None:
        oldest = self._digesting or next(iter(self._inbox), None)
        if oldest and (record := readable(oldest.data)):
            self._lag_s = max(self._lag_s, (now_ms() - record.at_ms) / 1000)

    async def _claim(self, identity: str) -> Cursor:
        async with self._store.writing() as connection:
            return await saving.claim(connection, self._cursor.stream, identity)

    async def _wait_for_an_operator(self, continuity: Continuity) -> NoReturn:
        """Read and trim nothing meanwhile, so that no harm is done if the old stream comes back."""
        stream, revision = self._cursor.stream, self._cursor.revision
        fault = "was replaced" if continuity is Continuity.REPLACED else "has gone back"
        advice = f"The log {fault}. Bring it back, or run `cardhall admin settle-lost`"
        _log.error(advice, extra={"stream": stream})

        async def is_untouched() -> bool:
            async with self._store.reading() as connection:
                return await saving.revision_of(connection, stream) == revision

        metrics.REPLACED.labels(stream).set(1)
        try:
            if continuity is Continuity.WENT_BACK:
                await _patiently(lambda: close_diverged_tables(self._store, self._log, stream))
            while await _patiently(is_untouched):
                if await continuity_of(self._log, self._cursor) is not continuity:
                    break
                stop_if_cancelled()
                await asyncio.sleep(_REPLACED_POLL_S)
        finally:
            metrics.REPLACED.remove(stream)
        raise saving.Overtaken

    async def _check_bounds(self) -> None:
        stream, sequence = self._cursor.stream, self._cursor.sequence
        first, last = await self._log.bounds(stream)
        if sequence < first:
            places = {"stream": stream, "cursor": sequence, "first": first, "last": last}
            _log.error("Records were trimmed that this database has not archived", extra=places)

    async def _take_up_idle_tables(self) -> int:
        """Read by themselves the open tables that lie far back, and say where the rest begin."""

        async def look_up() -> dict[str, int]:
            async with self._store.reading() as connection:
                return await saving.anchors_of(connection, self._cursor)

        anchors = await _patiently(look_up)
        read = (await self._log.size(self._cursor.stream))._replace(last_sequence=self._unread - 1)
        since = start_of_pass(anchors.values(), read, _SOLO_READ_COST_BYTES)
        for table_id, anchor in anchors.items():
            if anchor < since:
                entries = await self._log.read_table(table_id, anchor)
                await self._digest([entry for entry in entries if entry.sequence < since])
        return since

    async def _read(self, since: int) -> None:
        batches = self._log.follow(self._cursor.stream, since, self._cursor.identity, self._mark)
        async with contextlib.aclosing(batches):
            async for batch in batches:
                stop_if_cancelled()
                if batch:
                    note_work()
                    self._inbox += batch
                    self._arrival.set()
                if len(self._inbox) >= _BATCH_RECORDS:
                    self._room.clear()
                    await self._room.wait()

    async def _work(self) -> NoReturn:
        loop = asyncio.get_running_loop()
        trim_at, save_at = loop.time() + self._settings.trim_interval_s, loop.time()
        while True:
            stop_if_cancelled()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(min(trim_at, save_at)):
                    await self._arrival.wait()
            self._arrival.clear()
            entries, self._inbox = self._inbox, []
            self._room.set()
            self._digesting = next(iter(entries), None)
            await self._digest(entries)
            self._note_lag()
            self._digesting = None
            metrics.RECORDS.inc(len(entries))
            if loop.time() >= min(trim_at, save_at):
                await self._save_the_place()
                save_at = loop.time() + _SAVE_INTERVAL_S
            if loop.time() >= trim_at:
                await self._trim()
                trim_at = loop.time() + self._settings.trim_interval_s

    async def _digest(self, entries: list[Entry]) -> None:
        loaded = await self._load({entry.table_id for entry in entries if entry.data != TOMBSTONE})
        changed = await self._fold(entries)
        touched = loaded | changed
        while batch := self._collect(changed):
            rejected = await self._save(batch)
            for table_id, reason in rejected.items():
                self._tables[table_id].freeze(reason)
            self._report(each for each in batch if each.table_id not in rejected)
            metrics.count_saved(each for each in batch if each.table_id not in rejected)
            metrics.ARCHIVED.inc(sum(len(x["records"]) for each in batch for x in each.chunks))
            changed = set(rejected)
        for table_id in touched:
            if table_id in self._unreadable or not self._tables[table_id].is_live:
                del self._tables[table_id]
        self._frozen.clear()

    async def _load(self, table_ids: set[str]) -> set[str]:
        strangers = {x for x in table_ids if x not in self._tables and x not in self._unreadable}

        async def look_up() -> dict[str, Progress]:
            async with self._store.reading() as connection:
                return await saving.progress_of(connection, strangers)

        stored = await _patiently(look_up) if strangers else {}
        for table_id in strangers:
            progress = stored.get(table_id, Progress())
            self._tables[table_id] = TableFold(table_id, self._games, progress, self._pacer)
            if progress.frozen_reason is not None:
                self._frozen.add(table_id)
        return strangers

    async def _fold(self, entries: list[Entry]) -> set[str]:
        changed: set[str] = set()
        self._pacer.begin()
        for table_id, sequence, data in entries:
            if table_id in self._unreadable or data == TOMBSTONE:
                continue
            try:
                if await self._tables[table_id].take(sequence, data):
                    changed.add(table_id)
            except CannotRead as error:
                self._unreadable[table_id] = sequence
                self._decline(self._cursor.stream)
                changed.add(table_id)
                details = {"table_id": table_id, "cause": str(error)}
                _log.error("This release cannot score a table; deploy a newer one", extra=details)
            if self._pacer.is_due():
                await self._pacer.give_way()
        if entries:
            self._unread = max(self._unread, entries[-1].sequence + 1)
            if self._mark is None or entries[-1].sequence > self._mark.sequence:
                self._mark = entries[-1].mark
        return changed

    def _collect(self, table_ids: set[str]) -> list[Changes]:
        """In the log's order, in which a player's matches must be rated."""
        collected = (self._tables[table_id].collect() for table_id in table_ids)
        return sorted(filter(None, collected), key=lambda changes: changes.archived)

    async def _save(self, batch: list[Changes]) -> dict[str, str]:
        unread = min(self._unread, min(self._unreadable.values(), default=self._unread))

        # If a commit that seemed to fail was stored, the next try finds itself overtaken.
        async def write() -> tuple[Cursor, dict[str, str]]:
            async with self._store.writing() as connection:
                cursor, rejected = await saving.save(connection, self._cursor, batch)
                return await saving.advance(connection, cursor, unread, self._mark), rejected

        self._cursor, rejected = await _patiently(write)
        return rejected

    def _report(self, saved: Iterable[Changes]) -> None:
        for changes in saved:
            if changes.effects:
                _log.debug("Scored", extra={"table_id": changes.table_id})
            if changes.frozen_reason and changes.table_id not in self._frozen:
                # Without the reason, which may quote cards that stay private.
                _log.error("A table's settlement is frozen", extra={"table_id": changes.table_id})

    async def _save_the_place(self) -> None:
        if self._unreadable:
            waiting = {"stream": self._cursor.stream, "tables": len(self._unreadable)}
            _log.error("Tables wait for a newer release, and hold up trimming", extra=waiting)
            sentence = f"Table {min(self._unreadable)} needs a newer release or rules to be scored."
            troubles.report(troubles.Kind.SCORING_FAILING, sentence, for_s=2 * _SAVE_INTERVAL_S)
        if self._cursor.sequence < self._unread:
            await self._save([])

    async def _trim(self) -> None:
        stream, sequence = self._cursor.stream, self._cursor.sequence
        margin_ms = int(self._settings.trim_margin_s * 1000)
        with contextlib.suppress(LogUnavailable):
            if await continuity_of(self._log, self._cursor) is not Continuity.WHOLE:
                raise LogReplaced
            # Records bear NATS's time. If either clock is wrong, they are kept for longer.
            now = min(now_ms(), await self._log.clock.log_ms())
            await self._log.trim(stream, sequence, now - margin_ms)
            is_held = sequence < self._cursor.unread
            if (
                is_held
                and await self._log.age_ms(stream, sequence) > margin_ms + _TRIM_GRACE_S * 1000
            ):
                await self._report_the_oldest_table()

    async def _report_the_oldest_table(self) -> None:
        if entry := await self._log.at(self._cursor.stream, self._cursor.sequence):
            sentence = (
                f"Table {entry.table_id} has kept the log from being trimmed for over an hour. "
                "End it or, if it is frozen, resolve it."
            )
            for_s = 3 * self._settings.trim_interval_s
            troubles.report(troubles.Kind.TRIM_HELD_BACK, sentence, for_s=for_s)


async def _patiently(attempt: Callable[[], Awaitable[_Answer]]) -> _Answer:
    """Wait out an outage of the database, however long."""
    delays = backoff()
    while True:
        stop_if_cancelled()
        try:
            return await attempt()
        except HallError as error:
            if not error.retryable:
                raise
        await asyncio.sleep(next(delays))
