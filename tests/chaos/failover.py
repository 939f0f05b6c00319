"""`make failover`: how long play pauses when tables change servers.

A missed limit is reported, and is not an error. A table that comes back changed is one.
"""

import argparse
import asyncio
import math
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from bench.script import between, verdict
from cardhall.v1.table_admin_pb2 import EndTableRequest
from cardhall_domain.games import installed_games
from cardhall_log import PARTITIONS
from cardhall_runtime.clock import now_ms
from cardhall_table.ownership.loading import fold, read_unended
from cardhall_tooling.loop import run
from tests.chaos.aged.stores import stores
from tests.chaos.bots import Party
from tests.chaos.hall import PATIENCE_S, ChaosHall
from tests.chaos.history import History

GAME, SEATS, TURN_S = "oh_hell", 4, 600
MOVES_BEFORE = 20
"""Of the 44 in a first round."""
KILL_LIMIT_S, HANDOVER_LIMIT_S = 10, 2
READ_LIMIT, AGED_LIMIT = 0.1, 1.2
"""The share of an aged log that NATS may read, and an aged hall's pause over a new one's."""
RESTARTS, ADOPTS = "`kill -9`, and the same server restarts", "`kill -9`, and another server adopts"
OLD_ROUNDS, ADOPTIONS = 200, 50
OPENING_AT_ONCE = 128


class Stage:
    def __init__(self, hall, cluster):
        self.hall = hall
        self._cluster = cluster
        self.parties = []
        self._clients = [hall.client()]
        self._opening = asyncio.Semaphore(OPENING_AT_ONCE)

    async def seat(self, partition, **options):
        return await Party.sit(
            *(self.hall, self._clients, defaultdict(History), GAME, SEATS),
            options=options,
            turn_s=TURN_S,
            partition=partition,
        )

    async def add_tables(self, per_partition):
        async def add(partition):
            async with self._opening:
                party = await self.seat(partition)
                await party.play(MOVES_BEFORE)
                self.parties.append(party)

        await asyncio.gather(*map(add, list(range(PARTITIONS)) * per_partition))

    async def pauses_after(self, server, strike, *, in_waves=False):
        """Each moved table's pause, the time for them all, and the bytes that NATS read.

        Tables that move `in_waves` play on until their own wave, when their clients are told.
        """
        loop, is_joining = asyncio.get_running_loop(), server.pid is None

        async def follow(party, table, before):
            old = before[table]
            async for view in table.views():
                if table.paused or view is not old:
                    break
            told_at = loop.time()
            view = await table.until(lambda view: _deadline(view) > _deadline(old))
            assert (view.you.turn, view.zones) == (old.you.turn, old.zones), "the table changed"
            await party.send(view)
            assert party.history.moves[-1].acknowledged, "the turn was lost"
            moved_at = loop.time()
            for other, was in before.items():
                now = await other.until(lambda v: v.table.version > view.table.version)
                assert other is table or now.hand == was.hand, "a hand changed"
            return told_at, moved_at

        followers = {}
        for party in self.parties:
            table = await party.on_turn()
            before = {each: each.view for each in party.tables}
            followers[party.id] = asyncio.create_task(follow(party, table, before))
        await asyncio.sleep(1)
        moving, struck_at = self._tables_of(server), loop.time()
        read_before = self._cluster.bytes_read()
        await asyncio.to_thread(strike)
        if is_joining:
            await self.hall.healthy()
            moving = self._tables_of(server)
        async with asyncio.timeout(PATIENCE_S):
            spans = await asyncio.gather(*(followers[table_id] for table_id in moving))
        for follower in followers.values():
            follower.cancel()
        pauses = [moved_at - (told_at if in_waves else struck_at) for told_at, moved_at in spans]
        all_s = max(moved_at for _, moved_at in spans) - struck_at
        return pauses, all_s, self._cluster.bytes_read() - read_before

    def _tables_of(self, server):
        return [party.id for party in self.parties if self.hall.owner(party.id) is server]


def _deadline(view):
    return view.table.seats[view.seat].deadline.ToMilliseconds()


async def adoption_costs(stage):
    """The milliseconds, and records, that it takes to read and fold a new table and an old one."""
    hall, costs = stage.hall, []
    context = SimpleNamespace(games=installed_games(), keyring=hall.keyring, now=now_ms)
    for partition, rounds in enumerate((0, OLD_ROUNDS)):
        party = await stage.seat(partition, tricks="1", rounds=str(OLD_ROUNDS + 1))
        await party.play(2 * SEATS * rounds + SEATS)
        assert (await party.on_turn()).view.table.round == rounds + 1
        took_ms = []
        for _ in range(ADOPTIONS):
            began = time.perf_counter()
            (entries,) = (await read_unended(hall.log, partition)).values()
            stored = await fold(entries, context)
            took_ms.append(1000 * (time.perf_counter() - began))
        costs.append((rounds, stored.snapshot.head.number, len(entries), median(took_ms)))
        await hall.administer(EndTableRequest(table_id=party.id))
    return costs


async def measure(folder, per_partition, aged):
    """Print the figures of a new hall, or of a copy of an aged one. Gives each event's worst."""
    async with stores(folder, aged) as made:
        cluster, settings = made.cluster, made.settings | {"round_pause_ms": 0}
        read_at_first = cluster.bytes_read()
        async with ChaosHall(folder, cluster.url, scoring=1, **settings) as hall:
            stage, (first, second), worst = Stage(hall, cluster), hall.tables, {}

            async def share_of_log(read):
                log = sum([(await hall.log.size(n)).bytes for n in range(hall.log.stream_count)])
                share = f", {read / log:.1%}, {verdict(read < READ_LIMIT * log)}" if aged else ""
                return f"{read / 1e6:,.0f} MB of {log / 1e6:,.0f}{share}"

            async def row(what, measured, limit_s=None):
                pauses, all_s, read = measured
                worst[what] = max(pauses)
                limit = f"{limit_s} s, {verdict(max(pauses) < limit_s)}" if limit_s else "none"
                figures = f"{len(pauses):,} | {median(pauses):.1f} s | {max(pauses):.1f} s"
                reading = await share_of_log(read)
                print(f"| {what} | {figures} | {limit} | {all_s:.1f} s | {reading} |", flush=True)

            def restart_the_first():
                first.kill()
                first.start()

            async def join():
                return await stage.pauses_after(second, second.start, in_waves=True)

            read = await share_of_log(cluster.bytes_read() - read_at_first)
            print(f"\n{'An aged' if aged else 'A new'} hall. As it started, NATS read {read}.\n")
            print("| Rounds played | Records in the log | Records read | Time to read and fold |")
            print("|---|---|---|---|")
            for rounds, stored, read, took_ms in await adoption_costs(stage):
                print(f"| {rounds} | {stored:,} | {read} | {took_ms:.1f} ms |")

            await asyncio.to_thread(second.stop)
            await hall.replaced(second)
            head = "Tables moved | Median pause | Worst pause | Limit | All moved in"
            print(f"\n| Event | {head} | The three NATS nodes read |\n{'|---' * 7}|", flush=True)
            await stage.add_tables(per_partition)
            await row(RESTARTS, await stage.pauses_after(first, restart_the_first), KILL_LIMIT_S)

            await stage.add_tables(per_partition)  # So that either of two servers has as many.
            await row("A server joins", await join())
            pauses = await stage.pauses_after(second, second.stop, in_waves=True)
            await row("SIGTERM", pauses, HANDOVER_LIMIT_S)
            await join()
            await row(ADOPTS, await stage.pauses_after(second, second.kill), KILL_LIMIT_S)
    return worst


def measured(tables, aged=None):
    with tempfile.TemporaryDirectory(prefix="cardhall-failover-") as folder:
        measuring = measure(Path(folder), math.ceil(tables / PARTITIONS), aged)
        return run(asyncio.wait_for(measuring, 15 * PATIENCE_S))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tables", type=between(1, 5000), default=1000, help="how many change servers, at least"
    )
    parser.add_argument("--aged", type=Path, help="measure a copy of this aged hall as well")
    options = parser.parse_args()
    if options.aged and not (options.aged / "nats").is_dir():
        parser.error(f"{options.aged} is not a folder that `make aged-hall` made")
    new = measured(options.tables)
    if options.aged:
        aged = measured(options.tables, options.aged)
        print("\n| Worst pause | New | Aged | Ratio | Limit |\n|---|---|---|---|---|")
        for event in (RESTARTS, ADOPTS):
            ratio = aged[event] / new[event]
            limit = f"{AGED_LIMIT}, {verdict(ratio <= AGED_LIMIT)}"
            print(f"| {event} | {new[event]:.1f} s | {aged[event]:.1f} s | {ratio:.2f} | {limit} |")


if __name__ == "__main__":
    main()
