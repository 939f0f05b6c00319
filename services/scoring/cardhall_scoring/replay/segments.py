"""Reading a table a few rounds at a time, however long it has played."""

import math
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self

from sqlalchemy import or_, select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.log_pb2 import Checkpoint, Record
from cardhall_domain.table.events import TooLate
from cardhall_log import TableLog
from cardhall_runtime.refusals import not_found
from cardhall_scoring.accounts.identities import id_at
from cardhall_scoring.archive import archived_rounds, latest_round, pruned_at, readable, records_of
from cardhall_scoring.requests import needing_the_log
from cardhall_scoring.schema import sittings
from cardhall_scoring.store import Store
from cardhall_wire.records.reading import revealed_secret

MOST_ROUNDS_LATE = 20
"""A move that comes more rounds late than this is in no timeline."""

_ROUNDS_IN_A_READ = 4
_PRUNED = (
    "That table's records were deleted on {:%Y-%m-%d}, because the hall keeps them only for a "
    "time. It cannot be replayed or exported. Its result and payouts are kept."
)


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
    late_moves: list[TooLate] = field(default_factory=list)
    """Those that arrived in it, whichever round they were meant for."""
    oldest_proxy_move_at: float = math.inf
    """At its deal, when the earliest move fell due that a player could still be late for."""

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
            for seat in record.checkpoint.seats:
                if not seat.bot and seat.proxy_move.turn not in (0, seat.too_late):
                    due = seat.proxy_move.due_ms
                    self.oldest_proxy_move_at = min(self.oldest_proxy_move_at, due)
            late = (event.too_late for event in record.events if event.HasField("too_late"))
            self.late_moves += (TooLate(record.at_ms, x.seat, x.turn, x.due_ms) for x in late)
            self.secret = self.secret or revealed_secret(record)


@dataclass
class TableSegments:
    """One table's segments or, with `player`, only those in which that player had a seat."""

    store: Store
    log: TableLog
    table_id: str
    player: str
    archived_round: int

    @classmethod
    async def open(cls, store: Store, log: TableLog, table_id: str, player: str) -> Self:
        async with store.reading() as connection:
            if player:
                player = await id_at(connection, table_id, player) or player
            return cls(store, log, table_id, player, await latest_round(connection, table_id))

    async def from_round(self, round: int) -> AsyncIterator[Segment]:
        while True:
            found, has_more = await self.read(round := await self._next_of_interest(round))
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
            found = await self._archived(middle, middle)
            if found and found[0].first_version <= version:
                low = middle
            else:
                high = middle - 1
        return low

    async def read(self, round: int) -> tuple[list[Segment], bool]:
        """A few segments from this one on, whoever sat in them, and whether more follow."""
        beyond = round + _ROUNDS_IN_A_READ
        if beyond > self.archived_round:
            with needing_the_log():
                records = await records_of(
                    self.store.engine, self.log, self.table_id, from_round=round
                )
            async with self.store.reading() as connection:
                await self._refuse_if_pruned(connection)
            return _split(records), False
        # A round's last records are archived with the next round.
        found = [each for each in await self._archived(round, beyond) if each.round < beyond]
        return found, bool(found)

    async def _archived(self, first: int, last: int) -> list[Segment]:
        async with self.store.reading() as connection:
            await self._refuse_if_pruned(connection)
            return _split(await archived_rounds(connection, self.table_id, first, last))

    async def _refuse_if_pruned(self, connection: AsyncConnection) -> None:
        """With or after every read, or an export that pruning overtook would end as if whole."""
        if (at := await pruned_at(connection, self.table_id)) is not None:
            raise not_found("TABLE_PRUNED", _PRUNED.format(datetime.fromtimestamp(at // 1000, UTC)))

    async def _next_of_interest(self, round: int) -> int:
        """Skip the archived rounds in which the player had no seat."""
        if not self.player or round >= self.archived_round:
            return round
        theirs = sittings.c.table_id == self.table_id, sittings.c.player_id == self.player
        # A player sits down during the segment before their first round.
        arrival = select(sittings.c.first_round).where(*theirs).limit(1).correlate(None)
        latest = arrival.where(sittings.c.first_round <= round + 1)
        latest = latest.order_by(sittings.c.first_round.desc())
        still_there = arrival.where(
            sittings.c.first_round == latest.scalar_subquery(),
            or_(sittings.c.last_round.is_(None), sittings.c.last_round >= round),
        )
        following = arrival.where(sittings.c.first_round > round + 1)
        async with self.store.reading() as connection:
            if await connection.scalar(still_there) is not None:
                return round
            first_round = await connection.scalar(following.order_by(sittings.c.first_round))
        if first_round is None:
            return self.archived_round
        return min(int(first_round) - 1, self.archived_round)


async def late_moves_from(
    first: Segment | None, rest: AsyncIterator[Segment], due_by: int
) -> list[TooLate]:
    """Those in these segments, for as long as one could have been meant for that earlier time."""
    found, segment = list[TooLate](), first
    for _ in range(MOST_ROUNDS_LATE):
        if segment is None or segment.oldest_proxy_move_at > due_by:
            break
        found += segment.late_moves
        segment = await anext(rest, None)
    return found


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
