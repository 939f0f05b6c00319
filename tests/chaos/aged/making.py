"""Making an aged hall: a real one plays two matches and stops, and those are copied many times.

The copies have the originals' sizes, and a sound ledger. They do not replay, since their records
and hashes still name the original table.
"""

import asyncio
from collections import defaultdict

from cardhall_runtime.database import open_engine, patient_engine, writing
from tests.chaos.aged.database import Copies, move_cursor, store_copies
from tests.chaos.aged.log import append_copies, tables_to_fill
from tests.chaos.aged.stores import stores
from tests.chaos.bots import STAKE, Party
from tests.chaos.hall import ChaosHall
from tests.chaos.history import History, add_records, add_results

FULL_SIZE = {"log_mb": 3_000, "matches": 1_000_000}
SMALL_SIZE = {"log_mb": 30, "matches": 3_000}

# The log's copies are of a match of usual length. A million archives of that would take too long.
_LOGGED = {"seats": 4, "options": {"rounds": "4"}}
_STORED = {"seats": 3, "options": {"rounds": "1", "tricks": "1"}}


async def make_aged_hall(aged, scratch, say, *, log_mb, matches):
    """Leave in the new folder `aged` what `stores` can start from."""
    async with stores(scratch, synced=False) as made:
        settings = made.settings | {"round_pause_ms": 0}
        async with ChaosHall(scratch, made.cluster.url, tables=1, scoring=1, **settings) as hall:
            logged, stored = await _play_the_originals(hall)
            for server in hall.servers:
                await asyncio.to_thread(server.stop)

            records = logged.history.records
            in_log = tables_to_fill(log_mb * 10**6, records, logged.id)
            copies = Copies(stored.id, stored.history.players, max(matches, in_log))
            newest = [copies.table_id(n) for n in range(copies.count - in_log, copies.count)]
            engine = patient_engine(open_engine(settings["database_url"]).url)
            async with writing(engine) as connection, asyncio.TaskGroup() as both:
                both.create_task(append_copies(made.cluster, hall.log, records, newest, say))
                both.create_task(store_copies(connection, copies, say))
            sizes = [await hall.log.size(stream) for stream in range(hall.log.stream_count)]
            async with writing(engine) as connection:
                for stream, size in enumerate(sizes):
                    last = await hall.log.at(stream, size.last_sequence)
                    await move_cursor(connection, stream, last.mark)
            await engine.dispose()
            await made.cluster.caught_up()
        made.save_to(aged)
    say(
        f"{aged} has {sum(size.bytes for size in sizes) / 1e6:,.0f} MB of log in "
        f"{sum(size.records for size in sizes):,} records of {in_log:,} tables, "
        f"and {copies.count:,} stored matches of {copies.player_count:,} players."
    )


async def _play_the_originals(hall):
    histories, clients, parties = defaultdict(History), [hall.client()], []
    for terms in (_LOGGED, _STORED):
        party = await Party.sit(
            hall, clients, histories, "oh_hell", turn_s=60, stake=STAKE, **terms
        )
        await party.play_out()
        parties.append(party)
    await add_records(hall, histories)
    await add_results(hall, histories)
    return parties
