"""Seats whose players are not heard from, and tables that cannot play."""

import pytest

from cardhall.v1 import table_admin_pb2 as admin
from cardhall.v1 import view_pb2
from cardhall_domain.table import events as e
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.telemetry import troubles
from cardhall_table import attendance
from cardhall_table.ownership import sweep
from tests.support.tables import Tables, until


@pytest.fixture(autouse=True)
def short_silence(monkeypatch):
    monkeypatch.setattr(attendance, "SILENCE_MS", 600)
    monkeypatch.setattr(sweep, "_STEPS", 1)


def public_view_when(tables, table, wanted):
    return tables.view_when(table, "olga", lambda view: wanted(view.table), role=Role.OPERATOR)


def dropped(view):
    return [seat.player_id for seat in view.seats if seat.dropped]


async def let_a_silence_pass(tables):
    """Wait until the server has had time to drop a player who is first heard of now."""
    await public_view_when(tables, await tables.open("memory", ["witness"]), dropped)


@pytest.mark.parametrize(
    "opening",
    [
        pytest.param({"game": "memory", "players": ["ann"]}, id="solo"),
        pytest.param({"players": ["ann", "", ""], "turn_s": 1}, id="practice"),
    ],
)
async def test_a_table_whose_player_never_comes_is_abandoned(nats_url, opening):
    async with Tables(nats_url, return_window_ms=1_000, round_pause_ms=60_000) as tables:
        table = await tables.open(**opening)

        view = await public_view_when(tables, table, lambda view: view.ending.reason)

        assert view.table.ending.reason == view_pb2.END_REASON_ABANDONED


async def test_a_waiting_table_keeps_the_seat_of_one_who_is_not_heard_from(tables):
    table = await tables.open(players=["ann"], seats=4)

    view = await public_view_when(tables, table, dropped)

    assert not view.table.seats[0].HasField("return_by")


async def test_those_who_watch_or_poll_keep_their_seats_beside_one_who_never_came(tables):
    table = await tables.open(players=["watcher", "poller"], seats=4)
    stream = tables.watch(table, "watcher")
    await stream.read()
    await tables.view(table, "poller")
    seating = admin.SeatPlayerRequest(table_id=table, entrant=admin.Entrant(player_id="ghost"))
    await tables.call("SeatPlayer", seating, "lobby", role=Role.SERVICE)

    view = await tables.view_when(table, "poller", lambda view: dropped(view.table))

    assert dropped(view.table) == ["ghost"]


async def test_one_who_polls_may_think_for_a_whole_turn(tables):
    table = await tables.open(players=["thinker", "ghost"], turn_s=600)
    await tables.view(table, "thinker")
    await public_view_when(tables, table, dropped)

    await let_a_silence_pass(tables)

    assert [event.seat for event in await tables.events(table, e.Dropped)] == [1]


@pytest.mark.parametrize("is_adopted", [False, True])
async def test_any_call_ends_a_drop_that_silence_began(tables, is_adopted):
    table = await tables.open("memory", ["ann"])
    await public_view_when(tables, table, dropped)
    if is_adopted:
        await tables.remove_server(tables.servers[0])
        await tables.add_server()

    view = await tables.view_when(table, "ann", lambda view: not dropped(view.table))

    assert not view.table.seats[0].HasField("return_by")


async def test_a_player_who_does_not_follow_the_table_to_its_new_server_has_dropped(tables):
    table = await tables.open("memory", ["ann"])
    stream = tables.watch(table, "ann")
    await stream.read()
    server = tables.servers[0]
    await tables.remove_server(server)
    await tables.add_server()

    await public_view_when(tables, table, dropped)

    story = [type(event) for event in await tables.events(table, e.Resumed, e.Dropped)]
    assert story == [e.Resumed, e.Dropped]


@pytest.mark.slow
async def test_a_table_that_stays_stalled_is_reported(own_nats, monkeypatch):
    monkeypatch.setattr(sweep, "STUCK_MS", 1_000)

    async def complaint():
        return troubles.current().get(troubles.Kind.TABLES_STUCK)

    async with Tables(own_nats.url) as tables:
        await tables.on_turn(await tables.open())
        troubles.clear(troubles.Kind.TABLES_STUCK)
        await let_a_silence_pass(tables)
        await let_a_silence_pass(tables)
        assert not await complaint()

        own_nats.freeze()
        try:
            named = (await until(complaint)).split()[1]
        finally:
            own_nats.thaw()

        assert (await tables.view(named, "olga", role=Role.OPERATOR)).table.table_id == named
