"""Bringing a service's tables up to date."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from asyncpg import PostgresError
from sqlalchemy import Connection, func, inspect, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from cardhall_rpc.errors import HallError
from cardhall_runtime.database.engines import patient_engine, reading, writing
from cardhall_runtime.database.outages import driver_error
from cardhall_runtime.errors import StartupError
from cardhall_runtime.refusals import unavailable

_log = logging.getLogger(__name__)

_ENVIRONMENT = Path(__file__).with_name("alembic_env")
_ADVISORY_LOCK = int.from_bytes(b"cardhall")
# Alembic keeps the running migration in module globals, so a process can run only one.
_alembic_in_use = threading.Lock()


class MigrationError(StartupError):
    """The database cannot be brought to this release's schema. It is as it was."""


async def migrate(
    engine: AsyncEngine,
    script_location: str | Path,
    version_table: str,
    then: Callable[[AsyncConnection], Awaitable[None]] | None = None,
) -> bool:
    """Apply the Alembic revisions in `script_location`/versions, all or none. False if none is due.

    Replicas may do this at once, and services that share a database each name their own
    `version_table`. While the database is down this raises DATABASE_UNAVAILABLE, to be retried.
    `then` runs in the same transaction, whether or not a revision was due.
    """
    config = _config(Path(script_location), version_table)
    while not _alembic_in_use.acquire(blocking=False):  # noqa: ASYNC110 (event loops may differ)
        await asyncio.sleep(0.02)
    try:
        async with writing(patient_engine(engine.url)) as connection:
            was_due = await connection.run_sync(_upgrade, config)
            if then:
                await then(connection)
            return was_due
    except (DBAPIError, PostgresError) as error:
        raise _unusable(error) from error
    finally:
        _alembic_in_use.release()


async def require_migrated(
    engine: AsyncEngine, script_location: str | Path, version_table: str
) -> None:
    """Like `migrate`, but change nothing: raise DATABASE_UNAVAILABLE while a revision is due."""
    config = _config(Path(script_location), version_table)
    try:
        async with reading(engine) as connection:
            if await connection.run_sync(_is_current, config):
                return
    except (DBAPIError, PostgresError) as error:
        raise _unusable(error) from error
    _log.warning("Waiting for `cardhall admin migrate`, because CARDHALL_MIGRATE is false")
    raise schema_missing()


def schema_missing() -> HallError:
    return unavailable(
        "DATABASE_UNAVAILABLE",
        "The hall's database is not set up yet. Try again shortly.",
    )


def _unusable(error: Exception) -> MigrationError:
    return MigrationError(
        f"Cannot set up the database in CARDHALL_DATABASE_URL: {driver_error(error)}"
    )


def _config(script_location: Path, version_table: str) -> Config:
    config = Config(attributes={"version_table": version_table})
    config.set_main_option("path_separator", "newline")
    folders = {"script_location": _ENVIRONMENT, "version_locations": script_location / "versions"}
    for option, folder in folders.items():
        config.set_main_option(option, str(folder).replace("%", "%%"))
    return config


def _upgrade(connection: Connection, config: Config) -> bool:
    on_sqlite = connection.dialect.name == "sqlite"
    if not on_sqlite:  # SQLite's write transaction is already the only one.
        connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
    if _is_current(connection, config):
        return False

    if not on_sqlite:
        _lock_own_tables(connection, config.attributes["version_table"])
    config.attributes["connection"] = connection
    command.upgrade(config, "head")
    if on_sqlite and (orphan := connection.exec_driver_sql("PRAGMA foreign_key_check").first()):
        raise MigrationError(f"Migrating would break a foreign key of {orphan.table}.")
    return True


def _lock_own_tables(connection: Connection, version_table: str) -> None:
    """First, or a deadlock with a running replica would undo minutes of work at every attempt."""
    prefix = version_table.removesuffix("version")
    quote = connection.dialect.identifier_preparer.quote
    own = [quote(x) for x in inspect(connection).get_table_names() if x.startswith(prefix)]
    if own:
        connection.exec_driver_sql(f"LOCK TABLE {', '.join(own)}")


def _is_current(connection: Connection, config: Config) -> bool:
    version_table = config.attributes["version_table"]
    scripts = ScriptDirectory.from_config(config)
    known = {script.revision for script in scripts.walk_revisions()}
    if not known:
        raise MigrationError(f"No revisions in {config.get_main_option('version_locations')}.")
    context = MigrationContext.configure(connection, opts={"version_table": version_table})
    stored = set(context.get_current_heads())
    if unknown := stored - known:
        raise MigrationError(
            f"The database is newer than this release of cardhall: {version_table} is at revision "
            f"{min(unknown)!r}, which it does not know. Run a newer release, or restore a backup."
        )
    return stored == set(scripts.get_heads())
