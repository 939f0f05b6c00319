import asyncio
from contextlib import aclosing

import grpc
import pytest

from cardhall.v1 import table_pb2 as pb
from cardhall.v1.table_pb2_grpc import TableServiceStub
from cardhall.v1.view_pb2 import SeatView, TableView
from cardhall_rpc.channels import bearer
from cardhall_rpc.errors import HallError
from cardhall_rpc.link import Link
from cardhall_rpc.tables import Public
from cardhall_runtime.auth.tokens import Caller, Role
from cardhall_runtime.limits import RateLimit
from cardhall_table import watchers
from cardhall_table.link import session as link_session
from cardhall_table.link.outbox import LinkSubscriber, Outbox
from cardhall_table.link.session import MAX_UNANSWERED_CALLS, LinkSession
from cardhall_table.streaming import StreamSubscriber
from cardhall_table.watchers import MAX_SPECTATORS_PER_CALLER
from tests.support.tables import first_move

PLAYERS = ("ann", "bob", "cy")


def raw_link(tables, player="ann", stub=None):
    return (stub or tables.servers[0].play).Link(metadata=bearer(tables.token(player)))


def watch_call(tables, call_id, table, player):
    return pb.LinkCall(
        id=call_id, token=tables.token(player), watch=pb.WatchRequest(table_id=table)
    )


async def test_one_link_carries_many_seats_and_the_public_part_travels_once(tables):
    table = await tables.open()
    await tables.on_turn(table)
    link = raw_link(tables)

    calls = [watch_call(tables, n, table, player) for n, player in enumerate((*PLAYERS, "zed"), 1)]
    await link.write(pb.LinkRequest(calls=calls))

    (update,) = (await link.read()).updates
    assert update.watch_ids == [1, 2, 3, 4]
    assert TableView.FromString(update.table).table_id == table
    assert [SeatView.FromString(you).seat for you in update.you[:3]] == [0, 1, 2]
    assert update.you[3] == b""


async def test_each_call_on_a_link_has_only_its_own_tokens_rights(tables):
    table = await tables.open()
    await tables.on_turn(table)
    link = raw_link(tables)
    look = {"get_view": pb.GetViewRequest(table_id=table)}
    calls = [
        pb.LinkCall(id=1, end_table={"table_id": table}),
        pb.LinkCall(id=2, token="nonsense", **look),
        pb.LinkCall(id=3, token=tables.token("bob", ttl_s=-1), **look),
        pb.LinkCall(id=4, watch_id=99, **look),
        pb.LinkCall(id=5),
        pb.LinkCall(id=6, token=tables.token("bob", Role.REVIEWER), leave={"table_id": table}),
        pb.LinkCall(id=7, watch={"table_id": "nowhere"}),
    ]

    await link.write(pb.LinkRequest(calls=calls))

    assert [reply.failure.reason for reply in (await link.read()).replies] == [
        "ROLE_NOT_ALLOWED",
        "TOKEN_INVALID",
        "TOKEN_EXPIRED",
        "TABLE_UNAVAILABLE",
        "BAD_REQUEST",
        "ROLE_NOT_ALLOWED",
        "UNKNOWN_TABLE",
    ]


async def test_a_whole_match_goes_over_one_link_and_refusals_keep_their_details(tables):
    table = await tables.open("oh_hell", options={"rounds": "1", "tricks": "1"})
    await tables.on_turn(table)
    tokens = [tables.token(player) for player in PLAYERS]
    link = Link(tables.servers[0].channel, lambda: tokens[0])

    async def play(token):
        request = pb.WatchRequest(table_id=table)
        stream, rules = StreamSubscriber(tables.tokens.verify(token), request), []
        link.watch(request, stream, token)
        async for news in stream.responses():
            if turn := news.view.you.turn:
                with pytest.raises(HallError) as caught:
                    await link.call(
                        pb.ActRequest(table_id=table, turn=turn, move={"verb": "x"}), token
                    )
                rules.append(caught.value.metadata["rule"])
                act = pb.ActRequest(table_id=table, turn=turn, move=first_move(news.view))
                after = (await link.call(act, token)).parsed(0)
                assert after.table.version > news.view.table.version
        return rules, news.closed.reason

    results = await asyncio.gather(*map(play, tokens))
    await link.aclose()

    assert results == [(["VERB_NOT_OFFERED"] * 2, pb.CLOSE_REASON_TABLE_ENDED)] * 3


async def test_a_link_that_closes_drops_all_its_seats(tables):
    table = await tables.open()
    link = raw_link(tables)
    await link.write(
        pb.LinkRequest(calls=[watch_call(tables, n, table, PLAYERS[n]) for n in (1, 2)])
    )
    await link.read()

    link.cancel()

    await tables.view_when(table, "ann", lambda v: [s.dropped for s in v.table.seats] == [0, 1, 1])


@pytest.mark.parametrize("kind", ["Watch", "Link"])
async def test_a_client_that_stops_reading_delays_nobody_and_skips_to_the_newest(tables, kind):
    table = await tables.open("oh_hell", ("",) * 6, options={"rounds": "25", "tricks": "8"})
    # Without probing, gRPC buffers 64 KiB for a client, not megabytes.
    options = [("grpc.http2.bdp_probe", 0), ("grpc.enable_http_proxy", 0)]
    async with grpc.aio.insecure_channel(tables.address, options=options) as channel:
        stub = TableServiceStub(channel)
        if kind == "Watch":
            stream = stub.Watch(
                pb.WatchRequest(table_id=table), metadata=bearer(tables.token("zed"))
            )
        else:
            stream = raw_link(tables, "zed", stub)
            await stream.write(pb.LinkRequest(calls=[watch_call(tables, 1, table, "zed")]))

        while not (last := (await tables.view(table, "yan")).table).HasField("ending"):
            if kind == "Link":
                await stream.write(pb.LinkRequest())
            await asyncio.sleep(0.3)

        versions = []
        while last.version not in versions:
            response = await stream.read()
            if kind == "Link":
                versions += [TableView.FromString(u.table).version for u in response.updates]
            elif response.HasField("view"):
                versions.append(response.view.table.version)

    assert versions == sorted(versions)
    assert len(versions) < (last.version - versions[0]) / 2


async def test_a_client_that_watches_and_unwatches_without_reading_is_no_longer_read(
    tables, monkeypatch
):
    monkeypatch.setattr(link_session, "_player_calls", RateLimit(1_000, 100_000))
    table, taken = await tables.open(), 0
    await tables.on_turn(table)
    watch = pb.WatchRequest(table_id=table, spectate=True)

    async def batches():
        nonlocal taken
        while taken < 3 * MAX_UNANSWERED_CALLS:
            taken += 1
            calls = [pb.LinkCall(id=taken, watch=watch), pb.LinkCall(id=taken, unwatch=True)]
            yield pb.LinkRequest(calls=calls)

    caller = tables.tokens.verify(tables.token("zed"))
    session = LinkSession(tables.servers[0].host, tables.tokens, caller)
    async with aclosing(session.serve(batches())) as responses:
        await anext(responses)
        assert taken == MAX_UNANSWERED_CALLS + 1


async def test_a_client_that_leaves_many_views_unread_still_has_its_calls_read(tables, monkeypatch):
    monkeypatch.setattr(link_session, "_MANY_VIEWS", 0)
    table, all_read = await tables.open(), asyncio.Event()
    await tables.on_turn(table)
    watch = pb.WatchRequest(table_id=table, spectate=True)

    async def batches():
        for number in range(1, 5):
            yield pb.LinkRequest(calls=[pb.LinkCall(id=number, watch=watch)])
        all_read.set()
        await asyncio.Event().wait()

    caller = tables.tokens.verify(tables.token("zed"))
    session = LinkSession(tables.servers[0].host, tables.tokens, caller)
    async with aclosing(session.serve(batches())) as responses, asyncio.timeout(30):
        first = await anext(responses)
        assert list(first.updates[0].watch_ids) == [1]
        await all_read.wait()
        assert list((await anext(responses)).updates[0].watch_ids) == [2, 3, 4]


async def test_one_caller_cannot_fill_a_tables_gallery(tables):
    table = await tables.open()
    streams = [tables.watch(table, "zed", spectate=True) for _ in range(MAX_SPECTATORS_PER_CALLER)]
    for stream in streams:
        assert (await stream.read()).HasField("view")

    with pytest.raises(grpc.aio.AioRpcError) as refused:
        await tables.watch(table, "zed", spectate=True).read()

    assert refused.value.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
    assert (await tables.watch(table, "yan", spectate=True).read()).HasField("view")


async def test_the_players_take_none_of_the_spectators_places(tables, monkeypatch):
    monkeypatch.setattr(watchers, "MAX_SPECTATORS", 2)
    table, streams = await tables.open(), []
    for player in (*PLAYERS, "yan", "zed"):
        streams.append(tables.watch(table, player))
        assert (await streams[-1].read()).HasField("view")

    with pytest.raises(grpc.aio.AioRpcError, match="RESOURCE_EXHAUSTED"):
        await tables.watch(table, "xavier").read()


async def test_entropy_that_comes_together_shares_a_record_and_each_call_has_its_own_answer(tables):
    table = await tables.open()
    _, view = await tables.on_turn(table)
    link = raw_link(tables)
    sent = [("ann", b"a" * 32), ("zed", b"z" * 32), ("bob", b"b" * 32), ("ann", b"x" * 32)]
    request = {"table_id": table, "secret_hash": view.table.next_secret_hash}
    calls = [
        pb.LinkCall(id=n, token=tables.token(player), add_entropy=request | {"entropy": entropy})
        for n, (player, entropy) in enumerate(sent, 1)
    ]

    await link.write(pb.LinkRequest(calls=calls))

    answers = [
        reply.failure.reason or SeatView.FromString(reply.you).entropy
        for reply in (await link.read()).replies
    ]
    assert answers == [b"a" * 32, "NOT_SEATED", b"b" * 32, "ENTROPY_ALREADY_ADDED"]
    assert [event.seat for event in (await tables.steps(table))[-1].events] == [0, 1]


async def test_a_relays_watch_keeps_no_token_and_its_calls_end_with_the_tokens_life(
    tables, monkeypatch
):
    table = await tables.open()
    await tables.on_turn(table)
    batches = asyncio.Queue()

    async def sent():
        while True:
            yield pb.LinkRequest(calls=[await batches.get()])

    relay = tables.tokens.verify(tables.token("gateway", Role.SERVICE))
    session = LinkSession(tables.servers[0].host, tables.tokens, relay)
    async with aclosing(session.serve(sent())) as responses:
        batches.put_nowait(watch_call(tables, 1, table, "bob"))
        assert (await anext(responses)).updates
        caller = session.watches[1].caller
        assert (caller.player_id, caller.token) == ("bob", "")

        monkeypatch.setattr(link_session, "now_ms", lambda: caller.expires_at_ms)
        batches.put_nowait(pb.LinkCall(id=2, watch_id=1, get_view={"table_id": table}))
        while not (replies := (await anext(responses)).replies):
            pass
        assert replies[0].failure.reason == "TOKEN_EXPIRED"


def test_a_view_that_ends_a_pause_is_never_sent_before_it():
    outbox = Outbox()
    caller = Caller("ann", Role.PLAYER, expires_at_ms=0)
    watches = [LinkSubscriber(outbox, pb.LinkCall(id=n), caller, 0) for n in range(1, 2_001)]
    for watch in watches:
        watch.show(Public(b"old", 1), b"")
    watches[-1].pause()

    sending = outbox.empty()
    sent = [next(sending)]
    watches[-1].show(Public(b"new", 2), b"")
    sent += [*sending, *outbox.empty()]

    assert sent[-2].notices and [update.table for update in sent[-1].updates] == [b"new"]
