import asyncio
from contextlib import aclosing

import pytest

from cardhall_log import PARTITIONS, LogConflict
from tests.log.helpers import (
    PATIENCE_SECONDS,
    consumers_are_gone,
    patiently,
    race,
    ready_log,
    table_in,
    take,
    whole_partition,
    write,
)
from tests.support.cluster import NatsCluster

pytestmark = pytest.mark.slow

STREAM = "cardhall_log_0"


@pytest.fixture
async def cluster(tmp_path):
    with NatsCluster(tmp_path, config="jetstream { max_file_store: 20000000 }") as cluster:
        await cluster.settled()
        yield cluster


async def test_of_two_writers_racing_on_a_replicated_stream_exactly_one_wins(cluster):
    table, (one, two, _) = table_in(0), cluster.nodes
    async with ready_log(one.url, replicas=3) as log, ready_log(two.url, replicas=3) as rival:
        winners = await race([log, rival], table, rounds=500)

        assert [entry.data for entry in await log.read_table(table)] == winners


async def test_processes_that_race_to_create_a_replicated_log_share_one(cluster):
    async def open_a_table(node, streams):
        async with ready_log(node.url, replicas=3, streams=streams) as log:
            await patiently(log.append, table_in(0), b"opened", 0)
            return log.stream_count

    counts = await asyncio.gather(*map(open_a_table, cluster.nodes, (2, 3, 4)))

    async with ready_log(cluster.url) as log:
        assert set(counts) == {log.stream_count}
        assert len(await log.stored_tables(0)) == 3


async def test_a_read_includes_the_record_that_was_just_acknowledged(cluster):
    table, last = table_in(0), 0
    async with ready_log(cluster.url, replicas=3) as log:
        for _ in range(100):
            last = await log.append(table, b"move", last)

            assert [entry.sequence for entry in await log.read_table(table, last)] == [last]
            assert [x.sequence for x in await log.read_partition(0, last, last)] == [last]

    await consumers_are_gone(cluster.nodes[0].url, STREAM)


@pytest.mark.parametrize(("fault", "cure"), [("kill", "restart"), ("freeze", "thaw")])
async def test_reads_are_whole_with_a_leader_down_and_while_it_catches_up(cluster, fault, cure):
    tables = [table_in(partition) for partition in range(PARTITIONS)]

    async def read_all():
        reads = await asyncio.gather(*(whole_partition(log, each) for each in range(PARTITIONS)))
        return [[entry.sequence for entry in entries] for entries in reads]

    async with ready_log(cluster.url, replicas=3) as log:
        written = await asyncio.gather(*(write(log, table, b"1", b"2") for table in tables))
        node = await cluster.leader(STREAM)

        getattr(cluster, fault)(node)
        await cluster.settled()
        await patiently(log.bounds, 0)
        assert await read_all() == written

        for table, sequences in zip(tables, written, strict=True):
            with pytest.raises(LogConflict):
                await log.append(table, b"fork", sequences[0])
            sequences.extend(await write(log, table, *[b"move"] * 50, after=sequences[-1]))
        getattr(cluster, cure)(node)
        assert await patiently(read_all) == written


async def test_a_follower_misses_nothing_as_each_node_dies_in_turn(cluster):
    async with ready_log(cluster.url, replicas=3) as log, aclosing(log.follow(0, 1)) as batches:
        for node in range(3):
            cluster.kill(node)
            await cluster.settled()
            await patiently(log.bounds, 0)
            written = await write(log, table_in(0), *[b"move"] * 20)

            assert [entry.sequence for entry in await take(batches, 20)] == written
            cluster.restart(node)
            await asyncio.sleep(2)


async def test_a_cluster_says_when_it_is_nearly_full(cluster):
    table, record = table_in(0), bytes(200_000)
    async with ready_log(cluster.url, replicas=3) as log:
        *_, last = await write(log, table, *[record] * 50)
        assert not await log.nearly_full()

        await write(log, table, *[record] * 43, after=last)

        async with asyncio.timeout(PATIENCE_SECONDS):
            while not await log.nearly_full():
                await asyncio.sleep(0.1)
