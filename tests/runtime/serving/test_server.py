import asyncio
import json
import socket
import subprocess

import pytest
from grpc import StatusCode
from grpc.aio import AioRpcError
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from cardhall_rpc.channels import open_channel
from cardhall_rpc.errors import HallError
from cardhall_runtime.serving import ListenError, serve
from cardhall_runtime.serving.calls import OpenStreams
from tests.support.echo import echo_service, echo_stub, text

SERVING, NOT_SERVING = HealthCheckResponse.SERVING, HealthCheckResponse.NOT_SERVING


async def test_readiness_follows_the_service_and_liveness_does_not(settings, tokens):
    ready = asyncio.Event()
    async with (
        serve(settings, tokens, [echo_service()], ready=ready.is_set) as server,
        open_channel(server.address) as channel,
    ):
        health = HealthStub(channel)

        async def statuses(*names):
            return [(await health.Check(HealthCheckRequest(service=n))).status for n in names]

        watch = health.Watch(HealthCheckRequest())
        assert (await watch.read()).status == NOT_SERVING
        assert await statuses("", "test.Echo", "liveness") == [NOT_SERVING, NOT_SERVING, SERVING]
        ready.set()
        assert await statuses("", "test.Echo", "liveness") == [SERVING] * 3
        assert (await watch.read()).status == SERVING
        ready.clear()
        assert (await watch.read()).status == NOT_SERVING
        with pytest.raises(AioRpcError, match="NOT_FOUND"):
            await statuses("other")


async def test_a_port_in_use_gets_a_plain_message_and_is_free_again_later(settings, tokens, capfd):
    async with serve(settings, tokens, []) as first:
        same_port = settings.model_copy(update={"listen": first.address})
        with pytest.raises(ListenError, match=f"{first.address}: the port is already in use"):
            async with serve(same_port, tokens, []):
                pass
    assert capfd.readouterr().err == ""
    async with serve(same_port, tokens, []) as second:
        assert second.address == first.address


async def test_a_port_is_not_shared_even_with_a_socket_that_offers_to(settings, tokens):
    async with serve(settings, tokens, []) as server:
        host, port = server.address.split(":")
        with pytest.raises(OSError, match="in use"):
            socket.create_server((host, int(port)), reuse_port=True)


async def test_a_server_advertises_where_it_listens_unless_told_otherwise(settings, tokens):
    async with serve(settings, tokens, []) as server:
        assert server.advertised == server.address != settings.listen
    async with serve(settings.model_copy(update={"advertise": "t-0:7"}), tokens, []) as server:
        assert server.advertised == "t-0:7"


async def test_a_stop_during_a_streams_first_write_still_gives_its_reason(
    settings, tokens, ann, monkeypatch
):
    stops, including = [], OpenStreams.including

    def noting(streams, stop, caller):
        stops.append(stop)
        return including(streams, stop, caller)

    async def spell(request, caller):
        stops[0].reschedule(0)
        yield request
        await asyncio.Event().wait()

    monkeypatch.setattr(OpenStreams, "including", noting)
    async with (
        serve(settings, tokens, [echo_service(Spell=spell)]) as server,
        open_channel(server.address) as channel,
    ):
        stream = echo_stub(channel).Spell(text("a"), metadata=ann, timeout=10)
        with pytest.raises(AioRpcError) as raised:
            async for _ in stream:
                pass
    assert HallError.from_rpc(raised.value).reason == "SHUTTING_DOWN"


async def test_stopping_ends_streams_with_a_retryable_error_and_lets_calls_finish(
    settings, tokens, ann
):
    saying, stream_ended = asyncio.Event(), asyncio.Event()

    async def say(request, caller):
        saying.set()
        await stream_ended.wait()
        return request

    async def spell(request, caller):
        try:
            yield request
            await asyncio.Event().wait()
        finally:
            stream_ended.set()

    async with serve(settings, tokens, [echo_service(Say=say, Spell=spell)]) as server:
        channel = open_channel(server.address)
        stream = echo_stub(channel).Spell(text("a"), metadata=ann)
        call = echo_stub(channel).Say(text("last word"), metadata=ann)
        await stream.read()
        await saying.wait()

    async with channel:
        assert await call == text("last word")
        with pytest.raises(AioRpcError) as raised:
            await stream.read()
    error = HallError.from_rpc(raised.value)
    assert (error.code, error.reason) == (StatusCode.UNAVAILABLE, "SHUTTING_DOWN")


async def test_grpcurl_finds_calls_and_reads_refusals_by_reflection(settings, tokens, ann, grpcurl):
    async def run(*arguments):
        command = [grpcurl, "-plaintext", *arguments]
        return await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)

    async with serve(settings, tokens, [echo_service()]) as server:
        listed = await run(server.address, "list")
        said = await run("-H", ": ".join(ann[0]), "-d", '"hi"', server.address, "test.Echo/Say")
        refused = await run("-d", '"hi"', server.address, "test.Echo/Say")

    assert {"test.Echo", "grpc.health.v1.Health"} <= set(listed.stdout.split())
    assert json.loads(said.stdout) == "ann: hi"
    assert '"reason": "TOKEN_MISSING"' in refused.stderr
