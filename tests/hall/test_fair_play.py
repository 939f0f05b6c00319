"""Players who quit, bust, sit out and come back, from the SDK to the ledger."""

import asyncio

import pytest
import pytest_asyncio

from cardhall.v1 import lobby_pb2
from cardhall.v1.lobby_pb2_grpc import LobbyServiceStub
from cardhall.v1.view_pb2 import END_REASON_FORFEIT, PHASE_WAITING
from cardhall_client import HallError
from cardhall_local.hall import LocalHall
from cardhall_rpc.channels import bearer, open_channel
from tests.support.halls import GIFT, SERVICES, brisk_env, client_of, command, profile
from tests.support.scoring import eventually

POOLS = """
[[pools]]
name = "duel"
game = "crazy_eights"
seats = 2
stake = 1000

[[pools]]
name = "cash"
game = "holdem"
seats = 2
stake = 500

[[private]]
"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def hall(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fair")
    async with LocalHall(folder, env=brisk_env(folder, POOLS), services=SERVICES) as running:
        yield running


@pytest.fixture
async def pair(hall):
    async with client_of(hall) as client:
        yield await client.guest(), await client.guest()
    assert not (await command(hall, "admin", "audit"))["problems"]


async def has_balance(player, chips):
    async def look():
        return (await profile(player)).balance == chips

    await eventually(look)


async def cash_table(pair, way):
    """Both players' tables, and how either of them joins it again."""
    if way == "pool":
        return await asyncio.gather(*(each.join(pool="cash") for each in pair)), {"pool": "cash"}
    first = await pair[0].create_table("holdem", seats=2, stake=500)
    joining = {"invite_code": first.invite_code}
    return [first, await pair[1].join(**joining)], joining


async def one_round(tables, choose):
    """Play until a round moves chips, and have both sit out after it. The loser comes first."""

    async def play(table):
        async for turn in table.turns():
            await turn.play(choose(turn))

    while stack_of(tables[0]) == 500:
        await asyncio.gather(*(table.come_back() for table in tables))
        await tables[0].until(lambda view: view.table.HasField("deal"))
        await asyncio.gather(*(table.sit_out() for table in tables))
        playing = [asyncio.create_task(play(table)) for table in tables]
        for table in tables:
            await table.until(lambda view: view.table.phase == PHASE_WAITING)
        for task in playing:
            task.cancel()
    return sorted((0, 1), key=lambda n: stack_of(tables[n]))


def stack_of(table):
    return table.view.table.seats[table.view.seat].stack


def all_in(turn):
    choice = turn.choices[-1]
    return f"raise {choice.amounts[-1]}" if choice.amounts else choice.verb


async def test_one_who_quits_in_the_first_round_loses_the_stake_and_the_rating(pair):
    quitter, stayer = await asyncio.gather(*(player.join(pool="duel") for player in pair))
    await quitter.until(lambda view: view.table.round)
    await quitter.leave(forfeit=True)
    await stayer.leave(forfeit=True)

    assert (await pair[1].result(stayer.id)).result.ending.reason == END_REASON_FORFEIT
    lost, won = [await profile(player) for player in pair]
    assert (lost.balance, won.balance) == (GIFT - 1000, GIFT + 1000)
    assert lost.ratings[0].mu < 25 < won.ratings[0].mu


async def test_a_busted_player_buys_in_again_in_their_seat_and_pays_once(hall, pair):
    tables, _ = await cash_table(pair, "invitation")
    loser, winner = await one_round(tables, all_in)
    table = tables[loser]
    for player, amount in (pair[winner], 0), (pair[loser], 501), (pair[loser], 99):
        with pytest.raises(HallError) as refused:
            await player.top_up(table.id, amount)
        assert refused.value.reason == "BAD_STAKE"

    request = lobby_pb2.TopUpRequest(table_id=table.id, amount=200, request_id="sent thrice")
    async with open_channel(hall.lobby) as channel:
        send, token = LobbyServiceStub(channel).TopUp, bearer(pair[loser].token)
        answers = await asyncio.gather(*(send(request, metadata=token) for _ in range(2)))
        answers.append(await send(request, metadata=token))
    assert [answer.paid for answer in answers] == [200] * 3
    assert await pair[loser].top_up(table.id) == 300
    await table.until(lambda view: stack_of(table) == 500)
    await has_balance(pair[loser], GIFT - 1000)
    assert [seat.table_id for seat in await pair[loser].seats()] == [table.id]

    for each in tables:
        await each.leave(forfeit=True)
    await has_balance(pair[loser], GIFT - 500)
    await has_balance(pair[winner], GIFT + 500)


@pytest.mark.parametrize("way", ["invitation", "pool"])
async def test_a_winner_comes_back_with_their_stack_and_stands_first_after_getting_up(pair, way):
    tables, joining = await cash_table(pair, way)
    loser, winner = await one_round(tables, lambda turn: "fold")
    await tables[winner].leave(forfeit=True)
    await has_balance(pair[winner], GIFT + 5)

    if way == "invitation":
        previews = [await pair[n].invitation(**joining) for n in (loser, winner)]
        assert [(each.stake, each.your_stake) for each in previews] == [(500, 500), (500, 505)]
    again = await pair[winner].join(**joining)
    assert (again.id, stack_of(again)) == (tables[loser].id, 505)
    await has_balance(pair[winner], GIFT - 500)

    await again.leave(forfeit=True)
    await tables[loser].leave(forfeit=True)
    standings = tables[loser].view.table.ending.standings
    assert [(each.place, each.stack) for each in standings] == [(2, 495), (1, 505)]
    await has_balance(pair[winner], GIFT + 5)
    await has_balance(pair[loser], GIFT - 5)
