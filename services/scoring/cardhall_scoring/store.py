"""Transactions, and the statements that SQLite and PostgreSQL spell differently."""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import cache
from typing import Any, TypeAlias

from sqlalchemy import ColumnElement, Executable, RowMapping, Select, Table
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from cardhall_runtime.database import (
    migrate,
    patient_engine,
    reading,
    require_migrated,
    schema_missing,
    writing,
)
from cardhall_scoring.schema import MIGRATIONS, VERSION_TABLE

Values: TypeAlias = dict[str, Any]

_MAX_KEYS_IN_A_QUERY = 5_000


class Store:
    def __init__(self, engine: AsyncEngine) -> None:
        self.engine = engine
        # SQLite's own waiters poll for its one write lock, and are served in no order.
        self._turn = asyncio.Lock() if engine.dialect.name == "sqlite" else nullcontext()
        self._awaits_schema = False

    async def set_up(self, *, migrating: bool) -> None:
        """After this has failed, transactions raise DATABASE_UNAVAILABLE until it succeeds."""
        self._awaits_schema = True
        await (migrate if migrating else require_migrated)(self.engine, MIGRATIONS, VERSION_TABLE)
        self._awaits_schema = False

    def reading(self, *, at_length: bool = False) -> AbstractAsyncContextManager[AsyncConnection]:
        """`at_length` lifts the limit on a statement's time."""
        if self._awaits_schema:
            raise schema_missing()
        return reading(patient_engine(self.engine.url) if at_length else self.engine)

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[AsyncConnection]:
        """To avoid deadlocks, lock in this order, and each table by key.

        The journal of grants, holds, balances, the journal of erasures, ratings, bests.
        """
        if self._awaits_schema:
            raise schema_missing()
        async with self._turn, writing(self.engine) as connection:
            yield connection


def upsert(connection: AsyncConnection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that can be told what to do on a conflict."""
    return _upsert(connection.dialect.name, table)


def overwriting(connection: AsyncConnection, table: Table, columns: Iterable[str]) -> Executable:
    """An INSERT that sets these columns of a row that exists."""
    return _overwriting(connection.dialect.name, table, tuple(columns))


def _upsert(dialect: str, table: Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


@cache  # Making a statement takes longer than running it.
def _overwriting(dialect: str, table: Table, columns: tuple[str, ...]) -> Executable:
    statement = _upsert(dialect, table)
    changes = {name: statement.excluded[name] for name in columns}
    return statement.on_conflict_do_update(index_elements=table.primary_key, set_=changes)


async def for_each(connection: AsyncConnection, statement: Executable, rows: list[Values]) -> None:
    if rows:
        await connection.execute(statement, rows)


async def rows_among(
    connection: AsyncConnection,
    query: Select[*tuple[Any, ...]],
    column: ColumnElement[str],
    keys: Collection[str],
) -> list[RowMapping]:
    """The query's rows that have one of these keys, however many keys there are."""
    ordered = sorted(keys)
    found: list[RowMapping] = []
    for start in range(0, len(ordered), _MAX_KEYS_IN_A_QUERY):
        some = column.in_(ordered[start : start + _MAX_KEYS_IN_A_QUERY])
        found += (await connection.execute(query.where(some))).mappings()
    return found
