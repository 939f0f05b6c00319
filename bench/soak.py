"""Memory and the log's size while tables and connections come and go. See bench/README.md."""

import argparse
import asyncio
import json
import random
import statistics
import time
from collections.abc import Sequence
from contextlib import aclosing

from bench.script import TABLE_METRIC, between, markdown, run, say, verdict
from cardhall_bench.accounts import Accounts
from cardhall_bench.crowd import MOVES_IN_A_ROUND, PATIENCE_S, SEATS, Crowd
from cardhall_bench.probe import allow_sockets, own_hall, scrape, usage
from cardhall_local.hall import LocalHall
from cardhall_runtime.tasks import running
from cardhall_tooling.errors import CommandError, printable

FLAT_WITHIN = 0.05
"""Memory is flat if its median in the last third is within this share of the middle third's."""

_SAMPLES = 30
_MOST_ROUNDS = 3
_SHARE_CUT_SHORT = 0.2
_LOG_MB = "log's size"


class Churn:
    """Keeps a number of tables in play, each for a few rounds, with new players every time."""

    def __init__(self, crowd: Crowd, think_ms: int) -> None:
        self.counted: dict[str, int] = {}
        self.redials = 0
        self._crowd = crowd
        self._round_s = MOVES_IN_A_ROUND * think_ms / 1000
        crowd.play(think_ms)

    async def keep_a_table(self, until_s: float) -> None:
        await asyncio.sleep(random.uniform(0, min(self._round_s, until_s - time.monotonic())))
        while time.monotonic() < until_s:
            party = await self._crowd.open(rounds=random.randint(1, _MOST_ROUNDS), turn_s=30)
            is_cut_short = random.random() < _SHARE_CUT_SHORT
            while not party.over.done():
                await asyncio.wait([party.over], timeout=random.uniform(0, self._round_s))
                if is_cut_short or time.monotonic() > until_s:
                    await self._crowd.end([party])
                    await asyncio.wait_for(party.over, PATIENCE_S)
                elif not party.over.done():
                    random.choice(party.bots).line.redial()
                    self.redials += 1
            if party.trouble:
                raise CommandError(f"A bot had to give up. {printable(party.trouble)}")
            self.counted[party.table_id] = party.actions
            del self._crowd.parties[party.table_id]


async def soak(options: argparse.Namespace) -> None:
    seconds = options.minutes * 60
    settings = {"CARDHALL_TRIM_MARGIN_S": str(options.trim_margin_s)}
    samples: list[dict[str, float]] = []
    async with (
        own_hall(settings=settings) as hall,
        aclosing(Crowd(hall)) as on_links,
        aclosing(Crowd(hall, "websocket")) as on_sockets,
    ):
        churns = [Churn(crowd, options.think_ms) for crowd in (on_links, on_sockets)]
        pids, until_s = hall.pids, time.monotonic() + seconds
        async with running(_keep_sampling(hall, seconds / _SAMPLES, until_s, samples)):
            await asyncio.gather(
                *(churns[number % 2].keep_a_table(until_s) for number in range(options.tables))
            )
        if hall.pids != pids:
            raise CommandError("A process of the hall stopped during the soak.")
        counted = churns[0].counted | churns[1].counted
        await Accounts(hall, on_links.token).check_scoring(counted)
        timeouts = (await scrape(hall, "table"))[TABLE_METRIC("timeouts_total")]
        scoring = await scrape(hall, "scoring")
        written, kept = map(
            scoring.total, ("cardhall_scoring_records_total", "cardhall_log_records")
        )

    names = list(samples[0])
    print(markdown(names, ([f"{sample[name]:.1f}" for name in names] for sample in samples)))
    rows = []
    for name in names[1:]:
        middle, last = thirds([sample[name] for sample in samples])
        result = "" if name == _LOG_MB else verdict(last <= middle * (1 + FLAT_WITHIN))
        rows.append([name, f"{middle:.1f}", f"{last:.1f}", f"{last - middle:+.1f}", result])
    print(f"\n{markdown(['MB', 'Middle third', 'Last third', 'Change', 'Flat'], rows)}\n")
    redials = sum(churn.redials for churn in churns)
    print(f"{len(counted):,} tables, {sum(counted.values()):,} actions, {redials:,} reconnections.")
    print(f"Timeouts: {timeouts:,.0f}.")
    print(f"The log keeps {kept:,.0f} of {written:,.0f} records: {verdict(kept < written / 2)}.")
    print(json.dumps({"samples": samples, "records_written": written, "records_kept": kept}))


def thirds(series: Sequence[float]) -> tuple[float, float]:
    """The medians of the middle and last thirds. In the first, caches are still filling."""
    third = max(1, len(series) // 3)
    return statistics.median(series[-2 * third :][:third]), statistics.median(series[-third:])


async def _keep_sampling(
    hall: LocalHall, interval_s: float, until_s: float, samples: list[dict[str, float]]
) -> None:
    began = time.monotonic()
    while time.monotonic() < until_s:
        sample = {"minute": (time.monotonic() - began) / 60}
        sample |= {name: kb / 1024 for name, kb in usage(hall).rss_kb.items()}
        sample[_LOG_MB] = (await scrape(hall, "scoring")).total("cardhall_log_bytes") / 2**20
        samples.append({name: round(value, 2) for name, value in sample.items()})
        say(", ".join(f"{name} {value:.1f}" for name, value in sample.items()))
        await asyncio.sleep(interval_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=between(0.1, 1_440, float), default=15)
    parser.add_argument("--tables", type=between(2, 2_000), default=200, help="in play at once")
    parser.add_argument("--think-ms", type=between(10, 10_000), default=200)
    parser.add_argument("--trim-margin-s", type=between(0, 3_600), default=30)
    options = parser.parse_args()
    allow_sockets(options.tables * SEATS)
    run(soak(options))


if __name__ == "__main__":
    main()
