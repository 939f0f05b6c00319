import asyncio
import json
import os
import signal

import aiohttp
import pytest
from aiohttp.test_utils import make_mocked_request

from cardhall.v1.gateway_pb2 import ClientFrame
from cardhall_gateway import limits
from cardhall_gateway.admission import address_of
from cardhall_gateway.settings import GatewaySettings
from cardhall_runtime.errors import StartupError
from cardhall_runtime.settings import load
from tests.support.sockets import BINARY, JSON, connect


@pytest.mark.slow
async def test_time_limits_close_only_the_sockets_that_earn_it(room, token):
    """All at once, because these take real time."""

    async def close_of(*arguments, **options):
        async with connect(room.gateway, *arguments, **options) as client:
            while (message := await client.socket.receive()).type is not aiohttp.WSMsgType.CLOSE:
                assert message.type in (aiohttp.WSMsgType.BINARY, aiohttp.WSMsgType.PING)
            return message.data, message.extra

    async def idle_but_alive():
        async with connect(room.gateway, token, quiet=True) as ann:
            for _ in range(4):
                assert (await ann.answer(0)).heartbeat.server_time.seconds
            return await ann.call(list_games={})

    async def no_request():
        reader, writer = await asyncio.open_connection(*room.gateway.split(":"))
        writer.write(b"GET / HT")
        said = await reader.read()
        writer.close()
        return said

    silent, nameless, expired, menu, said = await asyncio.gather(
        close_of(token, quiet=True, autoping=False),
        close_of(),
        close_of(room.mint("brief", ttl_s=8)),
        idle_but_alive(),
        no_request(),
    )
    assert silent[0] == 4408
    assert nameless == (4401, "No good token came in 10 s.")
    assert expired == (4401, "Your token has expired. Sign in again.")
    assert menu.games
    assert said == b""


async def test_only_guest_sign_in_works_without_a_good_token(room, token):
    async with connect(room.gateway) as ann:
        for request, reason in (
            ({"list_games": {}}, "TOKEN_MISSING"),
            ({"watch": {"table_id": "x"}}, "TOKEN_MISSING"),
            ({"authenticate": {}}, "TOKEN_MISSING"),
            ({"authenticate": {"token": "nonsense"}}, "TOKEN_INVALID"),
            ({"authenticate": {"token": room.mint("late", ttl_s=-5)}}, "TOKEN_EXPIRED"),
            ({"get_view": {"table_id": "x"}}, "TOKEN_MISSING"),
        ):
            assert (await ann.ask(**request)).failure.reason == reason
        await ann.send(authenticate={"token": f" {token}\n"})
        assert (await ann.call(list_games={})).games


@pytest.mark.parametrize(
    ("subprotocol", "message"),
    [
        (BINARY, b"\xff\xff\xff"),
        (BINARY, b""),
        (BINARY, '{"id": 1, "listGames": {}}'),
        (JSON, ClientFrame(id=1, list_games={}).SerializeToString()),
        (JSON, "{"),
        (JSON, "[]"),
        (JSON, "null"),
        pytest.param(JSON, "[" * 10_000, id="deep"),
        (JSON, '{"listGames": {}}'),
        (JSON, '{"id": -1, "listGames": {}}'),
        (JSON, '{"id": 1e999, "listGames": {}}'),
        (JSON, '{"id": {}, "listGames": {}}'),
    ],
)
async def test_a_frame_with_no_id_to_answer_closes_the_socket(room, subprotocol, message):
    async with connect(room.gateway, None, subprotocol) as ann:
        await (ann.socket.send_str if isinstance(message, str) else ann.socket.send_bytes)(message)
        assert await ann.close_code() == 4400


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({}, "no request"),
        ({"grantChips": {}}, "grantChips"),
        ({"act": {"turn": "soon"}}, "turn"),
        ({"act": 3}, "act"),
        ({"act": {"tableId": "\ud800"}}, "tableId"),
        ({"\ud800": {}}, ""),
        ({"act": {}, "leave": {}}, "multiple"),
        ({"act": {"move": {"verb": "x" * limits.MAX_TABLE_CALL_BYTES}}}, "at most 1024 bytes"),
    ],
)
async def test_a_bad_request_is_named_and_the_socket_goes_on(room, token, fields, named):
    async with connect(room.gateway, token, JSON) as ann:
        await ann.socket.send_str(json.dumps({"id": 70} | fields))
        failure = (await ann.answer(70)).failure
        assert failure.reason == "BAD_REQUEST"
        assert named in failure.message
        await ann.socket.send_str('\ufeff {"id": "71", "get_view": {"table_id": "?"}}\r\n')
        assert (await ann.answer(71)).failure.reason == "UNKNOWN_TABLE"


@pytest.mark.parametrize("compress", [0, 15])
async def test_a_frame_may_have_16_kib_and_no_more(room, compress):
    async with connect(room.gateway, None, JSON, compress=compress) as ann:
        await ann.socket.send_str('{"id": 1}'.ljust(limits.MAX_FRAME_BYTES))
        assert (await ann.answer(1)).failure.reason == "BAD_REQUEST"
        await ann.socket.send_str('{"id": 2}'.ljust(limits.MAX_FRAME_BYTES + 1))
        assert await ann.close_code() == 1009


async def test_watches_are_limited_and_an_open_ones_id_is_not_free(room, token):
    async with connect(room.gateway, token) as ann:
        table_id, first = await ann.sit("memory", seats=1)
        spectate = {"table_id": table_id, "spectate": True}
        for _ in range(limits.MAX_WATCHES - 1):
            assert not (await ann.ask(watch=spectate)).HasField("failure")
        assert (await ann.ask(watch=spectate)).failure.reason == "TOO_MANY_WATCHES"
        await ann.send(first, cancel={})
        last = await ann.ask(watch=spectate)
        assert not last.HasField("failure")
        await ann.send(last.id, list_games={})
        assert await ann.close_code() == 4400


async def test_open_calls_are_limited_and_a_cancelled_one_makes_room(room, token):
    (lobby,) = room.pids["lobby"]
    async with connect(room.gateway, token) as ann:
        os.kill(lobby, signal.SIGSTOP)
        try:
            cancelled, *others = [
                await ann.send(list_games={}) for _ in range(limits.MAX_OPEN_CALLS)
            ]
            refused = (await ann.ask(list_games={})).failure
            await ann.send(cancelled, cancel={})
            others.append(await ann.send(list_games={}))
        finally:
            os.kill(lobby, signal.SIGCONT)
        assert (refused.reason, refused.HasField("retry_delay")) == ("TOO_MANY_CALLS", True)
        for call_id in others:
            assert (await ann.answer(call_id)).list_games.games
        assert cancelled not in [frame.id for frame in ann.frames]


async def test_fast_frames_are_refused_with_a_delay_and_a_flood_is_closed(own_gateway, token):
    async with own_gateway(websocket_frames_per_s=0.01) as address, connect(address, token) as ann:
        refused = (await ann.ask(list_games={})).failure
        assert refused.reason == "TOO_MANY_REQUESTS"
        assert 0 < refused.retry_delay.seconds <= 100
        for _ in range(3 * limits.MAX_REFUSALS_PER_S):
            await ann.socket.ping()
        assert await ann.close_code() == 4429


async def test_sockets_and_guests_are_limited_by_the_address_that_a_proxy_names(own_gateway, token):
    def from_(forwarded):
        return {"headers": {"X-Forwarded-For": forwarded}}

    async with own_gateway(
        websocket_max_sockets=2,
        websocket_max_per_address=1,
        websocket_guests_per_s=0.001,
        websocket_address_header="x-forwarded-for",
    ) as address:
        async with connect(address, token, **from_("192.0.2.1")) as ann:
            async with connect(address, **from_("192.0.2.9, 192.0.2.1")) as twin:
                assert await twin.close_code() == 1013
                assert "Your address" in twin.last_message.extra
            await ann.call(sign_in_as_guest={})
            assert (await ann.ask(sign_in_as_guest={})).failure.reason == "TOO_MANY_REQUESTS"
            async with connect(address, **from_("192.0.2.2")) as bob:
                await bob.call(sign_in_as_guest={})
                async with connect(address, **from_("192.0.2.3")) as late:
                    assert await late.close_code() == 1013
                    assert "full" in late.last_message.extra
        async with connect(address, token, **from_("192.0.2.1")) as again:
            assert (await again.call(list_games={})).games


@pytest.mark.parametrize(
    ("told", "trusted", "counted"),
    [
        ("192.0.2.1", None, "198.51.100.7"),
        ("192.0.2.9, 192.0.2.1:50123", "X-Real-IP", "192.0.2.1"),
        ("[2001:db8::1]:50123", "X-Real-IP", "2001:db8::/64"),
        ("unknown", "X-Real-IP", "198.51.100.7"),
        ("::ffff:192.0.2.1", "X-Real-IP", "192.0.2.1"),
        ("2001:DB8::1:2", "X-Real-IP", "2001:db8::/64"),
    ],
)
def test_the_address_that_a_client_is_counted_by(told, trusted, counted):
    request = make_mocked_request("GET", "/ws", {"X-Real-IP": told}).clone(remote="198.51.100.7")
    assert address_of(request, trusted) == counted


@pytest.mark.parametrize("forged", [[], ["203.0.113.9"]])
def test_a_load_balancers_own_address_is_passed_over_whatever_the_client_wrote(forged):
    lines = [("X-Forwarded-For", each) for each in (*forged, "192.0.2.1,198.51.100.7")]
    assert address_of(make_mocked_request("GET", "/", lines), "X-Forwarded-For", 2) == "192.0.2.1"


async def test_a_handshake_needs_an_allowed_origin_and_a_known_subprotocol(own_gateway):
    async def status(**options):
        try:
            async with connect(address, compress=15, **options) as client:
                assert not client.socket.compress
                return 101
        except aiohttp.WSServerHandshakeError as refused:
            return refused.status

    origins = "HTTPS://Cards.Example:443/, capacitor://localhost"
    async with own_gateway(websocket_origins=origins, websocket_compression=False) as address:
        for origin in (None, f"http://{address}", "https://cards.example", "capacitor://localhost"):
            assert await status(origin=origin) == 101
        for origin in ("null", "http://cards.example", "http://127.0.0.1:1", "http://[", "x" * 99):
            assert await status(origin=origin) == 403
        assert await status(subprotocol="chat") == 400


async def test_a_wrong_origin_or_a_port_in_use_stops_start_up(room, own_gateway, monkeypatch):
    with pytest.raises(StartupError, match=f"Cannot listen on {room.gateway}: .*in use"):
        async with own_gateway(listen=room.gateway):
            pass
    monkeypatch.setenv("CARDHALL_WEBSOCKET_ORIGINS", "cards.example")
    with pytest.raises(StartupError, match="CARDHALL_WEBSOCKET_ORIGINS: must be origins like"):
        load(GatewaySettings)


async def test_more_sockets_give_a_player_no_more_calls_to_tables(own_gateway, room, token):
    async def reasons(address, token):
        async with connect(address, token) as client:
            asked = [await client.ask(get_view={"table_id": "none"}) for _ in range(2)]
            return {answer.failure.reason for answer in asked}

    async with own_gateway(websocket_frames_per_s=1) as address:
        got = await asyncio.gather(*(reasons(address, token) for _ in range(30)))

        assert set().union(*got) == {"UNKNOWN_TABLE", "TOO_MANY_REQUESTS"}
        assert await reasons(address, room.token("another")) == {"UNKNOWN_TABLE"}
