import asyncio
from contextlib import AsyncExitStack

import aiohttp
import grpc
import pytest

from cardhall.v1 import table_admin_pb2 as admin
from cardhall.v1.table_pb2 import LinkRequest
from cardhall_gateway import connections
from cardhall_gateway.main import gateway
from cardhall_gateway.settings import GatewaySettings
from cardhall_local.ports import HOST, free_port
from cardhall_rpc.channels import bearer
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.serving import calls
from cardhall_scoring import api as scoring
from cardhall_table import host, service
from cardhall_table.link import session
from tests.support.scoring import scoring_hall
from tests.support.sockets import connect
from tests.support.tables import Tables, until


async def opens(stream):
    try:
        await stream.read()
    except grpc.aio.AioRpcError as failed:
        error = HallError.from_rpc(failed)
        assert (error.reason, error.retryable) == ("TOO_MANY_REQUESTS", True)
        return False
    return True


async def test_a_players_links_and_watches_are_counted_until_they_end(nats_url, monkeypatch):
    monkeypatch.setattr(calls, "MAX_STREAMS_PER_PLAYER", 3)
    monkeypatch.setattr(host, "MAX_SPECTATED", 2)
    monkeypatch.setattr(session, "HEARTBEAT_S", 1)
    monkeypatch.setattr(session, "SILENCE_S", 600)
    async with Tables(nats_url) as tables:
        kept = []

        async def link(who, role=Role.PLAYER):
            kept.append(tables.servers[0].play.Link(metadata=bearer(tables.token(who, role))))
            # A player's writes nothing: gRPC reports a write that races the refusal as INTERNAL.
            if role is Role.SERVICE:
                await kept[-1].write(LinkRequest())
            return await opens(kept[-1])

        async def watch(table_id, who):
            kept.append(tables.watch(table_id, who))
            return await opens(kept[-1])

        assert [await link("max") for _ in range(4)] == [True, True, True, False]
        assert all([await link("max", Role.SERVICE) for _ in range(4)])
        kept[0].cancel()
        await until(lambda: link("max"))

        first, second, third = [await tables.open() for _ in range(3)]
        own = await tables.open(players=("eve", "bob", "cy"))
        kept.clear()
        assert [await watch(each, "eve") for each in (first, second, third)] == [True, True, False]
        assert await watch(third, "zed")
        assert await watch(own, "eve")
        kept[-1].cancel()
        kept[0].cancel()
        await until(lambda: watch(third, "eve"))
        await tables.call(
            "EndTable", admin.EndTableRequest(table_id=second), "o", role=Role.OPERATOR
        )
        await until(lambda: watch(first, "eve"))


@pytest.mark.parametrize(("module", "limit"), [(service, "PLAYER_CALLS"), (host, "PLAYER_LOOKS")])
async def test_a_player_who_asks_a_table_too_often_waits_and_nobody_else_does(
    nats_url, monkeypatch, module, limit
):
    monkeypatch.setattr(module, limit, (0.001, 3))
    async with Tables(nats_url) as tables:
        table_id = await tables.open()
        for _ in range(3):
            await tables.view(table_id, "ann")
        with pytest.raises(HallError, match="TOO_MANY_REQUESTS"):
            await tables.view(table_id, "ann", patient=False)
        await tables.view(table_id, "bob", patient=False)
        await tables.view(table_id, "ann", role=Role.OPERATOR, patient=False)


async def test_scoring_limits_a_players_calls_and_changes_of_name(nats_url, tmp_path, monkeypatch):
    monkeypatch.setattr(scoring, "PLAYER_CALLS", (0.001, 3))
    monkeypatch.setattr(scoring, "PLAYER_RENAMINGS", (0.001, 1))
    async with scoring_hall(nats_url, f"sqlite:///{tmp_path}/hall.db") as hall:
        await hall.call("SetDisplayName", by="ann", display_name="Ann")
        assert (
            await hall.refusal("SetDisplayName", by="ann", display_name="Nan")
            == "TOO_MANY_REQUESTS"
        )
        await hall.call("GetPlayers", by="ann")
        assert await hall.refusal("GetPlayers", by="ann") == "TOO_MANY_REQUESTS"
        await hall.call("GetPlayers", by="bob")
        for _ in range(4):
            await hall.lobby("SetDisplayName", player_id="ann", display_name="Ann")


def gateway_with(**settings):
    nowhere = {f"{name}_address": f"{HOST}:{free_port()}" for name in ("lobby", "table", "scoring")}
    return gateway(GatewaySettings(token_keys=KeyList.generate(), **nowhere | settings))


async def dial(address, cleanup):
    reader, writer = await asyncio.open_connection(*address.split(":"))
    cleanup.callback(writer.close)

    async def is_answered():
        try:
            writer.write(b"HEAD /readyz HTTP/1.1\r\nHost: hall\r\n\r\n")
            return bool(await reader.readuntil(b"\r\n\r\n"))
        except (ConnectionError, asyncio.IncompleteReadError):
            return False

    return is_answered


async def test_an_address_has_only_so_many_plain_connections(nats_url):
    async with gateway_with(websocket_max_per_address=1) as address:
        async with connect(address), AsyncExitStack() as cleanup:
            answered = [await (await dial(address, cleanup))() for _ in range(7)]
            assert answered == [True] * 6 + [False]

        async def has_room():
            async with AsyncExitStack() as cleanup:
                return await (await dial(address, cleanup))()

        await until(has_room)


async def test_a_full_gateway_drops_its_oldest_plain_connection_and_never_a_socket(
    nats_url, monkeypatch
):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 8)
    proxied = {"websocket_max_per_address": 1, "websocket_address_header": "X-Real-IP"}
    async with (
        gateway_with(**proxied) as address,
        connect(address) as socket,
        AsyncExitStack() as cleanup,
    ):
        held = []
        for _ in range(9):
            held.append(await dial(address, cleanup))
            assert await held[-1]()
        assert [await is_answered() for is_answered in held] == [False] + [True] * 8
        assert (await socket.ask(list_games={})).failure.reason == "TOKEN_MISSING"


async def test_a_proxys_idle_connection_is_kept_and_anyone_elses_is_not(nats_url, monkeypatch):
    monkeypatch.setattr(connections, "IDLE_S", 0.1)
    async with (
        gateway_with() as direct,
        gateway_with(websocket_address_header="X-Real-IP") as proxied,
        AsyncExitStack() as cleanup,
    ):
        is_proxy_answered = await dial(proxied, cleanup)
        reader, writer = await asyncio.open_connection(*direct.split(":"))
        cleanup.callback(writer.close)

        assert await asyncio.wait_for(reader.read(), 60) == b""
        assert await is_proxy_answered()


async def test_an_oversized_header_is_refused(nats_url):
    async with (
        gateway_with() as address,
        aiohttp.ClientSession(f"http://{address}") as http,
    ):
        for size, status in ((8_000, 200), (8_200, 400)):
            async with http.get("/", headers={"X-Padding": "x" * size}) as answer:
                assert answer.status == status
