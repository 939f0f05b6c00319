"""Reading a table a few rounds at a time, however long it has played."""

from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self

from sqlalchemy import func, select

from cardhall.v1.log_pb2 import Checkpoint, Record
from cardhall_log import LogUnavailable, TableLog
from cardhall_runtime.refusals import unavailable
from cardhall_scoring.archive import readable, records_of, unpack
from cardhall_scoring.schema import chunks, sittings
from cardhall_scoring.store import Store
from cardhall_wire.reading import revealed_secret

_ROUNDS_IN_A_READ = 4


@dataclass
class Segment:
    """The records from one deal to the next. Round 0's are those before the first deal."""

    round: int
    first_version: int
    terms: Checkpoint.Terms
    records: list[bytes] = field(default_factory=list)
    players: set[str] = field(default_factory=set)
    """All who had a seat at some point in it."""
    secret: bytes | None = None
    is_last: bool = True

    @property
    def is_live(self) -> bool:
        return self.round > 0 and self.secret is None and self.is_last

    @property
    def last_version(self) -> int:
        return self.first_version + len(self.records) - 1

    def add(self, data: bytes, record: Record | None) -> None:
        self.records.append(data)
        if record is not None:
            self.players.update(seat.player for seat in record.checkpoint.seats if not seat.bot)
            self.players.update(event.seated.player for event in record.events)
            self.secret = self.secret or revealed_secret(record)


@dataclass
class TableSegments:
    """One table's segments or, with `player`, only those in which that player had a seat."""

    store: Store
    log: TableLog
    table_id: str
    player: str
    archived_round: int
    stays: list[range]
    """The rounds in which the archive knows the player to have had a seat."""

    @classmethod
    async def open(cls, store: Store, log: TableLog, table_id: str, player: str) -> Self:
        async with store.reading() as connection:
            latest = select(func.max(chunks.c.round)).where(chunks.c.table_id == table_id)
            archived_round = await connection.scalar(latest) or 0
            sat = select(sittings.c.first_round, sittings.c.last_round)
            sat = sat.where(sittings.c.table_id == table_id, sittings.c.player_id == player)
            stays = [
                range(first - 1, (archived_round if last is None else last) + 1)
                for first, last in await connection.execute(sat)
            ]
        return cls(store, log, table_id, player, archived_round, stays)

    async def from_round(self, round: int) -> AsyncIterator[Segment]:
        while True:
            found, has_more = await self.read(round := self._next_of_interest(round))
            for segment in found:
                if not self.player or self.player in segment.players:
                    yield segment
            if not has_more:
                return
            round = found[-1].round + 1

    async def round_near(self, version: int) -> int:
        """The round that holds a version or, past the archive's end, its last."""
        low, high = 0, self.archived_round
        while low < high:
            middle = (low + high + 1) // 2
            found, _ = await self.read(middle)
            if found and found[0].first_version <= version:
                low = middle
            else:
                high = middle - 1
        return low

    async def read(self, round: int) -> tuple[list[Segment], bool]:
        """A few segments from this one on, whoever sat in them, and whether more follow."""
        beyond = round + _ROUNDS_IN_A_READ
        if beyond > self.archived_round:
            with _reporting_log_outages():
                records = await records_of(
                    self.store.engine, self.log, self.table_id, from_round=round
                )
            return _split(records), False
        # A round's last records are archived with the next round.
        async with self.store.reading() as connection:
            packed = await connection.scalars(
                select(chunks.c.records)
                .where(chunks.c.table_id == self.table_id, chunks.c.round.between(round, beyond))
                .order_by(chunks.c.sequence)
            )
            found = _split(data for chunk in packed for data in unpack(chunk))
        found = [segment for segment in found if round <= segment.round < beyond]
        return found, bool(found)

    def _next_of_interest(self, round: int) -> int:
        if not self.player:
            return round
        starts = [stay.start for stay in self.stays if round < stay.stop]
        return max(round, min([*starts, self.archived_round]))


def _split(records: Iterable[bytes]) -> list[Segment]:
    segments: list[Segment] = []
    for data in records:
        record = readable(data)
        if record is not None and record.HasField("checkpoint"):
            round = record.events[0].dealt.round
            segments.append(Segment(round, record.number, record.checkpoint.terms))
        elif record is not None and record.events[0].HasField("opened") and not segments:
            segments.append(Segment(0, record.number, record.events[0].opened.terms))
        if segments:
            segments[-1].add(data, record)
    for segment in segments[:-1]:
        segment.is_last = False
    return segments


@contextmanager
def _reporting_log_outages() -> Iterator[None]:
    try:
        yield
    except LogUnavailable:
        sentence = "The hall's log is unavailable. Try again shortly."
        raise unavailable("LOG_UNAVAILABLE", sentence) from None
