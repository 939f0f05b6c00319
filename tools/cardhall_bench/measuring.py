"""One window of play, measured as the rivals' harness measures it."""

import asyncio
import gc
import time
from array import array
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from cardhall_bench.crowd import Crowd
from cardhall_bench.probe import Scrape, Usage, scrape, usage
from cardhall_local.hall import LocalHall
from cardhall_tooling.errors import CommandError

Figures: TypeAlias = dict[str, Any]
Say: TypeAlias = Callable[[str], None]

_PAUSES = "cardhall_collector_pause_seconds"
_LOOP_LAG = "cardhall_event_loop_lag_seconds"


class _Reading(NamedTuple):
    at_s: float
    bots_cpu_s: float
    bytes_down: int | None
    used: Usage | None


async def measure(
    crowd: Crowd, hall: LocalHall | None, seconds: float, empty: Usage | None, say: Say
) -> Figures:
    """Measure the crowd as it plays. `empty` is the hall's usage before it had any tables.

    Without the `hall`'s processes to read, figures that need them are left out.
    """
    pace, parties = crowd.pace, list(crowd.parties.values())
    scraped = await _scrape_all(hall)
    actions_before, refused_before = [party.actions for party in parties], pace.refusals.copy()
    latencies = array("f")
    # A full collection over every bot would be counted as the hall's latency.
    gc.freeze()
    try:
        before, pace.latencies_ms = _read(crowd, hall), latencies
        lags = await _pass_time(crowd, hall, seconds, say)
        pace.latencies_ms, after = None, _read(crowd, hall)
    finally:
        gc.unfreeze()
    # Of the tables that were there from the start: one that opened since was not offered in full.
    made = [p.actions - n for p, n in zip(parties, actions_before, strict=True)]
    scraped_after = await _scrape_all(hall)
    if not latencies:
        raise CommandError("No action was accepted. Measure for longer, or think for less.")

    ordered, actions, elapsed_s = sorted(latencies), len(latencies), after.at_s - before.at_s
    figures: Figures = {
        "tables": len(parties),
        "seconds": round(elapsed_s, 1),
        "actions": actions,
        "actions_per_s": round(actions / elapsed_s, 1),
        "p50_ms": round(ordered[actions // 2], 2),
        "p99_ms": round(ordered[actions * 99 // 100], 2),
        "stalled_tables": made.count(0),
        "refusals": dict(pace.refusals - refused_before),
        "bots_cpu_pct": round(100 * (after.bots_cpu_s - before.bots_cpu_s) / elapsed_s, 1),
    }
    if pace.think_ms:
        offered_per_s = len(parties) * 1000 / pace.think_ms
        figures["pace_kept_pct"] = round(100 * sum(made) / elapsed_s / offered_per_s, 1)
    if before.bytes_down is not None and after.bytes_down is not None:
        figures["bytes_down_per_action"] = round(
            (after.bytes_down - before.bytes_down) / actions, 1
        )
    if before.used and after.used and empty:
        figures |= _costs(before.used, after.used, empty, figures)
        figures |= _health(scraped, scraped_after, lags)
    return figures


def _read(crowd: Crowd, hall: LocalHall | None) -> _Reading:
    used = usage(hall) if hall else None
    return _Reading(time.perf_counter(), time.process_time(), crowd.bytes_down(), used)


async def _scrape_all(hall: LocalHall | None) -> dict[str, Scrape]:
    return {name: await scrape(hall, name) for name in hall.metrics} if hall else {}


async def _pass_time(crowd: Crowd, hall: LocalHall | None, seconds: float, say: Say) -> list[float]:
    """Returns scoring's lag at each second."""
    lags: list[float] = []
    began, first = time.perf_counter(), crowd.pace.actions
    while (left_s := began + seconds - time.perf_counter()) > 0.01:
        await asyncio.sleep(min(1, left_s))
        if hall:
            lags += [max((await scrape(hall, "scoring")).of("cardhall_scoring_lag_seconds") or [0])]
        elapsed_s = time.perf_counter() - began
        say(f"  {elapsed_s:.0f} of {seconds:g} s: {crowd.pace.actions - first:,} actions")
    return lags


def _costs(before: Usage, after: Usage, empty: Usage, window: Figures) -> Figures:
    if restarted := [name for name in after.pids if after.pids[name] != before.pids[name]]:
        raise CommandError(f"{restarted[0]} stopped while it was being measured.")
    cpu_us = {name: after.cpu_us[name] - before.cpu_us[name] for name in after.cpu_us}
    grown_kb = {name: after.rss_kb[name] - empty.rss_kb[name] for name in after.rss_kb}
    return {
        "server_cpu_us_per_action": round(sum(cpu_us.values()) / window["actions"], 1),
        "cpu_us_per_action": _shared_out(cpu_us, window["actions"]),
        "server_rss_mb": round(sum(after.rss_kb.values()) / 1024, 1),
        "rss_mb_by_process": _shared_out(after.rss_kb, 1024),
        "rss_kb_per_table": round(sum(grown_kb.values()) / window["tables"], 1),
        "rss_kb_per_table_by_process": _shared_out(grown_kb, window["tables"]),
    }


def _health(before: dict[str, Scrape], after: dict[str, Scrape], lags: list[float]) -> Figures:
    def longest(histogram: str) -> dict[str, float | None]:
        return {name: now.longest_ms(histogram, before[name]) for name, now in after.items()}

    if silent := [name for name in after if not (before[name] and after[name])]:
        raise CommandError(f"{silent[0]} did not serve its metrics.")
    timeouts = "cardhall_table_timeouts_total"
    return {
        "timeouts": int(after["table"][timeouts] - before["table"][timeouts]),
        "scoring_lag_s": {"longest": max(lags), "last": lags[-1]},
        "longest_collector_pause_ms": longest(_PAUSES),
        "longest_loop_lag_ms": longest(_LOOP_LAG),
    }


def _shared_out(amounts: Mapping[str, float], among: float) -> dict[str, float]:
    return {name: round(amount / among, 1) for name, amount in amounts.items()}
