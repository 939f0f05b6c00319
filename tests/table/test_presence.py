import gc

import grpc
import pytest

from cardhall.v1 import table_pb2 as pb
from cardhall.v1 import view_pb2
from cardhall.v1.game_pb2 import MOVER_POLICY, MOVER_TIMEOUT
from cardhall_domain.rules import Mover
from cardhall_domain.table import events as e
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import MAX_TABLE_REQUEST_BYTES
from cardhall_table.live import LiveTable
from cardhall_wire import replay
from tests.support.tables import Tables, first_move, until

PAIR = ("ann", "bob")


async def next_news(stream):
    while (response := await stream.read()).HasField("heartbeat"):
        pass
    return response


def seat_of(view, player):
    return next(seat for seat in view.table.seats if seat.player_id == player)


async def test_a_missed_deadline_plays_the_default_and_a_late_move_is_told_and_logged(tables):
    table = await tables.open(players=PAIR, turn_s=1, options={"rounds": "50"})
    player, view = await tables.on_turn(table)
    default = first_move(view)

    after = await tables.view_when(table, player, lambda v: v.you.HasField("played_for_you"))
    made = after.you.played_for_you
    with pytest.raises(HallError) as caught:
        await tables.act(table, player, made.turn, default)

    assert made.by == MOVER_TIMEOUT
    assert caught.value.reason == "TURN_OVER"
    assert "The server made one for you: play" in caught.value.message
    (late,) = await tables.events(table, e.TooLate)
    timed_out = [x for x in await tables.events(table, e.TimedOut) if x.seat == late.seat]
    assert [(x.turn, x.deadline) for x in timed_out][made.turn - 1] == (late.turn, late.due)


async def test_an_away_player_is_played_for_until_they_return(nats_url):
    async with Tables(nats_url) as tables:
        table = await tables.open(players=("ann", ""), turn_s=1, options={"rounds": "9999"})

        away = await tables.view_when(
            table, "ann", lambda v: v.you.played_for_you.by == MOVER_POLICY
        )
        back = (await tables.call("Return", pb.ReturnRequest(table_id=table), "ann")).view

        assert away.table.seats[0].absence == view_pb2.ABSENCE_AWAY
        assert not back.table.seats[0].absence
        await tables.view_when(table, "ann", lambda v: v.table.seats[0].absence)
        events = await tables.events(table, e.TimedOut, e.WentAway, e.Returned, e.Acted)
        story = [x for x in events if x.seat == 0 and not isinstance(x, e.Acted)]
        kinds = [e.TimedOut, e.TimedOut, e.WentAway, e.Returned, e.TimedOut, e.WentAway]
        assert [type(x) for x in story] == kinds
        after_return = events[events.index(story[3]) :]
        next_move = next(x for x in after_return if isinstance(x, e.Acted) and x.seat == 0)
        assert next_move.by is Mover.TIMEOUT  # the whole turn was theirs


async def test_a_drop_keeps_the_hand_and_the_deadline_and_both_ends_of_it_are_logged(tables):
    table = await tables.open(players=PAIR, turn_s=600)
    player, before = await tables.on_turn(table)
    stream = tables.watch(table, player)
    await stream.read()

    stream.cancel()
    dropped = await tables.view_when(table, player, lambda v: seat_of(v, player).dropped)
    stream = tables.watch(table, player)
    fresh = (await stream.read()).view
    back = await tables.view_when(table, player, lambda v: not seat_of(v, player).dropped)

    assert not seat_of(dropped, player).HasField("return_by")
    assert fresh.you == back.you == before.you
    assert back.table.seats == before.table.seats
    assert [type(x) for x in await tables.events(table, e.Dropped, e.Reconnected)] == [
        e.Dropped,
        e.Reconnected,
    ]


async def test_a_new_stream_replaces_the_old_whose_late_close_changes_nothing(tables):
    table = await tables.open(players=PAIR)
    await tables.on_turn(table)
    old = tables.watch(table, "ann")
    await old.read()

    new = tables.watch(table, "ann")
    await new.read()
    assert (await next_news(old)).closed.reason == pb.CLOSE_REASON_REPLACED
    old.cancel()
    last = await tables.play(table, moves=1)

    assert (await next_news(new)).view.table.version == last.table.version
    assert not await tables.events(table, e.Dropped)


@pytest.mark.parametrize(
    ("first", "second", "loser"),
    [
        pytest.param((7, 1), (7, 2), 0, id="in order"),
        pytest.param((7, 2), (7, 1), 1, id="overtaken"),
        pytest.param((7, 2), (7, 2), 0, id="repeated"),
        pytest.param((7, 2), (8, 1), 0, id="another client"),
        pytest.param((0, 2), (0, 1), 0, id="no client id"),
    ],
)
async def test_the_later_watch_wins_unless_its_client_has_since_made_another(
    tables, first, second, loser
):
    table = await tables.open(players=PAIR)
    await tables.on_turn(table)
    streams = []
    for client_id, attempt in (first, second):
        streams.append(tables.watch(table, "ann", client_id=client_id, attempt=attempt))
        news = await streams[-1].read()

    told = news if loser else await next_news(streams[0])
    last = await tables.play(table, moves=1)

    assert told.closed.reason == pb.CLOSE_REASON_REPLACED
    assert (await next_news(streams[1 - loser])).view.table.version == last.table.version
    assert not await tables.events(table, e.Dropped)


async def test_a_watch_too_large_to_keep_is_refused(tables):
    table = await tables.open(players=PAIR)

    with pytest.raises(grpc.aio.AioRpcError, match="A request to a table has at most"):
        await tables.watch(table, "ann", invite_code="x" * MAX_TABLE_REQUEST_BYTES).read()


async def test_a_player_who_reconnects_between_rounds_gets_the_new_hand(nats_url):
    async with Tables(nats_url, round_pause_ms=300) as tables:
        table = await tables.open(players=PAIR)
        await tables.play(table, moves=3)
        stream = tables.watch(table, "bob")
        await stream.read()
        stream.cancel()
        player, view = await tables.on_turn(table)
        await tables.act(table, player, view.you.turn, first_move(view))

        stream = tables.watch(table, "bob")
        while (view := (await next_news(stream)).view).table.round < 2:
            pass

        dealt = (await tables.steps(table))[-1].snapshot.table.round.state.hands[1]
        assert view.you.seat == 1
        assert view.you.zones[0].cards == [card.code for card in dealt]


async def test_a_quiet_stream_carries_heartbeats_with_the_servers_time(tables):
    stream = tables.watch(await tables.open(players=("ann",), seats=2), "ann")
    view = (await stream.read()).view

    beat = (await stream.read()).heartbeat

    assert beat.server_time.ToMilliseconds() > view.server_time.ToMilliseconds() > 0


async def test_a_stream_ends_when_its_token_does(tables):
    table = await tables.open(players=("ann",), seats=2)
    metadata = [("authorization", "Bearer " + tables.token("ann", ttl_s=2))]
    stream = tables.servers[0].play.Watch(pb.WatchRequest(table_id=table), metadata=metadata)

    with pytest.raises(Exception, match="Your token has expired"):
        _ = [response async for response in stream]


async def test_a_player_past_the_window_is_replaced_by_a_bot_and_ranked_last(nats_url):
    async with Tables(nats_url, return_window_ms=1_000) as tables:
        table = await tables.open(players=(*PAIR, ""))
        await tables.view_when(table, "ann", lambda view: view.table.round)

        await tables.call("Leave", pb.LeaveRequest(table_id=table), "bob")
        await tables.view_when(
            table, "ann", lambda v: v.table.seats[1].absence == view_pb2.ABSENCE_OUT
        )
        with pytest.raises(HallError, match="SEAT_FORFEITED"):
            await tables.call("Return", pb.ReturnRequest(table_id=table), "bob")

        async def ann_plays_to_the_end():
            view = await tables.view(table, "ann")
            if view.you.turn:
                await tables.act(table, "ann", view.you.turn, first_move(view))
            return view.table.HasField("ending") and view.table

        last = await until(ann_plays_to_the_end)

        assert last.seats[1].bot
        assert [(s.player_id, s.place) for s in last.ending.standings if s.left] == [("bob", 3)]
        records = [entry.data for entry in await tables.log.read_table(table)]
        assert list(replay(records, tables.games)) == await tables.steps(table)


async def test_when_everyone_has_gone_the_table_ends_and_leaves_nothing_behind(nats_url):
    async with Tables(nats_url, return_window_ms=1_000) as tables:
        table = await tables.open(players=PAIR, turn_s=1)
        await tables.on_turn(table)
        for player in PAIR:
            stream = tables.watch(table, player)
            await stream.read()
            stream.cancel()
        await tables.view_when(table, "ann", lambda view: view.table.HasField("ending"))

        async def is_freed():
            gc.collect()
            alive = (x for x in gc.get_objects() if type(x) is LiveTable)
            return all(live.table.terms.table_id != table for live in alive)

        await until(is_freed)

        ended = (await tables.view(table, "ann")).table
        assert (ended.ending.reason, ended.last_result.void) == (
            view_pb2.END_REASON_FORFEIT,
            True,
        )


async def test_leaving_and_returning_without_end_is_rate_limited(tables):
    table = await tables.open(players=PAIR)
    await tables.on_turn(table)

    with pytest.raises(HallError) as caught:  # noqa: PT012
        for _ in range(2_000):
            await tables.call("Leave", pb.LeaveRequest(table_id=table), "ann", patient=False)
            await tables.call("Return", pb.ReturnRequest(table_id=table), "ann", patient=False)

    assert caught.value.reason == "TOO_MANY_REQUESTS"
    assert caught.value.retry_after_ms > 0
