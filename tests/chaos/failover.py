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

from cardhall.v1.table_admin_pb2 import EndTableRequest
from cardhall_cli.loop import run
from cardhall_domain.games import installed_games
from cardhall_log import PARTITIONS
from cardhall_table.loading import fold, read_unended
from tests.chaos.bots import Party
from tests.chaos.hall import PATIENCE_S, Hall
from tests.chaos.history import History
from tests.support.cluster import NatsCluster

GAME, SEATS, TURN_S = "oh_hell", 4, 600
MOVES_BEFORE = 20
"""Of the 44 in a first round."""
KILL_LIMIT_S, HANDOVER_LIMIT_S = 10, 2
OLD_ROUNDS, ADOPTIONS = 200, 50
OPENING_AT_ONCE = 128


class Stage:
    def __init__(self, hall):
        self.hall = hall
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
        """The pause of each table that the server loses or gains, and the time for them all.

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
        await asyncio.to_thread(strike)
        if is_joining:
            await self.hall.healthy()
            moving = self._tables_of(server)
        async with asyncio.timeout(PATIENCE_S):
            spans = await asyncio.gather(*(followers[table_id] for table_id in moving))
        for follower in followers.values():
            follower.cancel()
        pauses = [moved_at - (told_at if in_waves else struck_at) for told_at, moved_at in spans]
        return pauses, max(moved_at for _, moved_at in spans) - struck_at

    def _tables_of(self, server):
        return [party.id for party in self.parties if self.hall.owner(party.id) is server]


def _deadline(view):
    return view.table.seats[view.seat].deadline.ToMilliseconds()


async def adoption_costs(stage):
    """The milliseconds, and records, that it takes to read and fold a new table and an old one."""
    hall, costs = stage.hall, []
    house = SimpleNamespace(games=installed_games(), keyring=hall.keyring)
    for partition, rounds in enumerate((0, OLD_ROUNDS)):
        party = await stage.seat(partition, tricks="1", rounds=str(OLD_ROUNDS + 1))
        await party.play(2 * SEATS * rounds + SEATS)
        assert (await party.on_turn()).view.table.round == rounds + 1
        took_ms = []
        for _ in range(ADOPTIONS):
            began = time.perf_counter()
            (entries,) = (await read_unended(hall.log, partition)).values()
            stored = await fold(entries, house)
            took_ms.append(1000 * (time.perf_counter() - began))
        costs.append((rounds, stored.tip.head.number, len(entries), median(took_ms)))
        await hall.administer(EndTableRequest(table_id=party.id))
    return costs


async def measure(folder, per_partition):
    def row(what, measured, limit_s=None):
        pauses, all_s = measured
        verdict = "met" if limit_s and max(pauses) < limit_s else "MISSED"
        limit = f"{limit_s} s, {verdict}" if limit_s else "none"
        figures = f"{len(pauses):,} | {median(pauses):.1f} s | {max(pauses):.1f} s"
        print(f"| {what} | {figures} | {limit} | {all_s:.1f} s |", flush=True)

    with NatsCluster(folder) as cluster:
        await cluster.settled()
        async with Hall(folder, cluster.url, round_pause_ms=0) as hall:
            stage, (first, second) = Stage(hall), hall.tables
            print("| Rounds played | Records in the log | Records read | Time to read and fold |")
            print("|---|---|---|---|")
            for rounds, stored, read, took_ms in await adoption_costs(stage):
                print(f"| {rounds} | {stored:,} | {read} | {took_ms:.1f} ms |")

            def restart_the_first():
                first.kill()
                first.start()

            async def join():
                return await stage.pauses_after(second, second.start, in_waves=True)

            await asyncio.to_thread(second.stop)
            await hall.replaced(second)
            print("\n| Event | Tables moved | Median pause | Worst pause | Limit | All moved in |")
            print("|---|---|---|---|---|---|", flush=True)
            await stage.add_tables(per_partition)
            pauses = await stage.pauses_after(first, restart_the_first)
            row("`kill -9`, and the same server restarts", pauses, KILL_LIMIT_S)

            await stage.add_tables(per_partition)  # So that either of two servers has as many.
            row("A server joins", await join())
            pauses = await stage.pauses_after(second, second.stop, in_waves=True)
            row("SIGTERM", pauses, HANDOVER_LIMIT_S)
            await join()
            pauses = await stage.pauses_after(second, second.kill)
            row("`kill -9`, and another server adopts", pauses, KILL_LIMIT_S)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tables", type=int, default=1000, help="how many change servers, at least"
    )
    tables = parser.parse_args().tables
    if not 1 <= tables <= 5000:
        parser.error("--tables is from 1 to 5000")
    with tempfile.TemporaryDirectory(prefix="cardhall-failover-") as folder:
        measuring = measure(Path(folder), math.ceil(tables / PARTITIONS))
        run(asyncio.wait_for(measuring, 15 * PATIENCE_S))


if __name__ == "__main__":
    main()
