"""Reads of the log. None of them makes NATS look at more than it asks for, or near it."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import AbstractAsyncContextManager

from cardhall_log import api, storage
from cardhall_log.connection import Connection
from cardhall_log.consumer import Consumer, ConsumerLost
from cardhall_log.contract import Entry, LogReplaced, LogUnavailable, Mark
from cardhall_log.topology import Source, identity_of

logger = logging.getLogger(__name__)

# Appends and lease beats share the socket, and queue behind whatever has been asked for.
_MAX_CONCURRENT_READS = 16
_MAX_CONSUMERS_PER_READ = 3
_FOLLOW_RETRY_S = 0.5


class Reader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._consumers = asyncio.Semaphore(_MAX_CONCURRENT_READS)
        self._look_ups = asyncio.Semaphore(_MAX_CONCURRENT_READS)

    async def last(self, table: Source) -> Entry | None:
        message = await self._find(table, {"last_by_subj": table.subjects})
        return _entry(message) if message else None

    async def at(self, source: Source, sequence: int) -> Entry | None:
        message = await self._find(source, {"seq": sequence})
        return _entry(message) if message else None

    async def one_table(self, table: Source, since: int) -> list[Entry]:
        """Walks back along the fences. A consumer would read all that lies between the records."""
        entries: list[Entry] = []
        message = await self._find(table, {"last_by_subj": table.subjects})
        while message and message["seq"] >= since and message["subject"] == table.subjects:
            entries.append(_entry(message))
            previous = api.fence_of(message)
            if not max(since, 1) <= previous < message["seq"]:
                break
            message = await self._find(table, {"seq": previous})
        return entries[::-1]

    async def between(self, source: Source, since: int, until: int) -> list[Entry]:
        """Both are inclusive, and the source must have a record at `until` or later.

        A consumer's replica may be behind, so `until` has to come from the leader.
        """
        consumers_left = _MAX_CONSUMERS_PER_READ
        while until >= max(since, 1):
            try:
                async with self._consumers, self._consumer(source, since) as consumer:
                    entries = await _read_to(until, consumer)
                # A replica that has yet to reach `since` starts from wherever it is.
                return [entry for entry in entries if since <= entry.sequence <= until]
            except ConsumerLost:
                consumers_left -= 1
                if not consumers_left:
                    raise
        return []

    async def has(self, source: Source, mark: Mark) -> bool:
        """Whether the stream still has that record, or has trimmed it."""
        entry = await self.at(source, mark.sequence)
        if entry is None:
            first, _ = await storage.bounds(self._connection.session, source)
            return mark.sequence < first
        return entry.mark == mark

    async def follow(
        self, stream: int, since: int, identity: str | None, mark: Mark | None
    ) -> AsyncGenerator[list[Entry], None]:
        while True:
            try:
                source = self._connection.topology.stream(stream)
                async with self._consumer(source, since) as consumer:
                    # Asked after the consumer is made, which dies with the stream that it reads.
                    found = await identity_of(self._connection.session, source)
                    if identity not in (None, found) or (mark and not await self.has(source, mark)):
                        raise LogReplaced(f"stream {stream} is not the one that was being read")
                    identity, known_end, consumer.gathers = found, 0, True
                    while True:
                        batch = await consumer.next_batch()
                        if fresh := [entry for entry in batch if entry.sequence >= since]:
                            since = fresh[-1].sequence + 1
                            if mark is None or since > mark.sequence:
                                mark = fresh[-1].mark
                            yield fresh
                        elif not batch:
                            if known_end >= since:
                                raise ConsumerLost("the replica is not catching up")
                            yield []
                            first, last = await storage.bounds(self._connection.session, source)
                            known_end = last if first <= last else 0
            except LogUnavailable as error:
                logger.debug("following stream %d again from %d: %s", stream, since, error)
            yield []
            await asyncio.sleep(_FOLLOW_RETRY_S)

    async def _find(self, source: Source, query: api.Json) -> api.Json | None:
        async with self._look_ups:
            return await api.find(self._connection.session, source.stream, query)

    def _consumer(self, source: Source, since: int) -> AbstractAsyncContextManager[Consumer]:
        connection = self._connection
        start = {"deliver_policy": "by_start_sequence", "opt_start_seq": max(since, 1)}
        return Consumer.open(
            connection.session, source, start, clustered=connection.topology.clustered
        )


async def _read_to(end: int, consumer: Consumer) -> list[Entry]:
    entries: list[Entry] = []
    while not entries or entries[-1].sequence < end:
        batch = await consumer.next_batch()
        if not batch:
            raise ConsumerLost("the replica is not catching up")
        entries += batch
    return entries


def _entry(message: api.Json) -> Entry:
    return Entry(message["subject"].rpartition(".")[2], message["seq"], api.data_of(message))
