import asyncio
import time

import pytest

from cardhall_log import LogConflict, LogFull, storage
from tests.log.helpers import ready_log, table_in, write
from tests.support.nats import NatsServer

FAR_FUTURE = 2**44


async def test_trimming_keeps_the_fence_of_a_table_that_is_ahead_of_it(log):
    table = table_in(0)
    *_, last = await write(log, table, b"1", b"2", b"3")

    assert await log.trim(0, last, FAR_FUTURE) == 2

    assert await log.bounds(0) == (last, last)
    with pytest.raises(LogConflict):
        await log.append(table, b"opened again", 0)
    await log.append(table, b"4", last)
    assert [entry.data for entry in await log.read_table(table)] == [b"3", b"4"]


async def test_trimming_spares_what_is_too_young(log):
    await write(log, table_in(0), *[b"old"] * 7)
    await asyncio.sleep(0.01)
    moment = time.time_ns() // 1_000_000
    await write(log, table_in(0), *[b"young"] * 4)

    assert await log.trim(0, 100, moment) == 7
    assert await log.trim(0, 100, moment) == 0
    assert await log.bounds(0) == (8, 11)


@pytest.mark.parametrize(("sequence", "moment"), [(0, FAR_FUTURE), (1, FAR_FUTURE), (9, 0)])
async def test_trimming_up_to_the_beginning_drops_nothing(log, sequence, moment):
    await write(log, table_in(0), b"1", b"2")

    assert await log.trim(0, sequence, moment) == 0
    assert await log.bounds(0) == (1, 2)


async def test_each_trim_is_bounded_and_an_emptied_stream_keeps_its_place(log, monkeypatch):
    monkeypatch.setattr(storage, "MAX_TRIM_RECORDS", 4)
    assert await log.bounds(0) == (1, 0)
    await write(log, table_in(0), *[b"move"] * 10)

    assert [await log.trim(0, 100, FAR_FUTURE) for _ in range(4)] == [4, 4, 2, 0]

    assert await log.bounds(0) == (11, 10)
    assert await log.stored_tables(0) == []
    assert await log.append(table_in(0), b"opened", 0) == 11


@pytest.mark.parametrize(
    "config",
    [
        "jetstream { max_file_store: 1000000 }",
        "accounts { A { jetstream { max_file: 1000000 }, users: [{user: a}] } }\nno_auth_user: a",
    ],
    ids=["server", "account"],
)
async def test_storage_that_runs_out_warns_first_then_refuses_and_drops_nothing(tmp_path, config):
    table, record = table_in(0), bytes(10_000)

    async def nearly_full():
        async with ready_log(server.url) as uncached:
            return await uncached.nearly_full()

    with NatsServer(tmp_path, config=config) as server:
        async with ready_log(server.url) as log:
            *_, last = await write(log, table, *[record] * 86)
            assert not await nearly_full()
            *_, last = await write(log, table, *[record] * 6, after=last)
            assert await nearly_full()

            with pytest.raises(LogFull):
                await write(log, table, *[record] * 20, after=last)
            first, last = await log.bounds(0)
            assert (first, len(await log.read_table(table))) == (1, last)

            await log.trim(0, last, FAR_FUTURE)
            await log.append(table, record, last)
            assert not await nearly_full()
