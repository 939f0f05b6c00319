"""Connections and transactions."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import aiosqlite
from sqlalchemy import URL, Connection, NullPool, event, make_url
from sqlalchemy.engine import AdaptedConnection
from sqlalchemy.exc import ArgumentError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from cardhall_rpc.retry import backoff
from cardhall_runtime.database.outages import reporting_outages
from cardhall_runtime.settings import SettingsError

_CONNECT_TIMEOUT_S = 5
_WAIT_TIMEOUT_S = 10  # For a pooled connection, or for SQLite's write lock.
_STATEMENT_TIMEOUT_S = 15
_IDLE_TRANSACTION_TIMEOUT_S = 30
_PATIENT_WAIT_TIMEOUT_S = 600
_READING = "cardhall_reading"
_POSTGRES_PARAMETERS = {"ssl", "host", "port", "user", "password", "target_session_attrs"}


def open_engine(url: str) -> AsyncEngine:
    """Make an engine for sqlite:///FILE or postgresql://... It connects on first use."""
    address = parse_url(url)
    if address.get_backend_name() == "sqlite":
        _make_file(Path(str(address.database)))
        engine = create_async_engine(
            address,
            hide_parameters=True,
            pool_timeout=_WAIT_TIMEOUT_S,
            connect_args={"timeout": _WAIT_TIMEOUT_S},
        )
        return _configure_sqlite(engine, foreign_keys=True)
    return create_async_engine(
        address,
        hide_parameters=True,
        pool_timeout=_WAIT_TIMEOUT_S,
        pool_pre_ping=True,
        connect_args={
            "timeout": _CONNECT_TIMEOUT_S,
            # The server's own limit comes first; this one is for a server that has gone silent.
            "command_timeout": _STATEMENT_TIMEOUT_S + 1,
            "server_settings": {
                "statement_timeout": f"{_STATEMENT_TIMEOUT_S}s",
                # A frozen replica must not hold its row locks for ever.
                "idle_in_transaction_session_timeout": f"{_IDLE_TRANSACTION_TIMEOUT_S}s",
            },
        },
    )


def patient_engine(address: URL) -> AsyncEngine:
    """An engine whose statements may take as long as reading or rewriting a whole table does."""
    if address.get_backend_name() == "sqlite":
        engine = create_async_engine(
            address, poolclass=NullPool, connect_args={"timeout": _PATIENT_WAIT_TIMEOUT_S}
        )
        # SQLite alters a table by copying and dropping it, and the drop would cascade.
        return _configure_sqlite(engine, foreign_keys=False)
    return create_async_engine(
        address, poolclass=NullPool, connect_args={"timeout": _CONNECT_TIMEOUT_S}
    )


@asynccontextmanager
async def writing(engine: AsyncEngine) -> AsyncIterator[AsyncConnection]:
    """A transaction that commits unless the block raises. An outage raises DATABASE_UNAVAILABLE.

    SQLite runs one at a time. PostgreSQL runs them together at READ COMMITTED, so lock what you
    read before you write it, with `with_for_update()`.
    """
    with reporting_outages():
        async with engine.begin() as connection:
            yield connection


@asynccontextmanager
async def reading(engine: AsyncEngine) -> AsyncIterator[AsyncConnection]:
    """One consistent snapshot, which waits for no writer and commits nothing."""
    with reporting_outages():
        async with engine.connect() as connection:
            if engine.dialect.name == "sqlite":
                yield await connection.execution_options(**{_READING: True})
            else:
                yield await connection.execution_options(isolation_level="REPEATABLE READ")


def parse_url(url: str, name: str = "CARDHALL_DATABASE_URL") -> URL:
    """With the driver that we use. An error calls it `name`."""
    try:
        address = make_url(url.strip())
    except (ArgumentError, ValueError):
        raise SettingsError(f"{name} is not a well-formed URL.") from None
    match address.drivername.lower().partition("+")[0]:
        case "sqlite" if address.database not in (None, "", ":memory:"):
            return address.set(drivername="sqlite+aiosqlite")
        case "postgres" | "postgresql":
            # Hosted databases hand out libpq's `sslmode`, which asyncpg calls `ssl`.
            query = {"ssl" if key == "sslmode" else key: v for key, v in address.query.items()}
            if unknown := sorted(query.keys() - _POSTGRES_PARAMETERS):
                raise SettingsError(
                    f"{name} cannot have the parameter {unknown[0]!r}. "
                    "Name certificate files in PGSSLROOTCERT, PGSSLCERT and PGSSLKEY."
                )
            return address.set(drivername="postgresql+asyncpg", query=query)
    raise SettingsError(f"{name} must name a SQLite file or a PostgreSQL database.")


def _make_file(path: Path) -> None:
    """SQLite would not say why it cannot open a file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Closing a file drops the process's locks on it, so one that exists is left unopened.
        if not path.is_file():
            path.open("ab").close()
    except OSError as error:
        raise SettingsError(
            f"CARDHALL_DATABASE_URL: cannot make {path}: {error.strerror}."
        ) from None


def _configure_sqlite(engine: AsyncEngine, *, foreign_keys: bool) -> AsyncEngine:
    @event.listens_for(engine.sync_engine, "connect")
    def connect(connection: AdaptedConnection, _record: object) -> None:
        # The driver would begin a transaction only at its first write, and never for DDL.
        connection.isolation_level = None  # type: ignore[attr-defined]
        connection.run_async(lambda driver: _set_pragmas(driver, foreign_keys))

    @event.listens_for(engine.sync_engine, "begin")
    def begin(connection: Connection) -> None:
        # A plain BEGIN that reads and then writes fails at once if another writer came between.
        only_reads = connection.get_execution_options().get(_READING)
        connection.exec_driver_sql("BEGIN" if only_reads else "BEGIN IMMEDIATE")

    return engine


async def _set_pragmas(driver: aiosqlite.Connection, foreign_keys: bool) -> None:
    await driver.execute_fetchall(f"PRAGMA foreign_keys = {int(foreign_keys)}")
    # Some builds of SQLite would not sync each commit, and macOS also needs `fullfsync`.
    await driver.execute_fetchall("PRAGMA synchronous = FULL")
    await driver.execute_fetchall("PRAGMA fullfsync = ON")
    give_up_at = asyncio.get_running_loop().time() + _WAIT_TIMEOUT_S
    for delay_s in backoff():
        try:
            await driver.execute_fetchall("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            # Connections that race to convert a new file are refused without the usual wait.
            busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
            if not busy or asyncio.get_running_loop().time() > give_up_at:
                raise
        await asyncio.sleep(delay_s)
