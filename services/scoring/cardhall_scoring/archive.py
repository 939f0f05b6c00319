"""A table's records, exactly as they were logged, wherever they are now."""

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from cardhall.v1.log_pb2 import Record
from cardhall_log import TableLog
from cardhall_runtime.database import reading
from cardhall_scoring.packing import unpack
from cardhall_scoring.schema import chunks, tables
from cardhall_wire import BadRecord, CannotRead, parse_record


async def records_of(
    engine: AsyncEngine, log: TableLog, table_id: str, *, from_round: int = 0
) -> list[bytes]:
    """The archive and the log as one, in order and without repeats. Empty for an unknown table.

    With `from_round` they start at that round's deal, and are empty if it has not been dealt. They
    include a live round's, which are sealed, and any that are damaged. `table_id` is as
    `parse_table_id` gives it. Raises DATABASE_UNAVAILABLE or, unless the table has ended and is all
    in the archive, `LogUnavailable`.
    """
    async with reading(engine) as connection:
        before = await _sequence_before(connection, table_id, from_round)
        records, through = await archived(connection, table_id, after=before)
        progress = select(tables.c.archived, tables.c.ended).where(tables.c.table_id == table_id)
        through, ended = (await connection.execute(progress)).first() or (through, False)
    if not ended:
        logged = await log.read_table(table_id, through + 1)
        # What was trimmed since the first look had been archived first.
        async with reading(engine) as connection:
            since, through = await archived(connection, table_id, after=through)
        records += since
        records += (entry.data for entry in logged if entry.sequence > through)
    return _without_repeats(records, from_round)


async def archived(
    connection: AsyncConnection, table_id: str, *, after: int = 0
) -> tuple[list[bytes], int]:
    """The records in chunks past a sequence, and the sequence that they reach."""
    found = await connection.execute(
        select(chunks.c.sequence, chunks.c.records)
        .where(chunks.c.table_id == table_id, chunks.c.sequence > after)
        .order_by(chunks.c.sequence)
    )
    records: list[bytes] = []
    through = after
    for chunk in found:
        records += unpack(chunk.records)
        through = chunk.sequence
    return records, through


async def archived_rounds(
    connection: AsyncConnection, table_id: str, first: int, last: int
) -> list[bytes]:
    """The records archived with these rounds. A round's last few may be archived with the next."""
    packed = await connection.scalars(
        select(chunks.c.records)
        .where(chunks.c.table_id == table_id, chunks.c.round.between(first, last))
        .order_by(chunks.c.round, chunks.c.sequence)
    )
    return [data for chunk in packed for data in unpack(chunk)]


async def latest_round(connection: AsyncConnection, table_id: str) -> int:
    """The latest round that has been replayed and archived, or 0."""
    latest = (
        select(chunks.c.round)
        .where(chunks.c.table_id == table_id, chunks.c.round.is_not(None))
        .order_by(chunks.c.round.desc())
    )
    return await connection.scalar(latest.limit(1)) or 0


async def last_round_of(connection: AsyncConnection, table_id: str) -> list[bytes]:
    """The archived records from the latest deal on, or from the opening if there was none."""
    round = await latest_round(connection, table_id)
    before = await _sequence_before(connection, table_id, round)
    records, _ = await archived(connection, table_id, after=before)
    return _without_repeats(records, round)


async def pruned_at(connection: AsyncConnection, table_id: str) -> int | None:
    """If set, some or all of the table's chunks are gone, and the rest are of no use."""
    query = select(tables.c.pruned_at).where(tables.c.table_id == table_id)
    at: int | None = await connection.scalar(query)
    return at


def readable(data: bytes) -> Record | None:
    try:
        return parse_record(data)
    except (BadRecord, CannotRead):
        return None


async def _sequence_before(connection: AsyncConnection, table_id: str, round: int) -> int:
    """Where the chunks of earlier rounds end. Chunks that did not replay come after all others."""
    earlier = (
        select(chunks.c.sequence)
        .where(chunks.c.table_id == table_id, chunks.c.round < round)
        .order_by(chunks.c.round.desc(), chunks.c.sequence.desc())
    )
    return await connection.scalar(earlier.limit(1)) or 0


def _without_repeats(records: list[bytes], from_round: int) -> list[bytes]:
    kept: list[bytes] = []
    unbroken_to = 0
    for data in dict.fromkeys(records):
        record = readable(data)
        if from_round and not kept:
            if record is None or record.events[0].dealt.round != from_round:
                continue
            unbroken_to = record.number - 1
        if record is None or record.number > unbroken_to:
            kept.append(data)
        if record is not None and record.number == unbroken_to + 1:
            unbroken_to += 1
    return kept
