from contextlib import AsyncExitStack

import pytest

from cardhall_rpc.channels import bearer, open_channel
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_runtime.serving import serve
from cardhall_runtime.settings import KeyList, Settings
from tests.support.echo import echo_service, echo_stub


@pytest.fixture
def settings():
    return Settings(token_keys=KeyList.generate())


@pytest.fixture
def tokens(settings):
    return Tokens(settings.token_keys)


@pytest.fixture
def ann(tokens):
    return bearer(tokens.mint("ann", Role.PLAYER, 3_600))


@pytest.fixture
async def echo_with(settings, tokens):
    """Serve the echo service with some handlers replaced, and give a stub for it."""
    async with AsyncExitStack() as cleanup:

        async def start(**handlers):
            serving = serve(settings, tokens, [echo_service(**handlers)])
            server = await cleanup.enter_async_context(serving)
            return echo_stub(await cleanup.enter_async_context(open_channel(server.address)))

        yield start
