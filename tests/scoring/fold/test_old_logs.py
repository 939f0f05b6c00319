"""Scoring on a log that is long, or that has gone back."""

import shutil

import pytest
from sqlalchemy import text

from cardhall_domain.table import Phase
from cardhall_log import TOMBSTONE
from cardhall_runtime.clock import now_ms
from cardhall_runtime.telemetry import troubles
from cardhall_runtime.telemetry.metrics import total_of
from cardhall_scoring import metrics
from cardhall_scoring.chips.unopened import report_waiting_stakes
from cardhall_scoring.fold import stream
from cardhall_scoring.store import Store
from tests.log.helpers import patiently
from tests.scoring.helpers import after_round
from tests.support.scoring import eventually, id_of, scoring_hall


def in_round(number):
    return lambda table: table.round_number == number and table.phase is Phase.PLAYING


async def stream_status(hall):
    return (await hall.call("GetStatus")).streams[0]


async def test_a_restart_reads_an_idle_table_and_not_what_was_played_since(hall, monkeypatch):
    monkeypatch.setattr(stream, "_SOLO_READ_COST_BYTES", 5_000)
    idle = await hall.staked(hall.table(stake=10, options={"rounds": "3"}))
    await hall.publish(idle.play(until=in_round(2)))
    for _ in range(20):
        await hall.publish(last := hall.table().play())
    await hall.ended(last)
    await hall.stop()
    read_before, stored_before = total_of(metrics.RECORDS), (await hall.log.size(0)).records

    await hall.start()
    await hall.publish(idle.play())

    assert len((await hall.ended(idle)).rounds) == 3
    assert total_of(metrics.RECORDS) - read_before < stored_before / 10
    assert (await hall.audited()).open_holds == 0


async def test_a_table_that_holds_up_trimming_is_named(nats_url, database_url, monkeypatch):
    monkeypatch.setattr(stream, "_TRIM_GRACE_S", 0)
    async with scoring_hall(nats_url, database_url, trim_margin_s=0, trim_interval_s=0.05) as hall:
        await hall.publish(idle := hall.table().play(until=in_round(1)))

        async def is_named():
            return id_of(idle) in troubles.current().get(troubles.Kind.TRIM_HELD_BACK, "")

        await eventually(is_named)


async def test_stakes_that_wait_for_a_table_to_open_are_reported(hall):
    unopened, store = await hall.staked(hall.table(stake=10)), Store(hall.engine)

    await report_waiting_stakes(store, now_ms() + 61_000)
    assert id_of(unopened) in troubles.current()[troubles.Kind.STAKES_STUCK]

    await report_waiting_stakes(store, now_ms())
    assert troubles.Kind.STAKES_STUCK not in troubles.current()


class Snapshot:
    """A copy of NATS's storage, to which it can be put back."""

    def __init__(self, nats, hall):
        self._nats, self._hall, self._copy = nats, hall, nats.store.with_name(f"copy-{id(self)}")

    async def take(self):
        self._nats.stop()
        shutil.copytree(self._nats.store, self._copy)
        self._sequences = {table: [*each] for table, each in self._hall.sequences.items()}
        await self._start()
        return self

    async def put_back(self):
        self._nats.stop()
        shutil.rmtree(self._nats.store)
        shutil.copytree(self._copy, self._nats.store)
        self._hall.sequences.clear()
        self._hall.sequences.update(self._sequences)
        await self._start()

    async def _start(self):
        self._nats.start()
        await patiently(self._hall.log.bounds, 0)


@pytest.mark.slow
@pytest.mark.parametrize("scoring", ["runs throughout", "starts once the log has grown again"])
async def test_a_log_that_went_back_is_noticed_and_settled(own_nats, database_url, scoring):
    async with scoring_hall(own_nats.url, database_url) as hall:

        def staked(rounds):
            return hall.staked(hall.table(stake=10, options={"rounds": str(rounds)}))

        untouched, paid, part_scored, vanished = [await staked(3) for _ in range(4)]
        later = [await staked(3) for _ in range(4)]
        for journal in (untouched, paid, part_scored):
            await hall.publish(journal.play(until=in_round(2)))
        snapshot = await Snapshot(own_nats, hall).take()
        await hall.publish(part_scored.play(until=after_round(2)))
        await hall.publish(vanished.play(until=after_round(1)))
        await hall.publish(paid.play())
        result = await hall.ended(paid)
        end_before = (await hall.log.bounds(0))[1]
        if scoring != "runs throughout":
            await hall.stop()

        await snapshot.put_back()
        if scoring != "runs throughout":  # Its server plays the paid table on for a while.
            await hall.append(paid, paid.records[len(hall.sequences[id_of(paid)])])
        for journal in later:
            await hall.publish(journal.play())
        assert (await hall.log.bounds(0))[1] > end_before
        if not hall.replicas:
            await hall.start()

        async def is_closed():
            lasts = [await hall.log.last(id_of(x)) for x in (paid, part_scored, vanished)]
            return all(last and last.data == TOMBSTONE for last in lasts)

        await eventually(is_closed)
        assert (await stream_status(hall)).went_back
        assert await hall.refusal("GetResult", table_id=id_of(later[0])) == "UNKNOWN_TABLE"

        settled = []
        while (answer := await hall.call("SettleLostTables")).more:
            settled += answer.table_ids
        await hall.publish(untouched.play())

        assert sorted(settled) == sorted(map(id_of, (part_scored, vanished)))
        for journal, rounds in [(part_scored, 2), (vanished, 1), *((x, 3) for x in later)]:
            assert len((await hall.ended(journal)).rounds) == rounds
        assert len((await hall.ended(untouched)).rounds) == 3
        assert await hall.ended(paid) == result
        status = await hall.call("GetStatus")
        assert (status.streams[0].went_back, status.frozen_tables) == (False, 0)
        assert (await hall.audited()).open_holds == 0
        assert not (await hall.call("Rebuild")).differences


@pytest.mark.slow
async def test_scoring_carries_on_if_the_later_log_is_brought_back(own_nats, database_url):
    async with scoring_hall(own_nats.url, database_url) as hall:
        table = await hall.staked(hall.table(stake=10, options={"rounds": "3"}))
        await hall.publish(table.play(until=in_round(1)))
        earlier = await Snapshot(own_nats, hall).take()
        await hall.publish(table.play(until=in_round(3)))
        await hall.result(table, lambda answer: len(answer.rounds) == 2)
        later = await Snapshot(own_nats, hall).take()
        await earlier.put_back()

        async def has_gone_back():
            return (await stream_status(hall)).went_back

        await eventually(has_gone_back)
        await later.put_back()
        await hall.publish(table.play())

        assert len((await hall.ended(table)).rounds) == 3


async def test_scoring_that_keeps_failing_says_so_and_recovers_with_its_cause(
    nats_url, database_url
):
    async with scoring_hall(nats_url, database_url) as hall:
        await hall.caught_up()
        await hall.tamper(text("ALTER TABLE scoring_rounds RENAME TO elsewhere"))
        await hall.publish(table := hall.table().play())

        async def is_late():
            is_reported = troubles.Kind.SCORING_FAILING in troubles.current()
            return is_reported and (await stream_status(hall)).unread_seconds

        await eventually(is_late)
        await hall.tamper(text("ALTER TABLE elsewhere RENAME TO scoring_rounds"))
        await hall.ended(table)
