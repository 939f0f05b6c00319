"""Giving back stakes that were bound to a table which never opened."""

import asyncio
import logging
from contextlib import suppress
from typing import NoReturn

from sqlalchemy import exists, select

from cardhall_log import (
    TOMBSTONE,
    JetStreamLog,
    LogConflict,
    LogFull,
    LogUnavailable,
    parse_table_id,
)
from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.tasks import stop_if_cancelled
from cardhall_runtime.telemetry import troubles
from cardhall_scoring.chips.ledger import Ledger, State
from cardhall_scoring.continuity import Continuity, continuity_of
from cardhall_scoring.fold import saving
from cardhall_scoring.schema import holds, tables
from cardhall_scoring.store import Store

# An id can be opened for an hour. The second allows for clocks that differ.
GIVE_UP_AFTER_MS = 2 * 60 * 60 * 1000
UNOPENED_AFTER_MS = 60_000

_log = logging.getLogger(__name__)

_INTERVAL_S = 10
_TABLES_A_PASS = 1_000
_WAITS = holds.c.state == State.BOUND, ~exists().where(tables.c.table_id == holds.c.table_id)


async def keep_refunding(store: Store, log: JetStreamLog) -> NoReturn:
    while True:
        stop_if_cancelled()
        await asyncio.sleep(_INTERVAL_S)
        try:
            with suppress(HallError, LogUnavailable):
                await refund_unopened(store, log, now_ms())
                await report_waiting_stakes(store, now_ms())
        except Exception:
            _log.exception("Giving back the stakes of unopened tables failed")


async def refund_unopened(store: Store, log: JetStreamLog, now: int) -> None:
    long_ago = now - GIVE_UP_AFTER_MS
    query = select(holds.c.table_id).where(*_WAITS, holds.c.due_at < long_ago).distinct()
    async with store.reading() as connection:
        table_ids = (await connection.scalars(query.limit(_TABLES_A_PASS))).all()
    for table_id in table_ids:
        if parse_table_id(table_id).created_at < long_ago:
            await _give_up(store, log, table_id)


async def report_waiting_stakes(store: Store, now: int) -> None:
    query = select(holds.c.table_id).where(*_WAITS, holds.c.due_at < now - UNOPENED_AFTER_MS)
    async with store.reading() as connection:
        table_id = await connection.scalar(query.limit(1))
    if table_id is None:
        troubles.clear(troubles.Kind.STAKES_STUCK)
    else:
        sentence = (
            f"Stakes have waited over a minute for table {table_id} to open. "
            "`cardhall admin audit` lists all such stakes."
        )
        troubles.report(troubles.Kind.STAKES_STUCK, sentence)


async def give_up_table_of(store: Store, log: JetStreamLog, hold_id: str) -> None:
    """Does nothing unless the hold is bound to a table that has not opened."""
    async with store.reading() as connection:
        query = select(holds.c.table_id).where(*_WAITS, holds.c.hold_id == hold_id)
        table_id = await connection.scalar(query)
    if table_id and not await _give_up(store, log, table_id):
        raise LogUnavailable("the log is not the one that scoring has read")


async def _give_up(store: Store, log: JetStreamLog, table_id: str) -> bool:
    """False if the log cannot be trusted to say whether the table has opened."""
    async with store.reading() as connection:
        known = {cursor.stream: cursor for cursor in await saving.all_cursors(connection)}
    cursor = known.get(log.stream_of(table_id))
    if cursor is None or await continuity_of(log, cursor) is not Continuity.WHOLE:
        return False  # A replaced stream's silence proves nothing: the old one may come back.
    try:
        # An opening may still be on its way, and the fence lets only one of the two in.
        await log.append(table_id, TOMBSTONE, after=0)
    except LogConflict:
        last = await log.last(table_id)
        if last is None or last.data != TOMBSTONE:
            return True
    except LogFull as error:
        raise LogUnavailable("the log is full") from error
    # Asked again after the log, since a table that was trimmed meanwhile had been stored first.
    there = select(holds.c.hold_id).where(*_WAITS, holds.c.table_id == table_id)
    async with store.writing() as connection:
        ledger = await Ledger.lock(connection, (await connection.scalars(there)).all())
        for hold in ledger.holds.values():
            if hold.state == State.BOUND:
                ledger.give_back(hold, State.RELEASED)
        await ledger.write()
    return True
