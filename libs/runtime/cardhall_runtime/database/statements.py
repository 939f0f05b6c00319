"""Statements that SQLite and PostgreSQL spell differently, and statements over many rows."""

from collections.abc import Collection, Iterable
from functools import cache
from typing import Any, TypeAlias, TypeVar

from sqlalchemy import ColumnElement, Executable, Index, RowMapping, Select, Table, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection

Values: TypeAlias = dict[str, Any]
_Insert: TypeAlias = sqlite.Insert | postgresql.Insert
_Key = TypeVar("_Key", str, int)

_MAX_KEYS_IN_A_QUERY = 5_000


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    only = text(where)
    return Index(name, *columns, unique=unique, sqlite_where=only, postgresql_where=only)


def upsert(connection: AsyncConnection, table: Table) -> _Insert:
    """An INSERT that can be told what to do on a conflict."""
    return _upsert(connection.dialect.name, table)


def insert_if_new(connection: AsyncConnection, table: Table) -> _Insert:
    """An INSERT that skips the rows which a unique index forbids."""
    return _insert_if_new(connection.dialect.name, table)


def overwriting(connection: AsyncConnection, table: Table, columns: Iterable[str]) -> Executable:
    """An INSERT that sets these columns of a row that exists."""
    return _overwriting(connection.dialect.name, table, tuple(columns))


def _upsert(dialect: str, table: Table) -> _Insert:
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


@cache  # Making a statement takes longer than running it.
def _insert_if_new(dialect: str, table: Table) -> _Insert:
    return _upsert(dialect, table).on_conflict_do_nothing()


@cache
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
    column: ColumnElement[_Key],
    keys: Collection[_Key],
) -> list[RowMapping]:
    """The query's rows that have one of these keys, however many keys there are."""
    ordered = sorted(keys)
    found: list[RowMapping] = []
    for start in range(0, len(ordered), _MAX_KEYS_IN_A_QUERY):
        some = column.in_(ordered[start : start + _MAX_KEYS_IN_A_QUERY])
        found += (await connection.execute(query.where(some))).mappings()
    return found
