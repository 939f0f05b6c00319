"""What the clients were told, beside what the log and scoring have."""

import asyncio
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple
from unittest.mock import patch

from cardhall.v1.scoring_pb2 import GetResultResponse
from cardhall.v1.view_pb2 import TableView
from cardhall_client import HallError, Table
from cardhall_domain.rules import Move
from cardhall_log import PARTITIONS, LogUnavailable
from cardhall_runtime.tokens import Role
from tests.chaos.hall import PATIENCE_S
from tests.log.helpers import whole_partition


class Sent(NamedTuple):
    seat: int
    turn: int
    move: Move
    acknowledged: bool


@dataclass
class History:
    """One table's. A view is kept as its version and the hash of its `Seen`."""

    players: list[str] = field(default_factory=list)
    moves: list[Sent] = field(default_factory=list)
    views: set[tuple[int, int]] = field(default_factory=set)
    records: list[bytes] = field(default_factory=list)
    """As stored, with any repeats."""
    result: GetResultResponse | None = None
    rated_matches: dict[str, int] = field(default_factory=dict)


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


async def stored_records(hall):
    """Every table's raw entries."""
    records = defaultdict(list)
    async with asyncio.timeout(PATIENCE_S):
        for partition in range(PARTITIONS):
            for entry in await _read_patiently(hall.log, partition):
                records[entry.table_id].append(entry.data)
    return records


async def add_records(hall, histories):
    for table_id, records in (await stored_records(hall)).items():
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


async def _read_patiently(log, partition):
    while True:
        try:
            return await whole_partition(log, partition)
        except LogUnavailable:
            await asyncio.sleep(0.2)
