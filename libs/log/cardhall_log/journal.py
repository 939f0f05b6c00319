"""Streams of notes that scoring copies into SQL."""

from typing import NamedTuple

from cardhall_log import api, storage
from cardhall_log.connection import Connection
from cardhall_log.layout import Source, identity_of
from cardhall_log.reading import Reader

NOTES_IN_A_READ = 10_000


class Place(NamedTuple):
    """How far a journal has been read. A place in a stream that was lost counts as the start."""

    identity: str = ""
    sequence: int = 0


class Journal:
    """Any call may raise `LogUnavailable`."""

    def __init__(self, connection: Connection, reader: Reader, source: Source) -> None:
        self._connection = connection
        self._reader = reader
        self._source = source

    async def append(self, note: bytes) -> None:
        """Raises `LogFull`."""
        await api.store(self._connection.session, self._source.subjects, note, after=None)

    async def read(self, after: Place) -> tuple[list[bytes], Place]:
        """The next `NOTES_IN_A_READ` notes at most, and the place that they reach."""
        session = self._connection.session
        identity = await identity_of(session, self._source)
        first, last = await storage.bounds(session, self._source)
        since = max(first, after.sequence + 1 if identity == after.identity else 1)
        until = min(last, since + NOTES_IN_A_READ - 1)
        entries = await self._reader.between(self._source, since, until)
        return [entry.data for entry in entries], Place(identity, max(until, since - 1))

    async def trim(self, before: Place, older_than_ms: int) -> int:
        """Drop some of the notes that are before both limits, and return how many."""
        session = self._connection.session
        return await storage.trim(session, self._source, before.sequence, older_than_ms)
