"""Whether a stream is still the one that scoring has read, and what to do at once if it is not.

A power cut or an old snapshot can put a stream back, after which new records reuse its sequences.
Tables that have been paid may then look live again, with the same hands.
"""

import asyncio
import enum
import logging
from typing import NamedTuple

from sqlalchemy import select

from cardhall_log import TOMBSTONE, Entry, JetStreamLog, LogConflict, LogFull, LogUnavailable
from cardhall_scoring.archive import readable
from cardhall_scoring.fold import saving
from cardhall_scoring.fold.saving import Cursor
from cardhall_scoring.packing import unpack
from cardhall_scoring.pruning import ended_at
from cardhall_scoring.schema import chunks, tables
from cardhall_scoring.store import Store

_log = logging.getLogger(__name__)

# A new leader of the stream may answer before it has applied every record.
_SECOND_LOOK_S = 0.3


class Continuity(enum.Enum):
    WHOLE = enum.auto()
    REPLACED = enum.auto()
    WENT_BACK = enum.auto()


class Divergence(NamedTuple):
    agreed_through: int
    """The stream and the archive are the same up to this sequence."""
    tombstones: dict[str, int]
    """The tables whose archived records the stream has lost, and where each has been closed."""


async def continuity_of(log: JetStreamLog, cursor: Cursor) -> Continuity:
    if await log.identity(cursor.stream) != cursor.identity:
        return Continuity.REPLACED
    if await _has_what_was_read(log, cursor):
        return Continuity.WHOLE
    await asyncio.sleep(_SECOND_LOOK_S)
    return Continuity.WHOLE if await _has_what_was_read(log, cursor) else Continuity.WENT_BACK


async def _has_what_was_read(log: JetStreamLog, cursor: Cursor) -> bool:
    if cursor.mark:
        return await log.has(cursor.stream, cursor.mark)
    _, last = await log.bounds(cursor.stream)
    return max(cursor.sequence, cursor.unread) <= last + 1


async def close_resurrected_tables(store: Store, log: JetStreamLog) -> None:
    """For every stream that has gone back. It needs no lease, and so does not wait for one."""
    async with store.reading() as connection:
        known = await saving.all_cursors(connection)
    for cursor in known:
        exists = cursor.stream < log.stream_count
        if exists and await continuity_of(log, cursor) is Continuity.WENT_BACK:
            await close_diverged_tables(store, log, cursor.stream)


async def close_diverged_tables(store: Store, log: JetStreamLog, stream: int) -> Divergence:
    """Only the log is changed, so a later copy of it can still be brought back. Safe to repeat."""
    latest_first = (
        select(tables.c.table_id, tables.c.archived, tables.c.ended)
        .where(tables.c.stream == stream)
        .order_by(tables.c.archived.desc())
    )
    first, _ = await log.bounds(stream)
    tombstones: dict[str, int] = {}
    async with store.reading(at_length=True) as connection, connection.stream(latest_first) as rows:
        async for table_id, archived, ended in rows:
            if archived < first:
                break
            last = await log.last(table_id)
            if await _is_archived(store, table_id, await log.at(stream, archived)):
                return Divergence(archived, tombstones)
            if last or not ended:
                tombstones[table_id] = await _close(log, table_id, last)
    return Divergence(first - 1, tombstones)


async def _is_archived(store: Store, table_id: str, entry: Entry | None) -> bool:
    if entry is None or entry.table_id != table_id:
        return False
    there = chunks.c.table_id == table_id, chunks.c.sequence == entry.sequence
    pruned = select(tables.c.believed, tables.c.result).where(
        tables.c.table_id == table_id, tables.c.pruned_at.is_not(None)
    )
    async with store.reading() as connection:
        chunk = await connection.scalar(select(chunks.c.records).where(*there))
        ending = (await connection.execute(pruned)).first()
    if chunk is None and ending and (record := readable(entry.data)):
        # Its result is all that is left to know its last record by.
        return (record.number, record.at_ms) == (ending.believed, ended_at(ending.result))
    return chunk is not None and unpack(chunk)[-1] == entry.data


async def _close(log: JetStreamLog, table_id: str, last: Entry | None) -> int:
    """Its server's next append then fails, and finds the table gone."""
    while last is None or last.data != TOMBSTONE:
        try:
            sequence = await log.append(table_id, TOMBSTONE, last.sequence if last else 0)
            _log.error("A table whose records were lost is closed", extra={"table_id": table_id})
            return sequence
        except LogConflict:
            last = await log.last(table_id)
        except LogFull as error:
            raise LogUnavailable("the log is full") from error
    return last.sequence
