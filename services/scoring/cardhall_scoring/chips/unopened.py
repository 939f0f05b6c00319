"""Giving back stakes that were bound to a table which never opened."""

import asyncio
import logging
from contextlib import suppress
from typing import NoReturn

from sqlalchemy import exists, select

from cardhall_log import JetStreamLog, LogUnavailable, parse_table_id
from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.tasks import stop_if_cancelled
from cardhall_scoring.chips.books import Books, State
from cardhall_scoring.schema import cursors, holds, tables
from cardhall_scoring.store import Store

# An id can be opened for an hour. The second allows for clocks that differ.
GIVE_UP_AFTER_MS = 2 * 60 * 60 * 1000

_log = logging.getLogger(__name__)

_INTERVAL_S = 30
_TABLES_A_PASS = 1_000
_WAITS = holds.c.state == State.BOUND, ~exists().where(tables.c.table_id == holds.c.table_id)


async def keep_refunding(store: Store, log: JetStreamLog) -> NoReturn:
    while True:
        stop_if_cancelled()
        await asyncio.sleep(_INTERVAL_S)
        try:
            with suppress(HallError, LogUnavailable):
                await refund_unopened(store, log, now_ms())
        except Exception:
            _log.exception("Giving back the stakes of unopened tables failed")


async def refund_unopened(store: Store, log: JetStreamLog, now: int) -> None:
    long_ago = now - GIVE_UP_AFTER_MS
    query = select(holds.c.table_id).where(*_WAITS, holds.c.due_at < long_ago).distinct()
    async with store.reading() as connection:
        table_ids = (await connection.scalars(query.limit(_TABLES_A_PASS))).all()
        identities = {row.stream: row.identity for row in await connection.execute(select(cursors))}
    for table_id in table_ids:
        if parse_table_id(table_id).created_at >= long_ago or await log.last(table_id):
            continue
        stream = log.stream_of(table_id)
        if await log.identity(stream) != identities.get(stream):
            continue  # A replaced stream's silence proves nothing: the old one may come back.
        # Asked again after the log, since a table that was trimmed meanwhile had been stored first.
        there = select(holds.c.hold_id).where(*_WAITS, holds.c.table_id == table_id)
        async with store.writing() as connection:
            books = await Books.lock(connection, (await connection.scalars(there)).all())
            for hold in books.holds.values():
                if hold.state == State.BOUND:
                    books.give_back(hold, State.RELEASED)
            await books.write()
