"""The real log."""

import asyncio
import contextlib
import functools
import ssl
from collections.abc import AsyncGenerator, AsyncIterator
from pathlib import Path

from cardhall_log import api, storage
from cardhall_log.clock import StoredClock
from cardhall_log.connection import Connection
from cardhall_log.contract import (
    MAX_RECORD_BYTES,
    Doze,
    Entry,
    LogConflict,
    LogUnavailable,
    Mark,
    RosterStore,
    Size,
    stay_awake,
)
from cardhall_log.ids import PARTITIONS, canonical, parse_table_id, partition_of
from cardhall_log.index import JetStreamIndex
from cardhall_log.journal import Journal
from cardhall_log.reading import Reader
from cardhall_log.session import Credentials
from cardhall_log.topology import (
    JournalName,
    Source,
    bucket_key,
    check_name,
    identity_of,
    journal_source,
    provision,
)

_FULLNESS_CACHE_S = 5


class JetStreamLog:
    """A `TableLog`, with what scoring and leases need besides. `connect` makes one."""

    def __init__(self, connection: Connection, namespace: str) -> None:
        self._connection = connection
        self._namespace = namespace
        self._reader = Reader(connection)
        self.clock = StoredClock(connection, namespace)
        self.index = JetStreamIndex(connection, namespace)
        self._nearly_full = False
        self._fullness_expires = float("-inf")

    @property
    def ready(self) -> bool:
        """Whether the streams exist and NATS is connected just now."""
        return self._connection.ready

    async def wait_ready(self) -> None:
        """Wait for as long as it takes, or raise `LogRefused` if waiting cannot help."""
        await self._connection.wait_ready()

    async def append(self, table_id: str, data: bytes, after: int) -> int:
        if len(data) > MAX_RECORD_BYTES:
            raise ValueError(f"a record of {len(data)} bytes is over {MAX_RECORD_BYTES}, the limit")
        subject = self._connection.topology.subject(partition_of(table_id), canonical(table_id))
        return await api.store(self._connection.session, subject, data, after)

    async def last(self, table_id: str) -> Entry | None:
        return await self._reader.last(self._table(table_id))

    async def stored_tables(self, partition: int) -> list[str]:
        source = self._connection.topology.tables(partition)
        return await storage.table_ids(self._connection.session, source)

    async def size_around(self, partition: int) -> Size:
        source = self._connection.topology.tables(partition)
        return await storage.size(self._connection.session, source)

    async def read_partition(self, partition: int, since: int, until: int) -> list[Entry]:
        return await self._reader.between(self._connection.topology.tables(partition), since, until)

    async def read_table(self, table_id: str, since: int = 1) -> list[Entry]:
        return await self._reader.one_table(self._table(table_id), since)

    async def nearly_full(self) -> bool:
        topology, session = self._connection.topology, self._connection.session
        now = asyncio.get_running_loop().time()
        if now >= self._fullness_expires:
            self._fullness_expires = now + _FULLNESS_CACHE_S
            with contextlib.suppress(LogUnavailable):  # The last answer stands.
                self._nearly_full = await storage.nearly_full(session, topology)
        return self._nearly_full

    @property
    def stream_count(self) -> int:
        """Known from the first time that the log is ready, like `stream_of`."""
        return self._connection.topology.stream_count

    def stream_of(self, table_id: str) -> int:
        return self._connection.topology.stream_of_partition[parse_table_id(table_id).partition]

    def partitions_of(self, stream: int) -> list[int]:
        streams = self._connection.topology.stream_of_partition
        return [partition for partition, its in enumerate(streams) if its == stream]

    async def identity(self, stream: int) -> str:
        """It changes only if the stream is lost and made again, when sequences start afresh."""
        return await identity_of(self._connection.session, self._connection.topology.stream(stream))

    def follow(
        self, stream: int, since: int, identity: str | None = None, mark: Mark | None = None
    ) -> AsyncGenerator[list[Entry], None]:
        """Every record still stored from sequence `since`, inclusive, in order and for ever.

        A batch holds at most 1,000 records or 2 MiB, and no more is fetched until it is taken.
        Empty batches come while the stream is idle and also while NATS is away, so one does not
        prove that the reader has caught up: `bounds` does. Raises `LogReplaced` once the stream's
        identity is not the one given or, without one, the one that it had at first, and once it no
        longer has `mark` or a record that it has given.
        """
        return self._reader.follow(stream, since, identity, mark)

    async def at(self, stream: int, sequence: int) -> Entry | None:
        return await self._reader.at(self._connection.topology.stream(stream), sequence)

    async def has(self, stream: int, mark: Mark) -> bool:
        """Whether the stream still has that record, or has trimmed it."""
        return await self._reader.has(self._connection.topology.stream(stream), mark)

    async def age_ms(self, stream: int, sequence: int) -> int:
        """How long ago a record was stored, or 0 if there is none."""
        source = self._connection.topology.stream(stream)
        return await storage.age_ms(self._connection.session, source, sequence)

    async def bounds(self, stream: int) -> tuple[int, int]:
        """The first and last sequences stored. In an empty stream the first is the last plus 1."""
        source = self._connection.topology.stream(stream)
        return await storage.bounds(self._connection.session, source)

    async def size(self, stream: int) -> Size:
        source = self._connection.topology.stream(stream)
        return await storage.size(self._connection.session, source)

    async def trim(self, stream: int, before_sequence: int, older_than_ms: int) -> int:
        """Drop up to 100,000 records that are before both limits, and return how many.

        `older_than_ms` is a moment, in milliseconds since the epoch on the NATS server's clock.
        A table that loses its last record loses its fence, so stay behind every unended table.
        """
        source = self._connection.topology.stream(stream)
        return await storage.trim(self._connection.session, source, before_sequence, older_than_ms)

    def journal(self, name: JournalName) -> Journal:
        return Journal(self._connection, journal_source(self._namespace, name))

    def roster(self, group: str) -> RosterStore:
        check_name("group", group)
        return _StoredRoster(self._connection, bucket_key(self._namespace, f"roster.{group}"))

    def closure(self) -> RosterStore:
        """Whether the hall is closed. Like a roster, it is one value."""
        return _StoredRoster(self._connection, bucket_key(self._namespace, "closure"))

    def _table(self, table_id: str) -> Source:
        text, partition, _ = parse_table_id(table_id)
        return self._connection.topology.tables(partition, text)


class _StoredRoster:
    def __init__(self, connection: Connection, key: Source) -> None:
        self._connection = connection
        self._key = key

    async def read(self) -> tuple[bytes, int]:
        return await api.find_last(self._connection.session, *self._key)

    async def write(self, data: bytes, revision: int) -> int:
        try:
            return await api.store(self._connection.session, self._key.subjects, data, revision)
        except api.ApiError as error:
            # From 2.11, how a cluster refuses the second of two beats that come at once.
            if error.code == api.WRITE_IN_FLIGHT:
                raise LogConflict(str(error)) from error
            raise


@contextlib.asynccontextmanager
async def connect(
    urls: str,
    token: str | None = None,
    replicas: int = 1,
    streams: int = 4,
    namespace: str = "cardhall",
    *,
    user: str | None = None,
    password: str | None = None,
    ca_file: Path | None = None,
    doze: Doze = stay_awake,
) -> AsyncIterator[JetStreamLog]:
    """Give a log at once, and connect it in the background to any of the comma-separated `urls`.

    `replicas` and `streams` apply only to a log that does not exist yet. `ca_file` makes TLS a
    must, and so does a tls:// address, which without it trusts the system's authorities.
    """
    check_name("namespace", namespace)
    if not 1 <= streams <= PARTITIONS:
        raise ValueError(f"a log has 1 to {PARTITIONS} streams, not {streams}")
    if not 1 <= replicas <= 5:
        raise ValueError(f"a stream has 1 to 5 replicas, not {replicas}")
    create = functools.partial(provision, namespace=namespace, streams=streams, replicas=replicas)
    tls = ssl.create_default_context(cafile=ca_file) if ca_file else None
    connection = Connection(urls, Credentials(token or None, user, password, tls), create, doze)
    connecting = asyncio.create_task(connection.run())
    try:
        yield JetStreamLog(connection, namespace)
    finally:
        # nats-py swallows a cancellation that lands at the wrong moment.
        while connecting.cancel():
            await asyncio.wait([connecting], timeout=1)
