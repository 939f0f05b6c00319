"""No call's cost, and no background job's, grows with what is merely stored."""

from datetime import timedelta
from unittest.mock import AsyncMock

import pytest

from cardhall.v1 import desk_pb2, feed_pb2, replay_pb2, scoring_pb2
from cardhall_domain.table import commands as c
from cardhall_log import PARTITIONS
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database import reading, writing
from cardhall_scoring import schema
from cardhall_scoring.chips.restored import declare
from cardhall_scoring.chips.unopened import refund_unopened
from cardhall_scoring.feed import pages
from cardhall_scoring.pruning import prune
from cardhall_scoring.requests import page_token
from cardhall_scoring.signing_keys import PublishedKeys
from cardhall_scoring.store import Store
from tests.scoring.aged import SOLO_OPTIONS, age, time_of
from tests.scoring.helpers import after_round, in_round
from tests.scoring.replay.reader import Reader
from tests.support.feed import Consumer
from tests.support.journal import START
from tests.support.query_plans import heavy_statements, plan_faults, recording
from tests.support.scoring import eventually, id_of

STORED = 10_000
"""Of each kind of row."""
MOST_ROWS_READ = 2_500

MAY_READ_EVERYTHING = {
    "chips.audit": "It checks the whole ledger",
    "continuity.close_diverged_tables": "It runs only when the log has gone back",
    "metrics.report_size": "It scans two of SQLite's pragmas, of one row each",
}
MAY_SORT = {"chips.unopened.refund_unopened": "It sorts only stuck stakes"}
MAY_READ_MUCH = {"rebuild._read": "It reads all of the one table that it replays"}
SMALL_TABLES = ("scoring_cursors", "scoring_journals", "scoring_feed_head")
BACKGROUND_WORK = (
    "fold.stream",
    "continuity.close_diverged_tables",
    "chips.stakes.sweep",
    "tallies.save_tallies",
    "chips.unopened.refund_unopened",
    "chips.restored.forgotten",
    "metrics.report_frozen",
    "journals.follower.refill",
    "journals.follower.trim",
    "journals.spends.note_stragglers",
    "feed.pages.trim",
    "pruning._delete",
)
RPCS = [
    f"{module}.{method.name}"
    for module, proto in (
        ("api", scoring_pb2),
        ("replay.api", replay_pb2),
        ("feed.api", feed_pb2),
        ("desk.api", desk_pb2),
    )
    for service in proto.DESCRIPTOR.services_by_name.values()
    for method in service.methods
    # These run an audit in a task of its own, only insert a row, and have a test below.
    if method.name not in ("WatchAudit", "RecordOperation", "ListSigningKeys")
]


async def play(hall):
    """A rated match, a solo game, a cash table that one has left, and a frozen table."""
    match = await hall.staked(hall.table(None, 2, {"rounds": "8"}, stake=10, season="s7"))
    cash = await hall.staked(hall.table("holdem", 3, stake=100_000))
    cash.play(until=after_round(1)).run(c.Leave(cash.now, "p2"))
    frozen = hall.table(stake=10, at=now_ms() + 3_600_000)
    await hall.stake(frozen, "p0", frozen.table.seats[0].hold, 10)
    for journal in (cash.play(until=in_round(3)), hall.table(None, 1).play(), frozen, match.play()):
        await hall.publish(journal)
    await hall.ended(match)
    return match, cash, frozen


async def two_pages(hall, rpc, **fields):
    first = await hall.call(rpc, **fields)
    assert first.next_page_token, rpc
    await hall.call(rpc, page_token=first.next_page_token, **fields)


async def read_as_players(hall, long_table):
    await two_pages(hall, "GetResult", by="grinder", table_id=long_table)
    assert await hall.refusal("GetResult", by="regular", table_id=long_table) == "NOT_SEATED"
    await two_pages(hall, "ListResults", by="regular")
    await two_pages(hall, "ListResults", by="regular", skip_solo=True, skip_unplayed=True)
    await two_pages(hall, "ListLedgerEntries", by="regular")
    await hall.call("ListLedgerEntries", by="p0")
    oldest = page_token(STORED + 9)
    assert (await hall.call("ListLedgerEntries", by="regular", page_token=oldest)).entries
    oldest = page_token(time_of(9)["seconds"] * 1000, "", 0)
    assert (await hall.call("ListResults", by="regular", page_token=oldest)).sittings
    for player in ("regular", "grinder"):
        for first in (1, STORED // 2, STORED - 2):
            times = {"start_time": time_of(first), "end_time": time_of(first + 1)}
            assert (await hall.call("ListResults", by=player, **times)).sittings
    await hall.call("GetPlayers", player_ids=["regular", "guest1", "p0"])
    await two_pages(hall, "GetLeaderboard", game="in_turn")
    await two_pages(hall, "GetLeaderboard", game="in_turn", season="s7")
    await hall.call("GetPlayers", player_ids=["regular", "guest1"], season="s7")
    await two_pages(hall, "GetLeaderboard", game="in_turn", solo=True, options=SOLO_OPTIONS)
    for name in ("Reg", ""):
        await hall.call("SetDisplayName", by="regular", display_name=name)


async def replay(hall, match, cash, long_table):
    async with Reader(hall) as read:
        for table in (match, cash):
            for reader in ("rev", "p0"):
                await read.history(table, reader)
                await read.view(table, reader, 5)
                await read.proof(table, reader, 1)
                await read.export(table, reader)
        # Its chunks are empty, so this is refused once they have been read.
        await read.refusal("GetHistory", long_table, f"guest{STORED - 9}", round=STORED - 9)


async def move_chips(hall, cash):
    for _ in range(2):
        await hall.lobby("GrantChips", player_id="regular", amount=99, request_id="once")
        await hall.lobby("SpendChips", player_id="regular", amount=2, request_id="once")
        await hall.lobby("HoldStake", hold_id="kept", player_id="regular", amount=1)
    await hall.lobby("ReleaseStake", hold_id="kept")
    expiring = {"player_id": "regular", "amount": 1, "ttl": timedelta(milliseconds=1)}
    await hall.lobby("HoldStake", hold_id="expiring", **expiring)
    await hall.stake(cash, "regular", "unseated", 1)
    await hall.call("ResolveSettlement", hold_id="unseated")
    await hall.stake(hall.new_table_id(), "regular", "given up", 1)
    await hall.lobby("ReleaseStake", hold_id="given up", give_up_table=True)
    await hall.stake(hall.new_table_id(), "regular", "unopened", 1)
    await refund_unopened(Store(hall.engine), hall.log, 2**42)

    async def are_all_back():
        return await hall.balances("regular") == [100]

    await eventually(are_all_back)


async def operate(hall, match, frozen):
    for query in ("regular", "guest", "Gue"):
        await hall.call("FindPlayers", query=query)
    await hall.call("BanPlayer", player_id="guest2", duration=timedelta(days=1), memo="Why")
    await hall.call("RenamePlayer", player_id="guest2", display_name="Guest", lock=True)
    await hall.call("RevokeTokens", player_id="guest2")
    await hall.lobby("GrantChips", player_id="guest-0", amount=1, memo="Welcome")
    await hall.call("LinkGuest", by="guest5", guest_token=hall.tokens.mint("guest-0", "player", 60))
    await hall.call("ExportPlayer", by="guest5")
    await hall.call("ErasePlayer", player_id="guest5")
    await hall.call("ResolveSettlement", table_id=id_of(frozen))
    await two_pages(hall, "ListOperations")
    oldest = page_token(time_of(9)["seconds"] * 1000, 0)
    assert (await hall.call("ListOperations", page_token=oldest)).operations
    await hall.call("GetStatus")
    await hall.call("Audit")
    of_match = schema.rounds.c.table_id == id_of(match)
    await hall.tamper(schema.rounds.update().where(of_match).values(void=True))
    page = await hall.call("Rebuild", repair=True)
    while not any(each.repaired for each in page.differences):
        assert page.next_page_token
        page = await hall.call("Rebuild", repair=True, page_token=page.next_page_token)


async def work_the_desk(hall, long_table):
    await two_pages(hall, "ReviewSittings", player_id="regular")
    for player in ("regular", "grinder", "p0"):
        for times in ({}, {"start_time": time_of(9), "end_time": time_of(STORED // 2)}):
            await hall.call("ReviewSittings", player_id=player, **times)
            await hall.call("ListCounterparties", player_id=player, **times)
    for subject in ("regular", long_table):
        await two_pages(hall, "ListOperations", subject=subject)
    await hall.call("ListOperations", subject="p0")
    await hall.call("TakeBackChips", player_id="guest4", amount=1, request_id="a", reason="Why")


async def follow_the_feed(hall):
    """From its oldest page, from its newest, and with a cursor."""
    async with hall.watching(feed_pb2.WatchFeedRequest()) as feed:
        assert not (await anext(aiter(feed))).caught_up
    consumer = Consumer(hall, from_now=True)
    await consumer.catch_up()
    await hall.lobby("GrantChips", player_id="guest3", amount=1)
    assert await consumer.catch_up()
    assert await pages.trim(Store(hall.engine), now_ms()) == pages.PAGES_IN_A_TRIM


async def prune_the_long_table(hall, long_table):
    this = schema.tables.c.table_id == long_table
    result = scoring_pb2.TableResult(ended_at=time_of(STORED)).SerializeToString()
    await hall.tamper(schema.tables.update().where(this).values(result=result))
    await prune(Store(hall.engine), range(PARTITIONS), START + 1)
    assert not await hall.rows(schema.chunks.select().where(schema.chunks.c.table_id == long_table))


async def recover(hall):
    """From a restore, from a log that has gone back, and from one that is lost."""
    async with writing(hall.engine) as connection:
        await declare(connection, "olive", "")
    staked_since = hall.table(stake=10, at=now_ms()).play()
    await hall.publish(staked_since)
    await hall.ended(staked_since)
    await hall.stop()
    await hall.tamper(schema.cursors.update().values(last_hash=b"of a record that the log lost"))
    await hall.start()
    assert (await hall.call("SettleLostTables")).more
    await hall.stop()
    await hall.tamper(schema.cursors.update().values(identity="a lost log"))
    await hall.start()
    assert (await hall.call("SettleLostTables")).table_ids


@pytest.mark.slow
async def test_no_statement_scans_sorts_or_reads_much_of_an_old_database(
    hall, database_url, monkeypatch
):
    monkeypatch.setattr("cardhall_scoring.tallies.SAVED_EVERY_ROUNDS", 2)
    await hall.stop()
    long_table = await age(hall, STORED)
    await hall.tamper(schema.journals.update().values(refills_due=1))
    with recording("cardhall_scoring") as statements:
        await hall.start()
        match, cash, frozen = await play(hall)
        await read_as_players(hall, long_table)
        await replay(hall, match, cash, long_table)
        await move_chips(hall, cash)
        await operate(hall, match, frozen)
        await work_the_desk(hall, long_table)
        await follow_the_feed(hall)
        await prune_the_long_table(hall, long_table)
        await recover(hall)
        await hall.stop()

    unreached = [
        x for x in (*RPCS, *BACKGROUND_WORK) if not any(y.comes_from(x) for y in statements)
    ]
    assert unreached == []
    faults = await plan_faults(
        database_url, statements, allowed=MAY_READ_EVERYTHING | MAY_SORT, small_tables=SMALL_TABLES
    )
    faults += await heavy_statements(
        database_url,
        statements,
        most_rows=MOST_ROWS_READ,
        allowed=MAY_READ_EVERYTHING | MAY_READ_MUCH,
    )
    assert not faults, "\n".join(faults)


async def test_listing_the_signing_keys_reads_a_row_for_each_key_and_no_more(
    hall, database_url, monkeypatch
):
    # This hall has no table server to ask.
    monkeypatch.setattr(PublishedKeys, "_held_by_tables", AsyncMock(return_value=()))
    match = hall.table(None, 2, {"rounds": "3"}).play()
    await hall.publish(match)
    await hall.ended(match)
    with recording("cardhall_scoring") as statements:
        listed = await PublishedKeys(Store(hall.engine), hall.settings).list()
    own = [each for each in statements if each.comes_from("signing_keys.list")]
    assert own
    assert await plan_faults(database_url, own, small_tables=[schema.signing_keys.name]) == []
    async with reading(hall.engine) as connection:
        stored = (await connection.execute(schema.signing_keys.select())).all()
    assert len(stored) == len(listed.keys) == 1


async def test_a_range_of_time_finds_its_rounds_and_stays_among_many(hall):
    await hall.stop()
    await age(hall, 1_000)
    await hall.start()

    async def listed(player, first, last, **fields):
        times = {"start_time": time_of(first), "end_time": time_of(last)}
        return await hall.call("ListResults", by=player, **times, **fields)

    for first, last in ((1, 3), (499, 501), (377, 576), (377, 577), (990, 1_000)):
        (stay,) = (await listed("grinder", first, last)).sittings
        assert [each.round for each in stay.rounds] == list(range(first, last + 1))[:200]
        assert stay.more_rounds == (last - first >= 200)

    stays = schema.sittings.update().where(schema.sittings.c.player_id == "regular")
    for table_id, left_at in (("old5", None), ("old400", time_of(600)["seconds"] * 1000)):
        await hall.tamper(
            stays.where(schema.sittings.c.table_id == table_id).values(left_at=left_at)
        )
    found, token = [], ""
    for _ in range(4):
        page = await listed("regular", 500, 501, page_size=1, page_token=token)
        found += (each.sat_at.seconds for each in page.sittings)
        token = page.next_page_token
    assert (found, token) == ([time_of(x)["seconds"] for x in (501, 500, 400, 5)], "")


async def test_each_of_many_players_gets_their_latest_bests_however_many_another_has(hall):
    await hall.stop()
    await age(hall, 600)
    await hall.start()
    asked = ["regular", *(f"guest{number}" for number in range(1, 500))]
    players = (await hall.call("GetPlayers", player_ids=asked)).players
    assert [len(each.solo_bests) for each in players] == [50, *[1] * 499]
