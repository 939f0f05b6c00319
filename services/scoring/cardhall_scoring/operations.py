"""The record of what operators have changed."""

from hashlib import sha256

from sqlalchemy import insert, select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import ListOperationsResponse, Operation
from cardhall_runtime.auth.tokens import Caller, Role
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import Values, insert_if_new
from cardhall_scoring.requests import Page, page_token
from cardhall_scoring.schema import operations


def operator_id_of(caller: Caller) -> str:
    """Empty for the other roles, whose changes are routine."""
    return caller.player_id if caller.role is Role.OPERATOR else ""


async def record(
    connection: AsyncConnection, caller: Caller, action: str, subject: str, detail: str = ""
) -> None:
    """In the transaction that makes the change."""
    if operator_id := operator_id_of(caller):
        await add(connection, operator_id, action, subject, detail)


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
