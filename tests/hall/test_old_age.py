"""Faults that a hall of real processes must survive, and that `admin status` must name."""

import asyncio
import shutil

import psutil
import pytest

from cardhall.v1.view_pb2 import END_REASON_COMPLETED, END_REASON_RULES_FAILED
from cardhall_client import HallError
from cardhall_local.hall import LocalHall
from tests.support.halls import (
    GIFT,
    SERVICES,
    brisk_env,
    client_of,
    command,
    play_out,
    profile,
    seated_guests,
)
from tests.support.slow_games import SlowGames
from tests.support.status import kill_and_await, problems_when

pytestmark = pytest.mark.slow

POOLS = """
[[pools]]
name = "pot"
game = "oh_hell"
seats = 3
stake = 100
turn_timeout_s = 600
options = { rounds = 2, tricks = 1 }
"""
SLOW_POOLS = """
pools = [
  { name = "slow", game = "sluggish", seats = 2, turn_timeout_s = 600 },
  { name = "quick", game = "in_turn", seats = 2, stake = 100, turn_timeout_s = 600 },
]
"""


async def chips_of(players):
    return [(await profile(each)).balance for each in players]


async def move_once(tables):
    await tables[0].until(lambda view: any(seat.to_act for seat in view.table.seats))
    table = next(x for x in tables if tables[0].view.table.seats[x.view.seat].to_act)
    async for turn in table.turns():
        await turn.play(turn.suggest())
        return


async def test_a_paid_match_that_an_old_copy_of_the_log_brings_back_is_not_played_again(tmp_path):
    hall, copy = LocalHall(tmp_path / "hall", env=brisk_env(tmp_path, POOLS)), tmp_path / "copy"
    async with hall, client_of(hall) as client:
        players, tables = await seated_guests(client, 3, "pot")
        await move_once(tables)
        nats = psutil.Process(hall.pids["nats"][0])
        nats.suspend()
        shutil.copytree(hall.folder.nats, copy)
        nats.resume()
        await asyncio.gather(*map(play_out, tables))
        paid_id, token = tables[0].id, players[0].token
        result, chips = await players[0].result(paid_id), await chips_of(players)
    shutil.rmtree(hall.folder.nats)
    copy.rename(hall.folder.nats)

    async with hall, client_of(hall) as client:
        player = client.player(token)
        with pytest.raises(HallError, match="UNKNOWN_TABLE"):
            await move_once([await client.player(each.token).resume(paid_id) for each in players])
        later, tables = await seated_guests(client, 3, "pot")
        await asyncio.gather(*map(play_out, tables))
        await problems_when(hall, "The log has gone back")

        await command(hall, "admin", "settle-lost")

        assert (await later[0].result(tables[0].id)).result.ending.reason == END_REASON_COMPLETED
        assert sum(await chips_of(later)) == 3 * GIFT
        assert (await player.result(paid_id), await chips_of([player])) == (result, chips[:1])
        assert (await command(hall, "admin", "audit"))["open_holds"] == 0
        await problems_when(hall, None)


@pytest.mark.parametrize(("how", "where"), [("sleep", "play"), ("loop", "start")])
async def test_a_game_that_is_too_slow_to_adopt_ends_its_own_table(tmp_path, how, where):
    slow = SlowGames(tmp_path)
    env = brisk_env(tmp_path, SLOW_POOLS) | slow.env
    async with LocalHall(tmp_path, env=env, services=SERVICES) as hall, client_of(hall) as client:
        _, doomed = await seated_guests(client, 2, "slow")
        players, innocent = await seated_guests(client, 2, "quick")
        await move_once(doomed)
        slow.switch(how, where)

        await kill_and_await(hall, "table")

        await asyncio.gather(*map(play_out, (*innocent, *doomed)))
        assert doomed[0].view.table.ending.reason == END_REASON_RULES_FAILED
        assert (
            await players[0].result(innocent[0].id)
        ).result.ending.reason == END_REASON_COMPLETED
        await problems_when(hall, f"The game sluggish ran too long at table {doomed[0].id}")


async def test_status_names_a_database_that_has_no_room(tmp_path):
    async with (
        LocalHall(tmp_path, env=brisk_env(tmp_path, POOLS)) as hall,
        client_of(hall) as client,
    ):
        players, tables = await seated_guests(client, 3, "pot")
        scoring = psutil.Process(hall.pids["scoring"][0])
        limits = scoring.rlimit(psutil.RLIMIT_FSIZE)
        scoring.rlimit(psutil.RLIMIT_FSIZE, (1, limits[1]))
        await asyncio.gather(*map(play_out, tables))

        (problem,) = await problems_when(hall, "Its database cannot store anything")
        assert problem.startswith("The scoring server")

        scoring.rlimit(psutil.RLIMIT_FSIZE, limits)
        assert (await players[0].result(tables[0].id)).result.ending.reason == END_REASON_COMPLETED
