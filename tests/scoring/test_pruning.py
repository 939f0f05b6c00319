import asyncio
import secrets

import pytest
from click.testing import CliRunner
from sqlalchemy import select

from cardhall_cli.main import main
from cardhall_domain.table import Ending
from cardhall_domain.table import commands as c
from cardhall_log import PARTITIONS, least_table_id, new_table_id, partition_of
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.clock import now_ms
from cardhall_runtime.settings import SettingsError, load
from cardhall_runtime.telemetry.metrics import total_of
from cardhall_scoring import metrics, pruning, schema
from cardhall_scoring.continuity import close_diverged_tables
from cardhall_scoring.pruning import DAY_MS, Place, prune, prune_some
from cardhall_scoring.replay.segments import TableSegments
from cardhall_scoring.settings import ScoringSettings
from cardhall_scoring.store import Store
from tests.scoring.backups import back_up, restore
from tests.scoring.helpers import after_round, forged, in_round, inflate_round
from tests.scoring.replay.reader import Reader
from tests.support.scoring import eventually, id_of, scoring_hall


def opened(hall, days_ago, *game, **terms):
    at = now_ms() - int(days_ago * DAY_MS)
    return hall.table(*game, at=at, table_id=new_table_id(at, secrets.token_bytes(8)), **terms)


async def finished(hall, journal):
    await hall.publish((await hall.staked(journal)).play())
    await hall.ended(journal)
    return journal


async def prune_a_week(hall):
    await prune(Store(hall.engine), range(PARTITIONS), now_ms() - 7 * DAY_MS)


async def command(hall, *words):
    address, keys = hall.replicas[0].address, hall.keys.reveal()
    env = {"CARDHALL_SCORING_ADDRESS": address, "CARDHALL_TOKEN_KEYS": keys}
    done = await asyncio.to_thread(CliRunner().invoke, main, words, env=env, catch_exceptions=False)
    return done.exit_code, " ".join(done.output.split())


async def in_the_archive(hall):
    return {table_id for (table_id,) in await hall.rows(select(schema.chunks.c.table_id))}


async def test_only_tables_that_ended_long_enough_ago_lose_their_records(hall, monkeypatch):
    monkeypatch.setattr(pruning, "CHUNKS_IN_A_BATCH", 2)
    old = [await finished(hall, opened(hall, days, stake=10)) for days in (7.1, 400)]
    recent = await finished(hall, opened(hall, 6.9))
    still_open, long_lived = (opened(hall, 30).play(until=in_round(3)) for _ in range(2))
    long_lived.run(c.End(now_ms() - DAY_MS, Ending.OPERATOR))
    frozen, resolved, frozen_after_its_end = (opened(hall, 30).play() for _ in range(3))
    for journal in (frozen, resolved):
        await hall.append(journal, *forged(journal.records, inflate_round(2)))
    await hall.append(frozen_after_its_end, *frozen_after_its_end.records, b"junk")
    await hall.publish(still_open)
    await hall.publish(long_lived)
    await hall.ended(long_lived)
    assert (await hall.frozen(frozen_after_its_end)).result.HasField("ending")
    await hall.call("ResolveSettlement", table_id=id_of(resolved))
    await hall.stop()
    before, counted = await back_up(hall), total_of(metrics.PRUNED)

    await asyncio.gather(prune_a_week(hall), prune_a_week(hall))

    kept = (recent, still_open, long_lived, frozen, resolved, frozen_after_its_end)
    assert await in_the_archive(hall) == set(map(id_of, kept))
    assert total_of(metrics.PRUNED) - counted == len(old)
    after = await back_up(hall)
    assert [x.name for x in before if before[x] != after[x]] == [
        "scoring_archive",
        "scoring_tables",
    ]
    gone = set(map(id_of, old))
    assert after[schema.chunks] == [x for x in before[schema.chunks] if x["table_id"] not in gone]
    assert {x["table_id"] for x in after[schema.tables] if x not in before[schema.tables]} == gone


@pytest.mark.slow
async def test_scoring_prunes_by_itself_only_when_it_is_told_to(nats_url, database_url):
    async with scoring_hall(nats_url, database_url, streams=2) as hall:
        old = []
        while len({hall.log.stream_of(id_of(each)) for each in old}) < 2:
            old.append(await finished(hall, opened(hall, 4_000)))
        recent = await finished(hall, opened(hall, 29))
        await hall.stop()
        await hall.start()
        await hall.caught_up()
        everything = await in_the_archive(hall)
        assert everything > set(map(id_of, (*old, recent)))

        await hall.stop()
        hall.settings = hall.settings.model_copy(update={"archive_keep_days": 30})
        await hall.start()

        async def are_gone():
            return await in_the_archive(hall) == everything - set(map(id_of, old))

        await eventually(are_gone)


@pytest.mark.slow
async def test_a_clock_that_has_jumped_ahead_prunes_nothing_early(hall, monkeypatch):
    recent, _ = [await finished(hall, opened(hall, days)) for days in (1, 8)]
    monkeypatch.setattr(pruning, "now_ms", lambda: now_ms() + 365 * DAY_MS)
    passes = asyncio.Queue()

    async def noting(*arguments):
        passes.put_nowait(await prune(*arguments))

    monkeypatch.setattr(pruning, "prune", noting)
    job = asyncio.create_task(pruning.keep_pruning(Store(hall.engine), hall.log, 0, 7))
    await passes.get()
    job.cancel()

    assert await in_the_archive(hall) == {id_of(recent)}


@pytest.mark.parametrize("days", ["0", "6", "-1", "30d", "7.5"])
def test_the_least_that_may_be_kept_is_a_week(days, monkeypatch):
    monkeypatch.setenv("CARDHALL_TOKEN_KEYS", KeyList.generate().reveal())
    monkeypatch.setenv("CARDHALL_ARCHIVE_KEEP_DAYS", " 7 ")
    assert load(ScoringSettings).archive_keep_days == 7

    monkeypatch.setenv("CARDHALL_ARCHIVE_KEEP_DAYS", days)
    with pytest.raises(SettingsError, match=r"CARDHALL_ARCHIVE_KEEP_DAYS: .*(equal to 7|integer)"):
        load(ScoringSettings)


@pytest.mark.slow
async def test_a_pruned_table_says_so_and_all_else_reads_as_before(hall, tmp_path):
    match = await finished(hall, opened(hall, 30, stake=10))
    recent = await finished(hall, opened(hall, 1, stake=10))
    asked = [
        ("GetResult", {"table_id": id_of(match)}),
        ("ListResults", {"by": "p0"}),
        ("ListLedgerEntries", {"by": "p0"}),
        ("ExportPlayer", {"by": "p0"}),
        ("ReviewSittings", {"player_id": "p0"}),
        ("ListCounterparties", {"player_id": "p0"}),
        ("Audit", {}),
    ]
    before = [await hall.call(rpc, **fields) for rpc, fields in asked]

    await prune_a_week(hall)

    result, results, _, export, review, *_ = before
    for each in (result, results.sittings[1], export.sittings[1], review.sittings[1].sitting):
        each.result.pruned = True
    assert [await hall.call(rpc, **fields) for rpc, fields in asked] == before
    calls = {
        "GetHistory": {},
        "GetViewAt": {"version": 5},
        "GetDealProof": {"round": 1},
        "ExportTable": {},
    }
    async with Reader(hall) as read:
        for rpc, fields in calls.items():
            for by in ("p0", "rev", "olive"):
                assert await read.refusal(rpc, match, by, **fields) == "TABLE_PRUNED"
            assert await read.call(rpc, recent, "p0", **fields)
    rebuilt = await hall.call("Rebuild", repair=True)
    assert (rebuilt.tables, rebuilt.pruned_tables, rebuilt.differences) == (2, 1, [])
    code, said = await command(hall, "admin", "rebuild")
    assert code == 0 and "pruned from the archive, and so not compared: 1." in said
    for words in (["replay"], ["replay", "--as", "id:p0"], ["export", "-o", str(tmp_path / "x")]):
        code, said = await command(hall, *words, id_of(match))
        assert code == 1 and "That table's records were deleted on 20" in said
    assert not (tmp_path / "x").exists()
    for words in (["history", "id:p0"], ["desk", "id:p0"]):
        code, said = await command(hall, *words, "--from", "2020-01-01")
        assert (code, said.count("records were deleted for their age")) == (0, 1), said
    await hall.call("ErasePlayer", player_id="p0")
    await hall.audited()


@pytest.mark.slow
async def test_the_desk_is_told_that_it_cannot_know_who_folded(hall):
    cash = await hall.staked(opened(hall, 30, "holdem", 3, stake=1_000))
    cash.play(until=lambda x: x.last_result and min(x.last_result.chips) <= -800)
    loser = cash.table.seats[min(range(3), key=cash.table.last_result.chips.__getitem__)].player
    cash.run(c.End(cash.now, Ending.OPERATOR))
    await hall.publish(cash)
    await hall.ended(cash)
    before = await hall.call("ListCounterparties", player_id=loser)

    await prune_a_week(hall)

    after = await hall.call("ListCounterparties", player_id=loser)
    assert (before.folds_pruned, after.folds_pruned) == (False, True)
    assert after.lost == before.lost >= 800


async def test_a_table_that_is_half_pruned_is_never_read_as_a_shorter_one(hall, monkeypatch):
    monkeypatch.setattr(pruning, "CHUNKS_IN_A_BATCH", 6)
    journal = await finished(hall, opened(hall, 30, None, 2, {"rounds": "12"}))
    store, partition = Store(hall.engine), partition_of(id_of(journal))
    tables = [await TableSegments.open(store, hall.log, id_of(journal), "") for _ in range(2)]
    readings = [table.from_round(first) for table, first in zip(tables, (0, 8), strict=True)]
    for reading in readings:
        await anext(reading)
    stored = len(await hall.rows(schema.chunks.select()))

    start, end = (least_table_id(partition, at) for at in (0, now_ms()))
    assert await prune_some(store, Place(start), end, now_ms())

    assert len(await hall.rows(schema.chunks.select())) == stored - 6
    for reading in readings:
        with pytest.raises(HallError, match="records were deleted on 20"):
            [each async for each in reading]
    assert not (await hall.call("Rebuild")).differences
    await prune_a_week(hall)
    assert not await in_the_archive(hall)


async def test_the_mark_cannot_hide_a_recent_table_from_a_rebuild(hall):
    await finished(hall, opened(hall, 1))
    await hall.tamper(schema.tables.update().values(pruned_at=now_ms() + 30 * DAY_MS))

    (difference,) = (await hall.call("Rebuild")).differences

    assert "too recent" in difference.detail


@pytest.mark.slow
async def test_nothing_is_paid_twice_or_lost_when_the_log_is_read_again_or_sql_is_restored(hall):
    journal = await hall.staked(opened(hall, 30, stake=10))
    await hall.publish(journal.play(until=after_round(1)))
    await hall.result(journal, lambda answer: answer.rounds)
    in_mid_match = await back_up(hall)
    await hall.publish(journal.play())
    await hall.ended(journal)
    await prune_a_week(hall)
    paid, pruned = await hall.balances("p0", "p1"), await back_up(hall)

    for backup, has_records in ((pruned, False), (in_mid_match, True)):
        await restore(hall, backup)
        await hall.stop()
        await hall.tamper(schema.cursors.update().values(sequence=1, unread=1))
        await hall.start()
        await hall.caught_up()

        assert (id_of(journal) in await in_the_archive(hall)) == has_records
        assert not (await hall.ended(journal)).result.frozen
        assert await hall.balances("p0", "p1") == paid
        assert not (await hall.call("SettleLostTables")).more
        assert not (await hall.call("Rebuild")).differences
        assert (await hall.audited()).open_holds == 0


@pytest.mark.slow
async def test_a_pruned_table_still_shows_how_far_a_log_that_went_back_is_sound(hall):
    playing = opened(hall, 30).play(until=in_round(2))
    await hall.publish(playing)
    journal = await finished(hall, opened(hall, 30))
    await prune_a_week(hall)

    divergence = await close_diverged_tables(Store(hall.engine), hall.log, 0)

    assert divergence == (hall.sequences[id_of(journal)][-1], {})
