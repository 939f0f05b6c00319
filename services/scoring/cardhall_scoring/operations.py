"""The record of what operators have changed."""

import asyncio
import logging
from contextlib import suppress
from hashlib import sha256
from typing import NoReturn

from google.protobuf.message import DecodeError
from sqlalchemy import insert, select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import ListOperationsResponse, Operation
from cardhall_log import JetStreamLog, LogUnavailable
from cardhall_log.journal import Place
from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.tasks import stop_if_cancelled
from cardhall_runtime.tokens import Caller, Role
from cardhall_scoring.requests import Page, page_token
from cardhall_scoring.schema import operations
from cardhall_scoring.store import Store, Values, for_each, upsert

_log = logging.getLogger(__name__)

_COPY_INTERVAL_S = 2


async def record(
    connection: AsyncConnection, caller: Caller, action: str, subject: str, detail: str = ""
) -> None:
    """In the transaction that makes the change. Other roles' changes are routine."""
    if caller.role is Role.OPERATOR:
        await add(connection, caller.player_id, action, subject, detail)


async def add(
    connection: AsyncConnection, operator_id: str, action: str, subject: str, detail: str
) -> None:
    row = {"operator_id": operator_id, "action": action, "subject": subject}
    await connection.execute(insert(operations), {**row, "detail": detail, "at": now_ms()})


class Copier:
    """Brings in the changes made at table servers, which have no SQL and note them in the log."""

    def __init__(self, store: Store, log: JetStreamLog) -> None:
        self._store = store
        self._log = log
        self._place = Place()

    async def run(self) -> NoReturn:
        while True:
            stop_if_cancelled()
            try:
                with suppress(HallError):
                    await self.catch_up()
            except Exception:
                _log.exception("Copying operators' changes failed")
            await asyncio.sleep(_COPY_INTERVAL_S)

    async def catch_up(self) -> None:
        """Does nothing while the log is away."""
        with suppress(LogUnavailable):
            notes, reached = await self._log.journal("operations").read(self._place)
            if rows := [row for note in notes if (row := _row_of(note))]:
                async with self._store.writing() as connection:
                    once = upsert(connection, operations).on_conflict_do_nothing()
                    await for_each(connection, once, rows)
            self._place = reached


def _row_of(note: bytes) -> Values | None:
    try:
        noted = Operation.FromString(note)
        row = {
            name: getattr(noted, name) for name in ("operator_id", "action", "subject", "detail")
        }
        if all(text.isprintable() for text in row.values()):
            return {**row, "at": noted.at.ToMilliseconds(), "note_hash": sha256(note).digest()}
    except (DecodeError, ValueError):
        pass
    _log.error("A note of an operator's change is damaged")
    return None


async def listed(connection: AsyncConnection, page: Page) -> ListOperationsResponse:
    query = select(operations).order_by(operations.c.at.desc(), operations.c.id.desc())
    if page.after:
        query = query.where(tuple_(operations.c.at, operations.c.id) < tuple(page.after))
    rows = (await connection.execute(query.limit(page.size + 1))).all()
    response = ListOperationsResponse()
    for row in rows[: page.size]:
        response.operations.add(
            operator_id=row.operator_id, action=row.action, subject=row.subject, detail=row.detail
        ).at.FromMilliseconds(row.at)
    if len(rows) > page.size:
        response.next_page_token = page_token(rows[page.size - 1].at, rows[page.size - 1].id)
    return response
