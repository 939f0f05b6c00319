"""Filling the log with ended tables: one real match's records, again and again under new ids."""

import asyncio
import itertools
import json
import math
import shutil

import nats

from cardhall_log import partition_of
from tests.chaos.hall import PATIENCE_S

TABLES_AT_ONCE = 1_000
"""Their records are interleaved, as those of tables in play are."""
_STORED_OVERHEAD_BYTES = 30  # What NATS keeps with a message, besides its subject.


def tables_to_fill(log_bytes, records, table_id):
    subject = f"cardhall.log.0.0.{table_id}"
    each = sum(len(record) + len(subject) + _STORED_OVERHEAD_BYTES for record in records)
    return math.ceil(log_bytes / each)


async def append_copies(cluster, log, records, table_ids, say):
    """Replicating is most of the cost, so each stream is filled on one node and then copied."""
    async with await nats.connect(cluster.url.split(","), allow_reconnect=False) as client:
        for stream in range(log.stream_count):
            name = f"cardhall_log_{stream}"
            its_tables = [each for each in table_ids if log.stream_of(each) == stream]
            say(f"Log: {name}, {len(its_tables) * len(records):,} records")
            await _set_replicas(client, name, 1)
            await _publish(client, name, _interleaved(stream, its_tables, records))
            await asyncio.to_thread(_copy_to_the_other_nodes, cluster, name)
            await _set_replicas(client, name, len(cluster.nodes))


def _interleaved(stream, table_ids, records):
    for start in range(0, len(table_ids), TABLES_AT_ONCE):
        in_play = table_ids[start : start + TABLES_AT_ONCE]
        subjects = [f"cardhall.log.{stream}.{partition_of(each)}.{each}" for each in in_play]
        yield from itertools.product(records, subjects)


async def _set_replicas(client, name, count):
    config = (await _ask(client, "INFO", name))["config"] | {"num_replicas": count}
    answer = await _ask(client, "UPDATE", name, json.dumps(config).encode())
    assert "error" not in answer, answer
    async with asyncio.timeout(10 * PATIENCE_S):
        while True:
            group = (await _ask(client, "INFO", name)).get("cluster", {})
            followers = [each["current"] for each in group.get("replicas", ())]
            is_changing = "desired" in group or not group.get("leader")
            if not is_changing and followers == [True] * (count - 1):
                return
            await asyncio.sleep(0.1)


async def _ask(client, action, name, body=b""):
    reply = await client.request(f"$JS.API.STREAM.{action}.{name}", body, timeout=PATIENCE_S)
    return json.loads(reply.data)


def _copy_to_the_other_nodes(cluster, name):
    """A new replica takes up the files that it finds, and asks its leader only for the rest."""
    folders = [node.store / "jetstream" / "$G" / "streams" / name for node in cluster.nodes]
    (filled,) = [folder for folder in folders if folder.exists()]
    for folder in set(folders) - {filled}:
        shutil.copytree(filled / "msgs", folder / "msgs")


async def _publish(client, name, messages):
    """NATS drops what it cannot queue, so each batch waits, and checks that none was lost."""
    last_sequence = (await _ask(client, "INFO", name))["state"]["last_seq"]
    while batch := list(itertools.islice(messages, 4_000)):
        for record, subject in batch[:-1]:
            await client.publish(subject, record)
        record, subject = batch[-1]
        answer = json.loads((await client.request(subject, record, timeout=PATIENCE_S)).data)
        last_sequence += len(batch)
        assert answer.get("seq") == last_sequence, f"expected {last_sequence}: {answer}"
