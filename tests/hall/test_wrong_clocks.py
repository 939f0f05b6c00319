"""A hall of real processes, one of whose wall clocks is stepped by an hour."""

import asyncio

import pytest

from cardhall.v1.view_pb2 import END_REASON_COMPLETED
from cardhall_runtime.clock import now_ms
from tests.support.clocks import HOUR_S, SteppableHall
from tests.support.halls import GIFT, brisk_env, client_of, play_out, profile, seated_guests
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


async def seated(client):
    players, tables = await seated_guests(client, 3, "pot")
    await tables[0].until(lambda view: view.table.round == 1)
    return players, tables


async def check_played_and_paid(players, tables):
    await asyncio.gather(*map(play_out, tables))
    result = (await players[0].result(tables[0].id)).result
    assert result.ending.reason == END_REASON_COMPLETED
    assert abs(result.ended_at.ToMilliseconds() - now_ms()) < 60_000
    assert sum([(await profile(each)).balance for each in players]) == 3 * GIFT


@pytest.mark.parametrize("step_s", [-HOUR_S, HOUR_S])
async def test_staked_matches_play_through_a_step_of_each_services_clock(tmp_path, step_s):
    direction = "ahead of" if step_s > 0 else "behind"
    async with (
        SteppableHall(tmp_path, env=brisk_env(tmp_path, POOLS)) as hall,
        client_of(hall) as client,
    ):
        for service in ("table", "lobby", "scoring", "gateway"):
            before, outlasting = await seated(client), await seated(client)
            hall.clock(service).set_off_by(step_s)

            (problem,) = await problems_when(hall, f"The {service} server", alone=True)
            assert f"Its wall clock is 1:00:00 {direction} the hall's time" in problem
            await check_played_and_paid(*before)
            await check_played_and_paid(*await seated(client))

            hall.clock(service).set_off_by(0)
            await check_played_and_paid(*outlasting)
        await problems_when(hall, None)


@pytest.mark.parametrize("step_s", [-HOUR_S, HOUR_S])
async def test_services_that_start_with_a_wrong_clock_carry_a_match_on(tmp_path, step_s):
    hall = SteppableHall(tmp_path, env=brisk_env(tmp_path, POOLS))
    async with hall, client_of(hall) as client:
        match = await seated(client)
        for service in ("table", "lobby", "scoring"):
            hall.clock(service).set_off_by(step_s)
            await kill_and_await(hall, service)

        await check_played_and_paid(*match)
        await check_played_and_paid(*await seated(client))
