"""The index of live tables: a stream with one empty message for each, under its partition.

A table is added before its first record is stored, and removed after its last. So a crash can leave
only an entry too many, which the next owner clears away.
"""

from cardhall_log import api, storage
from cardhall_log.connection import Connection
from cardhall_log.contract import Listing
from cardhall_log.ids import parse_table_id
from cardhall_log.topology import Source, identity_of, index_source

_BARRIER = "barrier"


class JetStreamIndex:
    """A `LiveIndex`."""

    def __init__(self, connection: Connection, namespace: str) -> None:
        self._connection = connection
        self._namespace = namespace

    async def add(self, table_id: str) -> None:
        await api.store(self._connection.session, self._entry(table_id).subjects, b"", after=None)

    async def remove(self, table_id: str) -> None:
        # A purge by subject would search the whole stream.
        session, entry = self._connection.session, self._entry(table_id)
        _, sequence = await api.find_last(session, *entry)
        if sequence:
            request = {"seq": sequence, "no_erase": True}
            await api.call(session, f"STREAM.MSG.DELETE.{entry.stream}", request)

    async def tables(self, partition: int) -> Listing:
        session, source = self._connection.session, index_source(self._namespace, f"{partition}.*")
        # A new leader answers reads before it has applied every write, but not after one of ours.
        await api.store(session, index_source(self._namespace, _BARRIER).subjects, b"", after=None)
        identity = await identity_of(session, source)
        return Listing(await storage.table_ids(session, source), identity)

    async def has_any(self) -> bool:
        request = {"subjects_filter": index_source(self._namespace, _BARRIER).subjects}
        stream = index_source(self._namespace).stream
        state = (await api.describe(self._connection.session, stream, request))["state"]
        return bool(state["messages"] > len(state.get("subjects") or ()))

    def _entry(self, table_id: str) -> Source:
        text, partition, _ = parse_table_id(table_id)
        return index_source(self._namespace, f"{partition}.{text}")
