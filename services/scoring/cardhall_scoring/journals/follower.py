"""Keeping one journal and SQL in step, whichever of the two has lost something."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Generic, TypeVar

from google.protobuf.message import DecodeError
from sqlalchemy import select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_log import JetStreamLog
from cardhall_log.journal import Place, Reading
from cardhall_log.topology import JournalName
from cardhall_runtime.tasks import stop_if_cancelled
from cardhall_scoring.schema import journals
from cardhall_scoring.store import Store

_log = logging.getLogger(__name__)

_Note = TypeVar("_Note")


class Follower(Generic[_Note]):
    """The place reached is stored with what the notes changed, so a backup knows what it lacks."""

    def __init__(
        self,
        store: Store,
        log: JetStreamLog,
        name: JournalName,
        parse: Callable[[bytes], _Note],
        apply: Callable[[AsyncConnection, list[_Note]], Awaitable[None]],
    ) -> None:
        """`parse` raises `DecodeError` or `ValueError`. `apply` passes over what it has had."""
        self._store = store
        self._name = name
        self._journal = log.journal(name)
        self._parse = parse
        self._apply = apply
        self._row = select(journals).where(journals.c.name == name)
        self._change = update(journals).where(journals.c.name == name)
        self._turn = asyncio.Lock()
        self._passes_begun = 0
        self._last_pass_done = 0

    async def write(self, note: bytes) -> None:
        """Append, and return once SQL has the note and all before it."""
        await self.append(note)
        await self.catch_up()

    async def append(self, note: bytes) -> None:
        await self._journal.append(note)

    async def catch_up(self) -> None:
        """Apply every note that was appended before this call. Calls that wait share a pass."""
        wanted = self._passes_begun + 1
        async with self._turn:
            if self._last_pass_done < wanted:
                self._passes_begun += 1
                while not await self._copy_some():
                    stop_if_cancelled()
                self._last_pass_done = self._passes_begun

    async def refill(self, stored_notes: Callable[[], AsyncIterator[bytes]]) -> None:
        """If the journal may lack what SQL has, because it is new or lost some, write it again."""
        async with self._store.reading() as connection:
            due = (await connection.execute(self._row)).one().refills_due
        if not due:
            return
        async for note in stored_notes():
            await self.write(note)
        async with self._store.writing() as connection:
            done = self._change.where(journals.c.refills_due == due)
            await connection.execute(done.values(refills_due=0))

    async def trim(self, older_than_ms: int) -> None:
        async with self._store.reading() as connection:
            row = (await connection.execute(self._row)).one()
        await self._journal.trim(Place(row.sequence, row.stored_at), older_than_ms)

    async def _copy_some(self) -> bool:
        """Whether that was all."""
        async with self._store.reading() as connection:
            row = (await connection.execute(self._row)).one()
        place = Place(row.sequence, row.stored_at)
        reading = await self._journal.read(place)
        if reading.reached == place and not row.restored:
            return True
        return await self._save(place, reading) and not reading.has_more

    async def _save(self, place: Place, reading: Reading) -> bool:
        """False if another replica has moved the place. Moving it first locks the others out."""
        unmoved = self._change.where(
            journals.c.sequence == place.sequence, journals.c.stored_at == place.stored_at
        )
        moved = unmoved.values(
            **reading.reached._asdict(),
            refills_due=journals.c.refills_due + int(reading.started_again),
            restored=journals.c.restored if reading.has_more else False,
        )
        async with self._store.writing() as connection:
            if not (await connection.execute(moved)).rowcount:
                return False
            if notes := self._parse_each(reading.notes):
                await self._apply(connection, notes)
        return True

    def _parse_each(self, notes: list[bytes]) -> list[_Note]:
        parsed: list[_Note] = []
        for data in notes:
            try:
                parsed.append(self._parse(data))
            except (DecodeError, ValueError):
                _log.error("A note in a journal is damaged", extra={"journal": self._name})
        return parsed
