import asyncio
import secrets
from contextlib import asynccontextmanager

import pytest
import pytest_asyncio

from cardhall_gateway.main import gateway
from cardhall_gateway.settings import GatewaySettings
from cardhall_local.hall import LocalHall
from cardhall_local.supervisor import is_serving_http

_BRISK = {
    "CARDHALL_ROUND_PAUSE_MS": "0",
    "CARDHALL_BOT_DELAY_MS": "0",
    "CARDHALL_ENTROPY_WAIT_MS": "0",
    "CARDHALL_LOG_LEVEL": "debug",
    "CARDHALL_WEBSOCKET_FRAMES_PER_S": "10000",
}


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def room(tmp_path_factory):
    """A hall that waits for nothing and logs all it can. A test may kill its processes."""
    folder = tmp_path_factory.mktemp("room")
    async with LocalHall(folder, env=_BRISK, table_servers=2) as running:
        yield running


@pytest.fixture
def token(room):
    """A new player's."""
    return room.token(f"player-{secrets.token_hex(4)}")


@pytest.fixture
def own_gateway(room):
    """Runs another gateway to the room in this process, with the settings given."""

    @asynccontextmanager
    async def start(**settings):
        told = {name.removeprefix("CARDHALL_").lower(): value for name, value in room.env.items()}
        known = {name: told[name] for name in told.keys() & GatewaySettings.model_fields.keys()}
        async with gateway(GatewaySettings(**known | settings)) as address:
            while not await asyncio.to_thread(is_serving_http, address):
                await asyncio.sleep(0.01)
            yield address

    return start
