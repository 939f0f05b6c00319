"""Orders of events that seeds are very unlikely to meet, staged by hand before the same referee."""

import asyncio

import pytest

from cardhall.v1 import table_admin_pb2 as admin
from cardhall.v1 import table_pb2 as pb
from cardhall_domain.table import Timing
from cardhall_log import LogUnavailable, new_table_id
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Caller, Role
from cardhall_table.live import MAX_EXTENSIONS_IN_A_ROW
from tests.simulation.people import LOBBY, ask
from tests.simulation.referee import Referee
from tests.simulation.servers import Line, Server
from tests.simulation.store import Store
from tests.simulation.world import EPOCH_MS, World
from tests.support.virtual_time import in_virtual_time

TABLE_ID = "00" + new_table_id(EPOCH_MS, bytes(8))[2:]
OPENING = admin.OpenTableRequest(
    table_id=TABLE_ID,
    game="all_at_once",
    seats=2,
    entrants=[admin.Entrant(player_id="ann"), admin.Entrant(player_id="bob")],
)
ANN = Caller("ann", Role.PLAYER, 0)


class Stage:
    """One server in the calm, whose lease lapses while `has_lease` is false."""

    def __init__(self):
        self.world = world = World(0)
        world.is_stormy = False
        store = Store(world)
        referee = Referee(world, store)
        referee.expect(TABLE_ID)
        self.line = Line(world, referee)
        timing = Timing(turn_ms=2_000, entropy_wait_ms=100)
        self.server = self.line.server = Server(world, store, referee, "a#1", timing, 60_000)
        self.log, self.has_lease = self.server.connection, True
        holds = self.server.host.leases.holds
        self.server.host.leases.holds = lambda share: self.has_lease and holds(share)

    async def view(self):
        return (await self.line.call(ANN, pb.GetViewRequest(table_id=TABLE_ID))).parsed(0)

    async def deal(self):
        await asyncio.sleep(0.5)
        await self.line.call(LOBBY, OPENING)
        await asyncio.sleep(0.2)


class News:
    caller, request, since_ms = ANN, pb.WatchRequest(table_id=TABLE_ID), 0

    def __init__(self):
        self.items = []

    def show(self, public, you):
        self.items.append("view")

    def pause(self):
        self.items.append("pause")

    def close(self, why):
        self.items.append("close")


async def watched_table_that_loses_an_acknowledgement():
    """Its next record is stored, but the server must read the log to learn that."""
    stage, news = Stage(), News()
    await stage.deal()
    stage.line.watch(news)
    await asyncio.sleep(0.1)
    append = stage.log.append

    async def lose_the_acknowledgement(*arguments):
        stage.log.append = append
        await append(*arguments)
        raise LogUnavailable

    stage.log.append = lose_the_acknowledgement
    return stage, news


@in_virtual_time
async def test_a_move_refused_in_a_lapse_shorter_than_a_pulse_does_not_cost_the_turn():
    stage = Stage()
    await stage.deal()
    view = await stage.view()
    act = pb.ActRequest(table_id=TABLE_ID, turn=view.you.turn)
    act.move.verb, act.move.cards[:] = "play", view.you.choices[0].cards[:1]
    deadline = view.table.seats[0].deadline.ToMilliseconds()
    await asyncio.sleep((deadline - stage.world.now_ms() - 40) / 1000)

    stage.has_lease = False
    with pytest.raises(HallError, match="TABLE_UNAVAILABLE"):
        await stage.line.call(ANN, act)
    stage.has_lease = True
    await asyncio.sleep(0.5)
    await stage.line.call(ANN, act)

    assert not stage.world.counts["event TimedOut"]


@in_virtual_time
async def test_an_opening_acknowledged_late_does_not_put_a_table_back_to_its_start():
    stage = Stage()
    await asyncio.sleep(0.5)
    last, append = stage.log.last, stage.log.append

    async def read_late(table_id):
        stage.log.last = last
        await asyncio.sleep(0.2)
        return await last(table_id)

    async def acknowledge_the_opening_late(table_id, data, after):
        sequence = await append(table_id, data, after)
        await asyncio.sleep(0 if after else 1)
        return sequence

    stage.log.last, stage.log.append = read_late, acknowledge_the_opening_late
    seating = admin.SeatPlayerRequest(table_id=TABLE_ID, entrant=admin.Entrant(player_id="cy"))
    early_seating = asyncio.create_task(ask(stage.world, stage.line, LOBBY, seating))
    await asyncio.sleep(0.05)
    opening = admin.OpenTableRequest(table_id=TABLE_ID, game="all_at_once", seats=2)
    await asyncio.gather(early_seating, stage.line.call(LOBBY, opening))

    assert (await stage.view()).table.seats[0].player_id == "cy"


@in_virtual_time
async def test_a_table_found_to_have_ended_is_not_shown_by_a_server_whose_lease_has_lapsed():
    stage, news = await watched_table_that_loses_an_acknowledgement()
    read_table = stage.log.read_table

    async def read_as_the_lease_lapses(*arguments):
        entries = await read_table(*arguments)
        stage.has_lease = False
        return entries

    stage.log.read_table = read_as_the_lease_lapses
    with pytest.raises(HallError, match="TABLE_UNAVAILABLE"):
        await stage.line.call(LOBBY, admin.EndTableRequest(table_id=TABLE_ID))
    await asyncio.sleep(1)
    assert set(news.items[1:]) == {"pause"}

    stage.log.read_table, stage.has_lease = read_table, True
    await asyncio.sleep(1)
    assert news.items[-2:] == ["view", "close"]


@in_virtual_time
async def test_a_table_is_not_given_up_when_a_nats_node_that_is_behind_answers():
    stage, news = await watched_table_that_loses_an_acknowledgement()
    read_table = stage.log.read_table

    async def read_from_before_the_deal(*arguments):
        stage.log.read_table = read_table
        return []

    stage.log.read_table = read_from_before_the_deal
    await asyncio.sleep(3)

    assert stage.log.read_table == read_table
    assert "close" not in news.items
    assert news.items[-1] == "view"


@in_virtual_time
async def test_refused_moves_buy_no_time_from_a_server_that_is_always_slow():
    stage = Stage()
    await stage.deal()
    stage.server.host._context.stalls.stalled_since = lambda time: True
    refused = pb.ActRequest(table_id=TABLE_ID, turn=99, move={"verb": "play"})

    for _ in range(40):
        with pytest.raises(HallError):
            await stage.line.call(ANN, refused)
        await asyncio.sleep(1)

    assert stage.world.counts["event Resumed"] >= MAX_EXTENSIONS_IN_A_ROW
    assert stage.world.counts["event TimedOut"]
