import gc
import os

import pytest
import pytest_asyncio

from tests.support.nats import NatsServer
from tests.support.postgres import PostgresServer
from tests.support.tools import require_tool

os.environ.setdefault("CARDHALL_LOG_SYNC", "false")  # These halls are thrown away.


def pytest_collection_finish():
    # Otherwise every full pass of the collector walks all the modules and tests again.
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def nats_url(tmp_path_factory):
    """A nats-server that all tests share. To disturb one, use `own_nats`."""
    with NatsServer(tmp_path_factory.mktemp("nats")) as server:
        yield server.url


@pytest.fixture
def own_nats(tmp_path_factory):
    """A private nats-server, which the test may kill, freeze and restart."""
    with NatsServer(tmp_path_factory.mktemp("own-nats")) as server:
        yield server


@pytest.fixture(scope="session")
def grpcurl():
    """The path of grpcurl."""
    return require_tool("grpcurl")


# A hall stops with its file, since idling through a whole run costs more than starting again.
@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def hall(tmp_path_factory):
    """A running hall that a file's tests share. To disturb one, start a `LocalHall` of your own."""
    from cardhall_local.hall import LocalHall  # noqa: PLC0415 - Most tests need no gRPC.

    async with LocalHall(tmp_path_factory.mktemp("hall")) as running:
        yield running


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def brisk_hall(tmp_path_factory):
    """Like `hall`, with no pauses for effect, and a pool "short" of two-round Oh Hell for six."""
    from cardhall_local.hall import LocalHall  # noqa: PLC0415

    folder = tmp_path_factory.mktemp("brisk-hall")
    pools = folder / "pools.toml"
    pools.write_text(
        'pools = [{ name = "short", game = "oh_hell", options = { rounds = 2 } },'
        ' { name = "memory", game = "memory" }]'
    )
    env = {
        "CARDHALL_POOLS_FILE": str(pools),
        "CARDHALL_ROUND_PAUSE_MS": "0",
        "CARDHALL_BOT_DELAY_MS": "0",
        "CARDHALL_ENTROPY_WAIT_MS": "30000",
    }
    async with LocalHall(folder, env=env) as running:
        yield running


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL server that all tests share. To disturb one, use `own_postgres`."""
    with PostgresServer() as server:
        yield server


@pytest.fixture
def own_postgres():
    """A private PostgreSQL server, which the test may stop, freeze and start again."""
    with PostgresServer() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def database_url(request, tmp_path):
    """An empty database. The test runs once on SQLite and once on PostgreSQL."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'test.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test of every game is slow for those whose rounds run to hundreds of moves."""
    for item in items:
        game = item.callspec.params.get("game") if hasattr(item, "callspec") else None
        if getattr(game, "name", "") in ("dou_dizhu", "gin_rummy", "last_card"):
            item.add_marker(pytest.mark.slow)
