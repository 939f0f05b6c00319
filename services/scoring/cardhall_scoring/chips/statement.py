"""The changes to one player's balance."""

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import LedgerEntry, ListLedgerEntriesResponse
from cardhall_scoring.chips.ledger import PLAYER
from cardhall_scoring.requests import Page, page_token
from cardhall_scoring.schema import entries


async def statement(
    connection: AsyncConnection, player_id: str, page: Page
) -> ListLedgerEntriesResponse:
    # Given one constant, PostgreSQL may look for a busy player's entries among everyone's, by id.
    query = select(entries).where(entries.c.player_id.in_([player_id, player_id]))
    query = query.order_by(entries.c.player_id.desc(), entries.c.id.desc())
    if page.after:
        query = query.where(entries.c.id < page.after[0])
    rows = (await connection.execute(query.limit(page.size + 1))).all()
    response = ListLedgerEntriesResponse()
    for row in rows[: page.size]:
        entry = response.entries.add(
            kind=LedgerEntry.Kind.Value(f"KIND_{row.kind.upper()}"),
            amount=row.amount if row.credit == PLAYER + player_id else -row.amount,
            hold_id=row.hold_id,
            table_id=row.table_id,
        )
        entry.at.FromMilliseconds(row.at)
    if len(rows) > page.size:
        response.next_page_token = page_token(rows[page.size - 1].id)
    return response
