import asyncio
from contextlib import aclosing

import pytest

from cardhall_log import MAX_RECORD_BYTES, PARTITIONS, Entry, Size, consumer
from cardhall_log.planning import start_of_pass
from tests.log.helpers import (
    consumers_are_gone,
    jetstream,
    ready_log,
    table_in,
    take,
    whole_partition,
    write,
)


async def fill(log, partition, tables, records):
    """Write interleaved tables, and return all their entries in order."""
    names = [table_in(partition) for _ in range(tables)]
    data = [str(number).encode() for number in range(records)]
    written = await asyncio.gather(*(write(log, name, *data) for name in names))
    entries = [
        Entry(name, sequence, record)
        for name, sequences in zip(names, written, strict=True)
        for sequence, record in zip(sequences, data, strict=True)
    ]
    return sorted(entries, key=lambda entry: entry.sequence)


async def test_where_nothing_was_written_nothing_is_read(log):
    [neighbour] = await fill(log, 2, tables=1, records=1)

    assert await log.stored_tables(0) == []
    assert await whole_partition(log, 0) == []
    assert await log.read_table(table_in(2)) == []
    assert await whole_partition(log, 2, neighbour.sequence + 1) == []


async def test_a_partition_is_read_in_order_from_any_sequence_without_its_neighbours(log):
    entries, _ = await asyncio.gather(fill(log, 1, 50, 50), fill(log, 11, 5, 50))

    assert await whole_partition(log, 1) == entries
    assert await whole_partition(log, 1, entries[1500].sequence) == entries[1500:]
    assert await whole_partition(log, 1, entries[-1].sequence) == entries[-1:]
    assert await log.read_partition(1, 1, entries[1500].sequence) == entries[:1501]


async def test_one_table_is_read_from_any_sequence(log):
    entries = await fill(log, 1, tables=3, records=5)
    table = entries[0].table_id
    own = [entry for entry in entries if entry.table_id == table]

    assert await log.read_table(table) == own
    assert await log.read_table(table, since=own[2].sequence) == own[2:]


async def test_a_read_of_many_megabytes_is_whole(log):
    table = table_in(0)
    records = [bytes([number]) * MAX_RECORD_BYTES for number in range(20)]
    await write(log, table, *records)

    assert [entry.data for entry in await log.read_table(table)] == records


async def test_a_table_is_read_as_far_back_as_it_has_not_been_trimmed(log):
    entries = await fill(log, 0, tables=2, records=5)
    await log.trim(0, entries[4].sequence, 2**50)
    table = entries[0].table_id

    assert await log.read_table(table) == [x for x in entries[4:] if x.table_id == table]


async def test_the_stored_tables_of_a_partition_are_listed_in_order(log):
    entries, _ = await asyncio.gather(fill(log, 0, 20, 2), fill(log, 2, 3, 1))

    assert await log.stored_tables(0) == sorted({entry.table_id for entry in entries})


@pytest.mark.slow
async def test_the_stored_tables_are_listed_past_the_first_page(own_nats):
    tables = sorted(f"00-{number:022}" for number in range(100_500))
    async with ready_log(own_nats.url) as log:
        for start in range(0, len(tables), 500):
            await asyncio.gather(*(log.append(x, b"", 0) for x in tables[start : start + 500]))

        assert await log.stored_tables(0) == tables


async def test_the_index_lists_what_was_added_to_a_partition_and_not_removed(log):
    kept, removed, neighbour = table_in(1), table_in(1), table_in(11)
    for table in (kept, removed, neighbour, removed):
        await log.index.add(table)
    for table in (removed, removed, table_in(1)):
        await log.index.remove(table)

    assert (await log.index.tables(1)).table_ids == [kept]


@pytest.mark.parametrize(
    ("starts", "expected"),
    [([5, 90_000, 90_010], 90_000), ([5], 91_001), ([], 91_001), (range(5, 90_000, 100), 5)],
)
def test_a_pass_goes_back_only_for_tables_that_are_worth_it(starts, expected):
    assert start_of_pass(starts, Size(91_000, 200 * 91_000, 91_000), 1_000_000) == expected


async def test_every_partition_is_read_at_once_and_no_consumer_is_left(log, nats_url, namespace):
    written = await asyncio.gather(*(fill(log, each, 2, 3) for each in range(PARTITIONS)))

    read = await asyncio.gather(*(whole_partition(log, each) for each in range(PARTITIONS)))

    assert read == written
    await consumers_are_gone(nats_url, f"{namespace}_log_0")


async def test_a_follower_gets_the_past_in_bounded_batches_then_the_present_then_idles(log):
    past = await fill(log, 0, tables=50, records=50)
    await fill(log, 1, tables=1, records=1)

    async with aclosing(log.follow(log.stream_of(past[0].table_id), past[9].sequence)) as batches:
        first = await take(batches, 1)
        assert len(first) <= 1000
        assert first + await take(batches, len(past) - 9 - len(first)) == past[9:]

        present = await fill(log, 2, tables=1, records=1)
        assert await take(batches, 1) == present
        assert await anext(batches) == []


async def test_a_follower_of_many_tables_gets_records_that_came_apart_in_one_batch(
    log, monkeypatch
):
    monkeypatch.setattr(consumer, "_MOST_GATHER_S", 3)
    past = await fill(log, 0, tables=100, records=1)

    async with aclosing(log.follow(0, 1)) as batches:
        assert await anext(batches) == past
        waiting = asyncio.create_task(anext(batches))
        first = await fill(log, 2, tables=1, records=1)
        await asyncio.sleep(0.1)
        second = await fill(log, 4, tables=1, records=1)

        assert await waiting == first + second


async def test_records_also_gather_after_one_that_woke_an_idle_follower(log, monkeypatch):
    monkeypatch.setattr(consumer, "_GATHER_S_A_TABLE", 3)
    monkeypatch.setattr(consumer, "_MOST_GATHER_S", 3)

    async with aclosing(log.follow(0, 1)) as batches:
        assert await anext(batches) == []
        waking = asyncio.create_task(take(batches, 1))
        await asyncio.sleep(0.1)
        assert await fill(log, 0, tables=1, records=1) == await waking
        await asyncio.sleep(0.1)

        waiting = asyncio.create_task(anext(batches))
        first = await fill(log, 2, tables=1, records=1)
        await asyncio.sleep(0.1)
        second = await fill(log, 4, tables=1, records=1)

        assert await waiting == first + second


async def test_records_that_fill_a_pull_to_the_byte_are_read_and_followed(log, monkeypatch):
    entries = await fill(log, 0, tables=1, records=3)
    sizes, receive = [], consumer.Consumer._receive

    async def measure(self, message):
        headers = "".join(f"{key}: {value}\r\n" for key, value in (message.headers or {}).items())
        parts = message.subject, message.reply, f"NATS/1.0\r\n{headers}\r\n", message.data
        sizes.append(sum(map(len, parts)))
        await receive(self, message)

    monkeypatch.setattr(consumer.Consumer, "_receive", measure)
    await whole_partition(log, 0)
    monkeypatch.setattr(consumer, "_SILENCE_TICK_S", 0.05)
    for pull in (consumer._PULL, consumer._PULL_WHAT_IS_THERE):
        monkeypatch.setitem(pull, "max_bytes", sum(sizes[:2]))

    assert await whole_partition(log, 0) == entries
    async with aclosing(log.follow(0, 1)) as batches:
        assert await take(batches, 3) == entries


async def test_a_follower_that_is_not_asked_for_more_fetches_no_more(log, nats_url, namespace):
    await fill(log, 0, tables=50, records=50)

    async with aclosing(log.follow(0, 1)) as batches, jetstream(nats_url) as js:
        await take(batches, 1)
        await asyncio.sleep(0.1)
        [consumer] = await js.consumers_info(f"{namespace}_log_0")

    assert consumer.num_pending == 1500


async def test_a_follower_whose_consumer_is_removed_skips_nothing(log, nats_url, namespace):
    entries = await fill(log, 0, tables=30, records=50)

    async with aclosing(log.follow(0, 1)) as batches, jetstream(nats_url) as js:
        seen = await take(batches, 1)
        [consumer] = await js.consumers_info(f"{namespace}_log_0")
        await js.delete_consumer(consumer.stream_name, consumer.name)

        assert seen + await take(batches, len(entries) - len(seen)) == entries


async def test_a_follower_may_start_beyond_the_end(log):
    async with aclosing(log.follow(0, 3)) as batches:
        waiting = asyncio.create_task(take(batches, 2))
        await asyncio.sleep(0.05)
        entries = await fill(log, 0, tables=1, records=4)

        assert await waiting == entries[2:]
