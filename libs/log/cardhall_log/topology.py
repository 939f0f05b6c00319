"""Where things are kept: the names of streams and subjects, and creating what is absent."""

import contextlib
import json
import re
import secrets
from typing import Literal, NamedTuple, TypeAlias

from cardhall_log import api
from cardhall_log.contract import LogConflict, LogFull, LogRefused
from cardhall_log.ids import PARTITIONS
from cardhall_log.session import NatsSession

FORMAT = 1
"""Of the streams, the subjects and the bucket's keys. A record has a format of its own."""

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_IDENTITY = "cardhall_identity"
MAX_OPERATIONS = 10_000

JournalName: TypeAlias = Literal["operations", "grants", "erasures", "accounts"]
_JOURNAL_LIMITS: dict[JournalName, api.Json] = {
    "operations": {"max_msgs": MAX_OPERATIONS, "discard": "old"},
    "grants": {},
    "erasures": {},
    "accounts": {},
}


class Source(NamedTuple):
    """Some subjects, perhaps with a wildcard, and the stream that holds them."""

    stream: str
    subjects: str


class Topology(NamedTuple):
    namespace: str
    stream_of_partition: tuple[int, ...]
    clustered: bool

    @property
    def stream_count(self) -> int:
        return max(self.stream_of_partition) + 1

    def stream(self, stream: int) -> Source:
        if not 0 <= stream < self.stream_count:
            raise ValueError(f"there is no stream {stream}: the log has {self.stream_count}")
        return Source(f"{self.namespace}_log_{stream}", f"{self.namespace}.log.{stream}.>")

    def tables(self, partition: int, table_id: str = "*") -> Source:
        if not 0 <= partition < PARTITIONS:
            raise ValueError(f"there is no partition {partition}: the log has {PARTITIONS}")
        stream = f"{self.namespace}_log_{self.stream_of_partition[partition]}"
        return Source(stream, self.subject(partition, table_id))

    def subject(self, partition: int, table_id: str) -> str:
        return f"{self.namespace}.log.{self.stream_of_partition[partition]}.{partition}.{table_id}"


def check_name(kind: str, name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ValueError(f"a {kind} is 1 to 64 letters, digits, '-' or '_', not {name[:80]!r}")


def bucket_key(namespace: str, key: str) -> Source:
    """A key in the namespace's KV bucket, which is a stream under NATS's naming convention."""
    return Source(f"KV_{namespace}", f"$KV.{namespace}.{key}")


def index_source(namespace: str, tables: str = ">") -> Source:
    return Source(f"{namespace}_live", f"{namespace}.live.{tables}")


def journal_source(namespace: str, name: JournalName) -> Source:
    return Source(f"{namespace}_{name}", f"{namespace}.{name}")


async def identity_of(session: NatsSession, source: Source) -> str:
    """Drawn when the stream is made, so it tells the stream from a later one of the same name."""
    config = (await api.call(session, f"STREAM.INFO.{source.stream}"))["config"]
    return str(config.get("metadata", {}).get(_IDENTITY, ""))


async def provision(session: NatsSession, namespace: str, streams: int, replicas: int) -> Topology:
    """Create whatever is absent. Safe to repeat, and to race with other processes."""
    bucket = await _ensure_stream(
        session,
        bucket_key(namespace, ">"),
        {"num_replicas": replicas, "max_msgs_per_subject": 1, "allow_rollup_hdrs": True},
    )
    topology = Topology(
        namespace,
        await _ensure_map(session, bucket_key(namespace, "partitions"), streams),
        clustered="name" in bucket.get("cluster", {}),
    )
    for stream in range(topology.stream_count):
        await _ensure_stream(session, topology.stream(stream), {"num_replicas": replicas})
    await _ensure_stream(
        session,
        index_source(namespace),
        {"num_replicas": replicas, "max_msgs_per_subject": 1, "deny_delete": False},
    )
    for name, limits in _JOURNAL_LIMITS.items():
        source = journal_source(namespace, name)
        await _ensure_stream(session, source, {"num_replicas": replicas, **limits})
    return topology


async def _ensure_map(session: NatsSession, key: Source, streams: int) -> tuple[int, ...]:
    spread = [partition % streams for partition in range(PARTITIONS)]
    proposal = json.dumps({"format": FORMAT, "streams": spread}).encode()
    stored, revision = await api.find_last(session, *key)
    while not revision:
        try:
            with contextlib.suppress(LogConflict):
                await api.store(session, key.subjects, proposal, after=0)
        except LogFull as error:
            raise LogRefused(f"NATS has no storage left for a new log: {error}") from error
        stored, revision = await api.find_last(session, *key)
    with contextlib.suppress(ValueError, TypeError, KeyError):
        topology = json.loads(stored)
        if topology["format"] > FORMAT:
            raise LogRefused(
                f"the log's layout has format {topology['format']}, and this release of cardhall "
                f"reads {FORMAT}. Run a newer release"
            )
        found = tuple(topology["streams"])
        if len(found) == PARTITIONS and all(stream in range(PARTITIONS) for stream in found):
            return found
    raise LogRefused(f"the map of partitions in {key.subjects} is damaged")


async def _ensure_stream(session: NatsSession, source: Source, settings: api.Json) -> api.Json:
    try:
        return await api.call(session, f"STREAM.INFO.{source.stream}")
    except api.ApiError as error:
        if error.code != api.NO_STREAM:
            raise
    config = {
        "name": source.stream,
        "subjects": [source.subjects],
        "storage": "file",
        "discard": "new",
        "deny_delete": True,
        "allow_direct": False,  # A replica that answered directly could be behind.
        "metadata": {_IDENTITY: secrets.token_hex(8)},
        **settings,
    }
    try:
        return await api.call(session, f"STREAM.CREATE.{source.stream}", config)
    except api.ApiError as error:
        if error.code == api.NOT_CLUSTERED:
            raise LogRefused("more than one replica needs a NATS cluster", "replicas") from error
        if error.code != api.NAME_IN_USE:
            raise
    return await api.call(session, f"STREAM.INFO.{source.stream}")  # Another process was first.
