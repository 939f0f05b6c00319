"""Reading and writing records in bulk.

Two locks order all writes. A pool's unmatched tickets change only under their queue's row, and a
table and its tickets only under the table's row. A queue's lock is taken before any table's.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from cardhall_lobby.batching import Batcher
from cardhall_lobby.storage import schema
from cardhall_lobby.tables import Table
from cardhall_lobby.tickets import State, Ticket
from cardhall_runtime.database import SqlStore
from cardhall_runtime.database.statements import for_each, insert_if_new
from cardhall_runtime.dozing import note_work

KEYS: sql.BindParameter[Any] = sql.bindparam("keys", expanding=True)
# As a list of states, so that an index can seek past a table's closed tickets.
IS_LIVE = schema.tickets.c.state.in_([state for state in State if state != State.OVER])

TICKETS_BY_ID = sql.select(schema.tickets).where(schema.tickets.c.id.in_(KEYS))
PARTY_MEMBERS = sql.select(schema.tickets).where(
    schema.tickets.c.party.in_(KEYS), schema.tickets.c.state.in_([State.ENTERING, State.WAITING])
)
_LOCK_TABLES = (
    sql.select(schema.tables)
    .where(schema.tables.c.id.in_(KEYS))
    .order_by(schema.tables.c.id)
    .with_for_update()
)


class Store(SqlStore):
    migrations = schema.MIGRATIONS
    version_table = schema.VERSION_TABLE

    def __init__(self, engine: AsyncEngine) -> None:
        super().__init__(engine)
        self._awaits_schema = True  # The lobby listens before it calls `set_up`.
        self._look_ups = Batcher(self._look_up)

    async def rows(self, query: sql.Executable, **values: object) -> Sequence[Any]:
        async with self.reading() as connection:
            return (await connection.execute(query, values)).all()

    async def tickets(self, *where: sql.ColumnElement[bool]) -> list[Ticket]:
        return [*map(Ticket._make, await self.rows(sql.select(schema.tickets).where(*where)))]

    async def ticket(self, ticket_id: str) -> Ticket | None:
        return await self._look_ups.submit(ticket_id)

    async def table(self, where: sql.ColumnElement[bool]) -> Table | None:
        rows = await self.rows(sql.select(schema.tables).where(where))
        return Table._make(rows[0]) if rows else None

    async def claim(self, table: sql.Table, now: int, until: int, limit: int) -> Sequence[Any]:
        """Take the rows that are due, and keep other replicas off them for a while."""
        due = sql.select(table.c.id).where(table.c.due_at <= now).order_by(table.c.due_at)
        if not await self.rows(due.limit(1)):
            return ()
        note_work()
        async with self.writing() as connection:
            ids = (
                await connection.scalars(due.limit(limit).with_for_update(skip_locked=True))
            ).all()
            claim = table.update().where(table.c.id.in_(ids)).values(due_at=until).returning(table)
            return (await connection.execute(claim)).all()

    async def execute(self, statement: sql.Executable) -> None:
        async with self.writing() as connection:
            await connection.execute(statement)

    async def idle(self) -> None:
        await self._look_ups.idle()

    async def _look_up(self, ids: Sequence[str]) -> list[Ticket | None]:
        found = {row.id: Ticket._make(row) for row in await self.rows(TICKETS_BY_ID, keys=ids)}
        return [found.get(ticket_id) for ticket_id in ids]


async def fetch_tickets(
    connection: AsyncConnection, query: sql.Executable, **values: object
) -> list[Ticket]:
    return [*map(Ticket._make, (await connection.execute(query, values)).all())]


async def lock_tables(connection: AsyncConnection, ids: Sequence[str]) -> list[Table]:
    rows = await connection.execute(_LOCK_TABLES, {"keys": ids}) if ids else ()
    return [*map(Table._make, rows)]


async def insert_new(
    connection: AsyncConnection, table: sql.Table, records: Iterable[NamedTuple]
) -> None:
    """Insert those that no unique index forbids."""
    rows = [record._asdict() for record in records]
    await for_each(connection, insert_if_new(connection, table), rows)


async def save(
    connection: AsyncConnection,
    table: sql.Table,
    before: Mapping[str, NamedTuple],
    after: Mapping[str, NamedTuple],
) -> None:
    """Write the records that differ from what was read, in the columns where any of them does."""
    changed = [(before[key], new) for key, new in after.items() if before.get(key, new) != new]
    if not changed:
        return
    columns = [
        (n, name)
        for n, name in enumerate(changed[0][0]._fields)
        if any(old[n] != new[n] for old, new in changed)
    ]
    rows = [{name: new[n] for n, name in columns} | {"key": new[0]} for _, new in changed]
    await connection.execute(_update(table), rows)


@cache
def _update(table: sql.Table) -> sql.Executable:
    return table.update().where(table.c.id == sql.bindparam("key"))
