"""`cardhall admin migrate` gives the lobby and scoring a PostgreSQL role each."""

import asyncio
import secrets
from urllib.parse import quote

import asyncpg
import pytest
from sqlalchemy import make_url

from tests.support.cli import cardhall
from tests.support.postgres import PostgresServer, run_sql

pytestmark = pytest.mark.postgres


@pytest.fixture(scope="module")
def server():
    with PostgresServer() as server:
        yield server


class Database:
    def __init__(self, server, rights="CREATEROLE"):
        self.name = f"hall{secrets.token_hex(4)}"
        self.owner = server.new_owned_database(self.name, "hush", rights)
        self.superuser = server.url_of(self.name)
        self.lobby = self.login(f"{self.name}_lobby", "hush1")
        self.scoring = self.login(f'{self.name} "Scoring"', "hush'; --:%s $1")

    def login(self, user, password):
        return f"postgresql://{quote(user)}:{quote(password)}@{self.owner.partition('@')[2]}"

    async def migrate(self, command="migrate", **roles):
        urls = {"lobby": self.lobby, "scoring": self.scoring} | roles
        env = {f"CARDHALL_{name.upper()}_DATABASE_URL": url for name, url in urls.items()}
        env["CARDHALL_DATABASE_URL"] = self.owner
        done = await asyncio.to_thread(cardhall, "admin", command, env=env)
        assert "hush" not in done.stderr and "Traceback" not in done.stderr, done.stderr
        return done.stderr if done.returncode else ""

    async def assert_is_split(self):
        reads = "SELECT count(*) FROM lobby_tables", "SELECT count(*) FROM scoring_operations"
        assert await run_sql(self.lobby, reads[0]) == [0]
        assert await run_sql(self.scoring, reads[1]) >= [1]
        for url, statement in zip((self.scoring, self.lobby), reads, strict=True):
            with pytest.raises(asyncpg.InsufficientPrivilegeError):
                await run_sql(url, statement)


async def test_a_shared_login_is_split_under_its_open_transactions_and_again_after_a_restore(
    server,
):
    database = Database(server)
    await run_sql(database.owner, f"REVOKE CONNECT ON DATABASE {database.name} FROM PUBLIC")
    assert await database.migrate(lobby="", scoring="") == ""
    backup = server.back_up(database.owner)
    old_service = await asyncpg.connect(database.owner)
    try:
        async with old_service.transaction():
            await old_service.execute("UPDATE scoring_operations SET detail = 'before'")
            assert await database.migrate() == ""
        assert await old_service.fetchval("SELECT count(*) FROM lobby_tables") == 0
    finally:
        await old_service.close()
    await database.assert_is_split()
    assert await run_sql(database.scoring, "SELECT detail FROM scoring_operations") == ["before"]

    server.restore(database.owner, backup)
    database.lobby = database.lobby.replace("hush1", "hush2")
    assert await database.migrate("restored") == ""
    await database.assert_is_split()


async def test_an_owner_that_may_not_make_roles_is_told_so_and_can_use_ready_made_ones(server):
    database = Database(server, "NOCREATEROLE")
    database.scoring = database.login(f"{database.name}_scoring", "hush1")

    assert "Give that one CREATEROLE" in await database.migrate()
    for url in (database.lobby, database.scoring):
        await run_sql(database.superuser, f"CREATE USER {make_url(url).username} PASSWORD 'hush1'")
    assert await database.migrate() == ""
    await database.assert_is_split()


async def test_a_role_that_could_do_more_is_refused(server):
    database = Database(server)
    await run_sql(database.superuser, "GRANT CREATE ON SCHEMA public TO PUBLIC")
    await database.migrate(lobby="", scoring="")

    assert "REVOKE CREATE ON SCHEMA public FROM PUBLIC" in await database.migrate()
    await run_sql(database.superuser, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    assert "may use the table lobby_" in await database.migrate(scoring=database.lobby)
    assert "must name the database" in await database.migrate(lobby=f"{database.lobby}2")
    assert "must be postgresql://USER:PASSWORD" in await database.migrate(lobby=database.superuser)


async def test_a_slip_in_a_services_url_does_not_change_the_owners_password(server):
    database = Database(server)

    assert "role of its own" in await database.migrate(lobby=database.login(database.name, "slip"))
    assert await run_sql(database.owner, "SELECT 1") == [1]
