"""Reads that end at the present, and the one that never ends."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import AbstractAsyncContextManager

from cardhall_log import api
from cardhall_log.connection import Connection
from cardhall_log.contract import Entry, LogReplaced, LogUnavailable
from cardhall_log.cursor import Cursor, CursorLost
from cardhall_log.layout import Source, identity_of

logger = logging.getLogger(__name__)

# Appends and lease beats share the socket, and queue behind whatever has been pulled.
_MAX_CONCURRENT_READS = 16
_MAX_CONSUMERS_PER_READ = 3
_FOLLOW_RETRY_S = 0.5


class Reader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._turns = asyncio.Semaphore(_MAX_CONCURRENT_READS)

    async def since(self, source: Source, since: int) -> list[Entry]:
        entries = await self._read(source, _from_sequence(since), since)
        # A replica that has yet to reach `since` starts from wherever it is.
        return [entry for entry in entries if entry.sequence >= since]

    async def between(self, source: Source, since: int, until: int) -> list[Entry]:
        """Both are inclusive, and the source must have a record at `until` or later."""
        consumers_left = _MAX_CONSUMERS_PER_READ
        while until >= since:
            try:
                async with self._turns, self._cursor(source, _from_sequence(since)) as cursor:
                    cursor.backlog = 0
                    entries = await _read_to(until, cursor)
                return [entry for entry in entries if since <= entry.sequence <= until]
            except CursorLost:
                consumers_left -= 1
                if not consumers_left:
                    raise
        return []

    async def last_of_each(self, source: Source) -> list[Entry]:
        entries = await self._read(source, {"deliver_policy": "last_per_subject"}, 1)
        entries.sort(key=lambda entry: entry.sequence)
        latest = {entry.table_id: entry for entry in entries}
        return [entry for entry in entries if latest[entry.table_id] is entry]

    async def follow(
        self, stream: int, since: int, identity: str | None
    ) -> AsyncGenerator[list[Entry], None]:
        while True:
            try:
                source = self._connection.layout.stream(stream)
                async with self._cursor(source, _from_sequence(since)) as cursor:
                    # Asked after the consumer is made, which dies with the stream that it reads.
                    found = await identity_of(self._connection.session, source)
                    if identity not in (None, found):
                        raise LogReplaced(f"stream {stream} is not the one that was being read")
                    identity, known_end, cursor.gathers = found, 0, True
                    while True:
                        batch = await cursor.next_batch()
                        if fresh := [entry for entry in batch if entry.sequence >= since]:
                            since = fresh[-1].sequence + 1
                            yield fresh
                        elif not batch:
                            if known_end >= since:
                                raise CursorLost("the replica is not catching up")
                            yield []
                            known_end = await self._end_of(source)
            except LogUnavailable as error:
                logger.debug("following stream %d again from %d: %s", stream, since, error)
            yield []
            await asyncio.sleep(_FOLLOW_RETRY_S)

    async def _read(self, source: Source, start: api.Json, since: int) -> list[Entry]:
        consumers_left = _MAX_CONSUMERS_PER_READ
        while (end := await self._end_of(source)) >= max(since, 1):
            try:
                async with self._turns, self._cursor(source, start) as cursor:
                    return await _read_to(end, cursor)
            except CursorLost:
                consumers_left -= 1
                if not consumers_left:
                    raise
        return []

    async def _end_of(self, source: Source) -> int:
        """Only the leader knows where the present is: a consumer's replica may be behind."""
        return (await api.find_last(self._connection.session, *source))[1]

    def _cursor(self, source: Source, start: api.Json) -> AbstractAsyncContextManager[Cursor]:
        connection = self._connection
        return Cursor.open(connection.session, source, start, clustered=connection.layout.clustered)


async def _read_to(end: int, cursor: Cursor) -> list[Entry]:
    entries: list[Entry] = []
    # The backlog matters when reading each table's last record: one that was written to since
    # `end` was asked for has its only record beyond it.
    while not entries or entries[-1].sequence < end or len(entries) < cursor.backlog:
        batch = await cursor.next_batch()
        if not batch:
            raise CursorLost("the replica is not catching up")
        entries += batch
    return entries


def _from_sequence(since: int) -> api.Json:
    return {"deliver_policy": "by_start_sequence", "opt_start_seq": max(since, 1)}
