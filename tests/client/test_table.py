"""The SDK against real table servers. These tables are opened without a lobby."""

import asyncio
from contextlib import asynccontextmanager

import grpc
import pytest

from cardhall.v1.table_pb2 import CLOSE_REASON_REPLACED, WatchRequest
from cardhall.v1.table_pb2_grpc import TableServiceServicer, add_TableServiceServicer_to_server
from cardhall.v1.view_pb2 import ABSENCE_AWAY, ABSENCE_LEFT, SeatView
from cardhall_client import Client, DealMismatch, HallError, Verdict
from cardhall_client.feed import RECONNECTING
from cardhall_domain.rules import Catalog, Mover
from cardhall_domain.table import events as e
from cardhall_local.ports import HOST, free_port
from cardhall_rpc.channels import bearer
from cardhall_rpc.link import Link
from cardhall_rpc.tables import PAUSED, Public, table_unavailable
from tests.support.games import Snap
from tests.support.tables import Server, Tables, until
from tests.support.tunnel import Tunnel

TIMES = {"entropy_wait_ms": 30_000, "policy_delay_ms": 400}
PLAYERS = ("ann", "bob", "cy")


@pytest.fixture
async def tables(nats_url):
    async with Tables(nats_url, **TIMES) as running:
        yield running


@pytest.fixture
async def client(tables):
    async with client_of(tables) as connected:
        yield connected


def client_of(tables, *addresses, **settings):
    return Client(tables.address, addresses or tables.address, tables.address, **settings)


async def seated(tables, client, game="oh_hell", players=PLAYERS, **fields):
    fields.setdefault("options", {"rounds": "2", "tricks": "3"} if game == "oh_hell" else {})
    table_id = await tables.open(game, players, **fields)
    return [await client.player(tables.token(name)).resume(table_id) for name in players if name]


async def play_out(table):
    moves = 0
    async for turn in table.turns():
        moves += await turn.play(turn.suggest())
    return moves


async def assert_played_out(tables, seats):
    """Every move is the player's own and made once, and every deal is proved."""
    await asyncio.gather(*map(play_out, seats))
    movers = [acted.by for acted in await tables.events(seats[0].id, e.Acted)]
    assert movers == [Mover.PLAYER] * 24
    for table in seats:
        assert [check.verdict for check in table.checks] == [Verdict.PROVED] * 2


async def to_act(seats):
    await asyncio.gather(*(table.until(lambda view: view.table.round) for table in seats))
    return next(table for table in seats if table.view.choices)


async def test_many_tables_share_one_link_and_prove_every_deal(tables, client):
    groups = [await seated(tables, client) for _ in range(4)]
    await asyncio.gather(*(assert_played_out(tables, seats) for seats in groups))

    first = groups[0][0]
    logged = [added.entropy for added in await tables.events(first.id, e.EntropyAdded)]
    assert all(kept.entropy in logged and kept.head.hash for kept in first.receipt.rounds[:2])


async def test_an_illegal_move_raises_the_rule_and_leaves_the_turn_open(tables, client):
    turn = (await to_act(await seated(tables, client))).view

    with pytest.raises(HallError) as refused:
        await turn.play("bid 99")

    assert refused.value.reason == "ILLEGAL_MOVE"
    assert len(turn.hand) == 3 and 0 < turn.seconds_left() <= 30.1
    assert await turn.play("1")


async def test_a_slow_player_is_told_and_comes_back_by_asking_for_a_turn(tables, client):
    (ann,) = await seated(tables, client, "in_turn", ("ann", ""), turn_s=1, options={"rounds": "9"})
    turns = ann.turns()
    first = await anext(turns)
    await ann.until(lambda view: view.table.seats[0].absence == ABSENCE_AWAY)

    assert await first.play(first.suggest()) is False
    async for turn in turns:
        if await turn.play(turn.suggest()):
            break
    assert await tables.events(ann.id, e.Returned)
    assert not ann.view.table.seats[0].absence


async def test_a_player_leaves_returns_and_forfeits_while_a_spectator_looks_on(tables, client):
    ann, *_ = seats = await seated(tables, client)
    await to_act(seats)
    spectator = await client.player(tables.token("ann")).watch(ann.id)

    await ann.leave()
    assert ann.view.table.seats[0].absence == ABSENCE_LEFT
    await ann.come_back()
    assert not ann.view.table.seats[0].absence
    await ann.leave(forfeit=True)

    assert await play_out(ann) == 0
    await spectator.until(lambda view: view.table.version >= ann.view.table.version)
    assert (spectator.view.seat, spectator.view.hand, spectator.checks) == (None, (), [])


async def test_a_replaced_table_does_not_reconnect_and_its_receipt_carries_on(tables, client):
    old, *others = seats = await seated(tables, client)
    await to_act(seats)
    await old.until(lambda view: view.you.entropy)

    async with client_of(tables, find_receipt=lambda *_: old.receipt) as elsewhere:
        new = await elsewhere.player(tables.token("ann")).resume(old.id)
        with pytest.raises(HallError, match="REPLACED"):
            await old.until(lambda view: False)
        await assert_played_out(tables, [new, *others])


async def test_a_watch_that_arrives_after_the_next_does_not_end_the_table(
    tables, client, monkeypatch
):
    held_up, watch = [], Link.watch

    def lose_the_first(link, request, watcher, token):
        if held_up:
            return watch(link, request, watcher, token)
        held_up.append(request.SerializeToString())
        asyncio.get_running_loop().call_soon(watcher.close, table_unavailable())
        return lambda: None

    monkeypatch.setattr(Link, "watch", lose_the_first)
    seats = await seated(tables, client)

    late = tables.servers[0].play.Watch(
        WatchRequest.FromString(held_up[0]), metadata=bearer(tables.token("ann"))
    )

    assert (await late.read()).closed.reason == CLOSE_REASON_REPLACED
    await assert_played_out(tables, seats)


async def test_an_older_view_is_never_shown(tables, client):
    ann, *_ = seats = await seated(tables, client)
    old = Public(ann.view.table.SerializeToString(), ann.view.table.version)
    old_you = ann.view.you.SerializeToString()
    await (await to_act(seats)).view.play("0")
    newest = ann.view

    ann._feed.show(old, old_you)

    assert ann.view is newest


async def test_one_players_bad_token_does_not_break_the_link_for_others(tables, client):
    table_id = await tables.open()
    bad, good = client.player("forged"), client.player(tables.token("ann"))

    refused, table = await asyncio.gather(
        bad.resume(table_id), good.resume(table_id), return_exceptions=True
    )

    assert (refused.reason, table.view.seat) == ("TOKEN_INVALID", 0)


async def test_a_table_that_cannot_be_opened_says_why(tables, client):
    with pytest.raises(HallError, match="UNKNOWN_TABLE"):
        await client.player(tables.token("ann")).resume("nonsense")
    async with client_of(tables, f"{HOST}:{free_port()}", patience_s=0.3) as lost:
        with pytest.raises(HallError, match="cannot be reached"):
            await lost.player(tables.token("ann")).resume("any")


@asynccontextmanager
async def lying_server(tables, tamper):
    """The address of a table server that relays the real one, and changes each seat's view."""

    def changed(data):
        you = SeatView.FromString(data)
        tamper(you)
        return you.SerializeToString()

    class Liar(TableServiceServicer):
        async def Link(self, batches, context):
            metadata = [
                pair for pair in context.invocation_metadata() if pair[0] == "authorization"
            ]
            async for batch in tables.servers[0].play.Link(batches, metadata=metadata):
                for update in batch.updates:
                    update.you[:] = [changed(you) for you in update.you]
                for reply in batch.replies:
                    reply.you = changed(reply.you)
                yield batch

    server = grpc.aio.server()
    add_TableServiceServicer_to_server(Liar(), server)
    port = server.add_insecure_port(f"{HOST}:0")
    await server.start()
    try:
        yield f"{HOST}:{port}"
    finally:
        await server.stop(None)


async def test_a_lying_servers_proof_raises_the_alarm(tables):
    def swap_two_cards(you):
        if order := you.proof.order:
            order[0], order[-1] = order[-1], order[0]

    async with lying_server(tables, swap_two_cards) as liar, client_of(tables, liar) as client:
        seats = await seated(tables, client, options={"rounds": "1", "tricks": "1"})
        alarms = await asyncio.gather(*map(play_out, seats), return_exceptions=True)

    for alarm in alarms:
        assert isinstance(alarm, DealMismatch)
        assert "round 1 is a MISMATCH. The order is not the one that the shuffle" in str(alarm)
        assert alarm.receipt.rounds[0].hand


async def test_a_withheld_proof_is_reported(tables, caplog):
    def withhold(you):
        you.ClearField("proof")

    async with lying_server(tables, withhold) as liar, client_of(tables, liar) as client:
        seats = await seated(tables, client, options={"rounds": "1", "tricks": "1"})
        await asyncio.gather(*map(play_out, seats))

    assert [check.verdict for check in seats[0].checks] == [Verdict.UNPROVED]
    assert "did not give its proof" in caplog.text


async def test_play_moves_on_to_the_next_address_when_a_server_stops(tables):
    first, second = tables.servers[0], await tables.add_server()
    async with client_of(tables, f"{HOST}:{free_port()}", first.address, second.address) as client:
        seats = await seated(tables, client)
        turn = (await to_act(seats)).view
        await tables.remove_server(first)

        assert await turn.play(turn.suggest())
        await assert_played_out(tables, seats)


async def test_play_moves_on_from_a_server_that_stays_paused(tables, monkeypatch):
    monkeypatch.setattr("cardhall_client.feed.LONG_PAUSE_S", 0.2)
    no_nats = {"nats_url": f"nats://{HOST}:{free_port()}"}
    cut_off = Server(tables.settings.model_copy(update=no_nats), tables.games, None)
    await cut_off.start()
    try:
        async with client_of(tables, cut_off.address, tables.address) as client:
            await assert_played_out(tables, await seated(tables, client))
    finally:
        await cut_off.stop()


async def test_a_nats_outage_is_told_as_a_pause_and_the_move_goes_in_afterwards(own_nats):
    async with Tables(own_nats.url, **TIMES) as tables, client_of(tables) as client:
        seats = await seated(tables, client)
        table = await to_act(seats)
        own_nats.kill()
        moving = asyncio.create_task(table.view.play("1"))
        async for _ in table.views():
            if table.paused == PAUSED.message:
                break
        await asyncio.to_thread(own_nats.start)

        assert await moving
        await assert_played_out(tables, seats)


async def test_a_link_that_goes_silent_is_noticed_by_both_ends_and_resumed(tables):
    async with Tunnel(tables.address) as tunnel, client_of(tables, tunnel.address) as client:
        seats = await seated(tables, client, turn_s=120)
        table = await to_act(seats)
        tunnel.silent = True
        moving = asyncio.create_task(table.view.play("1"))

        async with asyncio.timeout(30):  # They take under 10 s, unless the machine is very busy.
            await table.until(lambda view: table.paused == RECONNECTING)
            await until(lambda: tables.events(table.id, e.Dropped))
        tunnel.silent = False

        assert await moving
        await assert_played_out(tables, seats)
        assert await tables.events(table.id, e.Reconnected)


async def test_a_move_whose_cards_are_in_a_list_is_played(tables, client):
    async def play_lists(table):
        async for turn in table.turns():
            move = turn.suggest()
            assert await turn.play(move._replace(cards=list(move.cards), positions=[]))

    seats = await seated(tables, client)
    await asyncio.gather(*map(play_lists, seats))

    assert [acted.by for acted in await tables.events(seats[0].id, e.Acted)] == [Mover.PLAYER] * 24


async def test_of_two_optional_moves_sent_at_once_one_lands_and_the_turn_stays_open(nats_url):
    async with Tables(nats_url, Catalog([Snap()])) as tables, client_of(tables) as client:
        table_id = await tables.open(players=PLAYERS)
        opened = [await client.player(tables.token(name)).resume(table_id) for name in PLAYERS]
        views = [await table.until(lambda view: view.zones) for table in opened]
        offered = [view for view in views if view.offers]
        assert [view.seat for view in offered] == [0, 1]

        landed = await asyncio.gather(*(view.play("snap") for view in offered))

        assert sorted(landed) == [False, True]
        assert await offered[landed.index(True)].play("snap")
        on_turn = next(view for view in views if view.choices)
        assert await on_turn.play(on_turn.choices[0].first())
        assert [each.move.verb for each in await tables.events(table_id, e.Acted)] == [
            "snap",
            "play",
        ]
