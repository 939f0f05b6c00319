"""A game that is slow, loops or raises, beside one that is sound."""

import asyncio
from itertools import starmap
from types import SimpleNamespace

import pytest

from cardhall.v1 import table_pb2 as pb
from cardhall.v1 import view_pb2
from cardhall_domain.rules import Catalog
from cardhall_rpc.errors import HallError
from cardhall_runtime.telemetry import troubles
from cardhall_runtime.time_limit import Overran, enforcing_time_limit, time_limit
from cardhall_table.batching import Batcher
from cardhall_wire import Replayer
from tests.support.slow_games import SlowGames, Sluggish, dawdle
from tests.support.tables import GAMES, Tables, first_move

# The usual method needs SIGALRM too.
pytestmark = pytest.mark.timeout(method="thread")

WITH_SLUGGISH = Catalog([*GAMES, Sluggish()])


@pytest.fixture
def slow(tmp_path, monkeypatch):
    games = SlowGames(tmp_path)
    games.install(monkeypatch)
    troubles.clear(troubles.Kind.SLOW_GAME)
    with enforcing_time_limit(400):
        yield games


def assert_named(table, caplog):
    assert (table, "sluggish") in [
        (each.table_id, each.game) for each in caplog.records if hasattr(each, "game")
    ]
    complaint = troubles.current()[troubles.Kind.SLOW_GAME]
    assert table in complaint and "sluggish" in complaint


@pytest.mark.parametrize(
    ("how", "method"),
    [("loop", "start"), ("sleep", "layout"), ("loop", "bot_move"), ("raise", "play")],
)
async def test_its_table_is_ended_and_named_and_another_plays_on(
    nats_url, slow, caplog, how, method
):
    async with Tables(nats_url, WITH_SLUGGISH, policy_delay_ms=0) as tables:
        sound = await tables.open(options={"rounds": "1"})
        slow.switch(how, method)

        table = await tables.open("sluggish", ["ann", ""])
        await tables.call("Leave", pb.LeaveRequest(table_id=table), "ann")

        view = await tables.view_when(table, "ann", lambda view: view.table.ending.reason)
        assert view.table.ending.reason == view_pb2.END_REASON_RULES_FAILED
        assert_named(table, caplog)
        assert (await tables.play(sound)).table.ending.reason == view_pb2.END_REASON_COMPLETED


@pytest.mark.parametrize("how", ["loop", "raise"])
async def test_a_table_ends_even_if_laying_out_its_last_cards_is_what_fails(nats_url, slow, how):
    async with Tables(nats_url, WITH_SLUGGISH, round_pause_ms=60_000) as tables:
        table = await tables.open("sluggish", ["ann"])
        await tables.play(table, moves=1)
        _, view = await tables.on_turn(table)
        await tables.act(table, "ann", view.you.turn, first_move(view))
        slow.switch(how, "layout")

        leaving = pb.LeaveRequest(table_id=table, forfeit=True)
        view = (await tables.call("Leave", leaving, "ann", patient=False)).view

        assert view.table.ending.reason == view_pb2.END_REASON_RULES_FAILED
        reloaded = await tables.view(table, "ann", patient=False)
        assert reloaded.table.ending.reason == view_pb2.END_REASON_RULES_FAILED


@pytest.mark.parametrize("how", ["loop", "raise"])
async def test_a_game_that_fails_as_a_table_opens_is_refused_and_named(nats_url, slow, how):
    async with Tables(nats_url, WITH_SLUGGISH) as tables:
        slow.switch(how, "check")

        with pytest.raises(HallError) as caught:
            await tables.open("sluggish", patient=False)

        assert caught.value.reason == "RULES_FAILED"
        assert "sluggish" in troubles.current()[troubles.Kind.SLOW_GAME]


async def test_a_game_that_is_slow_within_the_limit_lets_other_games_go_first(slow):
    batcher, done, turns = Batcher(), [], 0

    def move(game, seconds):
        def step():
            with time_limit(game):
                dawdle("sleep", seconds)
            done.append((game, turns))
            return True

        return batcher.prepare(SimpleNamespace(game=game, step=step))

    moves = asyncio.gather(*starmap(move, [("slow", 0.15)] * 3 + [("quick", 0)] * 3))
    while not moves.done():
        turns += 1
        await asyncio.sleep(0.001)

    await moves

    assert [game for game, _ in done] == ["slow", "quick", "quick", "quick", "slow", "slow"]
    assert len({turn for game, turn in done if game == "slow"}) == 3


async def test_a_round_that_is_folded_all_at_once_has_the_limit_for_each_record(nats_url, slow):
    async with Tables(nats_url, WITH_SLUGGISH) as tables:
        table = await tables.open("sluggish", options={"rounds": "1"})
        await tables.play(table)
        records = [entry.data for entry in await tables.log.read_table(table)]

    def fold():
        replayer = Replayer(WITH_SLUGGISH, timed=time_limit)
        for data in records:
            with time_limit("sluggish"):
                replayer.feed(data)
        return replayer.snapshot.table.ending

    slow.switch("sleep", "play", seconds=0.15)
    assert fold() == "completed"
    slow.switch("loop", "play")
    with pytest.raises(Overran):
        fold()
