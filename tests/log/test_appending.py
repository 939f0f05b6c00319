from functools import partial

import pytest

from cardhall_log import MAX_RECORD_BYTES, BadTableId, Entry, LogConflict
from tests.log.helpers import race, ready_log, table_in, write


async def test_an_appended_record_becomes_the_tables_last(log):
    table = table_in(3)
    assert await log.last(table) is None

    _, second = await write(log, table, b"opened", b"\x00\xff\r\n")

    assert await log.last(table.upper()) == Entry(table, second, b"\x00\xff\r\n")


async def test_an_append_after_anything_but_the_last_record_conflicts(log):
    table = table_in(3)
    first, second = await write(log, table, b"one", b"two")

    for after in (0, first, second + 1):
        with pytest.raises(LogConflict):
            await log.append(table, b"fork", after)

    assert [entry.data for entry in await log.read_table(table)] == [b"one", b"two"]


async def test_of_two_racing_writers_exactly_one_wins(log, nats_url, namespace):
    table = table_in(0)
    async with ready_log(nats_url, namespace=namespace) as rival:
        winners = await race([log, rival], table, rounds=100)

    assert [entry.data for entry in await log.read_table(table)] == winners


async def test_records_may_be_empty_or_as_large_as_the_limit_and_no_larger(log):
    table, records = table_in(0), [bytes(MAX_RECORD_BYTES), b""]
    _, last = await write(log, table, *records)

    with pytest.raises(ValueError, match="limit"):
        await log.append(table, bytes(MAX_RECORD_BYTES + 1), last)

    assert await log.last(table) == Entry(table, last, b"")
    assert [entry.data for entry in await log.read_table(table)] == records


async def test_only_table_ids_and_real_numbers_reach_nats(log):
    for call in (partial(log.append, data=b"", after=0), log.last, log.read_table):
        for text in ("*", ">", "a b", "07-*", f"{table_in(0)} x", f"64{table_in(0)[2:]}"):
            with pytest.raises(BadTableId):
                await call(text)
    with pytest.raises(ValueError, match="no partition -1"):
        await log.stored_tables(-1)
    with pytest.raises(ValueError, match="no stream 2"):
        await log.bounds(2)
    with pytest.raises(ValueError, match="negative"):
        await log.append(table_in(0), b"", -1)
    with pytest.raises(ValueError, match="a group is"):
        log.roster("tables.>")
