import asyncio
import contextlib
import itertools
import secrets

import nats

from cardhall_log import LogConflict, LogUnavailable, connect, new_table_id, parse_table_id

PATIENCE_SECONDS = 60
_serials = itertools.count()


def table_in(partition):
    while True:
        table = new_table_id(1_700_000_000_000, next(_serials).to_bytes(8))
        if parse_table_id(table).partition == partition:
            return table


def new_namespace():
    return f"test{secrets.token_hex(6)}"


@contextlib.asynccontextmanager
async def ready_log(url, **settings):
    async with connect(url, **settings) as log:
        await asyncio.wait_for(log.wait_ready(), PATIENCE_SECONDS)
        yield log


async def write(log, table, *records, after=0):
    """Append records in turn, and return their sequences."""
    sequences = []
    for record in records:
        after = await log.append(table, record, after)
        sequences.append(after)
    return sequences


async def whole_partition(log, partition, since=1):
    lasts = await asyncio.gather(*map(log.last, await log.stored_tables(partition)))
    return await log.read_partition(partition, since, max((x.sequence for x in lasts), default=0))


async def until(condition):
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not condition():
            await asyncio.sleep(0.01)


async def patiently(call, *arguments):
    async with asyncio.timeout(PATIENCE_SECONDS):
        while True:
            with contextlib.suppress(LogUnavailable):
                return await call(*arguments)
            await asyncio.sleep(0.05)


async def take(batches, count):
    entries = []
    async with asyncio.timeout(PATIENCE_SECONDS):
        while len(entries) < count:
            entries += await anext(batches)
    return entries


async def race(logs, table, rounds):
    """Have every log append after the same record, round upon round. Return the winning records."""
    after, winners = 0, []
    for number in range(rounds):
        records = [f"{number} from {writer}".encode() for writer in range(len(logs))]
        outcomes = await asyncio.gather(
            *(log.append(table, record, after) for log, record in zip(logs, records, strict=True)),
            return_exceptions=True,
        )
        [after] = [each for each in outcomes if not isinstance(each, LogConflict | LogUnavailable)]
        winners.append(records[outcomes.index(after)])
    return winners


@contextlib.asynccontextmanager
async def jetstream(url):
    """nats-py's own view of the server, to check ours against."""
    async with await nats.connect(url) as client:
        yield client.jetstream()


async def consumers_are_gone(url, stream):
    async with jetstream(url) as js, asyncio.timeout(PATIENCE_SECONDS):
        while (await js.stream_info(stream)).state.consumer_count:
            await asyncio.sleep(0.02)
