import asyncio
import os
import signal
import socket

import aiohttp
import pytest

from cardhall.v1.table_pb2 import CLOSE_REASON_REPLACED
from cardhall.v1.view_pb2 import END_REASON_COMPLETED
from cardhall_gateway.limits import MAX_UNREAD_ANSWERS
from cardhall_local.ports import HOST, free_port
from cardhall_local.supervisor import is_serving_http
from cardhall_log import RosterReader, parse_table_id
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.jetstream import open_log
from cardhall_runtime.settings import NatsSettings
from cardhall_runtime.tasks import running
from tests.support.sockets import JSON, connect
from tests.support.tables import Tables

MATCH = {"seats": 3, "bots": 2, "options": {"tricks": "3", "rounds": "1"}}


def narrow_link():
    def narrow_socket(found):
        made = socket.socket(*found[:3])
        made.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4_096)
        return made

    return aiohttp.TCPConnector(socket_factory=narrow_socket)


def transport_of(player):
    return player.socket._conn.transport


async def owner_of(table_id, hall):
    url, token = hall.env["CARDHALL_NATS_URL"], hall.env["CARDHALL_NATS_TOKEN"]
    settings = NatsSettings(
        nats_url=url, nats_token=token, token_keys=hall.env["CARDHALL_TOKEN_KEYS"]
    )
    async with open_log(settings) as log:
        roster = RosterReader(log.roster("tables"))
        async with running(roster.run()):
            while not (owner := roster.owner_address(parse_table_id(table_id).partition)):
                await asyncio.sleep(0.01)
    return owner


async def test_a_slow_reader_skips_to_the_newest_view_and_holds_nobody_up(room, token):
    async with (
        connect(room.gateway, token) as ann,
        connect(room.gateway, room.token("slow"), JSON, connector=narrow_link()) as slow,
    ):
        options = {"tricks": "8", "rounds": "3"}
        terms = {"game": "oh_hell", "seats": 6, "bots": 5, "options": options}
        made = await ann.call(create_table=terms)
        watch = {"table_id": made.seat.table_id, "invite_code": made.invite_code}
        slow_watch = await slow.send(watch=watch)
        await slow.answer(slow_watch)
        transport_of(slow).pause_reading()

        last = await ann.play_out(await ann.send(watch=watch))
        transport_of(slow).resume_reading()

        assert (await slow.play_out(slow_watch)).table == last.table
    versions = [frame.view.table.version for frame in slow.frames if frame.HasField("view")]
    assert versions == sorted(versions)
    assert len(versions) < 30 < sum(frame.HasField("view") for frame in ann.frames)


async def test_a_client_that_calls_without_reading_is_closed(room, token):
    async with connect(room.gateway, token, JSON, connector=narrow_link()) as deaf:
        transport_of(deaf).pause_reading()
        for _ in range(8 * MAX_UNREAD_ANSWERS):
            await deaf.send()
        async with connect(room.gateway, token) as other:
            for _ in range(3):
                await other.call(list_games={})
        transport_of(deaf).resume_reading()
        assert await deaf.close_code() == 4408
        assert "unread" in deaf.last_message.extra


async def test_a_renewed_token_keeps_a_watch_going_without_a_drop(room):
    async with connect(room.gateway, room.mint("renewer", ttl_s=600)) as ann:
        _, watch = await ann.sit("oh_hell", **MATCH)
        view = await ann.turn(watch)
        refused = await ann.ask(authenticate={"token": room.token("another")})
        assert refused.failure.reason == "OTHER_PLAYER"

        await ann.call(authenticate={"token": room.mint("renewer", ttl_s=900)})

        assert (await ann.turn(watch)).table.version == view.table.version
        await ann.move(view)
        last = await ann.play_out(watch, after=view.you.turn)
    assert last.table.ending.reason == END_REASON_COMPLETED
    assert not any(seat.dropped for frame in ann.frames for seat in frame.view.table.seats)


async def test_a_match_goes_on_over_one_socket_while_its_table_server_hands_over(room, token):
    async with connect(room.gateway, token) as ann:
        table_id, watch = await ann.sit("oh_hell", **MATCH)
        view = await ann.turn(watch)

        owner = await owner_of(table_id, room)
        os.kill(room.pids["table"][room.table_servers.index(owner)], signal.SIGTERM)
        await ann.answer(watch, lambda frame: frame.HasField("paused"))
        resumed = await ann.turn(watch)

        assert (resumed.you.turn, resumed.you.zones) == (view.you.turn, view.you.zones)
        await ann.move(resumed)
        last = await ann.play_out(watch, after=view.you.turn)
    assert last.table.ending.reason == END_REASON_COMPLETED


async def test_a_watch_that_waited_at_a_frozen_gateway_does_not_replace_the_one_made_since(
    room, token, own_gateway
):
    async with (
        own_gateway() as address,
        connect(room.gateway, token) as before,
        connect(address, token) as since,
    ):
        made = await before.call(create_table={"game": "oh_hell", **MATCH})
        request = {"table_id": made.seat.table_id}
        await before.call(get_view=request)

        os.kill(room.pids["gateway"][0], signal.SIGSTOP)
        try:
            given_up = await before.send(watch=request)
            await asyncio.sleep(2.5)
            live = await since.send(watch=request)
            view = await since.turn(live)
        finally:
            os.kill(room.pids["gateway"][0], signal.SIGCONT)

        news = await before.answer(given_up, lambda frame: not frame.HasField("paused"))
        assert news.closed.reason == CLOSE_REASON_REPLACED
        await since.move(view)
        last = await since.play_out(live, after=view.you.turn)
    assert last.table.ending.reason == END_REASON_COMPLETED


@pytest.mark.parametrize(("signum", "code"), [(signal.SIGKILL, 1006), (signal.SIGTERM, 1012)])
async def test_a_player_whose_gateway_goes_resumes_on_another(
    room, token, own_gateway, signum, code
):
    async with connect(room.gateway, token) as ann:
        _, watch = await ann.sit("oh_hell", **MATCH)
        view = await ann.turn(watch)
        os.kill(room.pids["gateway"][0], signum)
        assert await ann.close_code() == code

    async with own_gateway() as address, connect(address, token) as ann:
        (seat,) = (await ann.call(list_seats={})).seats
        watch = await ann.send(watch={"table_id": seat.table_id})
        resumed = await ann.turn(watch)
        assert resumed.you.zones == view.you.zones
        await ann.move(resumed)
        last = await ann.play_out(watch, after=resumed.you.turn)
    assert last.table.ending.reason == END_REASON_COMPLETED
    await room.ready()
    assert '"ERROR"' not in (room.folder.logs / "gateway.log").read_text()


async def test_readiness_follows_the_table_servers_and_the_page_does_not(
    room, own_gateway, nats_url
):
    async with (
        Tables(nats_url, token_keys=room.token_keys("to test")) as tables,
        own_gateway(table_address=tables.address) as address,
    ):
        await tables.remove_server(tables.servers[0])
        while await asyncio.to_thread(is_serving_http, address):
            await asyncio.sleep(0.01)
        async with aiohttp.ClientSession(f"http://{address}") as http:
            assert (await http.get("/readyz")).status == 503
            assert (await http.get("/")).status == 200


async def test_a_gateway_follows_the_owners_when_the_server_that_it_was_given_has_gone(
    room, own_gateway, nats_url
):
    async with Tables(nats_url, token_keys=room.token_keys("to test")) as tables:
        first = tables.servers[0]
        await tables.add_server()
        table_ids = [await tables.open(players=(f"ann{n}", f"bob{n}")) for n in range(8)]
        async with own_gateway(table_address=first.address) as address:
            await tables.remove_server(first)
            async with connect(address, tables.token("olga", Role.OPERATOR)) as olga:
                for table_id in table_ids:
                    view = await olga.call(get_view={"table_id": table_id})
                    assert view.table.table_id == table_id


async def test_a_lobby_that_is_away_is_named_but_not_its_address(own_gateway, token):
    async with (
        own_gateway(lobby_address=f"{HOST}:{free_port()}") as address,
        connect(address, token) as ann,
    ):
        failure = (await ann.ask(list_games={})).failure
    assert failure.code == 14
    assert failure.message == "The lobby service is not answering. Try again."
