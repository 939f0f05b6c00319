"""What the feed says, to whom, and for how long."""

import asyncio

import pytest

from cardhall.v1.feed_pb2 import FeedEvent, WatchFeedRequest
from cardhall_client import Client
from cardhall_domain.table import Leaving
from cardhall_domain.table import commands as c
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.clock import now_ms
from cardhall_scoring import schema
from cardhall_scoring.feed import api, pages, publisher
from cardhall_scoring.feed.outbox import emit, player_changed
from cardhall_scoring.store import Store
from tests.scoring.helpers import after_round, call_off, forfeit, in_round
from tests.support.feed import Consumer, balances, differences, stored
from tests.support.scoring import eventually, id_of

Change = FeedEvent.Change


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(publisher, "_WATCHED_INTERVAL_S", 0.01)


def kinds_at(table, events):
    own = (x for x in events if x.table_id == id_of(table) and x.kind < FeedEvent.KIND_LEDGER_ENTRY)
    return [FeedEvent.Kind.Name(x.kind).rpartition("_")[2].lower() for x in own]


def renamed(*players):
    return [player_changed(player, Change.WHAT_NAME) for player in players]


async def tell(hall, *players):
    async with Store(hall.engine).writing() as connection:
        await emit(connection, renamed(*players))


async def refusal_of(consumer):
    with pytest.raises(HallError) as refused:
        await consumer.catch_up()
    return refused.value.reason


async def test_play_is_told_in_order_as_it_is_stored_and_can_be_filtered_and_split(hall):
    match = await hall.staked(hall.table(None, 3, stake=10))
    forfeit(match.play(until=in_round(2)), "p1").play()
    cash = await hall.staked(hall.table("holdem", 3, stake=100_000))
    cash.play(until=after_round(1)).run(c.Leave(cash.now, "p2", Leaving.FORFEIT))
    call_off(cash.play(until=in_round(3)))
    solo, unstaked = hall.table(None, 1).play(), hall.table(stake=10).play()
    for journal in (unstaked, cash, solo, match):
        await hall.publish(journal)
    result = await hall.ended(match)
    await hall.lobby("SetDisplayName", player_id="p0", display_name="Ann Smith")
    (before,) = (await hall.call("GetPlayers", player_ids=["p0"])).players
    await hall.call("ErasePlayer", player_id="p0")

    events = await Consumer(hall).catch_up()

    facts = await stored(hall.engine)
    assert differences(events, facts) == []
    # The chaos run relies on that check.
    for kind in (
        FeedEvent.KIND_ROUND_SCORED,
        FeedEvent.KIND_TABLE_ENDED,
        FeedEvent.KIND_LEDGER_ENTRY,
    ):
        one = next(each for each in events if each.kind == kind)
        assert differences([each for each in events if each is not one], facts)
        assert differences([*events, one], facts)
    assert differences(events[::-1], facts)
    assert " ".join(kinds_at(match, events)) == (
        "opened seated seated seated scored scored left scored ended"
    )
    assert kinds_at(unstaked, events) == ["frozen"]
    left = {(x.table_id, x.player_id) for x in events if x.kind == FeedEvent.KIND_PLAYER_LEFT}
    assert left >= {(id_of(match), "p1"), (id_of(cash), "p2")}
    (ended,) = (x.ended for x in events if x.ended.result.table_id == id_of(match))
    assert dict(ended.paid) == {each.player_id: each.paid for each in result.payouts}
    assert [balances(events)[x] for x in ("p0", "p1")] == await hall.balances("p0", "p1")
    changes = {x.change.what: x.change for x in events if x.player_id == "p0" and x.change.what}
    assert list(changes)[2:] == [Change.WHAT_NAME, Change.WHAT_ERASED]
    assert [changes[Change.WHAT_RATING].rating] == list(before.ratings)
    assert [changes[Change.WHAT_SOLO_BEST].solo_best] == list(before.solo_bests)
    assert b"Smith" not in b"".join(each.SerializeToString() for each in events)

    wanted = [FeedEvent.KIND_TABLE_ENDED, FeedEvent.KIND_TABLE_FROZEN]
    assert await Consumer(hall, kinds=wanted).catch_up() == [x for x in events if x.kind in wanted]
    parts = [await Consumer(hall, part=n, parts=3).catch_up() for n in range(3)]
    assert sorted(x.id for part in parts for x in part) == sorted(x.id for x in events)
    assert max(map(len, parts)) < len(events)
    assert sorted(kinds_at(match, part) for part in parts) == [[], [], kinds_at(match, events)]
    assert sum(bool(balances(part)["p0"]) for part in parts) == 1


async def test_a_table_is_said_to_be_frozen_once_and_a_worse_solo_game_changes_nobody(hall):
    frozen = hall.table(stake=10).play()
    await hall.publish(frozen, 2)
    await hall.frozen(frozen)
    await hall.publish(frozen)
    for _ in range(2):
        await hall.publish(hall.table(None, 1, seed=7).play())
    await hall.caught_up()
    events = await Consumer(hall).catch_up()
    assert kinds_at(frozen, events) == ["frozen"]
    assert [x.change.what for x in events if x.change.what] == [Change.WHAT_SOLO_BEST]


async def test_what_staff_do_to_a_player_is_told_and_a_name_set_again_is_not(hall):
    consumer = Consumer(hall)

    async def changes_by(rpc, **fields):
        await hall.call(rpc, player_id="ann", **fields)
        return {x.change.what for x in await consumer.catch_up() if x.player_id == "ann"}

    assert await changes_by("SetDisplayName", display_name="Ann") == {Change.WHAT_NAME}
    assert await changes_by("SetDisplayName", display_name="Ann") == set()
    assert await changes_by("BanPlayer", duration={"seconds": 60}) == {Change.WHAT_BAN}
    assert await changes_by("RevokeTokens") == {Change.WHAT_TOKENS}
    assert await changes_by("RenamePlayer", display_name="Bea", lock=True) == {
        Change.WHAT_NAME,
        Change.WHAT_NAME_LOCK,
    }


async def test_a_transaction_that_commits_after_a_later_one_is_not_skipped(hall):
    if hall.engine.dialect.name == "sqlite":
        pytest.skip("SQLite has one writer at a time")
    consumer = Consumer(hall)
    async with Store(hall.engine).writing() as slow:
        await emit(slow, renamed("first to begin"))
        await tell(hall, "first to commit")
        assert [x.player_id for x in await consumer.catch_up()] == ["first to commit"]
    await hall.start()
    assert [x.player_id for x in await consumer.catch_up()] == ["first to begin"]


async def test_replicas_that_race_to_write_and_publish_give_every_consumer_the_same_feed(
    hall, monkeypatch
):
    monkeypatch.setattr(pages, "_PAGE_BYTES", 200)
    monkeypatch.setattr(pages, "_READ_BYTES", 500)
    await hall.start()
    await hall.lobby("GrantChips", player_id="ann", amount=5)
    eager = Consumer(hall)

    async def churn(worker):
        for number in range(4):
            hall.replicas.reverse()
            request = {"player_id": "ann", "amount": 5, "request_id": f"{worker}/{number}"}
            await hall.lobby("GrantChips", **request)
            await hall.lobby("SpendChips", **request)
            await pages.publish(Store(hall.engine))

    writing = asyncio.gather(*map(churn, range(5)))
    while not writing.done():
        await eager.catch_up()
    await writing
    assert await hall.refusal("SpendChips", player_id="ann", amount=6, request_id="no")
    await eager.catch_up()

    assert eager.events == await Consumer(hall).catch_up()
    assert differences(eager.events, await stored(hall.engine)) == []
    assert min(balances(eager.events[:n])["ann"] for n in range(1, len(eager.events))) == 5


async def test_a_cursor_ages_out_only_once_an_event_after_it_is_gone(hall):
    behind, abreast = Consumer(hall), Consumer(hall, kinds=[FeedEvent.KIND_TABLE_ENDED])
    await behind.catch_up()
    await tell(hall, "old")
    await abreast.catch_up()
    assert await pages.trim(Store(hall.engine), now_ms() - 60_000) == 0
    assert await pages.trim(Store(hall.engine), now_ms() + 1) == 1

    assert await refusal_of(behind) == "CURSOR_EXPIRED"
    await tell(hall, "new")
    assert await refusal_of(behind) == "CURSOR_EXPIRED"
    for cursor in (abreast.cursor, f" {abreast.cursor}\n", ""):
        assert [x.player_id for x in await Consumer(hall, cursor).catch_up()] == ["new"]


async def test_a_feed_that_nobody_reads_is_trimmed_by_itself(hall, monkeypatch):
    monkeypatch.setattr(publisher, "_UNWATCHED_INTERVAL_S", 0.02)
    await hall.stop()
    hall.settings = hall.settings.model_copy(update={"feed_keep_s": 0})
    await hall.start()
    await tell(hall, "ann")

    async def is_empty():
        return not any(
            [await hall.rows(x.select()) for x in (schema.feed_outbox, schema.feed_pages)]
        )

    await eventually(is_empty)


@pytest.mark.slow
async def test_a_consumer_that_stops_reading_is_not_read_ahead_for_and_then_misses_nothing(
    hall, monkeypatch
):
    reads, read = [], pages.read
    monkeypatch.setattr(pages, "read", lambda *a, **k: reads.append(None) or read(*a, **k))
    players = [f"{number:05}".ljust(10_000) for number in range(3_000)]
    await tell(hall, *players)
    async with hall.watching(WatchFeedRequest()) as feed:
        batches = aiter(feed)
        heard = list((await anext(batches)).events)
        await hall.lobby("GrantChips", player_id="ann", amount=1)
        reads_while_stopped = len(reads)
        while len(heard) <= len(players):
            heard += (await anext(batches)).events
    assert reads_while_stopped < len(reads) / 2
    assert [x.player_id for x in heard] == [*players, "ann"]


async def test_bad_requests_and_too_many_streams_are_refused_by_name(hall, monkeypatch):
    for cursor in ("nonsense", "AAAA", "é", "A" * 32 * 7, "_" * 32):
        assert await refusal_of(Consumer(hall, cursor)) == "BAD_CURSOR"
    assert await refusal_of(Consumer(hall, "A" * 32)) == "CURSOR_UNKNOWN"
    for fields in ({"kinds": [0]}, {"kinds": [99]}, {"part": 1}, {"parts": 1_025}):
        assert await refusal_of(Consumer(hall, **fields)) == "BAD_REQUEST"
    monkeypatch.setattr(api, "MAX_STREAMS", 1)
    await hall.start()
    async with hall.watching(WatchFeedRequest()) as feed:
        await anext(aiter(feed))
        assert await refusal_of(Consumer(hall)) == "TOO_MANY_REQUESTS"

    async def is_let_in():
        return await Consumer(hall).catch_up() == []

    await eventually(is_let_in)


@pytest.mark.slow
async def test_a_stream_ends_when_its_token_runs_out(hall, monkeypatch):
    monkeypatch.setattr(api, "_HEARTBEAT_S", 0.05)
    with pytest.raises(HallError) as ended:
        async with hall.watching(WatchFeedRequest(), valid_s=1) as feed:
            _ = [batch async for batch in feed]
    assert ended.value.reason == "TOKEN_EXPIRED"


async def test_the_sdk_follows_from_now_across_a_restart(hall):
    await tell(hall, "before")
    address = hall.replicas[0].address
    async with Client(scoring=address) as client:
        studio = client.studio(hall.tokens.mint("shop", Role.SERVICE, 3_600))
        feed = studio.feed(from_now=True)

        async def next_entries():
            while not (batch := await anext(feed)).events:
                pass
            return [(x.entry.amount, x.entry.request_id) for x in batch.events]

        assert not (await anext(feed)).events
        assert await studio.grant("ann", 9, request_id="gift", memo="Welcome") == 9
        assert await next_entries() == [(9, "gift")]
        await hall.stop()
        hall.settings = hall.settings.model_copy(update={"listen": address})
        await hall.start()
        assert await studio.spend("ann", 4, request_id="hat", memo="A hat") == 5
        assert await next_entries() == [(-4, "hat")]
        await feed.aclose()
