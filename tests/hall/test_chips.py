"""Chips, ratings and bests from the lobby through a table to scoring, each a process."""

import asyncio

import pytest
import pytest_asyncio

from cardhall.v1.view_pb2 import END_REASON_COMPLETED
from cardhall_client import Client, HallError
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
from tests.support.scoring import eventually

POOLS = """
[[pools]]
name = "pot"
game = "oh_hell"
seats = 3
stake = 100
turn_timeout_s = 600
options = { rounds = 2, tricks = 1 }

[[pools]]
name = "cash"
game = "holdem"
seats = 3
stake = 500
turn_timeout_s = 600
"""
PAID_BY_PLACES = {
    (1, 2, 3): [200, 100, 0],
    (1, 1, 3): [150, 150, 0],
    (1, 2, 2): [300, 0, 0],
    (1, 1, 1): [100, 100, 100],
}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def hall(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chips")
    async with LocalHall(folder, env=brisk_env(folder, POOLS), services=SERVICES) as running:
        yield running


@pytest.fixture
async def client(hall):
    async with client_of(hall) as connected:
        yield connected


async def check_pot(players, table):
    stored = await players[0].result(table.id)
    assert stored.result.ending.reason == END_REASON_COMPLETED
    assert list(stored.result.totals) == table.view.scores
    standings = sorted(table.view.table.ending.standings, key=lambda each: each.place)
    due = PAID_BY_PLACES[tuple(each.place for each in standings)]
    profiles = [await profile(players[each.seat]) for each in standings]
    assert [each.balance for each in profiles] == [GIFT - 100 + chips for chips in due]
    assert [[rating.matches for rating in each.ratings] for each in profiles] == [[1]] * 3


async def test_a_pot_is_held_paid_by_place_and_audited_on_the_live_hall(hall, client):
    players, tables = await seated_guests(client, 3, "pot")
    assert [(await profile(player)).balance for player in players] == [GIFT - 100] * 3

    await asyncio.gather(*map(play_out, tables))

    await check_pot(players, tables[0])
    audit = await command(hall, "admin", "audit")
    assert not audit["problems"]
    assert audit["chips_granted"] >= 3 * GIFT


@pytest.mark.slow
async def test_a_cash_player_gets_up_with_their_stack_and_the_lobby_fills_the_seat(hall, client):
    players, tables = await seated_guests(client, 3, "cash")
    assert len({table.id for table in tables}) == 1
    assert [(await profile(player)).balance for player in players] == [GIFT - 500] * 3
    newcomer, waits = await client.guest(), asyncio.Event()
    joining = asyncio.create_task(newcomer.join(pool="cash", on_wait=lambda _: waits.set()))
    await waits.wait()

    # Seat 1 never folds, and the others fold at once, so the leaver loses six rounds' blinds:
    # more than a last round, checked down for them, can win back.
    def choose(turn):
        verbs = [choice.verb for choice in turn.choices]
        return next(v for v in (("check", "call") if turn.seat == 1 else ("fold",)) if v in verbs)

    leaver, left = players[0], tables[0]
    async with asyncio.TaskGroup() as group:
        playing = [group.create_task(play_out(table, choose)) for table in tables]
        await left.until(lambda view: view.table.round > 6)
        await left.leave(forfeit=True)
        joined = await joining
        for task in playing:
            task.cancel()
    assert (joined.id, joined.view.seat) == (left.id, 0)

    async def cashed_out():
        return (await leaver.result(left.id, final=False)).payouts

    (payout,) = await eventually(cashed_out)
    rounds = (await leaver.result(left.id, final=False)).rounds
    won = sum(each.chips[0] for each in rounds if each.player_ids[0] == payout.player_id)
    assert won < 0
    assert (payout.stake, payout.paid) == (500, 500 + won)
    assert (await profile(leaver)).balance == GIFT + won

    await asyncio.gather(*(table.leave(forfeit=True) for table in (*tables[1:], joined)))
    await newcomer.result(left.id)
    assert sum([(await profile(each)).balance for each in (*players, newcomer)]) == 4 * GIFT
    assert not (await command(hall, "admin", "audit"))["problems"]


async def test_a_solo_best_is_kept_for_each_set_of_options(client):
    player, played = await client.guest(), {}
    for grid in ("2x2", "2x2", "4x3"):
        table = await player.create_table("memory", seats=1, options={"grid": grid})
        flips = 0
        async for turn in table.turns():
            flips += await turn.play(turn.suggest())
        await player.result(table.id)
        played.setdefault(grid, {})[table.id] = flips

    bests = {best.options["grid"]: best for best in (await profile(player)).solo_bests}
    assert {grid: best.points for grid, best in bests.items()} == {"2x2": 2, "4x3": 6}
    for grid, flips in played.items():
        assert flips[bests[grid].table_id] == min(flips.values())


@pytest.mark.postgres
async def test_a_table_plays_on_while_postgres_is_down_and_scoring_catches_up(
    tmp_path, own_postgres
):
    settings = {"env": brisk_env(tmp_path, POOLS), "database_url": own_postgres.new_database()}
    async with (
        LocalHall(tmp_path, services=SERVICES, **settings) as hall,
        client_of(hall) as client,
        Client(hall.lobby, hall.table, hall.scoring, patience_s=1) as hasty,
    ):
        players, tables = await seated_guests(client, 3, "pot")
        pids = hall.pids
        await asyncio.to_thread(own_postgres.stop)

        await asyncio.gather(*map(play_out, tables))
        assert tables[0].view.has_ended
        with pytest.raises(HallError):
            await hasty.player(players[0].token).result(tables[0].id, final=False)

        await asyncio.to_thread(own_postgres.start)
        await check_pot(players, tables[0])
        audit = await command(hall, "admin", "audit")
        assert (audit["open_holds"], audit["sum_of_balances"]) == (0, 3 * GIFT)
        assert hall.pids == pids
