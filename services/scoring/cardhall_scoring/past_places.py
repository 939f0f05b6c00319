"""What leaderboards held a short while ago, so that a reader's pages are all of one moment."""

import asyncio
import json
import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

from sqlalchemy import Table, delete, insert, select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import for_each
from cardhall_runtime.tasks import stop_if_cancelled
from cardhall_scoring.schema import bests, past_places
from cardhall_scoring.store import Store

KEPT_MS = 15 * 60 * 1000
RANK = ("rank_1", "rank_2", "rank_3", "rank_4")

Stored: TypeAlias = Mapping[Any, Any]
Rank: TypeAlias = tuple[float, int, int, int]

_TRIM_INTERVAL_S = 60
_TRIMMED_AT_ONCE = 2_000
_ADD = insert(past_places)

_log = logging.getLogger(__name__)


def board_of(table: Table, row: Stored) -> str:
    return json.dumps(
        [table.name, *(row[x.name] for x in table.primary_key if x.name != "player_id")]
    )


def rank_of(table: Table, row: Stored) -> Rank:
    """Less is better. The last part only orders those who share a place."""
    if table is bests:
        return float(row["demerit"]), row["moves"], row["duration_ms"], row["achieved_at"]
    return -row["ordinal"], 0, 0, 0


async def note_changes(
    connection: AsyncConnection, table: Table, changes: Iterable[tuple[Stored, Stored | None]]
) -> None:
    """Each is a row of ratings or bests that is about to change, and what it was, if anything."""
    rows = [
        {
            "at": now_ms(),
            "board": board_of(table, row),
            "player_id": row["player_id"],
            **dict(zip(RANK, rank_of(table, was) if was else [None] * 4, strict=True)),
            "best": was.get("best") if was else None,
            "rating": dict(was) if was and table is not bests else None,
        }
        for row, was in changes
    ]
    await for_each(connection, _ADD, rows)


async def latest_change(connection: AsyncConnection) -> int:
    latest = select(past_places.c.id).where(past_places.c.id > 0).order_by(past_places.c.id.desc())
    return await connection.scalar(latest.limit(1)) or 0


async def keep_trimming(store: Store) -> None:
    while True:
        await asyncio.sleep(_TRIM_INTERVAL_S)
        try:
            with suppress(HallError):
                while await trim_some(store) == _TRIMMED_AT_ONCE:
                    stop_if_cancelled()
        except Exception:
            _log.exception("Trimming past places failed")


async def trim_some(store: Store) -> int:
    """The latest stays, or SQLite would number rows from 1 again."""
    async with store.writing() as connection:
        earlier = past_places.c.id < await latest_change(connection)
        oldest = select(past_places.c.id).where(earlier).order_by(past_places.c.id)
        old = past_places.c.at < now_ms() - KEPT_MS - 1000 * _TRIM_INTERVAL_S
        trim = delete(past_places).where(past_places.c.id.in_(oldest.limit(_TRIMMED_AT_ONCE)), old)
        return (await connection.execute(trim)).rowcount
