import asyncio
import os
import signal
import subprocess
import sys

import pytest
from grpc import StatusCode
from grpc.aio import AioRpcError

from cardhall_local.ports import HOST, free_port
from cardhall_rpc.channels import PING_INTERVAL_MS, PING_TIMEOUT_MS, bearer, open_channel
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_runtime.serving import serve
from cardhall_runtime.settings import KeyList, Settings
from tests.support.echo import echo_service, echo_stub, text
from tests.support.tunnel import Tunnel

KEYS = KeyList.generate()
TOKENS = Tokens(KEYS)
ANN = bearer(TOKENS.mint("ann", Role.PLAYER, 3_600))
# Generous, yet under the minute that gRPC takes when an option is missing.
NOTICE_LIMIT_SECONDS = 40


async def open_chat(channel):
    chat = echo_stub(channel).Chat(metadata=ANN)
    await chat.write(text("hello"))
    assert await chat.read() == text("hello")
    return chat


def test_a_token_read_from_a_file_makes_a_valid_header():
    assert bearer("abc\r\n") == (("authorization", "Bearer abc"),)


async def test_a_proxy_in_the_environment_does_not_divert_calls(monkeypatch):
    for variable in ("http_proxy", "https_proxy", "grpc_proxy"):
        monkeypatch.setenv(variable, f"http://{HOST}:{free_port()}")
    for variable in ("no_proxy", "no_grpc_proxy"):
        monkeypatch.delenv(variable, raising=False)
    async with (
        serve(Settings(token_keys=KEYS), TOKENS, [echo_service()]) as server,
        open_channel(server.address) as channel,
    ):
        assert await echo_stub(channel).Open(text("hi")) == text("somebody: hi")


async def test_both_ends_notice_a_link_that_goes_silent():
    server_noticed = asyncio.Event()

    async def chat(requests, caller):
        try:
            async for request in requests:
                yield request
        finally:
            server_noticed.set()

    async with (
        serve(Settings(token_keys=KEYS), TOKENS, [echo_service(Chat=chat)]) as server,
        Tunnel(server.address) as tunnel,
        open_channel(tunnel.address) as channel,
        asyncio.timeout(NOTICE_LIMIT_SECONDS),
    ):
        call = await open_chat(channel)
        tunnel.silent = True
        with pytest.raises(AioRpcError) as raised:
            await call.read()
        await server_noticed.wait()
    assert raised.value.code() is StatusCode.UNAVAILABLE
    assert PING_INTERVAL_MS + PING_TIMEOUT_MS < 10_000


@pytest.mark.slow
async def test_a_quiet_stream_outlives_many_pings_and_ends_when_the_server_freezes():
    environment = os.environ | {"CARDHALL_TOKEN_KEYS": KEYS.reveal()}
    command = [sys.executable, "-m", "tests.support.echo"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            async with open_channel(server.stdout.readline().strip()) as channel:
                call = await open_chat(channel)
                await asyncio.sleep(5 * PING_INTERVAL_MS / 1000)
                await call.write(text("still here"))
                assert await call.read() == text("still here")

                server.send_signal(signal.SIGSTOP)
                with pytest.raises(AioRpcError) as raised:
                    await asyncio.wait_for(call.read(), NOTICE_LIMIT_SECONDS)
                assert raised.value.code() is StatusCode.UNAVAILABLE
        finally:
            server.kill()
