"""What the clients were told, beside what the log and scoring have."""

import asyncio
from collections import defaultdict
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple
from unittest.mock import patch

from cardhall.v1.scoring_pb2 import GetResultResponse, LedgerEntry, ListLedgerEntriesRequest
from cardhall.v1.view_pb2 import TableView
from cardhall_client import HallError, Table
from cardhall_domain.rules import Move
from cardhall_log import LogUnavailable
from cardhall_runtime.auth.tokens import Role
from tests.chaos.hall import PATIENCE_S


class Sent(NamedTuple):
    seat: int
    turn: int
    move: Move
    acknowledged: bool


@dataclass
class History:
    """One table's. A view is kept as its version and the hash of its `EncodedView`."""

    players: list[str] = field(default_factory=list)
    moves: list[Sent] = field(default_factory=list)
    views: set[tuple[int, int]] = field(default_factory=set)
    records: list[bytes] = field(default_factory=list)
    """As stored, with any repeats."""
    result: GetResultResponse | None = None
    rated_matches: dict[str, int] = field(default_factory=dict)
    stake: int = 0
    """Each player was granted just this, and played at no other table."""
    balances: dict[str, int] = field(default_factory=dict)
    ledgers: dict[str, list[LedgerEntry]] = field(default_factory=dict)


@contextmanager
def recording():
    """Give a history for each table id, and note in it every view that reaches the SDK.

    It listens below the SDK's `view`, which hides a second view of one version: a fork.
    """
    histories, take = defaultdict(History), Table._take

    def note_and_take(table, seen, server_time_ms):
        histories[table.id].views.add((TableView.FromString(seen.table).version, hash(seen)))
        take(table, seen, server_time_ms)

    with patch.object(Table, "_take", note_and_take):
        yield histories


async def ends_of_the_log(hall):
    """The last sequence of each stream."""
    return [(await hall.log.bounds(stream))[1] for stream in range(hall.log.stream_count)]


async def stored_records(hall, after=None):
    """Every table's raw entries, or only those after what `ends_of_the_log` once gave."""
    records = defaultdict(list)
    async with asyncio.timeout(PATIENCE_S):
        for stream in range(hall.log.stream_count):
            first, last = await _bounds_patiently(hall.log, stream)
            read = max(first - 1, after[stream] if after else 0)
            async with aclosing(hall.log.follow(stream, read + 1)) as batches:
                while read < last:
                    for entry in await anext(batches):
                        records[entry.table_id].append(entry.data)
                        read = entry.sequence
    return records


async def add_records(hall, histories, after=None):
    for table_id, records in (await stored_records(hall, after)).items():
        histories[table_id].records = records


async def add_results(hall, histories):
    """Ask scoring about each table, which must have ended. One that it lacks is left without."""
    operator = hall.client().player(hall.token("auditor", Role.OPERATOR))
    is_behind = False
    for table_id, history in histories.items():
        try:
            history.result = await operator.result(table_id, final=not is_behind)
        except HallError:
            is_behind = True  # It has had its time, so the rest do not wait as well.
        for player in await operator.profiles(history.players):
            history.rated_matches[player.player_id] = sum(r.matches for r in player.ratings)
            history.balances[player.player_id] = player.balance
        for player_id in history.players if history.stake else ():
            request = ListLedgerEntriesRequest(player_id=player_id)
            history.ledgers[player_id] = list(
                (await hall.bank("ListLedgerEntries", request)).entries
            )


async def _bounds_patiently(log, stream):
    while True:
        try:
            return await log.bounds(stream)
        except LogUnavailable:
            await asyncio.sleep(0.2)
