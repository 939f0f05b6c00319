"""Settling the tables whose records the log has lost.

Each gets the ending that its server would have written after its last archived record. That goes
into the archive like any other, so its result, replay and payouts need no special case.
"""

import os
import time
from dataclasses import dataclass

from sqlalchemy import RowMapping, bindparam, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import SettleLostTablesResponse
from cardhall_domain.rules import Catalog
from cardhall_domain.table import Ending, decide
from cardhall_domain.table.commands import End
from cardhall_log import JetStreamLog
from cardhall_runtime.auth.tokens import Caller
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import for_each, rows_among
from cardhall_runtime.refusals import not_now
from cardhall_runtime.time_limit import Overran, time_limit
from cardhall_scoring import operations
from cardhall_scoring.archive import last_round_of
from cardhall_scoring.continuity import Continuity, Divergence, close_diverged_tables, continuity_of
from cardhall_scoring.fold import saving
from cardhall_scoring.fold.effects import effect_of
from cardhall_scoring.fold.table import Changes
from cardhall_scoring.packing import pack
from cardhall_scoring.schema import tables
from cardhall_scoring.store import Store
from cardhall_wire import BadRecord, CannotRead, Replayer, write_record
from cardhall_wire.records.reading import secret_among

TABLES_A_CALL = 50

_ACTION = "SettleLostTables"
_UNENDED = select(tables).where(tables.c.anchor.is_not(None))
_GONE = "gone"
_CALL_TIME_S = 30
# The fold then passes over whatever such a table did after the log went back.
_SKIP_TO_TOMBSTONE = (
    update(tables)
    .where(tables.c.table_id == bindparam("id"), tables.c.archived < bindparam("place"))
    .values(archived=bindparam("place"))
)


async def settle_some(
    store: Store, log: JetStreamLog, games: Catalog, caller: Caller, note: str
) -> SettleLostTablesResponse:
    settler = _Settler(store, games, caller, note)
    async with store.reading() as connection:
        known = await saving.all_cursors(connection)
    for cursor in known:
        # A new log may have fewer streams than the one that was lost.
        if cursor.stream >= log.stream_count:
            if cursor.identity != _GONE:
                return await settler.replaced(cursor.stream, _GONE)
            continue
        match await continuity_of(log, cursor):
            case Continuity.REPLACED:
                return await settler.replaced(cursor.stream, await log.identity(cursor.stream))
            case Continuity.WENT_BACK:
                divergence = await close_diverged_tables(store, log, cursor.stream)
                return await settler.went_back(cursor, divergence)
        if trimmed := await _trimmed_away(store, log, cursor.stream):
            return await settler.settle(cursor, trimmed)
    return SettleLostTablesResponse()


@dataclass
class _Settler:
    """Tables are read under their cursor's lock, so that none is ended twice."""

    store: Store
    games: Catalog
    caller: Caller
    note: str

    async def replaced(self, stream: int, identity: str) -> SettleLostTablesResponse:
        async with self.store.writing() as connection:
            cursor = await saving.claim(connection, stream, identity)
            if cursor.identity == identity:
                return SettleLostTablesResponse(more=True)
            query = _UNENDED.where(tables.c.stream == stream).limit(TABLES_A_CALL)
            lost = list((await connection.execute(query)).mappings())
            if not lost:
                await self._rewind(connection, cursor, identity, 1)
            return await self._settle(connection, cursor, lost)

    async def went_back(
        self, read: saving.Cursor, divergence: Divergence
    ) -> SettleLostTablesResponse:
        response, closed = SettleLostTablesResponse(more=True), list(divergence.tombstones)
        stop_at = time.monotonic() + _CALL_TIME_S
        for start in range(0, len(closed), TABLES_A_CALL):
            if time.monotonic() > stop_at:
                return response
            response.MergeFrom(await self.settle(read, closed[start : start + TABLES_A_CALL]))
        async with self.store.writing() as connection:
            cursor = await saving.claim(connection, read.stream, read.identity)
            if cursor._replace(revision=read.revision) == read:  # Or another call has done this.
                places = [{"id": x, "place": place} for x, place in divergence.tombstones.items()]
                await for_each(connection, _SKIP_TO_TOMBSTONE, places)
                await self._rewind(connection, cursor, read.identity, divergence.agreed_through + 1)
        return response

    async def settle(self, read: saving.Cursor, table_ids: list[str]) -> SettleLostTablesResponse:
        async with self.store.writing() as connection:
            cursor = await saving.claim(connection, read.stream, read.identity)
            lost = await rows_among(connection, _UNENDED, tables.c.table_id, table_ids)
            return await self._settle(connection, cursor, lost)

    async def _settle(
        self, connection: AsyncConnection, cursor: saving.Cursor, lost: list[RowMapping]
    ) -> SettleLostTablesResponse:
        batch = [await _ending(connection, row, self.games) for row in lost]
        _, rejected = await saving.save(connection, cursor, batch)
        response = SettleLostTablesResponse(more=True)
        for changes in batch:
            is_frozen = changes.frozen_reason is not None or changes.table_id in rejected
            (response.frozen_table_ids if is_frozen else response.table_ids).append(
                changes.table_id
            )
            await operations.record(connection, self.caller, _ACTION, changes.table_id, self.note)
        return response

    async def _rewind(
        self, connection: AsyncConnection, cursor: saving.Cursor, identity: str, unread: int
    ) -> None:
        await saving.rewind(connection, cursor, identity, unread)
        subject = f"stream {cursor.stream}"
        await operations.record(connection, self.caller, _ACTION, subject, self.note)


async def _trimmed_away(store: Store, log: JetStreamLog, stream: int) -> list[str]:
    """Open tables that a backup older than the trim margin remembers, and the log does not."""
    first, _ = await log.bounds(stream)
    behind = tables.c.stream == stream, tables.c.anchor < first, tables.c.resolved_at.is_(None)
    async with store.reading() as connection:
        suspects = (await connection.scalars(select(tables.c.table_id).where(*behind))).all()
    gone: list[str] = []
    for table_id in suspects:
        if len(gone) < TABLES_A_CALL and await log.last(table_id) is None:
            gone.append(table_id)
    return gone


async def _ending(connection: AsyncConnection, row: RowMapping, games: Catalog) -> Changes:
    table_id = row["table_id"]
    changes = Changes(table_id, archived=row["archived"], frozen_reason=row["frozen_reason"])
    if changes.frozen_reason is not None:
        return changes
    replayer = Replayer(games, timed=time_limit)
    try:
        records = await last_round_of(connection, table_id)
        replayer.secret = secret_among(records)
        for data in records:
            replayer.feed(data)
        snapshot = replayer.snapshot
        if snapshot is None or snapshot.head.number != row["believed"]:
            raise BadRecord(row["believed"], "the archive does not end with it")
        ending = decide(snapshot.table, End(now_ms(), Ending.OPERATOR))
        data, _ = write_record(snapshot, ending, row["anchor"], os.urandom, signer=None)
        changes.effects += filter(None, map(effect_of, replayer.feed(data)))
    except BadRecord as error:
        changes.frozen_reason = ascii(str(error))[1:-1]
        return changes
    except Overran:
        changes.frozen_reason = "the game's code ran too long over its last round"
        return changes
    except CannotRead as error:
        raise not_now("CANNOT_READ", f"Table {table_id} cannot be read: {error}.") from None
    changes.archived += 1
    chunk = {
        "table_id": table_id,
        "sequence": changes.archived,
        "round": snapshot.table.round_number,
    }
    changes.chunks.append({**chunk, "records": pack([data])})
    return changes
