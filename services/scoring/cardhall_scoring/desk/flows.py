"""Reading whom a player's chips went to and came from.

It is worked out from stored results when asked for, so that it costs play nothing.
"""

from collections import Counter
from collections.abc import AsyncIterator

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.desk_pb2 import ListCounterpartiesResponse
from cardhall.v1.scoring_pb2 import TableResult
from cardhall_scoring.accounts.identities import accounts_of
from cardhall_scoring.desk.flags import LARGE_SHARE, Contest, counterparties_of
from cardhall_scoring.desk.records import records_in
from cardhall_scoring.history import Wanted, first_round_ending_from, stays_of
from cardhall_scoring.players import names_of
from cardhall_scoring.requests import Page
from cardhall_scoring.results import read_rounds
from cardhall_scoring.schema import holds, rounds, sittings
from cardhall_scoring.tallies import Stored

MAX_STAYS = 250
MAX_ROUNDS = 2_000
MAX_ROUNDS_OPENED = 200
"""Of those with a large loss, in which only the archive can say who folded."""
MAX_COUNTERPARTIES = 100

_MAX_STAYS_IN_A_MATCH = 100
_ROUNDS_IN_A_READ = 250


async def counterparties(connection: AsyncConnection, wanted: Wanted) -> ListCounterpartiesResponse:
    reader = _Reader(connection, wanted)
    contests = await reader.read()
    everyone = {wanted.player_id}.union(*(each.changes for each in contests))
    linked = await accounts_of(connection, everyone)
    linked.pop(wanted.player_id, None)
    found = counterparties_of(wanted.player_id, (_of_accounts(each, linked) for each in contests))
    response = ListCounterpartiesResponse(
        counterparties=found[:MAX_COUNTERPARTIES],
        won=sum(each.won for each in found),
        lost=sum(each.lost for each in found),
        folds_pruned=reader.missed_folds,
    )
    named = await names_of(connection, [each.player_id for each in response.counterparties])
    for each in response.counterparties:
        each.display_name = named.get(each.player_id, "")
    if reader.complete_since:
        response.complete_since.FromMilliseconds(reader.complete_since)
    return response


class _Reader:
    """Reads from the latest contest backwards, until a limit is reached."""

    def __init__(self, connection: AsyncConnection, wanted: Wanted) -> None:
        self._connection = connection
        self._wanted = wanted
        self._rounds_left = MAX_ROUNDS
        self._openings_left = MAX_ROUNDS_OPENED
        self.complete_since = 0
        self.missed_folds = False

    async def read(self) -> list[Contest]:
        stays = await stays_of(self._connection, self._wanted, Page(0, []), MAX_STAYS + 1)
        found: dict[tuple[str, int], Contest] = {}
        for stay in stays[:MAX_STAYS]:
            if stay["hold_id"]:
                result = TableResult.FromString(stay["result"])
                read = self._rounds if result.terms.cash else self._match
                found |= {(x.table_id, x.round): x for x in await read(stay, result)}
        for stay in stays[MAX_STAYS:]:
            self._left_out(stay["left_at"] or stay["sat_at"])
        return [x for x in found.values() if self._wanted.start <= x.at <= self._wanted.end]

    def _left_out(self, until: int) -> None:
        self.complete_since = max(self.complete_since, min(until, self._wanted.end))

    async def _match(self, stay: Stored, result: TableResult) -> list[Contest]:
        if not result.HasField("ending"):
            return []
        # Those who left before the start were given their stakes back, and come first.
        settled = await self._connection.execute(
            select(sittings.c.player_id, holds.c.paid - holds.c.amount)
            .join(holds, holds.c.hold_id == sittings.c.hold_id)
            .where(sittings.c.table_id == stay["table_id"])
            .order_by(sittings.c.record.desc(), sittings.c.seat.desc())
            .limit(_MAX_STAYS_IN_A_MATCH)
        )
        changes = {player_id: change for player_id, change in settled if change}
        left = {each.player_id for each in result.ending.standings if each.left}
        at, stake = result.ended_at.ToMilliseconds(), result.terms.stake
        return [Contest(stay["table_id"], result.round_count, at, stake, changes, left)]

    async def _rounds(self, stay: Stored, result: TableResult) -> list[Contest]:
        table_id, stake, first = stay["table_id"], result.terms.stake, stay["first_round"]
        last = result.round_count if stay["last_round"] is None else stay["last_round"]
        start, end, db = self._wanted.start, self._wanted.end, self._connection
        if start > stay["sat_at"]:
            first = await first_round_ending_from(db, table_id, start, first, last + 1)
        if end < (stay["left_at"] or end + 1):
            last = await first_round_ending_from(db, table_id, end + 1, first, last + 1) - 1
        contests = []
        # One more than is allowed, to learn when the newest of those that are left out ended.
        async for row in self._backwards(table_id, max(first, last - self._rounds_left), last):
            if not (self._rounds_left and self._openings_left):
                self._left_out(row["ended_at"])
                break
            self._rounds_left -= 1
            changes = {x: n for x, n in zip(row["players"], row["chips"], strict=False) if x and n}
            if stay["player_id"] in changes:
                is_large = -min(changes.values()) >= LARGE_SHARE * stake
                folded = await self._who_folded(stay, row) if is_large else set()
                at = row["ended_at"]
                contests.append(Contest(table_id, row["round"], at, stake, changes, folded))
        return contests

    async def _backwards(self, table_id: str, first: int, last: int) -> AsyncIterator[Stored]:
        for top in range(last, first - 1, -_ROUNDS_IN_A_READ):
            some = rounds.c.round.between(max(first, top + 1 - _ROUNDS_IN_A_READ), top)
            for row in reversed(
                await read_rounds(self._connection, table_id, _ROUNDS_IN_A_READ, some)
            ):
                yield row

    async def _who_folded(self, stay: Stored, row: Stored) -> set[str]:
        if stay["pruned_at"] is not None:
            self.missed_folds = True
            return set()
        self._openings_left -= 1
        played = await records_in(self._connection, row["table_id"], row["round"], row["round"])
        moves = (event.acted for _, record in played for event in record.events)
        return {row["players"][each.seat] for each in moves if each.move.verb == "fold"}


def _of_accounts(contest: Contest, linked: dict[str, str]) -> Contest:
    changes = Counter[str]()
    for player_id, change in contest.changes.items():
        changes[linked.get(player_id, player_id)] += change
    return contest._replace(changes=changes, gave_up={linked.get(x, x) for x in contest.gave_up})
