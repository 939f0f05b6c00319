import asyncio
import logging

import pytest
from click.testing import CliRunner
from sqlalchemy import select

from cardhall_cli.main import main
from cardhall_lobby.storage.store import Store as LobbyStore
from cardhall_local.ports import HOST, free_port
from cardhall_rpc.errors import HallError
from cardhall_runtime.database import open_engine
from cardhall_scoring.schema import operations
from cardhall_scoring.store import Store as ScoringStore


@pytest.fixture(autouse=True)
def _logging_is_put_back(caplog):
    """The command quietens the database's warnings, here for the tests' own process."""
    caplog.set_level(logging.NOTSET, "cardhall_runtime.database")


async def migrate(url, *arguments):
    done = await asyncio.to_thread(
        CliRunner().invoke,
        main,
        ["admin", "migrate", *arguments],
        env={"CARDHALL_DATABASE_URL": url},
        catch_exceptions=False,
    )
    return done.exit_code, done.output


async def test_services_that_do_not_migrate_refuse_calls_until_the_command_has_run(database_url):
    engine = open_engine(database_url)
    stores = LobbyStore(engine), ScoringStore(engine)
    try:
        for store in stores:
            with pytest.raises(HallError, match="not set up yet"):
                await store.set_up(migrating=False)
            with pytest.raises(HallError, match="not set up yet"):
                async with store.writing():
                    pass
        assert await migrate(database_url) == (0, "lobby: migrated.\nscoring: migrated.\n")
        again = await migrate(database_url, "--json")
        assert again == (0, '{"migrated": {"lobby": false, "scoring": false}}\n')
        for store in stores:
            await store.set_up(migrating=False)
        assert stores[0].is_ready()
        async with stores[1].reading() as connection:
            assert list(await connection.scalars(select(operations.c.action))) == ["Migrate"]
    finally:
        await engine.dispose()


async def test_the_command_names_why_it_has_no_database():
    code, printed = await migrate(f"postgresql://ann:hush@{HOST}:{free_port()}/x", "--wait", "0")
    assert code == 1 and "unavailable" in printed and "refused" in printed and "hush" not in printed
    assert "CARDHALL_DATABASE_URL is not set" in (await migrate(None))[1]
    assert "must name a SQLite file or a PostgreSQL" in (await migrate("mysql://x/y"))[1]
