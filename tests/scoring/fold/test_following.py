import asyncio
import random

import pytest
from sqlalchemy import func, select

from cardhall.v1.log_pb2 import Record
from cardhall_domain.rules import Catalog
from cardhall_domain.table import commands as c
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.database import open_engine
from cardhall_scoring import schema
from cardhall_scoring.archive import records_of
from cardhall_scoring.fold.saving import Overtaken
from cardhall_scoring.fold.stream import StreamFold
from cardhall_scoring.pacing import Pacer
from cardhall_scoring.store import Store
from tests.scoring.helpers import (
    after_round,
    alarms,
    forged,
    in_round,
    inflate_round,
    points_played,
    points_stored,
)
from tests.support.games import AllAtOnce, InTurn
from tests.support.scoring import eventually, id_of, scoring_hall


class NextRules(InTurn):
    version = 2


async def staked_matches(hall, count):
    options = {"rounds": "4"}
    tables = [hall.table(AllAtOnce(), 2, options, stake=10) for _ in range(count)]
    return [(await hall.staked(journal)).play(mischief=0.1) for journal in tables]


async def publish_mixed(hall, journals, chance, pause_s=0):
    unfinished = list(journals)
    while unfinished:
        journal = chance.choice(unfinished)
        if not await hall.publish(journal, chance.randint(1, 4)):
            unfinished.remove(journal)
        await asyncio.sleep(pause_s)


async def check_scored_once(hall, journals):
    for journal in journals:
        assert points_stored(await hall.ended(journal)) == points_played(journal)
        assert await records_of(hall.engine, hall.log, id_of(journal)) == journal.records
    report = await hall.audited()
    assert (report.open_holds, report.sum_of_balances) == (0, 20 * len(journals))
    (rating,) = (await hall.call("GetPlayers", by="p0")).players[0].ratings
    assert rating.matches == sum(bool(points_played(journal)) for journal in journals)
    assert not (await hall.call("Rebuild")).differences


def bare_fold(hall, store):
    """With no lease, as in a replica that does not know yet that it has lost its own."""
    return StreamFold(store, hall.log, hall.games, hall.settings, Pacer(), set().add, 0).run()


async def test_real_games_are_scored_as_they_were_played(hall):
    journals = [
        hall.table("oh_hell", 3, {"rounds": "2"}).play(mischief=0.1),
        hall.table("hearts").play(until=after_round(1)),
        hall.table("crazy_eights").play(until=after_round(1)),
    ]
    await publish_mixed(hall, journals, random.Random(1))
    await hall.caught_up()
    for journal in journals:
        answer = await hall.result(journal)
        assert points_stored(answer) == points_played(journal) != []
        assert answer.result.totals == [seat.score for seat in journal.table.seats]


async def test_a_fold_cancelled_at_any_point_scores_each_round_once(hall, database_url):
    chance = random.Random(2)
    journals = await staked_matches(hall, 5)
    await hall.stop()
    publishing = asyncio.create_task(publish_mixed(hall, journals, chance, 0.01))
    while not publishing.done():
        store = Store(open_engine(database_url))
        folding = asyncio.create_task(bare_fold(hall, store))
        await asyncio.sleep(chance.uniform(0, 0.12))
        while folding.cancel():
            await asyncio.wait([folding], timeout=1)
        assert folding.cancelled()
        await store.engine.dispose()
    await publishing
    await hall.start()
    await check_scored_once(hall, journals)


async def test_a_fold_that_has_been_overtaken_saves_nothing(hall, database_url):
    journals = await staked_matches(hall, 3)
    await hall.stop()
    revision = select(schema.cursors.c.revision)
    before = await hall.rows(revision)
    store = Store(open_engine(database_url))
    stale = asyncio.create_task(bare_fold(hall, store))

    async def claims(count):
        return await hall.rows(revision) == [((before[0][0] if before else 0) + count,)]

    await eventually(lambda: claims(1))
    await hall.start()
    await eventually(lambda: claims(2))
    await publish_mixed(hall, journals, random.Random(3))
    with pytest.raises(Overtaken):
        await stale
    await store.engine.dispose()
    await check_scored_once(hall, journals)


async def test_replicas_that_come_and_go_score_each_round_once(nats_url, database_url):
    async with scoring_hall(nats_url, database_url, streams=4, replicas=2) as hall:
        journals = await staked_matches(hall, 6)
        publishing = asyncio.create_task(publish_mixed(hall, journals, random.Random(4), 0.01))
        while not publishing.done():
            await hall.start()
            await asyncio.sleep(0.4)
            await hall.replicas.pop(0).stop()
        await publishing
        await check_scored_once(hall, journals)


@pytest.mark.postgres
async def test_scoring_waits_for_its_database_and_catches_up(nats_url, own_postgres):
    async with scoring_hall(nats_url, own_postgres.new_database()) as hall:
        journals = await staked_matches(hall, 3)
        await hall.publish(journals[0], 12)
        await hall.result(journals[0])
        await asyncio.to_thread(own_postgres.stop)
        await hall.start()
        await publish_mixed(hall, journals, random.Random(5))
        assert await hall.refusal("GetPlayers") == "DATABASE_UNAVAILABLE"
        await asyncio.to_thread(own_postgres.start)
        await check_scored_once(hall, journals)


async def test_scoring_waits_for_nats_and_takes_stakes_meanwhile(own_nats, database_url):
    async with scoring_hall(own_nats.url, database_url) as hall:
        await hall.caught_up()
        journals = [hall.table(AllAtOnce(), 2, {"rounds": "4"}, stake=10) for _ in range(2)]
        seats = [(journal, seat) for journal in journals for seat in journal.table.seats]
        for _, seat in seats:
            await hall.lobby("GrantChips", player_id=seat.player, amount=10)
        own_nats.stop()
        for journal, seat in seats:
            await hall.hold_and_bind(journal, seat.player, seat.hold, 10)
        journals = [journal.play(mischief=0.1) for journal in journals]
        own_nats.start()
        await hall.log.wait_ready()
        await publish_mixed(hall, journals, random.Random(6))
        await check_scored_once(hall, journals)


async def test_a_wrong_score_freezes_that_table_only_and_is_archived_all_the_same(hall, caplog):
    honest, crooked = hall.table().play(), hall.table().play()
    records = forged(crooked.records, inflate_round(2))
    await hall.append(crooked, *records[:-3])
    answer = await hall.frozen(crooked)
    await hall.stop()
    await hall.start()
    await hall.append(crooked, *records[-3:])
    await hall.publish(honest)

    assert points_stored(await hall.ended(honest)) == points_played(honest)
    assert await hall.result(crooked) == answer
    assert points_stored(answer) == points_played(crooked)[:1]
    assert "the rules score" in answer.result.frozen_reason
    for role in set(Role) - {Role.REVIEWER}:
        told = await hall.call("GetResult", by="p0", role=role, table_id=id_of(crooked))
        assert told.result.frozen and not told.result.frozen_reason
    assert not any("the rules score" in str(vars(record)) for record in caplog.records)
    assert alarms(caplog, "frozen") == [id_of(crooked)]
    await hall.log.trim(0, 10**9, 2**60)
    assert await records_of(hall.engine, hall.log, id_of(crooked)) == records


async def test_damaged_missing_and_misplaced_records_each_freeze_their_table(hall):
    other = hall.table().play().records

    def after_the_end(records):
        extra = Record.FromString(records[-1])
        extra.number += 1
        return [*records, extra.SerializeToString()]

    faults = [
        ("not a record", lambda records: [*records[:6], b"\xff\0", *records[6:]]),
        ("no format", lambda records: [b""]),
        ("record 6: it is missing", lambda records: records[:5] + records[6:]),
        ("before it are missing", lambda records: records[3:]),
        ("another table", lambda records: other),
        ("had ended", after_the_end),
    ]
    written = {}
    for words, spoil in faults:
        journal = hall.table().play()
        written[id_of(journal)] = words, spoil(journal.records)
        await hall.append(journal, *spoil(journal.records))
    await hall.caught_up()
    await hall.log.trim(0, 10**9, 2**60)
    for table_id, (words, records) in written.items():
        assert words in (await hall.frozen(table_id)).result.frozen_reason
        assert await records_of(hall.engine, hall.log, table_id) == records
    assert not (await hall.call("Rebuild")).differences


async def test_a_checkpoint_is_checked_against_the_rounds_before_a_restart(hall):
    def add_points(record):
        if record.checkpoint.rounds == 1:
            record.checkpoint.seats[0].score += 50

    journal = hall.table().play(until=in_round(2))
    so_far = len(journal.records)
    records = forged(journal.play(until=after_round(2)).records, add_points)
    await hall.append(journal, *records[:so_far])
    await hall.caught_up()
    await hall.stop()
    await hall.start()
    await hall.append(journal, *records[so_far:])
    assert "checkpoint is not the table" in (await hall.frozen(journal)).result.frozen_reason


async def test_leftovers_of_archived_rounds_are_passed_over_after_a_restart(hall):
    playing, over = hall.table().play(until=in_round(1)), hall.table().play(until=in_round(1))
    waiting = hall.table(entrants=[c.Entrant("p0")])
    for journal in (playing, over, waiting):
        await hall.publish(journal)
    await hall.publish(playing.play(until=in_round(3)))
    await hall.publish(over.play())
    await hall.caught_up()
    assert await hall.rows(select(schema.cursors.c.sequence)) == [
        (hall.sequences[id_of(waiting)][0],)
    ]

    await hall.stop()
    await hall.start()
    await hall.publish(playing.play())
    for journal in (playing, over):
        answer = await hall.ended(journal)
        assert (points_stored(answer), answer.result.frozen) == (points_played(journal), False)


async def test_newer_rules_wait_for_a_replica_that_has_them_and_hold_up_no_other(hall, caplog):
    newer = hall.table(NextRules()).play()
    await hall.publish(newer)
    await hall.caught_up()
    assert alarms(caplog, "deploy a newer") == [id_of(newer)]
    assert await hall.refusal("GetResult", table_id=id_of(newer)) == "UNKNOWN_TABLE"
    assert await hall.rows(select(schema.cursors.c.sequence)) == [(1,)]

    await hall.start(Catalog([InTurn(), NextRules()]))
    assert points_stored(await hall.ended(newer)) == points_played(newer)


async def test_a_newer_format_is_neither_passed_nor_frozen(hall, caplog):
    journal = hall.table().play(until=in_round(2))
    await hall.publish(journal)
    await hall.append(journal, Record(format=99, number=1_000).SerializeToString())
    await hall.caught_up()
    assert alarms(caplog, "deploy a newer") == [id_of(journal)]
    answer = await hall.result(journal)
    assert (len(answer.rounds), answer.result.frozen) == (1, False)
    ((cursor,),) = await hall.rows(select(func.min(schema.cursors.c.sequence)))
    assert cursor < hall.sequences[id_of(journal)][-1]
