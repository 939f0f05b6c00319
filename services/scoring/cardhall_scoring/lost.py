"""Settling the tables whose records the log has lost.

Each gets the ending that its server would have written after its last archived record. That goes
into the archive like any other, so its result, replay and payouts need no special case.
"""

import os

from sqlalchemy import RowMapping, select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import SettleLostTablesResponse
from cardhall_domain.rules import Catalog
from cardhall_domain.table import Ending, decide
from cardhall_domain.table.commands import End
from cardhall_log import JetStreamLog
from cardhall_runtime.clock import now_ms
from cardhall_runtime.refusals import not_now
from cardhall_runtime.tokens import Caller
from cardhall_scoring import operations
from cardhall_scoring.archive import last_round_of, pack
from cardhall_scoring.fold import saving
from cardhall_scoring.fold.news import news_in
from cardhall_scoring.fold.table import Changes
from cardhall_scoring.schema import cursors, tables
from cardhall_scoring.store import Store, rows_among
from cardhall_wire import BadRecord, CannotRead, Replayer, write_record

TABLES_A_CALL = 50

_ACTION = "SettleLostTables"
_UNENDED = select(tables).where(tables.c.anchor.is_not(None))


async def settle_some(
    store: Store, log: JetStreamLog, games: Catalog, caller: Caller, note: str
) -> SettleLostTablesResponse:
    async with store.reading() as connection:
        known = (await connection.execute(select(cursors).order_by(cursors.c.stream))).all()
    for stream, read_identity in ((row.stream, row.identity) for row in known):
        # A new log may have fewer streams than the one that was lost.
        exists = stream < log.stream_count
        identity = await log.identity(stream) if exists else "gone"
        is_replaced = identity != read_identity
        trimmed = await _trimmed_away(store, log, stream) if exists and not is_replaced else []
        if is_replaced or trimmed:
            async with store.writing() as connection:
                cursor = await saving.claim(connection, stream, identity)
                lost = await _lost(connection, cursor, identity, trimmed)
                response = await _settle(connection, cursor, lost, games)
                for table_id in (*response.table_ids, *response.frozen_table_ids):
                    await operations.record(connection, caller, _ACTION, table_id, note)
                if cursor.identity != identity and not lost:
                    await saving.rewind(connection, cursor, identity)
                    await operations.record(connection, caller, _ACTION, f"stream {stream}", note)
            return response
    return SettleLostTablesResponse()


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


async def _lost(
    connection: AsyncConnection, cursor: saving.Cursor, identity: str, trimmed: list[str]
) -> list[RowMapping]:
    """Read under the cursor's lock, so that no table is ended twice."""
    if cursor.identity == identity:
        return await rows_among(connection, _UNENDED, tables.c.table_id, trimmed)
    query = _UNENDED.where(tables.c.stream == cursor.stream).limit(TABLES_A_CALL)
    return list((await connection.execute(query)).mappings())


async def _settle(
    connection: AsyncConnection, cursor: saving.Cursor, lost: list[RowMapping], games: Catalog
) -> SettleLostTablesResponse:
    batch = [await _ending(connection, row, games) for row in lost]
    _, doubted = await saving.save(connection, cursor, batch)
    response = SettleLostTablesResponse(more=True)
    for changes in batch:
        is_frozen = changes.frozen_reason is not None or changes.table_id in doubted
        (response.frozen_table_ids if is_frozen else response.table_ids).append(changes.table_id)
    return response


async def _ending(connection: AsyncConnection, row: RowMapping, games: Catalog) -> Changes:
    table_id = row["table_id"]
    changes = Changes(table_id, archived=row["archived"], frozen_reason=row["frozen_reason"])
    if changes.frozen_reason is not None:
        return changes
    replayer = Replayer(games)
    try:
        for data in await last_round_of(connection, table_id):
            replayer.feed(data)
        tip = replayer.tip
        if tip is None or tip.head.number != row["believed"]:
            raise BadRecord(row["believed"], "the archive does not end with it")
        ending = decide(tip.table, End(now_ms(), Ending.OPERATOR))
        data, _ = write_record(tip, ending, row["anchor"], os.urandom)
        changes.news += filter(None, map(news_in, replayer.feed(data)))
    except BadRecord as error:
        changes.frozen_reason = ascii(str(error))[1:-1]
        return changes
    except CannotRead as error:
        raise not_now("CANNOT_READ", f"Table {table_id} cannot be read: {error}.") from None
    changes.archived += 1
    chunk = {"table_id": table_id, "sequence": changes.archived, "round": tip.table.round_number}
    changes.chunks.append({**chunk, "records": pack([data])})
    return changes
