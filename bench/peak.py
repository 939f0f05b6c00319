"""The peak's size: its memory, and its adoption after kill -9. See bench/README.md."""

import argparse
import asyncio
import gc
import json
import os
import signal
import time
from contextlib import aclosing

from bench.script import TABLE_METRIC, between, markdown, run, say, verdict
from cardhall_bench.accounts import Accounts
from cardhall_bench.crowd import SEATS, Crowd, until
from cardhall_bench.measuring import Figures, measure
from cardhall_bench.probe import Scrape, own_hall, scrape, usage
from cardhall_bench.report import report
from cardhall_local.hall import LocalHall
from cardhall_runtime.tasks import running
from cardhall_tooling.errors import CommandError

_MARGIN = 1.05
"""A little more is offered than must be carried."""
_THINK_WHILE_SEATING_MS = 360_000
_ADOPTION_LIMIT_S = 1_200
_PROGRESS_S = 10
_DAY_MS = 86_400_000


async def peak(options: argparse.Namespace) -> None:
    tables = options.tables
    settings = {"CARDHALL_MAX_TABLES": str(tables), "CARDHALL_ROUND_LIMIT_MS": str(_DAY_MS)}
    async with own_hall(settings=settings) as hall, aclosing(Crowd(hall)) as crowd:
        accounts = Accounts(hall, crowd.token)
        await accounts.begin()
        empty, began = usage(hall), time.monotonic()
        # Seating may outlast the longest turn, so the first tables play slowly meanwhile.
        crowd.play(_THINK_WHILE_SEATING_MS)
        async with running(_tell_progress(crowd)):
            await crowd.seat(tables)
        seating_s = time.monotonic() - began

        think_ms = min(_THINK_WHILE_SEATING_MS, tables * 1000 / (options.actions_per_s * _MARGIN))
        crowd.play(think_ms, stagger=True)
        figures = await measure(crowd, hall, options.seconds, empty, say)
        table = await scrape(hall, "table")
        live, attached = int(table[TABLE_METRIC("tables")]), crowd.pace.attached
        print(f"\n{report(figures)}\n", flush=True)

        async with running(_tell_progress(crowd)):
            adoption = await _kill_the_table_server(hall, crowd)
        is_whole = live == tables and attached == SEATS * tables
        per_s = figures["actions_per_s"]
        rows = [
            ("Live tables; attached seats", f"{live:,}; {attached:,}", verdict(is_whole)),
            ("Actions a second", f"{per_s:,.0f}", verdict(per_s >= options.actions_per_s)),
            ("Seating them, s", f"{seating_s:.0f}", ""),
            ("From kill -9 until all are adopted, s", adoption["adopted_s"], ""),
            ("Until every seat has its view again, s", adoption["attached_s"], ""),
            ("Turns timed out since the kill", adoption["timeouts"], ""),
            ("The new table server's memory, MB", adoption["table_rss_mb"], ""),
        ]
        print(markdown(["Measure", "Figure", "Result"], rows), flush=True)

        say("Ending the tables, and checking the hall's accounts.")
        counted = await crowd.finish()
        figures |= {"live_tables": live, "attached_seats": attached, "after_kill": adoption}
        print(json.dumps(figures | {"accounted_by": await accounts.check(counted)}))


async def _tell_progress(crowd: Crowd) -> None:
    while True:
        await asyncio.sleep(_PROGRESS_S)
        gc.freeze()  # A pass over millions of the bots' objects would silence their links.
        say(f"  {len(crowd.parties):,} tables, {crowd.pace.attached:,} seats attached")


async def _kill_the_table_server(hall: LocalHall, crowd: Crowd) -> Figures:
    """The bots play on. The times include the restart, and the wait for the old leases to lapse."""
    tables, (victim,) = len(crowd.parties), hall.pids["table"]
    say("Killing the table server.")
    os.kill(victim, signal.SIGKILL)
    killed_at = time.monotonic()
    await until(lambda: victim not in hall.pids["table"], "the table server to die")
    while (adopted := _adopted(await scrape(hall, "table"))) < tables:
        if time.monotonic() - killed_at > _ADOPTION_LIMIT_S:
            raise CommandError(f"Only {adopted:,.0f} tables were adopted in {_ADOPTION_LIMIT_S} s.")
        await asyncio.sleep(0.25)
    adopted_s = time.monotonic() - killed_at
    await until(lambda: crowd.pace.attached == SEATS * tables, "every seat", _ADOPTION_LIMIT_S)
    attached_s = time.monotonic() - killed_at
    return {
        "adopted_s": round(adopted_s, 1),
        "attached_s": round(attached_s, 1),
        "timeouts": int((await scrape(hall, "table")).total(TABLE_METRIC("timeouts_total"))),
        "table_rss_mb": round(usage(hall).rss_kb["table"] / 1024),
    }


def _adopted(table: Scrape) -> float:
    # A partition that is lost and gained again has its tables' adoptions counted twice.
    return min(table.total(TABLE_METRIC("adoptions_total")), table.total(TABLE_METRIC("tables")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=between(1, 200_000), default=100_000)
    parser.add_argument("--actions-per-s", type=between(1, 100_000), default=1_500)
    parser.add_argument("--seconds", type=between(1, 600), default=30)
    run(peak(parser.parse_args()))


if __name__ == "__main__":
    main()
