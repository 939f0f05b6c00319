import asyncio
from contextlib import AsyncExitStack, aclosing

import pytest

from cardhall_log import (
    MAX_RECORD_BYTES,
    PARTITIONS,
    LogRefused,
    LogUnavailable,
    connect,
    consumer,
    session,
)
from tests.log.helpers import jetstream, patiently, ready_log, table_in, take, until, write
from tests.support.nats import NatsServer


async def test_processes_that_race_to_create_the_log_agree_on_it(nats_url, namespace):
    tables = [table_in(partition) for partition in range(PARTITIONS)]
    async with AsyncExitStack() as stack:
        logs = [
            await stack.enter_async_context(connect(nats_url, streams=count, namespace=namespace))
            for count in range(1, 7)
        ]
        await asyncio.gather(*(log.wait_ready() for log in logs))

        [topology] = {(log.stream_count, *map(log.stream_of, tables)) for log in logs}
        assert set(topology[1:]) == set(range(topology[0]))


async def test_the_stored_map_wins_over_the_setting(log, nats_url, namespace):
    table = table_in(7)
    await log.append(table, b"opened", 0)

    async with ready_log(f" {nats_url} ,", namespace=namespace, streams=8) as later:
        assert later.stream_count == 2
        assert await later.last(table) == await log.last(table)


async def test_streams_are_on_disk_and_never_drop_a_record(log, nats_url, namespace):
    async with jetstream(nats_url) as js:
        config = (await js.stream_info(f"{namespace}_log_1")).config

    assert (config.storage, config.discard, config.allow_direct) == ("file", "new", False)
    assert (config.max_age, config.max_bytes, config.max_msgs) == (0, -1, -1)


async def test_a_log_opened_before_nats_starts_waits_for_it(own_nats):
    own_nats.kill()
    async with connect(own_nats.url) as log:
        await asyncio.sleep(0.05)
        assert not log.ready
        with pytest.raises(LogUnavailable):
            await log.append(table_in(0), b"early", 0)

        own_nats.start()
        await log.wait_ready()

        assert await log.append(table_in(0), b"opened", 0) == 1


async def test_a_dead_address_among_several_is_passed_over(own_nats, nats_url, namespace):
    own_nats.kill()
    async with ready_log(f"{own_nats.url},{nats_url}", namespace=namespace) as log:
        assert await log.append(table_in(0), b"opened", 0) == 1


async def test_a_restart_loses_nothing_and_sends_nothing_that_was_refused_meanwhile(own_nats):
    table = table_in(0)
    async with ready_log(own_nats.url) as log, aclosing(log.follow(0, 1)) as batches:
        first = await log.append(table, b"before", 0)
        seen = await take(batches, 1)

        own_nats.kill()
        await until(lambda: not log.ready)
        with pytest.raises(LogUnavailable):
            await log.append(table, b"during", first)
        assert await anext(batches) == []
        own_nats.start()
        await log.wait_ready()
        await log.append(table, b"after", first)

        assert [entry.data for entry in seen + await take(batches, 1)] == [b"before", b"after"]


async def test_a_frozen_server_fails_every_call_and_is_left_then_used_again(own_nats):
    table = table_in(0)
    async with ready_log(own_nats.url) as log:
        first = await log.append(table, b"before", 0)

        own_nats.freeze()
        outcomes = await asyncio.gather(
            log.read_table(table),
            log.index.tables(0),
            log.roster("tables").read(),
            # More than the socket can hold.
            *(log.append(table_in(1), bytes(MAX_RECORD_BYTES), 0) for _ in range(100)),
            return_exceptions=True,
        )
        assert all(isinstance(outcome, LogUnavailable) for outcome in outcomes)
        await until(lambda: not log.ready)
        own_nats.thaw()

        assert (await patiently(log.last, table)).sequence == first


@pytest.mark.parametrize("fault", ["kill", "freeze"])
async def test_a_read_that_nats_abandons_halfway_fails(own_nats, monkeypatch, fault):
    next_batch, faults = consumer.Consumer.next_batch, [getattr(own_nats, fault)]

    async def next_batch_then_fault(self):
        batch = await next_batch(self)
        while faults:
            faults.pop()()
        return batch

    table = table_in(0)
    async with ready_log(own_nats.url) as log:
        await write(log, table, *[bytes(MAX_RECORD_BYTES)] * 12)
        monkeypatch.setattr(consumer.Consumer, "next_batch", next_batch_then_fault)

        with pytest.raises(LogUnavailable):
            await log.read_partition(0, 1, 12)


async def test_wrong_credentials_are_fatal_and_right_ones_work(tmp_path):
    with NatsServer(tmp_path, config="authorization { token: sesame }") as server:
        for token in (None, "barley"):
            with pytest.raises(LogRefused, match="credentials"):
                async with ready_log(server.url, token=token):
                    pass
        async with ready_log(server.url, token="sesame") as log:
            assert await log.append(table_in(0), b"opened", 0) == 1


async def test_a_server_below_the_oldest_version_is_fatal(nats_url, monkeypatch):
    monkeypatch.setattr(session, "OLDEST_SERVER", (2, 100, 0))

    with pytest.raises(LogRefused, match=r"too old .* use 2\.100\.0 or later"):
        async with ready_log(nats_url):
            pass


async def test_replicas_without_a_cluster_are_fatal(nats_url, namespace):
    with pytest.raises(LogRefused, match="needs a NATS cluster"):
        async with ready_log(nats_url, namespace=namespace, replicas=3):
            pass


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"urls": " , "}, "addresses look like"),
        ({"urls": "http://127.0.0.1:1"}, "addresses look like"),
        ({"urls": "127.0.0.1:port"}, "addresses look like"),
        ({"namespace": "a.b"}, "a namespace is"),
        ({"streams": 0}, "1 to 64 streams"),
        ({"replicas": 6}, "1 to 5 replicas"),
    ],
)
async def test_bad_settings_are_named_at_once(nats_url, settings, complaint):
    with pytest.raises(ValueError, match=complaint):
        async with connect(**{"urls": nats_url, **settings}):
            pass


async def test_nats_py_still_has_the_private_member_that_a_session_uses(nats_url):
    """Without it, closing would wait for a frozen server. Pass this before raising the pin."""
    async with ready_log(nats_url) as log:
        assert callable(log._connection.session._client._transport._io_writer.transport.abort)
