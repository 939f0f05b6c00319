import asyncio
import dataclasses

import pytest
from grpc import StatusCode

from cardhall.v1 import table_pb2 as pb
from cardhall.v1 import view_pb2
from cardhall_domain.rules import Catalog
from cardhall_domain.table import events as e
from cardhall_log import parse_table_id
from cardhall_rpc.errors import HallError
from cardhall_rpc.link import Link
from cardhall_runtime import clock
from cardhall_runtime.auth.keys import KeyList
from cardhall_table.ownership.loading import fold, read_unended
from cardhall_wire import CannotRead, Keyring, parse_record
from tests.support.games import InTurn
from tests.support.tables import Tables, first_move, until


async def read_until(stream, wanted):
    async with asyncio.timeout(60):
        while not wanted(response := await stream.read()):
            pass
    return response


async def has_passed(moment_ms):
    return clock.now_ms() > moment_ms


def owner_and_other(tables, table):
    return sorted(tables.servers, key=lambda server: not server.owns(table))


async def test_any_server_answers_for_any_table(tables):
    await tables.add_server()
    table = await tables.open(options={"rounds": "1"})
    _, relay = owner_and_other(tables, table)
    stream = tables.watch(table, "ann", via=relay)

    with pytest.raises(HallError, match="NOT_SEATED"):
        await tables.call("Return", pb.ReturnRequest(table_id=table), "stranger", via=relay)
    last = await tables.play(table, via=relay)

    *updates, closing = [r async for r in stream if r.HasField("view") or r.HasField("closed")]
    assert updates[-1].view.table == last.table
    assert closing.closed.reason == pb.CLOSE_REASON_TABLE_ENDED
    assert relay.host.table_count == 0


async def test_large_requests_through_a_relay_drop_none_of_the_players_who_share_its_link(tables):
    await tables.add_server()
    table = await tables.open()
    _, relay = owner_and_other(tables, table)
    stream = tables.watch(table, "ann", via=relay)
    await read_until(stream, lambda r: r.HasField("view"))
    link = Link(relay.channel, lambda: tables.token("zed"))

    large = pb.GetViewRequest(table_id=table, invite_code="x" * 16_000)
    await asyncio.gather(*(link.call(large) for _ in range(200)))
    for server in tables.servers:
        huge = pb.GetViewRequest(table_id=table, invite_code="x" * 1_048_500)
        with pytest.raises(HallError, match="at most 16,384 bytes"):
            await tables.call("GetView", huge, "zed", via=server)

    await link.aclose()
    assert not await tables.events(table, e.Dropped)


async def test_a_handover_keeps_the_hand_the_stream_and_the_right_to_retry(tables):
    await tables.add_server()
    table = await tables.open(turn_s=600)
    owner, heir = owner_and_other(tables, table)
    mover, view = await tables.on_turn(table)
    move = mover, view.you.turn, first_move(view)
    await tables.act(table, *move)
    player, before = await tables.on_turn(table)
    stream = tables.watch(table, player, via=heir)
    await read_until(stream, lambda r: r.HasField("view"))

    await tables.remove_server(owner)

    after = (await read_until(stream, lambda r: r.view.table.version > before.table.version)).view
    assert after.you == before.you
    deadlines = [v.table.seats[v.you.seat].deadline.ToMilliseconds() for v in (before, after)]
    assert deadlines[1] > deadlines[0]
    assert (await tables.act(table, *move)).table.version == after.table.version
    assert (await tables.play(table)).table.ending.reason == view_pb2.END_REASON_COMPLETED
    assert [type(x) for x in await tables.events(table, e.Resumed, e.Dropped)] == [e.Resumed]


async def test_a_server_that_joins_takes_its_share_of_the_tables(tables):
    opened = [await tables.open() for _ in range(40)]

    newcomer = await tables.add_server()

    for table in opened:
        await tables.play(table, moves=1)
    assert 0 < newcomer.host.table_count < 40
    assert sum(server.host.table_count for server in tables.servers) == 40


async def test_a_record_that_another_writer_slipped_in_is_not_forked(tables):
    table = await tables.open(turn_s=600)
    player, view = await tables.on_turn(table)
    last = await tables.log.last(table)
    await tables.log.append(table, last.data, last.sequence)  # as a repeat on a replica would

    with pytest.raises(HallError, match="TABLE_UNAVAILABLE"):
        await tables.act(table, player, view.you.turn, first_move(view), patient=False)
    await tables.act(table, player, view.you.turn, first_move(view))

    assert [type(x) for x in await tables.events(table, e.Resumed, e.Acted)] == [e.Resumed, e.Acted]


async def test_a_table_whose_log_stops_making_sense_ends_in_plain_words(tables):
    table = await tables.open(turn_s=600)
    await tables.play(table, moves=1)
    player, view = await tables.on_turn(table)
    last = await tables.log.last(table)
    stray = parse_record(last.data)
    stray.number += 5
    stream = tables.watch(table, player)
    await stream.read()

    await tables.log.append(table, stray.SerializeToString(), last.sequence)
    with pytest.raises(HallError, match="TABLE_UNAVAILABLE"):
        await tables.act(table, player, view.you.turn, first_move(view), patient=False)

    closing = await read_until(stream, lambda r: r.HasField("closed"))
    assert closing.closed.message.endswith("The round is void, and nothing was scored.")


async def test_while_nats_is_down_play_is_paused_and_afterwards_nobody_is_timed_out(own_nats):
    async with Tables(own_nats.url) as tables:
        table = await tables.open(turn_s=3, options={"rounds": "1"})
        player, view = await tables.on_turn(table)
        stream = tables.watch(table, player)
        await stream.read()

        own_nats.kill()
        await read_until(stream, lambda r: r.HasField("paused"))
        with pytest.raises(HallError) as caught:
            await tables.act(table, player, view.you.turn, first_move(view), patient=False)
        await until(lambda: has_passed(max(s.deadline.ToMilliseconds() for s in view.table.seats)))
        await asyncio.to_thread(own_nats.start)

        assert caught.value.code is StatusCode.UNAVAILABLE
        assert (await read_until(stream, lambda r: r.HasField("view"))).view.you == view.you
        await tables.act(table, player, view.you.turn, first_move(view))
        await tables.log.wait_ready()
        events = await tables.events(table, e.TimedOut, e.Resumed, e.Acted)
        assert (type(events[0]), events[-1].by) == (e.Resumed, "player")


async def test_a_table_ends_after_an_outage_past_the_limit(nats_url, monkeypatch):
    monkeypatch.setattr(clock, "_offset_ns", clock._offset_ns)  # Put back after the test.
    async with Tables(nats_url, outage_limit_ms=1_000) as tables:
        table = await tables.open(turn_s=30)
        await tables.play(table, moves=7)

        await tables.remove_server(tables.servers[0])
        await tables.log.clock.beat(clock.now_ms() + 60_000)  # The next server starts from this.
        await tables.add_server()

        ending = (await tables.view(table, "ann")).table.ending
        assert ending.reason == view_pb2.END_REASON_OUTAGE
        assert ending.message.endswith("Round 2 is void; the scores after round 1 stand.")


async def test_adopting_reads_one_round_however_old_the_table(tables):
    table = await tables.open(players=("ann", "bob"), options={"rounds": "99"})
    await tables.play(table, moves=4 * 10 + 1)

    read = await read_unended(tables.log, parse_table_id(table).partition)

    assert [parse_record(entry.data).checkpoint.rounds for entry in read[table]] == [10, 0]


async def test_rotating_the_seal_key_disturbs_no_table(tables):
    table = await tables.open(options={"rounds": "4"})
    await tables.play(table, moves=1)
    old, new = tables.settings.seal_keys, KeyList.generate()

    async def roll_out(keys):
        await tables.add_server(seal_keys=KeyList(keys))
        await tables.remove_server(tables.servers[0])

    await roll_out({**new, **old})
    await tables.play(table, moves=12)  # until no secret that is still needed has the old key
    await roll_out(new)

    last = (await tables.play(table)).table
    assert (last.ending.reason, last.round) == (view_pb2.END_REASON_COMPLETED, 4)


class InTurnAgain(InTurn):
    version = 2


async def test_a_table_with_newer_rules_is_left_to_a_server_that_has_them(nats_url):
    async with Tables(nats_url, games=Catalog([InTurn(), InTurnAgain()])) as tables:
        opened = [await tables.open() for _ in range(12)]

        await tables.add_server(games=Catalog([InTurn()]))

        for table in opened:
            assert (await tables.play(table, moves=1)).table.terms.rules_version == 2

        async def the_old_server_has_none():
            return [server.host.table_count for server in tables.servers] == [12, 0]

        await until(the_old_server_has_none)


async def test_a_setting_keeps_new_tables_on_the_older_rules(nats_url):
    games = Catalog([InTurn(), InTurnAgain()])
    async with Tables(nats_url, games=games, rules_versions=" In_Turn: 1") as tables:
        view = await tables.view(await tables.open(), "ann")

        assert view.table.terms.rules_version == 1


async def test_a_table_is_left_to_a_server_that_has_its_coming_rounds_key(tables):
    table = await tables.open(seats=4)
    host = tables.servers[0].host
    entries = await tables.log.read_table(table)
    assert (await fold(entries, host._context)).snapshot.table.round_number == 0

    with pytest.raises(CannotRead, match="key"):
        await fold(entries, dataclasses.replace(host._context, keyring=Keyring(KeyList.generate())))
