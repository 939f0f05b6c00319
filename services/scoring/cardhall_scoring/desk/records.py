"""Archived records as they were logged. The desk reads only public fields, so replays nothing."""

from collections.abc import Iterator

from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.log_pb2 import Record
from cardhall_scoring.archive import archived_rounds, readable


async def records_in(
    connection: AsyncConnection, table_id: str, first: int, last: int
) -> Iterator[tuple[int, Record]]:
    """Each with its round, which lasts until the next deal."""
    # A round's last few records are archived with the next.
    return _numbered(await archived_rounds(connection, table_id, first, last + 1), first, last)


def _numbered(records: list[bytes], first: int, last: int) -> Iterator[tuple[int, Record]]:
    round = max(first - 1, 0)
    for record in filter(None, map(readable, records)):
        if record.HasField("checkpoint"):
            round = record.events[0].dealt.round
        if round > last:
            return
        if round >= first:
            yield round, record
