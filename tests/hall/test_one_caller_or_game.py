"""Neither one caller nor one game closes a hall of real processes."""

import asyncio
import json
import os
import time
from contextlib import suppress

import aiohttp
import grpc
import pytest
from prometheus_client.parser import text_string_to_metric_families

from cardhall.v1 import lobby_pb2, view_pb2
from cardhall.v1 import table_admin_pb2 as admin
from cardhall.v1 import table_pb2 as pb
from cardhall.v1.lobby_pb2_grpc import LobbyServiceStub
from cardhall.v1.table_admin_pb2_grpc import TableAdminServiceStub
from cardhall.v1.table_pb2_grpc import TableServiceStub
from cardhall_client import Client
from cardhall_local.hall import LocalHall
from cardhall_log import new_table_id
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import retrying
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.clock import now_ms
from cardhall_runtime.tasks import running
from tests.support.halls import SERVICES, client_of, play_out
from tests.support.slow_games import SlowGames
from tests.support.status import problems_when

pytestmark = pytest.mark.slow

BRISK = {"CARDHALL_ROUND_PAUSE_MS": "0", "CARDHALL_BOT_DELAY_MS": "0"}


async def metric(hall, name):
    async with aiohttp.ClientSession() as http:
        answer = await http.get(f"http://{hall.metrics['table'][0]}/metrics")
        families = text_string_to_metric_families(await answer.text())
    return next(x.value for family in families for x in family.samples if x.name == name)


async def open_table(hall, channel, game, players, **fields):
    request = admin.OpenTableRequest(
        table_id=new_table_id(now_ms(), os.urandom(16)),
        game=game,
        seats=len(players),
        entrants=[admin.Entrant(player_id=player) for player in players],
        **fields,
    )
    service = bearer(hall.mint("lobby", Role.SERVICE))
    try:
        await TableAdminServiceStub(channel).OpenTable(request, metadata=service, timeout=60)
    except grpc.aio.AioRpcError as error:
        raise HallError.from_rpc(error) from None
    return request.table_id


async def test_guests_who_fill_the_hall_with_solo_games_keep_nobody_out(tmp_path):
    env = BRISK | {"CARDHALL_MAX_TABLES": "66"}
    async with (
        LocalHall(tmp_path, env=env, services=SERVICES) as hall,
        client_of(hall) as client,
        open_channel(hall.lobby) as channel,
    ):
        create = LobbyServiceStub(channel).CreateTable
        for _ in range(33):
            guest = bearer((await client.guest()).token)
            for _ in range(2):
                await create(lobby_pb2.CreateTableRequest(game="memory"), metadata=guest)
        assert await metric(hall, "cardhall_table_tables") == 66
        ann, bob = await client.guest(), await client.guest()

        async with asyncio.timeout(60):
            options = {"rounds": 1, "tricks": 1}
            first = await ann.create_table("oh_hell", seats=3, bots=1, options=options)
            second = await bob.join(invite_code=first.invite_code)
            await asyncio.gather(play_out(first), play_out(second))
            practice = [await ann.create_table("hearts", bots=3) for _ in range(2)]

        assert (await ann.result(first.id)).result.ending.reason == view_pb2.END_REASON_COMPLETED
        assert all(table.view.table.terms.practice for table in practice)
        assert await metric(hall, "cardhall_table_tables") == 66


async def flood_a_link(hall, channel, table, opener=Role.PLAYER, answered=None):
    link = TableServiceStub(channel).Link(metadata=bearer(hall.mint("eve", opener)))
    act, token = pb.ActRequest(table_id=table, turn=1, move={"verb": "cheat"}), hall.token("eve")
    batch = pb.LinkRequest(calls=[pb.LinkCall(id=n, token=token, act=act) for n in range(1, 1001)])

    async def read():
        async for response in link:
            if answered is not None:
                answered.append(len(response.replies))

    async with running(read()):
        while True:
            await link.write(batch)


async def flood_as_a_gateway_would_relay_it(hall, channel, table):
    await flood_a_link(hall, channel, table, Role.SERVICE)


async def flood_with_bad_tokens(hall, channel, table):
    forged = bearer(hall.token("eve")[:-4] + "AAAA")

    async def call():
        while True:
            with suppress(grpc.aio.AioRpcError):
                await TableServiceStub(channel).Act(pb.ActRequest(table_id=table), metadata=forged)

    await asyncio.gather(*(call() for _ in range(200)))


@pytest.mark.parametrize(
    "flood", [flood_a_link, flood_as_a_gateway_would_relay_it, flood_with_bad_tokens]
)
async def test_a_flood_of_refused_calls_turns_nobody_away(tmp_path, flood):
    async with (
        LocalHall(tmp_path, services=["table"]) as hall,
        open_channel(hall.table) as channel,
        open_channel(hall.table) as eves,
    ):
        table = await retrying(
            lambda: open_table(hall, channel, "memory", ["eve"]), give_up_after_s=60
        )
        refusals, stop_at = [], time.monotonic() + 10

        async with running(*(flood(hall, eves, table) for _ in range(4))):
            while time.monotonic() < stop_at:
                await asyncio.sleep(0.2)
                try:
                    await open_table(hall, channel, "oh_hell", ["ann", "bob", "cy"])
                except HallError as error:
                    refusals.append(error.reason)

        assert "HALL_FULL" not in refusals


@pytest.mark.parametrize("how", ["sleep", "loop"])
async def test_many_tables_of_a_slow_game_are_ended_and_named_and_the_rest_play_on(tmp_path, how):
    slow = SlowGames(tmp_path)
    env = BRISK | slow.env | {"CARDHALL_ENTROPY_WAIT_MS": "0"}
    async with (
        LocalHall(tmp_path / "hall", env=env, services=["table"]) as hall,
        open_channel(hall.table) as channel,
        Client(table=hall.table) as client,
    ):
        sound = await retrying(
            lambda: open_table(hall, channel, "in_turn", ["ann", ""]), give_up_after_s=60
        )
        server, ann = hall.pids["table"], client.player(hall.token("ann"))
        slow.switch(how, "start")

        async with asyncio.timeout(60):
            opens = (open_table(hall, channel, "sluggish", [f"p{n}"]) for n in range(30))
            tables = await asyncio.gather(*opens)
            await play_out(playing := await ann.resume(sound))
            while await metric(hall, "cardhall_table_tables"):
                await asyncio.sleep(0.1)

        assert playing.view.table.ending.reason == view_pb2.END_REASON_COMPLETED
        lines = (hall.folder.logs / "table.log").read_text().splitlines()
        named = [json.loads(line) for line in lines if "ran too long" in line]
        assert {(x["table_id"], x["game"]) for x in named} == {(x, "sluggish") for x in tables}
        assert await metric(hall, "cardhall_table_stalls_total") == 0
        assert hall.pids["table"] == server


async def test_a_flooded_link_is_served_no_faster_than_the_players_limit(tmp_path):
    async with LocalHall(tmp_path, services=["table"]) as hall, open_channel(hall.table) as channel:
        table = await retrying(
            lambda: open_table(hall, channel, "memory", ["eve"]), give_up_after_s=60
        )
        answered, began = [], time.monotonic()

        async with running(*(flood_a_link(hall, channel, table, answered=answered) for _ in "ab")):
            while sum(answered) < 2_600:
                await asyncio.sleep(0.05)
            await asyncio.sleep(2)

        assert sum(answered) <= 2_000 + 200 * (time.monotonic() - began)


async def test_status_names_a_game_that_loops_and_a_hall_that_is_full(tmp_path):
    slow = SlowGames(tmp_path)
    env = slow.env | {"CARDHALL_MAX_TABLES": "1", "CARDHALL_ENTROPY_WAIT_MS": "0"}
    async with LocalHall(tmp_path / "hall", env=env) as hall, open_channel(hall.table) as channel:
        slow.switch("loop", "start")
        table = await retrying(
            lambda: open_table(hall, channel, "sluggish", ["eve"]), give_up_after_s=60
        )
        await problems_when(hall, f"The game sluggish ran too long at table {table}")

        await open_table(hall, channel, "in_turn", ["ann", "bob"])
        with pytest.raises(HallError, match="HALL_FULL"):
            await open_table(hall, channel, "memory", ["cy"])
        await problems_when(hall, "raise CARDHALL_MAX_TABLES")
