"""The `cardhall admin` commands that work on SQL directly, and need no service."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

import click
from sqlalchemy.ext.asyncio import AsyncEngine

from cardhall_cli.locate import existing_folder
from cardhall_cli.operating import login, note_option, show, tidy
from cardhall_cli.options import json_option
from cardhall_lobby.storage import schema as lobby_schema
from cardhall_lobby.storage.restored import end_stale_tickets
from cardhall_local.folder import DataFolder
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import backoff
from cardhall_runtime import database
from cardhall_runtime.database.outages import driver_error
from cardhall_runtime.database.roles import ServiceRole
from cardhall_scoring import operations
from cardhall_scoring import schema as scoring_schema
from cardhall_scoring.chips.restored import declare
from cardhall_scoring.requests import read_text
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError, printable

_SCHEMAS = {"lobby": lobby_schema, "scoring": scoring_schema}

_data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder of a local hall. Without it: the database in CARDHALL_DATABASE_URL.",
)


@click.command()
@click.option(
    "--wait",
    "wait_s",
    type=click.IntRange(0, 3_600),
    default=120,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for a database that is down.",
)
@_data_option
@json_option
def migrate(wait_s: int, data: Path | None, as_json: bool) -> None:
    """Bring the lobby's and scoring's SQL tables up to this release. Safe to repeat.

    Given CARDHALL_LOBBY_DATABASE_URL or CARDHALL_SCORING_DATABASE_URL, it also makes the PostgreSQL
    role in that URL, and lets it use the rows of that service's tables and nothing else.
    """
    changed = loop.run(_migrate(_folder(data), wait_s))
    states = {name: "migrated" if x else "already up to date" for name, x in changed.items()}
    show({"migrated": changed} if as_json else None, *(f"{x}: {y}." for x, y in states.items()))


@click.command()
@note_option
@_data_option
@json_option
def restored(note: str, data: Path | None, as_json: bool) -> None:
    """Declare that SQL was restored from a backup. Run it before the lobby and scoring start.

    It migrates the backup, ends its waiting tickets and gives back their stakes, and lets scoring
    take again the stakes that the log has seated since. Scoring then shows no name until it
    has read the grants and erasures made since. Safe to repeat.
    """
    folder, note = _folder(data), read_text("--note", tidy(note), 0, 500)
    with folder.claimed() if folder else nullcontext():
        tickets, holds = loop.run(_declare_restore(folder, note))
    show(
        {"tickets": tickets, "holds": holds} if as_json else None,
        f"Tickets ended: {tickets:,}. Holds given back: {holds:,}.",
        "Start the lobby and scoring. `cardhall admin status` shows scoring catch up.",
    )


async def _declare_restore(folder: DataFolder | None, note: str) -> tuple[int, int]:
    await _migrate(folder, wait_s=0)
    async with _engine("lobby", folder) as engine, database.writing(engine) as connection:
        tickets = await end_stale_tickets(connection)
    async with _engine("scoring", folder) as engine, database.writing(engine) as connection:
        return tickets, await declare(connection, login(), note)


async def _migrate(folder: DataFolder | None, wait_s: int) -> dict[str, bool]:
    # The last cause is reported once, in place of a warning for each attempt.
    logging.getLogger(database.__name__).setLevel(logging.ERROR)
    give_up_at = time.monotonic() + wait_s
    changed = {name: await _migrate_one(name, folder, give_up_at) for name in _SCHEMAS}
    if migrated := ", ".join(name for name in changed if changed[name]):
        async with _engine("scoring", folder) as engine, database.writing(engine) as connection:
            await operations.add(connection, login(), "Migrate", migrated, "")
    return changed


async def _migrate_one(service: str, folder: DataFolder | None, give_up_at: float) -> bool:
    schema, delays = _SCHEMAS[service], backoff()
    role = None if folder else ServiceRole.from_environment(service)
    async with _engine(service, folder) as engine:
        while True:
            try:
                return await database.migrate(
                    engine, schema.MIGRATIONS, schema.VERSION_TABLE, role.admit if role else None
                )
            except HallError as outage:
                if time.monotonic() >= give_up_at:
                    raise CommandError(f"The database is unavailable: {_cause(outage)}") from None
            await asyncio.sleep(next(delays))


def _folder(data: Path | None) -> DataFolder | None:
    return existing_folder(data) if data else None


@asynccontextmanager
async def _engine(service: str, folder: DataFolder | None) -> AsyncIterator[AsyncEngine]:
    url = folder.database_url(service) if folder else os.environ.get("CARDHALL_DATABASE_URL", "")
    if not url.strip():
        raise CommandError(
            "CARDHALL_DATABASE_URL is not set. Set it, or name a local hall with --data."
        )
    engine = database.open_engine(url)
    try:
        yield engine
    finally:
        await engine.dispose()


def _cause(outage: HallError) -> str:
    cause = driver_error(outage.__cause__) if isinstance(outage.__cause__, Exception) else outage
    return printable(str(cause) or type(cause).__name__)
