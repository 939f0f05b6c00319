"""The tables that spectators can find."""

import asyncio

import sqlalchemy as sql

from cardhall_lobby.seating.workflow import SeatingWorkflow
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import Store
from cardhall_lobby.tables import Table
from cardhall_log import BadTableId, parse_table_id
from cardhall_runtime.clock import now_ms
from cardhall_runtime.refusals import bad_request

USUAL_PAGE = 20
MAX_PAGE = 100
FRESH_MS = 1_000

_table = schema.tables.c


async def list_tables(
    store: Store, seating: SeatingWorkflow, game: str, page_size: int, page_token: str
) -> tuple[list[Table], str]:
    """A page of live public tables, newest first, and the next page's token."""
    size = min(page_size or USUAL_PAGE, MAX_PAGE)
    query = sql.select(schema.tables).where(_table.listed_at.is_not(None)).limit(size + 1)
    if game:
        query = query.where(_table.game == game)
    if page_token:
        try:
            last = parse_table_id(page_token)
        except BadTableId:
            raise bad_request("page_token is not one that ListTables gave.") from None
        query = query.where(sql.tuple_(_table.listed_at, _table.id) < (last.created_at, last.text))
    rows = await store.rows(query.order_by(_table.listed_at.desc(), _table.id.desc()))
    page = await asyncio.gather(*(_fresh(seating, Table._make(row)) for row in rows[:size]))
    return [table for table in page if table.listed_at], page[-1].id if len(rows) > size else ""


async def _fresh(seating: SeatingWorkflow, table: Table) -> Table:
    if table.checked_at > now_ms() - FRESH_MS:
        return table
    return (await seating.refresh_table(table.id)).table
