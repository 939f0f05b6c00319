import asyncio
import os

from cardhall.v1.log_pb2 import Record
from cardhall_runtime.telemetry.metrics import total_of
from cardhall_scoring import metrics, schema
from cardhall_scoring.fold import stream
from tests.scoring.helpers import forged, inflate_round
from tests.support.metrics import by_stream


async def until(holds):
    async with asyncio.timeout(60):
        while not holds():
            await asyncio.sleep(0.02)


async def test_a_frozen_settlement_is_still_reported_after_a_restart(hall):
    crooked = hall.table().play()
    await hall.append(crooked, *forged(crooked.records, inflate_round(2)))
    await hall.frozen(crooked)
    await hall.stop()
    metrics.FROZEN.set(0)
    await hall.start()
    await until(lambda: total_of(metrics.FROZEN) == 1)


async def test_a_wait_is_reported_though_it_is_over_and_is_then_forgotten(hall, monkeypatch):
    await until(lambda: by_stream(metrics.LAG).get(0) == 0)
    journal = hall.table().play()
    opened_at = Record.FromString(journal.records[0]).at_ms
    monkeypatch.setattr(stream, "now_ms", lambda: opened_at + 60_000)

    await hall.publish(journal)

    await until(lambda: by_stream(metrics.LAG)[0] == 60)
    await until(lambda: by_stream(metrics.LAG)[0] == 0)


async def test_records_that_wait_show_as_lag_until_the_stream_is_given_up(hall):
    await hall.stop()
    journal = hall.table().play()
    await hall.publish(journal)
    entries = await hall.log.read_table(journal.table.terms.table_id)
    progress = entries[3].sequence, 60.0
    reporting = asyncio.create_task(
        metrics.report_stream(hall.log, 0, ["one", "two"], lambda: progress)
    )
    await until(lambda: 0 in by_stream(metrics.LAG))
    assert by_stream(metrics.LAG) == {0: 60}
    assert by_stream(metrics.LAG_RECORDS) == {0: len(entries) - 3}
    assert by_stream(metrics.LOG_RECORDS) == {0: len(entries)}
    assert by_stream(metrics.TABLES) == {0: 2}
    assert by_stream(metrics.LOG_BYTES)[0] > sum(len(entry.data) for entry in entries)
    reporting.cancel()
    await asyncio.wait([reporting])
    assert by_stream(metrics.LAG) == by_stream(metrics.LOG_BYTES) == by_stream(metrics.TABLES) == {}


async def test_the_archives_growth_and_the_databases_size_are_reported(hall):
    counted = total_of(metrics.ARCHIVED)
    journal = hall.table().play()
    await hall.publish(journal)
    await hall.ended(journal)
    stored = sum(len(each.records) for each in await hall.rows(schema.chunks.select()))
    await until(lambda: total_of(metrics.ARCHIVED) == counted + stored)

    await hall.stop()
    await hall.tamper(schema.chunks.update().values(records=os.urandom(500_000)))
    size = total_of(metrics.DATABASE_BYTES)
    await hall.start()
    await until(lambda: total_of(metrics.DATABASE_BYTES) > size + 1_000_000 > 1_000_000)
