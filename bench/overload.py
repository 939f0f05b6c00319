"""Offer a hall twice the load that it can carry, then take it away. See bench/README.md."""

import argparse
import asyncio
import gc
import json
import math
import time
from array import array
from collections import Counter
from contextlib import aclosing

import grpc

from bench.script import TABLE_METRIC, between, markdown, run, say, verdict
from cardhall_bench.accounts import Accounts
from cardhall_bench.crowd import Crowd
from cardhall_bench.measuring import Figures, measure
from cardhall_bench.probe import own_hall, scrape, usage
from cardhall_bench.run import Load
from cardhall_bench.run import run as run_load
from cardhall_local.hall import LocalHall
from cardhall_rpc.errors import HallError
from cardhall_runtime.tasks import running
from cardhall_tooling.errors import CommandError

BOUNDED_WITHIN = 0.1
"""Memory is bounded if it grows by less than this share in the second half of the hold."""
RECOVERED_P99_MS = 250

_REFUSED = "RESOURCE_EXHAUSTED with a retry delay"
_MOST_TABLES = 100_000
_RECOVERY_LIMIT_S = 120


class Offer:
    """Tables that want to open. Each asks again, as it was told to, until it is let in."""

    def __init__(self, crowd: Crowd, turn_s: int) -> None:
        self.answers: Counter[str] = Counter()
        self.is_on = True
        self._crowd = crowd
        self._turn_s = turn_s

    async def ask(self) -> float | None:
        """None if a table opened, and otherwise how long to wait."""
        try:
            await self._crowd.open(turn_s=self._turn_s, insist=False)
        except HallError as error:
            is_refusal = error.code is grpc.StatusCode.RESOURCE_EXHAUSTED and error.retry_after_ms
            self.answers[_REFUSED if is_refusal else error.code.name] += 1
            return (error.retry_after_ms or 1_000) / 1000
        except CommandError:
            self.answers["opened, but did not deal"] += 1
            return None
        self.answers["opened"] += 1
        return None

    async def make(self, tables: int, ramp_s: float) -> None:
        began = time.monotonic()
        async with asyncio.TaskGroup() as group:
            for number in range(tables):
                if (early_s := began + ramp_s * number / tables - time.monotonic()) > 0:
                    await asyncio.sleep(early_s)
                group.create_task(self._keep_asking())

    async def _keep_asking(self) -> None:
        while self.is_on:
            if (delay_s := await self.ask()) is None:
                return
            await asyncio.sleep(delay_s)


async def overload(options: argparse.Namespace) -> None:
    capacity = options.capacity or await _capacity()
    offered = min(_MOST_TABLES, math.ceil(2 * capacity * options.think_ms / 1000))
    say(f"The hall carries {capacity:,.0f} actions a second. Offering {offered:,} tables.")
    async with own_hall() as hall, aclosing(Crowd(hall)) as crowd:
        accounts, offer = Accounts(hall, crowd.token), Offer(crowd, options.turn_s)
        await accounts.begin()
        empty = usage(hall)
        crowd.play(options.think_ms)
        async with running(_tell_progress(hall, crowd, offer)), asyncio.TaskGroup() as group:
            group.create_task(offer.make(offered, options.seconds))
            await asyncio.sleep(options.seconds)
            halves = [
                await measure(crowd, hall, options.seconds / 2, empty, lambda _: None)
                for _ in range(2)
            ]
            offer.is_on = False
        answers = dict(offer.answers)

        say("Taking the load down to a quarter of what the hall can carry.")
        eased_at, timeouts_held = time.monotonic(), await _timeouts(hall)
        await crowd.end(list(crowd.parties.values())[max(1, offered // 8) :])
        # Bots whose table waits to be ended have stopped, and are rightly timed out.
        timeouts_leaving = await _timeouts(hall) - timeouts_held
        recovery_s = await _recovery_s(hall, crowd, offer, eased_at)
        figures = {
            "capacity_per_s": capacity,
            "offered_tables": offered,
            "answers": answers,
            "halves": halves,
            "timeouts": await _timeouts(hall) - timeouts_leaving,
            "timeouts_leaving": timeouts_leaving,
            "recovery_s": recovery_s,
        }
        print(markdown(["Measure", "Figure", "Result"], _rows(figures)), flush=True)
        counted = await crowd.finish()
        print(json.dumps(figures | {"accounted_by": await accounts.check(counted)}))


def _rows(figures: Figures) -> list[tuple[str, object, str]]:
    answers, (first, last) = figures["answers"], figures["halves"]
    refused, recovery_s = answers.get(_REFUSED, 0), figures["recovery_s"]
    others = {name: n for name, n in answers.items() if name not in (_REFUSED, "opened")}
    before_mb, after_mb = first["server_rss_mb"], last["server_rss_mb"]
    return [
        ("Tables offered; opened", f"{figures['offered_tables']:,}; {answers['opened']:,}", ""),
        (f"Refusals: {_REFUSED}", f"{refused:,}", verdict(refused > 0)),
        ("Other failures to open", others or 0, verdict(not others)),
        ("Actions a second, held", f"{last['actions_per_s']:,.0f}", ""),
        ("Pace kept by the open tables, %", last["pace_kept_pct"], ""),
        ("p50; p99, ms", f"{last['p50_ms']}; {last['p99_ms']}", ""),
        ("Scoring's lag, s", last["scoring_lag_s"]["last"], ""),
        (
            "Memory half-way through the hold; at its end, MB",
            f"{before_mb}; {after_mb}",
            verdict(after_mb <= before_mb * (1 + BOUNDED_WITHIN)),
        ),
        ("Turns timed out", figures["timeouts"], verdict(not figures["timeouts"])),
        ("Turns timed out while stopped bots were leaving", figures["timeouts_leaving"], ""),
        ("Recovery, s", recovery_s or f"over {_RECOVERY_LIMIT_S}", verdict(bool(recovery_s))),
    ]


async def _capacity() -> float:
    say("Finding what a hall can carry: 500 tables, flat out.")
    async with own_hall() as hall:
        return float((await run_load(hall, Load(500, 5), lambda _: None))["actions_per_s"])


async def _timeouts(hall: LocalHall) -> int:
    return int((await scrape(hall, "table"))[TABLE_METRIC("timeouts_total")])


async def _tell_progress(hall: LocalHall, crowd: Crowd, offer: Offer) -> None:
    while True:
        actions = crowd.pace.actions
        await asyncio.sleep(5)
        gc.freeze()
        per_s, mb = (crowd.pace.actions - actions) / 5, sum(usage(hall).rss_kb.values()) / 1024
        say(f"  {dict(offer.answers)}, {per_s:,.0f} actions a second, {mb:,.0f} MB")


async def _recovery_s(hall: LocalHall, crowd: Crowd, offer: Offer, began: float) -> float | None:
    """Until a second of quick answers, with scoring caught up, after which a new table opens."""
    while time.monotonic() - began < _RECOVERY_LIMIT_S:
        crowd.pace.latencies_ms = latencies = array("f")
        await asyncio.sleep(1)
        crowd.pace.latencies_ms = None
        p99_ms = sorted(latencies)[len(latencies) * 99 // 100] if latencies else math.inf
        lags_s = (await scrape(hall, "scoring")).of("cardhall_scoring_lag_seconds")
        is_calm = p99_ms <= RECOVERED_P99_MS and max(lags_s, default=math.inf) <= 1
        if is_calm and await offer.ask() is None:
            return round(time.monotonic() - began, 1)
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--capacity", type=between(1, 100_000), help="actions a second, if known")
    parser.add_argument("--think-ms", type=between(10, 10_000), default=1_700)
    parser.add_argument("--turn-s", type=between(1, 600), default=10)
    parser.add_argument(
        "--seconds", type=between(2, 600), default=60, help="of the ramp, and again of the hold"
    )
    run(overload(parser.parse_args()))


if __name__ == "__main__":
    main()
