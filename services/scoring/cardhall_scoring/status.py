"""How far scoring has read the log."""

from sqlalchemy import func, select

from cardhall.v1.scoring_pb2 import GetStatusResponse
from cardhall_log import JetStreamLog
from cardhall_scoring.continuity import Continuity, continuity_of
from cardhall_scoring.fold import saving
from cardhall_scoring.metrics import COUNT_FROZEN
from cardhall_scoring.schema import tables
from cardhall_scoring.store import Store

_COUNT_OPEN = select(func.count()).where(
    tables.c.anchor.is_not(None), tables.c.resolved_at.is_(None)
)


async def status(store: Store, log: JetStreamLog) -> GetStatusResponse:
    # The log is asked first: a cursor read earlier could seem to be behind a trim that it allowed.
    sizes = [await log.size(stream) for stream in range(log.stream_count)]
    async with store.reading() as connection:
        stored = {cursor.stream: cursor for cursor in await saving.all_cursors(connection)}
        response = GetStatusResponse(
            open_tables=await connection.scalar(_COUNT_OPEN) or 0,
            frozen_tables=await connection.scalar(COUNT_FROZEN) or 0,
        )
    for number, size in enumerate(sizes):
        stream = response.streams.add(
            number=number, records=size.records, bytes=size.bytes, unread_records=size.records
        )
        cursor = stored.get(number)
        continuity = await continuity_of(log, cursor) if cursor else Continuity.WHOLE
        stream.replaced = continuity is Continuity.REPLACED
        stream.went_back = continuity is Continuity.WENT_BACK
        if continuity is not Continuity.WHOLE:
            continue
        if cursor:
            unread = size.last_sequence + 1 - cursor.unread
            stream.unread_records = min(max(0, unread), size.records)
            stream.trimmed_early = cursor.sequence <= size.last_sequence - size.records
        if stream.unread_records:
            oldest = size.last_sequence + 1 - stream.unread_records
            stream.unread_seconds = await log.age_ms(number, oldest) // 1000
    return response
