"""One failure at a time, on real processes."""

import asyncio
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import grpc
import pytest

from cardhall.v1 import table_pb2 as pb
from cardhall.v1.table_pb2_grpc import TableServiceStub
from cardhall_domain.games import installed_games
from cardhall_domain.table import events as e
from cardhall_local.nats_server import SYNC_EVERY_WRITE
from cardhall_rpc.channels import bearer
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import retrying
from cardhall_runtime.auth.tokens import Role
from cardhall_wire.values import move_to_proto
from tests.chaos.bots import Party, short_match
from tests.chaos.checker import breaches, events_of
from tests.chaos.hall import PATIENCE_S, ChaosHall, eventually
from tests.chaos.history import add_records, add_results, recording, stored_records
from tests.support.cli import clean_env
from tests.support.cluster import NatsCluster
from tests.support.halls import verified_with

pytestmark = pytest.mark.chaos

EXAMPLE = Path(__file__).parents[2] / "examples" / "play_a_match.py"
LONG_TURN_S = 600
SHORT_MATCH = {"tricks": "3", "rounds": "2"}


@pytest.fixture
def histories():
    with recording() as recorded:
        yield recorded


@asynccontextmanager
async def stub_for(server):
    """A plain stub, which does not retry, go elsewhere or give up on a silent server."""
    options = [("grpc.enable_http_proxy", 0)]
    async with grpc.aio.insecure_channel(server.address, options) as channel:
        yield TableServiceStub(channel)


def act_for(view):
    move = move_to_proto(view.suggest())
    return pb.ActRequest(table_id=view.table.table_id, turn=view.you.turn, move=move)


async def test_a_server_frozen_until_its_tables_have_moved_forks_nothing_and_serves_nothing_stale(
    tmp_path, own_nats, histories
):
    async with ChaosHall(tmp_path, own_nats.url) as hall:
        party = await Party.sit(
            hall, [hall.client()], histories, "oh_hell", 3, options=SHORT_MATCH, turn_s=LONG_TURN_S
        )
        await party.play(3)
        sleeper, old = hall.owner(party.id), (await party.on_turn()).view
        as_player = bearer(hall.token(party.history.players[old.seat]))
        look = pb.GetViewRequest(table_id=party.id)
        async with stub_for(sleeper) as stub:
            assert (await stub.GetView(look, metadata=as_player)).view.you.turn == old.you.turn
            await asyncio.sleep(0.5)  # The pings that follow a first call are answered.

            sleeper.freeze()
            await hall.replaced(sleeper)
            await party.play(6)  # Two each, as a seat's latest move may be sent again.
            newest = (await party.on_turn()).view.table.version

            # These wait at its socket, so they are the first things that it hears on waking.
            watch = stub.Watch(
                pb.WatchRequest(table_id=party.id, spectate=True), metadata=as_player
            )
            looks = [stub.GetView(look, metadata=as_player) for _ in range(20)]
            stale_act = stub.Act(act_for(old), metadata=as_player)
            await asyncio.sleep(0.2)
            own_nats.freeze()  # So that only its own clock can tell it that it was replaced.
            sleeper.thaw()
            answers = await asyncio.gather(*looks, return_exceptions=True)
            own_nats.thaw()

            for answer in answers:
                if isinstance(answer, grpc.aio.AioRpcError):
                    assert answer.code() is grpc.StatusCode.UNAVAILABLE
                else:
                    assert answer.view.table.version >= newest
            with pytest.raises(grpc.aio.AioRpcError) as refused:
                await stale_act
            refusal = HallError.from_rpc(refused.value)
            assert refusal.code is grpc.StatusCode.UNAVAILABLE or refusal.reason == "TURN_OVER"
            with suppress(grpc.aio.AioRpcError):  # Its keepalive may end the connection on waking.
                assert (await next_update(watch, "view")).table.version >= newest
            answer = await retrying(
                lambda: stub.GetView(look, metadata=as_player), give_up_after_s=PATIENCE_S
            )
            assert answer.view.table.version >= newest

        await hall.healthy()
        await party.play_out()
        await add_records(hall, histories)

    assert breaches(histories, hall.keyring, scored=False) == []


async def test_a_watch_that_waited_at_a_frozen_server_does_not_replace_the_one_made_since(
    tmp_path, own_nats
):
    async with ChaosHall(tmp_path, own_nats.url, scoring=0) as hall:
        table_id, players = await hall.open("oh_hell", 3, turn_s=LONG_TURN_S)
        owner, request = hall.owner(table_id), pb.WatchRequest(table_id=table_id)
        sleeper = next(server for server in hall.tables if server is not owner)
        as_player = bearer(hall.token(players[0]))
        async with stub_for(sleeper) as slow, stub_for(owner) as quick:
            look = pb.GetViewRequest(table_id=table_id)
            await retrying(
                lambda: slow.GetView(look, metadata=as_player), give_up_after_s=PATIENCE_S
            )
            await asyncio.sleep(0.5)  # The pings that follow a first call are answered.

            sleeper.freeze()
            given_up = slow.Watch(request, metadata=as_player)
            await asyncio.sleep(2.5)
            live = quick.Watch(request, metadata=as_player)
            await next_update(live, "view")
            sleeper.thaw()

            while (news := await given_up.read()).HasField("paused"):
                pass
            assert news.closed.reason == pb.CLOSE_REASON_REPLACED
            await next_update(live, "heartbeat")


async def test_a_deadline_that_passed_while_its_server_was_frozen_times_nobody_out(
    tmp_path, own_nats, histories
):
    turn_s = 8
    async with ChaosHall(tmp_path, own_nats.url, tables=1) as hall:
        party = await Party.sit(
            hall, [hall.client()], histories, "oh_hell", 3, options=SHORT_MATCH, turn_s=turn_s
        )
        await party.play(3)

        hall.tables[0].freeze()
        await asyncio.sleep(turn_s + 1)
        hall.tables[0].thaw()

        await party.play_out()
        await add_records(hall, histories)

    assert breaches(histories, hall.keyring, scored=False) == []


async def test_with_every_nats_node_down_play_pauses_and_afterwards_recovers_by_itself(
    tmp_path, histories
):
    turn_s = 10
    with NatsCluster(tmp_path, config=SYNC_EVERY_WRITE) as cluster:
        await cluster.settled()
        async with ChaosHall(tmp_path, cluster.url, scoring=1) as hall:
            clients = [hall.client(0), hall.client(1)]
            party = await Party.sit(
                hall, clients, histories, "oh_hell", 3, options=SHORT_MATCH, turn_s=turn_s
            )
            await party.play(4)
            view, pids = (await party.on_turn()).view, [server.pid for server in hall.servers]
            as_player = bearer(hall.token(party.history.players[view.seat]))
            watching = pb.WatchRequest(table_id=party.id, spectate=True)

            async with stub_for(hall.tables[0]) as one, stub_for(hall.tables[1]) as other:
                watches = [stub.Watch(watching, metadata=as_player) for stub in (one, other)]
                for watch in watches:
                    await next_update(watch, "view")
                for node in range(len(cluster.nodes)):
                    cluster.kill(node)

                for watch in watches:
                    assert "paused" in (await next_update(watch, "paused")).message
                await eventually(lambda: all(table.paused for table in party.tables))
                for stub in (one, other):
                    with pytest.raises(grpc.aio.AioRpcError) as refused:
                        await stub.Act(act_for(view), metadata=as_player)
                    assert refused.value.code() is grpc.StatusCode.UNAVAILABLE
                await asyncio.sleep(view.seconds_left() + 1)

                for node in range(len(cluster.nodes)):
                    cluster.restart(node)
                for watch in watches:
                    resumed = await next_update(watch, "view")
                    assert resumed.table.version > view.table.version
                    assert resumed.table.moves == view.table.moves

            await party.play_out()
            await add_records(hall, histories)
            await add_results(hall, histories)
            assert [server.pid for server in hall.servers] == pids

    assert breaches(histories, hall.keyring) == []


async def test_every_installed_game_survives_kill_9_and_exports_a_match_that_verifies(
    tmp_path, own_nats, histories
):
    async with ChaosHall(tmp_path, own_nats.url, tables=1, scoring=1, round_pause_ms=0) as hall:
        clients, parties = [hall.client()], []
        for game in installed_games():
            seats, options = short_match(game)
            party = await Party.sit(
                hall, clients, histories, game.name, seats, options=options, turn_s=LONG_TURN_S
            )
            await party.play(1)
            await party.on_turn()
            parties.append(party)
        before = {table: table.view for party in parties for table in party.tables}
        assert all(view.table.moves for view in before.values())

        hall.tables[0].kill()
        hall.tables[0].start()

        for table, old in before.items():
            new = await table.until(lambda view, old=old: view.table.version > old.table.version)
            assert (new.zones, new.facts, new.choices) == (old.zones, old.facts, old.choices)
            assert new.offers == old.offers
            assert (new.table.deal, new.you.turn) == (old.table.deal, old.you.turn)
            if old.you.turn:
                assert new.seconds_left() > old.seconds_left()
        await asyncio.gather(*(party.play_out() for party in parties))
        await add_records(hall, histories)
        await add_results(hall, histories)
        reviewer = hall.token("auditor", Role.REVIEWER)
        scoring = SimpleNamespace(scoring=hall.scoring[0].address)
        for party in parties:
            table = party.tables[0]
            player = hall.token(table.view.table.seats[0].player_id)
            for token in reviewer, player:
                rounds = await verified_with(scoring, token, table.receipt)
                assert len(rounds) == table.view.table.round
                assert {each.deal for each in rounds} <= {"proved", "partly proved"}

    assert breaches(histories, hall.keyring) == []


async def a_kill(hall, nats, table_id):
    for server in hall.tables:
        server.kill()
        server.start()


async def a_handover(hall, nats, table_id):
    owner = hall.owner(table_id)
    await asyncio.to_thread(owner.stop)
    await hall.replaced(owner)
    owner.start()


async def a_nats_outage(hall, nats, table_id):
    nats.kill()
    await asyncio.sleep(5)  # Longer than a lease.
    nats.start()


@pytest.mark.parametrize("trouble", [a_kill, a_handover, a_nats_outage])
async def test_the_example_client_plays_unchanged_through(trouble, tmp_path, own_nats):
    settings = {"guests": True, "bot_delay_ms": 100, "round_pause_ms": 0}
    async with ChaosHall(tmp_path, own_nats.url, scoring=1, lobbies=1, **settings) as hall:
        addresses = {
            "CARDHALL_LOBBY_ADDRESS": hall.lobbies[0].address,
            "CARDHALL_TABLE_ADDRESS": hall.tables[0].address,
            "CARDHALL_SCORING_ADDRESS": hall.scoring[0].address,
        }
        example = await asyncio.create_subprocess_exec(
            *(sys.executable, "-u", EXAMPLE),
            env=clean_env(**addresses),
            stdout=asyncio.subprocess.PIPE,
        )
        try:
            assert (await example.stdout.readline()).startswith(b"My hand:")
            (table_id,) = await stored_records(hall)
            await trouble(hall, own_nats, table_id)
            output, _ = await example.communicate()
        finally:
            if example.returncode is None:
                example.kill()
                await example.communicate()
        events = events_of((await stored_records(hall))[table_id], hall.keyring)

    kinds = [type(event) for event in events]
    standings = sorted(events[-1].standings)
    assert example.returncode == 0
    assert output.decode().split("Scores:")[1].split() == [str(each.score) for each in standings]
    assert e.Acted in kinds[kinds.index(e.Resumed) :]
    assert not {e.TimedOut, e.RoundVoided} & set(kinds)


async def next_update(watch, kind):
    while (response := await watch.read()).WhichOneof("update") != kind:
        pass
    return getattr(response, kind)
