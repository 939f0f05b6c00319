"""Deleting the records of tables that ended long ago. Their results and the ledger stay.

A table's id begins with its partition and the time of its making, and a pruned table has no chunks.
So the archive's own key leads straight to those that may be due, however many went before.
"""

import asyncio
import logging
import time
from collections.abc import Iterable
from typing import NamedTuple

from google.protobuf.message import DecodeError
from sqlalchemy import bindparam, delete, select, tuple_, update

from cardhall.v1.scoring_pb2 import TableResult
from cardhall_log import JetStreamLog, LogUnavailable, least_table_id
from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import for_each
from cardhall_runtime.tasks import stop_if_cancelled
from cardhall_scoring import metrics
from cardhall_scoring.schema import chunks, tables
from cardhall_scoring.store import Store

CHUNKS_IN_A_BATCH = 500
DAY_MS = 24 * 60 * 60 * 1000

_log = logging.getLogger(__name__)

_INTERVAL_S = 600
_PAST_ANY_SEQUENCE = 2**63 - 1
_KEY = chunks.c.table_id, chunks.c.sequence
_IS_SETTLED = tables.c.ended, tables.c.frozen_reason.is_(None)
_DELETE = delete(chunks).where(
    chunks.c.table_id == bindparam("id"), chunks.c.sequence <= bindparam("through")
)


class Place(NamedTuple):
    table_id: str
    sequence: int = 0


async def keep_pruning(store: Store, log: JetStreamLog, stream: int, keep_days: int | None) -> None:
    while keep_days is not None:
        stop_if_cancelled()
        try:
            # If either clock is wrong, records are kept for longer.
            now = min(now_ms(), await log.clock.log_ms())
            await prune(store, log.partitions_of(stream), now - keep_days * DAY_MS)
        except (HallError, LogUnavailable) as error:
            _log.warning("Pruning the archive must wait", extra={"cause": repr(error)})
        except Exception:
            _log.exception("Pruning the archive failed")
        await asyncio.sleep(_INTERVAL_S)


async def prune(store: Store, partitions: Iterable[int], ended_before: int) -> None:
    """Safe to cut short, to repeat, and to run in several replicas at once."""
    for partition in partitions:
        place: Place | None = Place(least_table_id(partition, 0))
        end = least_table_id(partition, max(ended_before, 0))
        while place:
            stop_if_cancelled()
            began = time.monotonic()
            place = await prune_some(store, place, end, ended_before)
            # A backlog of years must leave the database time for payouts.
            await asyncio.sleep(time.monotonic() - began)


async def prune_some(store: Store, after: Place, end: str, ended_before: int) -> Place | None:
    """One batch, of tables whose ids are below `end`. Gives the place of the next, if any."""
    later = select(*_KEY).where(tuple_(*_KEY) > tuple(after), chunks.c.table_id < end)
    async with store.reading() as connection:
        keys = (await connection.execute(later.order_by(*_KEY).limit(CHUNKS_IN_A_BATCH))).all()
        through: dict[str, int] = {each.table_id: each.sequence for each in keys}
        if not through:
            return None
        query = select(tables.c.table_id, tables.c.result).where(tables.c.table_id.in_(through))
        results = await connection.execute(query.where(*_IS_SETTLED))
    due = {x: through[x] for x, result in results if 0 < ended_at(result) < ended_before}
    pruned = await _delete(store, due) if due else set()
    if len(keys) < CHUNKS_IN_A_BATCH:
        return None
    last = keys[-1].table_id
    return Place(last, through[last] if last in pruned else _PAST_ANY_SEQUENCE)


def ended_at(result: bytes) -> int:
    """When a stored result says that its table ended, or 0."""
    try:
        return TableResult.FromString(result).ended_at.ToMilliseconds()
    except (DecodeError, ValueError):
        return 0


async def _delete(store: Store, through: dict[str, int]) -> set[str]:
    """A table is marked with its first chunks to go, so no reader takes the rest for the whole."""
    # A table that another transaction has is left for later, so this waits for none.
    free = select(tables.c.table_id, tables.c.pruned_at).with_for_update(skip_locked=True)
    async with store.writing() as connection:
        found = await connection.execute(free.where(tables.c.table_id.in_(through), *_IS_SETTLED))
        locked = found.all()
        if new := [each.table_id for each in locked if each.pruned_at is None]:
            marking = update(tables).where(tables.c.table_id.in_(new))
            await connection.execute(marking.values(pruned_at=now_ms()))
        ends = [{"id": each.table_id, "through": through[each.table_id]} for each in locked]
        await for_each(connection, _DELETE, ends)
    metrics.PRUNED.inc(len(new))
    return {each.table_id for each in locked}
