"""Adoption finds every live table, and pays for nothing else."""

import asyncio
import json
import os
import shutil

import psutil
import pytest

from cardhall.v1.log_pb2 import Record
from cardhall_log import PARTITIONS, TOMBSTONE, LogUnavailable, new_table_id
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.clock import now_ms
from cardhall_runtime.jetstream import open_log
from cardhall_runtime.telemetry import troubles
from cardhall_table import host
from cardhall_table.ownership import partition
from tests.log.helpers import jetstream, patiently
from tests.support.games import InTurn
from tests.support.journal import SEAL_KEYS, Journal
from tests.support.nats import NatsServer
from tests.support.tables import Tables, until

ENDED = Record(format=1, number=9, previous_hash=bytes(250_000), events=[{"ended": {}}])


def new_id(age_ms=0):
    return new_table_id(now_ms() - age_ms, os.urandom(16))


def keyed(nats_url, **settings):
    return Tables(nats_url, seal_keys=KeyList(SEAL_KEYS), **settings)


async def indexed(tables):
    listings = await asyncio.gather(*map(tables.log.index.tables, range(PARTITIONS)))
    return {table for listing in listings for table in listing.table_ids}


async def becomes(look, expected):
    async def check():
        return await look() == expected

    await until(check)


async def holds(tables, count):
    async def held():
        return sum(server.host.table_count for server in tables.servers)

    await becomes(held, count)


async def stop_when_vouched_for(tables):
    async def notes():
        return len(json.loads((await tables.log.roster("tables").read())[0])["notes"])

    await becomes(notes, PARTITIONS)
    await tables.remove_server(tables.servers[0])


async def store_unindexed(tables, table_id=None):
    """A table in mid-round, as a release without an index leaves it."""
    table_id, sequences = table_id or new_id(), []
    journal = Journal(InTurn(), table_id=table_id, at=now_ms())
    for data in journal.play(until=lambda table: table.turns).records:
        sequences.append(await tables.log.append(table_id, data, sequences[-1] if sequences else 0))
    return table_id


async def test_a_table_is_in_the_index_from_its_opening_to_its_end(nats_url):
    async with Tables(nats_url) as tables:
        table = await tables.open(options={"rounds": "1"})
        assert await indexed(tables) == {table}

        await tables.play(table)

        await becomes(lambda: indexed(tables), set())


async def test_a_table_that_cannot_be_indexed_is_not_opened(nats_url):
    async with Tables(nats_url) as tables:
        index, table, asked = tables.servers[0].host._context.log.index, new_id(), asyncio.Event()
        add = index.add

        async def fail(_):
            asked.set()
            raise LogUnavailable

        index.add = fail
        opening = asyncio.create_task(tables.open(table_id=table))
        await asked.wait()
        assert await tables.log.last(table) is None

        index.add = add
        await opening
        assert await indexed(tables) == {table}


async def test_entries_that_a_crash_left_behind_are_cleared_away(nats_url):
    async with Tables(nats_url) as tables:
        ended, never_opened = await tables.open(options={"rounds": "1"}), new_id(3 * 3_600_000)
        await tables.play(ended)
        await stop_when_vouched_for(tables)
        for table in (ended, never_opened):
            await tables.log.index.add(table)

        await tables.add_server()

        await becomes(lambda: indexed(tables), set())


async def test_an_opening_that_lands_after_adoption_is_found_with_nobody_asking(nats_url):
    async with keyed(nats_url) as tables:
        await stop_when_vouched_for(tables)
        await tables.log.index.add(table := new_id())
        server = await tables.add_server()
        await becomes(lambda: asyncio.to_thread(server.host.is_busy), False)

        await store_unindexed(tables, table)

        await holds(tables, 1)


async def forget_the_notes(tables):
    """As any beat of a release without an index does."""
    store = tables.log.roster("tables")
    data, revision = await store.read()
    older = {key: json.loads(data)[key] for key in ("members", "owners")}
    await store.write(json.dumps(older).encode(), revision)


async def lose_the_index(tables):
    async with jetstream(tables.settings.nats_url) as js:
        await js.delete_stream(f"{tables.settings.log_namespace}_live")


@pytest.mark.parametrize("mishap", [forget_the_notes, lose_the_index])
async def test_an_index_that_nobody_vouches_for_is_made_again(nats_url, mishap, monkeypatch):
    monkeypatch.setattr(partition, "_TABLES_IN_A_SURVEY_BATCH", 2)
    async with keyed(nats_url) as tables:
        await tables.play(await tables.open(options={"rounds": "1"}))
        await stop_when_vouched_for(tables)
        live = {await store_unindexed(tables, "07" + new_id()[2:]) for _ in range(5)}
        await mishap(tables)

        await tables.add_server()

        await holds(tables, 5)
        assert await indexed(tables) == live


async def test_a_table_that_was_given_up_can_never_be_opened(nats_url):
    async with Tables(nats_url) as tables:
        await tables.log.append(table := new_id(), TOMBSTONE, 0)

        with pytest.raises(HallError, match="TABLE_ID_EXPIRED"):
            await tables.open(table_id=table)
        with pytest.raises(HallError, match="UNKNOWN_TABLE"):
            await tables.view(table, "ann")
        await becomes(lambda: indexed(tables), set())


@pytest.mark.slow
async def test_a_table_that_cannot_be_read_is_reported_until_it_is_closed(nats_url):
    async def is_reported():
        return table in troubles.current().get(troubles.Kind.TABLES_STUCK, "")

    async def is_reported_again():
        troubles.clear(troubles.Kind.TABLES_STUCK)
        await asyncio.sleep(2 * host._PULSE_S)
        return await is_reported()

    async with Tables(nats_url) as tables:
        await stop_when_vouched_for(tables)
        await tables.log.index.add(table := new_id())
        sequence = await tables.log.append(table, Record(format=1, number=1).SerializeToString(), 0)
        await tables.add_server()
        await until(is_reported)

        await tables.log.append(table, TOMBSTONE, sequence)

        await becomes(is_reported_again, False)


@pytest.mark.slow
async def test_a_table_is_not_resumed_over_another_record_at_its_sequence(own_nats, tmp_path):
    async def is_owned():
        return tables.servers[0].owns(table)

    async with Tables(own_nats.url) as tables:
        table = await tables.open(turn_s=600)
        await tables.play(table, moves=2)
        shutil.copytree(own_nats.store, tmp_path / "store")
        await tables.play(table, moves=1)
        lost = await tables.log.last(table)
        own_nats.stop()
        # On the older storage, scoring closes the table before its server is back.
        with NatsServer(tmp_path) as older:
            async with open_log(tables.settings.model_copy(update={"nats_url": older.url})) as log:
                await log.wait_ready()
                last = await log.last(table)
                assert await log.append(table, TOMBSTONE, last.sequence) == lost.sequence
            older.stop()
        shutil.rmtree(own_nats.store / "jetstream")
        (older.store / "jetstream").rename(own_nats.store / "jetstream")
        await becomes(is_owned, False)
        await asyncio.sleep(2 * host._PULSE_S)

        own_nats.start()

        with pytest.raises(HallError, match="UNKNOWN_TABLE"):
            await tables.view(table, "ann")


@pytest.mark.slow
@pytest.mark.skipif(not psutil.LINUX, reason="only Linux counts what a process reads")
async def test_nothing_that_a_table_server_does_reads_the_ended_tables(own_nats):
    async with Tables(own_nats.url) as tables:
        idle = await tables.open(turn_s=600)
        await tables.play(idle, moves=2)
        for _ in range(1_200):
            await tables.log.append(new_id(), ENDED.SerializeToString(), 0)
        # Its round now has records at both ends of the log.
        await tables.play(idle, moves=1)
        await stop_when_vouched_for(tables)
        own_nats.stop()
        own_nats.start()
        nats = psutil.Process(own_nats.pid)
        before = nats.io_counters().read_chars

        await tables.add_server()
        await holds(tables, 1)
        await tables.play(idle, moves=1)
        await tables.play(await tables.open(), moves=1)
        with pytest.raises(HallError, match="UNKNOWN_TABLE"):
            await tables.view(new_id(), "ann")
        await patiently(tables.log.nearly_full)
        assert await tables.log.trim(0, 2**40, older_than_ms=0) == 0

        assert nats.io_counters().read_chars - before < (await tables.log.size(0)).bytes / 10
