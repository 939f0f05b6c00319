"""The record of what staff and services have done, and of whose private hands they have seen."""

from contextlib import suppress
from hashlib import sha256
from typing import Any

from sqlalchemy import ColumnElement, Row, TextClause, insert, select, text, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import ListOperationsResponse, Operation
from cardhall_log import LogUnavailable
from cardhall_runtime.auth.lobby import is_lobby
from cardhall_runtime.auth.tokens import GUEST_GIFT_ID, GUEST_PREFIX, Caller, Role
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import Values, insert_if_new
from cardhall_scoring.accounts.identities import ids_of
from cardhall_scoring.journals.follower import Follower
from cardhall_scoring.requests import Page, page_token
from cardhall_scoring.schema import IS_ABOUT_A_SEAT, operations

_FOR_EACH_MATCH = frozenset({"HoldStake", "BindStakes", "ReleaseStake"})
_LOOKS_MERGED_MS = 3_600_000


def operator_id_of(caller: Caller, action: str, subject: str, request_id: str = "") -> str:
    """Empty for what is not recorded: a player's own changes, and the lobby's routine ones."""
    is_welcome = subject.startswith(GUEST_PREFIX) and (
        action == "SetDisplayName" or (action, request_id) == ("GrantChips", GUEST_GIFT_ID)
    )
    is_routine = is_lobby(caller) and (is_welcome or action in _FOR_EACH_MATCH)
    return "" if is_routine or caller.role is Role.PLAYER else caller.player_id


async def record(
    connection: AsyncConnection, caller: Caller, action: str, subject: str, detail: str = ""
) -> None:
    """In the transaction that makes the change."""
    if operator_id := operator_id_of(caller, action, subject):
        await add(connection, operator_id, action, subject, detail)


async def record_look(
    connection: AsyncConnection, caller: Caller, table_id: str, whose: str, what: str
) -> None:
    """Stepping through a table takes many calls, so like looks are kept once an hour."""
    at = now_ms()
    look = repr((caller.player_id, table_id, whose, what, at // _LOOKS_MERGED_MS))
    row = {"operator_id": caller.player_id, "action": "LookAtHands", "subject": table_id, "at": at}
    hashed = {"detail": f"{whose}, {what}", "note_hash": sha256(look.encode()).digest()}
    await apply(connection, [row | hashed])


async def add(
    connection: AsyncConnection,
    operator_id: str,
    action: str,
    subject: str,
    detail: str,
    *,
    at: int = 0,
) -> None:
    row = {"operator_id": operator_id, "action": action, "subject": subject}
    await connection.execute(insert(operations), {**row, "detail": detail, "at": at or now_ms()})


def parse(note: bytes) -> Values:
    """The row for a change made at a table server, which has no SQL and notes it in a journal."""
    noted = Operation.FromString(note)
    row = {name: getattr(noted, name) for name in ("operator_id", "action", "subject", "detail")}
    if not all(text.isprintable() for text in row.values()):
        raise ValueError("it holds a control character")
    return {**row, "at": noted.at.ToMilliseconds(), "note_hash": sha256(note).digest()}


async def apply(connection: AsyncConnection, rows: list[Values]) -> None:
    await connection.execute(insert_if_new(connection, operations), rows)


async def catch_up(journal: Follower[Values]) -> None:
    """Copy what table servers have just noted. Without the log, the rest is still worth reading."""
    with suppress(LogUnavailable):
        await journal.catch_up()


async def listed(connection: AsyncConnection, subject: str, page: Page) -> ListOperationsResponse:
    """All, or those about one player, table or hold."""
    rows = [] if subject else await _latest(connection, page)
    for each in await ids_of(connection, subject) if subject else ():
        rows += await _latest(connection, page, operations.c.subject == each)
        rows += await _latest(connection, page, operations.c.detail == each, text(IS_ABOUT_A_SEAT))
    rows.sort(key=lambda row: (row.at, row.id), reverse=True)
    response = ListOperationsResponse(operations=map(_operation_in, rows[: page.size]))
    if len(rows) > page.size:
        response.next_page_token = page_token(rows[page.size - 1].at, rows[page.size - 1].id)
    return response


async def at_table(connection: AsyncConnection, table_id: str, most: int) -> list[Operation]:
    rows = await _latest(connection, Page(most, []), operations.c.subject == table_id)
    return [*map(_operation_in, rows[:most])]


async def _latest(
    connection: AsyncConnection, page: Page, *conditions: ColumnElement[bool] | TextClause
) -> list[Row[*tuple[Any, ...]]]:
    """One more than a page."""
    key = operations.c.at, operations.c.id
    query = select(operations).where(*conditions).order_by(*(column.desc() for column in key))
    if page.after:
        query = query.where(tuple_(*key) < tuple(page.after))
    return list(await connection.execute(query.limit(page.size + 1)))


def _operation_in(row: Row[*tuple[Any, ...]]) -> Operation:
    operation = Operation(
        operator_id=row.operator_id, action=row.action, subject=row.subject, detail=row.detail
    )
    operation.at.FromMilliseconds(row.at)
    return operation
