import asyncio
import sys
from subprocess import PIPE

import pytest
from sqlalchemy import inspect, text

from cardhall_local.ports import HOST, free_port
from cardhall_rpc.errors import HallError
from cardhall_runtime.database import MigrationError, migrate, open_engine, reading
from tests.support.tables import until

PLAYERS = 'op.execute("CREATE TABLE player (id INTEGER PRIMARY KEY, name TEXT)")'
ANN = """op.execute("INSERT INTO player VALUES (1, 'ann')")"""
TICKETS = 'op.execute("CREATE TABLE ticket (player INTEGER REFERENCES player ON DELETE CASCADE)")'

REPLICA = """
import asyncio, sys
from cardhall_runtime.database import migrate, open_engine
print("loaded", flush=True)
sys.stdin.read()
asyncio.run(migrate(open_engine(sys.argv[1]), sys.argv[2], "lobby_version"))
"""


@pytest.fixture
def release(tmp_path):
    """Write a folder of migrations, each of which is one line of Python."""

    def release(name, *steps):
        versions = tmp_path / f"100% {name}, a:b" / "versions"
        versions.mkdir(parents=True)
        for number, step in enumerate(steps, 1):
            previous = str(number - 1) if number > 1 else None
            (versions / f"step_{number}.py").write_text(
                "from alembic import op\n"
                f"revision, down_revision = '{number}', {previous!r}\n"
                f"def upgrade():\n    {step}\n"
            )
        return versions.parent

    return release


async def tables(engine):
    async with reading(engine) as connection:
        return set(await connection.run_sync(lambda sync: inspect(sync).get_table_names()))


async def rows(engine, table):
    async with reading(engine) as connection:
        return (await connection.execute(text(f"SELECT * FROM {table}"))).all()


async def test_only_the_missing_revisions_are_applied(engine, release):
    await migrate(engine, release("old", PLAYERS), "lobby_version")
    new = release("new", PLAYERS, ANN)
    for _ in range(2):
        await migrate(engine, new, "lobby_version")
    assert await rows(engine, "player") == [(1, "ann")]


async def test_a_store_newer_than_the_code_is_refused(engine, release):
    await migrate(engine, release("new", PLAYERS, ANN), "lobby_version")
    with pytest.raises(MigrationError, match=r"newer than this release.*lobby_version.*'2'"):
        await migrate(engine, release("old", PLAYERS), "lobby_version")


async def test_a_failed_migration_changes_nothing(engine, release):
    with pytest.raises(MigrationError, match="player"):
        await migrate(engine, release("broken", PLAYERS, ANN, PLAYERS), "lobby_version")
    assert await tables(engine) == set()


async def test_a_folder_without_revisions_is_not_taken_for_an_empty_schema(engine, release):
    with pytest.raises(MigrationError, match="No revisions"):
        await migrate(engine, release("empty"), "lobby_version")


async def test_two_services_migrate_one_database_at_once_in_one_process(engine, release):
    lobby = release("lobby", PLAYERS, ANN)
    scoring = release("scoring", 'op.execute("CREATE TABLE result (id INTEGER)")')
    services = [(lobby, "lobby_version"), (scoring, "scoring_version")] * 2
    await asyncio.gather(*(migrate(engine, *service) for service in services))
    assert await tables(engine) == {"player", "result", "lobby_version", "scoring_version"}


async def test_replicas_that_start_together_apply_each_revision_once(database_url, engine, release):
    lobby = release("lobby", f"{PLAYERS}; import time; time.sleep(0.3)", ANN)
    command = [sys.executable, "-c", REPLICA, database_url, lobby]
    replicas = [
        await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE) for _ in range(2)
    ]
    for replica in replicas:
        await replica.stdout.readline()
    for replica in replicas:
        replica.stdin.close()
    assert [await replica.wait() for replica in replicas] == [0, 0]
    assert await rows(engine, "player") == [(1, "ann")]


async def test_altering_a_table_keeps_the_rows_that_refer_to_it(engine, release):
    ticket = 'op.execute("INSERT INTO ticket VALUES (1)")'
    alter = 'with op.batch_alter_table("player") as table: table.drop_column("name")'
    await migrate(engine, release("lobby", PLAYERS, ANN, TICKETS, ticket, alter), "lobby_version")
    assert await rows(engine, "ticket") == await rows(engine, "player") == [(1,)]


async def test_a_migration_that_breaks_a_foreign_key_is_undone(engine, release):
    orphan = 'op.execute("INSERT INTO ticket VALUES (9)")'
    with pytest.raises(MigrationError, match="foreign key"):
        await migrate(engine, release("lobby", PLAYERS, TICKETS, orphan), "lobby_version")
    assert await tables(engine) == set()


async def test_a_database_that_is_down_can_be_waited_for(release):
    engine = open_engine(f"postgresql://hall@{HOST}:{free_port()}/hall")
    with pytest.raises(HallError, match="DATABASE_UNAVAILABLE"):
        await migrate(engine, release("lobby", PLAYERS), "lobby_version")


async def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path, release):
    notes = tmp_path / "notes.txt"
    notes.write_text("Ann owes Bo five chips.\n" * 50)
    with pytest.raises(MigrationError, match=r"CARDHALL_DATABASE_URL.*not a database"):
        await migrate(open_engine(f"sqlite:///{notes}"), release("a", PLAYERS), "lobby_version")
    assert notes.read_text() == "Ann owes Bo five chips.\n" * 50


@pytest.mark.postgres
async def test_a_postgres_database_that_does_not_exist_is_named(postgres, release):
    engine = open_engine(f"postgresql://postgres:hush@{HOST}:{postgres.port}/missing")
    with pytest.raises(MigrationError, match='"missing" does not exist') as raised:
        await migrate(engine, release("lobby", PLAYERS), "lobby_version")
    assert "hush" not in str(raised.value)


@pytest.mark.postgres
async def test_no_work_begins_until_the_service_has_let_go_of_its_tables(
    postgres, release, tmp_path
):
    engine, begun = open_engine(postgres.new_database()), tmp_path / "begun"
    old = [f'op.execute("CREATE TABLE {name} (id INTEGER)")' for name in ("lobby_a", "scoring_a")]
    await migrate(engine, release("old", *old), "lobby_version")
    work = f"open({str(begun)!r}, 'w').close()", 'op.execute("ALTER TABLE lobby_a ADD x INTEGER")'

    async with reading(engine) as neighbour:
        await neighbour.execute(text("SELECT * FROM scoring_a"))
        async with reading(engine) as replica:
            await replica.execute(text("SELECT * FROM lobby_a"))
            new = release("new", *old, *work)
            migrating = asyncio.create_task(migrate(engine, new, "lobby_version"))
            await until(lambda: rows(engine, "pg_locks WHERE NOT granted"))
            assert not begun.exists()
        assert await migrating

    assert begun.exists()
    await engine.dispose()
