import pytest
from sqlalchemy import select

from cardhall.v1.log_pb2 import Record
from cardhall_domain.table import commands as c
from cardhall_scoring import schema
from cardhall_scoring.archive import records_of
from tests.scoring.helpers import in_round, points_played, points_stored
from tests.support.scoring import eventually, id_of, scoring_hall


@pytest.fixture
async def eager(nats_url, database_url):
    """A hall that trims all that it may, at once."""
    async with scoring_hall(nats_url, database_url, trim_margin_s=0, trim_interval_s=0.03) as hall:
        yield hall


def deal_of(journal, round):
    """The index of the record that deals a round."""
    deals = [Record.FromString(data).events[0].dealt.round for data in journal.records]
    return deals.index(round)


async def trimmed_to(hall, sequence):
    async def look():
        return (await hall.log.bounds(0))[0] >= sequence

    await eventually(look)
    assert (await hall.log.bounds(0))[0] == sequence


async def check_records(hall, journal):
    assert await records_of(hall.engine, hall.log, id_of(journal)) == journal.records
    last = journal.table.round_number
    for round in range(1, last + 2):
        expected = journal.records[deal_of(journal, round) :] if round <= last else []
        assert await records_of(hall.engine, hall.log, id_of(journal), from_round=round) == expected


async def test_records_read_the_same_in_the_log_in_the_archive_and_across_both(eager):
    await eager.stop()
    journal = eager.table().play(until=in_round(3))
    for data in journal.records:
        await eager.append(journal, data, data)
    await check_records(eager, journal)

    await eager.start()
    await trimmed_to(eager, eager.sequences[id_of(journal)][2 * deal_of(journal, 2)])
    await check_records(eager, journal)

    so_far = len(journal.records)
    await eager.append(journal, *journal.play().records[so_far:])
    await trimmed_to(eager, eager.sequences[id_of(journal)][-1] + 1)
    await check_records(eager, journal)
    assert await records_of(eager.engine, eager.log, eager.new_table_id()) == []


async def test_records_that_are_trimmed_in_the_middle_of_a_read_are_not_missed(eager):
    journal = eager.table().play(until=in_round(2))
    await eager.publish(journal)

    class SlowLog:
        async def read_table(self, table_id, since):
            await eager.publish(journal.play())
            await trimmed_to(eager, eager.sequences[table_id][-1] + 1)
            return await eager.log.read_table(table_id, since)

    assert await records_of(eager.engine, SlowLog(), id_of(journal)) == journal.records


async def test_a_long_waiting_and_a_long_playing_table_keep_what_a_failover_needs(eager):
    waiting = eager.table(entrants=[c.Entrant("p0")])
    playing = eager.table(options={"rounds": "12"}).play(until=in_round(10))
    for journal in (eager.table().play(), waiting, playing):
        await eager.publish(journal)
    await eager.caught_up()
    await trimmed_to(eager, eager.sequences[id_of(waiting)][0])

    waiting.run(c.Sit(waiting.now, c.Entrant("p1")))
    await eager.publish(waiting.play())
    await trimmed_to(eager, eager.sequences[id_of(playing)][deal_of(playing, 9)])

    await eager.stop()
    await eager.start()
    await eager.publish(playing.play())
    for journal in (waiting, playing):
        assert points_stored(await eager.ended(journal)) == points_played(journal)
        assert await records_of(eager.engine, eager.log, id_of(journal)) == journal.records


async def test_a_frozen_table_keeps_its_checkpoint_until_it_is_resolved(eager):
    journal = eager.table(stake=5).play(until=in_round(2))
    await eager.publish(journal)
    await eager.frozen(journal)
    await eager.publish(journal.play(until=in_round(3)))
    await trimmed_to(eager, eager.sequences[id_of(journal)][deal_of(journal, 3)])

    await eager.call("ResolveSettlement", table_id=id_of(journal))
    await trimmed_to(eager, eager.sequences[id_of(journal)][-1] + 1)
    await check_records(eager, journal)


async def test_nothing_younger_than_the_margin_is_trimmed(nats_url, database_url):
    async with scoring_hall(nats_url, database_url, trim_interval_s=0.01) as hall:
        for _ in range(3):
            await hall.caught_up()
        first, last = await hall.log.bounds(0)
        assert await hall.rows(select(schema.cursors.c.sequence)) == [(last + 1,)]
        assert first == 1
