"""Streams of notes that scoring copies into SQL."""

import asyncio
from typing import NamedTuple

from cardhall_log import api, storage
from cardhall_log.connection import Connection
from cardhall_log.topology import Source

NOTES_IN_A_READ = 100


class Place(NamedTuple):
    """The last note that was read. Its time tells it from another at the same sequence."""

    sequence: int = 0
    stored_at: str = ""


class Reading(NamedTuple):
    notes: list[bytes]
    reached: Place
    has_more: bool
    started_again: bool
    """The note at the place asked for is gone, as when the stream is lost or has gone back."""


class Journal:
    """Any call may raise `LogUnavailable`."""

    def __init__(self, connection: Connection, source: Source) -> None:
        self._connection = connection
        self._source = source

    async def append(self, note: bytes) -> None:
        """Raises `LogFull`."""
        await api.store(self._connection.session, self._source.subjects, note, after=None)

    async def read(self, after: Place) -> Reading:
        """The next `NOTES_IN_A_READ` notes at most. Most reads find one, so none has a consumer."""
        first, last = await storage.bounds(self._connection.session, self._source)
        started_again = after != Place() and after != _place_of(await self._get(after.sequence))
        if started_again:
            after = Place()
        sequences = range(max(first, after.sequence + 1), last + 1)
        asked = await asyncio.gather(*map(self._get, sequences[:NOTES_IN_A_READ]))
        found = [message for message in asked if message]
        return Reading(
            notes=[api.data_of(message) for message in found],
            reached=_place_of(found[-1]) if found else after,
            has_more=len(sequences) > NOTES_IN_A_READ,
            started_again=started_again,
        )

    async def trim(self, before: Place, older_than_ms: int) -> int:
        """Drop some of the notes that are before both limits, and return how many."""
        session = self._connection.session
        return await storage.trim(session, self._source, before.sequence, older_than_ms)

    async def _get(self, sequence: int) -> api.Json | None:
        return await api.find(self._connection.session, self._source.stream, {"seq": sequence})


def _place_of(message: api.Json | None) -> Place:
    return Place(message["seq"], message["time"]) if message else Place()
