"""The standard set, back to back with the rivals, against the targets. See bench/README.md."""

import argparse
import json
import statistics
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bench.script import between, markdown, say, verdict

THINK_MS = 1_700
LARGE = 10
"""How many times more tables the large cases have."""
KEEPING_UP_S = 1
"""Scoring keeps up if its lag is no more than this as the window closes."""

_RUN_LIMIT_S = 1_800
_CARDHALL = (sys.executable, "-m", "cardhall_cli", "bench", "--json")
_WEBSOCKET = (*_CARDHALL, "--via", "websocket")
_COLYSEUS = ("node", "run.mjs", "colyseus", "--per-action", "--patch-ms", "1000")


class Case(NamedTuple):
    command: Sequence[str]
    think_ms: int = 0
    scale: int = 1


# Each rival runs next to the cases that are compared with it.
CASES = {
    "grpc-large": Case(_CARDHALL, scale=LARGE),
    "grpc": Case(_CARDHALL),
    "colyseus": Case(_COLYSEUS),
    "websocket": Case(_WEBSOCKET),
    "boardgameio": Case(("node", "run.mjs", "boardgameio")),
    "json": Case((*_WEBSOCKET, "--json-frames", "--compression")),
    "changes": Case((*_WEBSOCKET, "--changes")),
    "whole-views": Case((*_WEBSOCKET, "--whole-views")),
    "websocket-paced": Case(_WEBSOCKET, THINK_MS),
    "colyseus-paced": Case(_COLYSEUS, THINK_MS),
    "grpc-large-paced": Case(_CARDHALL, THINK_MS, LARGE),
}
_CPU = "server_cpu_us_per_action"
_BYTES = "bytes_down_per_action"
_TABLE, _LOG = "cpu_us_per_action.table", "cpu_us_per_action.log"
_GATEWAY = "cpu_us_per_action.gateway"
_SUMMARY = {
    "Tables": "tables",
    "Actions/s": "actions_per_s",
    "CPU µs an action": _CPU,
    "table": _TABLE,
    "log": _LOG,
    "scoring": "cpu_us_per_action.scoring",
    "gateway": _GATEWAY,
    "RSS MB": "server_rss_mb",
    "kB a table": "rss_kb_per_table",
    "Bytes an action": _BYTES,
    "p50 ms": "p50_ms",
    "p99 ms": "p99_ms",
}

Runs = Mapping[str, Sequence[Mapping[str, Any]]]


class Figure:
    """The median over a case's runs of a key, or of a sum of keys. A dot reaches into a key."""

    def __init__(self, case: str, *keys: str) -> None:
        self._case = case
        self._keys = keys

    def among(self, runs: Runs) -> float | None:
        try:
            sums = [sum(_at(run, key) for key in self._keys) for run in runs.get(self._case, ())]
        except KeyError:
            return None
        return statistics.median(sums) if sums else None


def _at(figures: Any, key: str) -> float:
    for name in key.split("."):
        figures = figures[name]
    return float("inf") if figures is None else float(figures)


class Target(NamedTuple):
    measure: str
    ours: Figure
    limit: float
    against: Figure | None = None
    """If given, the limit is on the ratio to this."""
    at_least: bool = False


TARGETS = (
    Target(
        "Table service and log, µs an action, gRPC, flat out, against Colyseus",
        Figure("grpc", _TABLE, _LOG),
        1.25,
        Figure("colyseus", _CPU),
    ),
    Target(
        "p99 ms, WebSocket, paced, against Colyseus",
        Figure("websocket-paced", "p99_ms"),
        1,
        Figure("colyseus-paced", "p99_ms"),
    ),
    Target(
        "kB a table, all processes, WebSocket, flat out, against Colyseus",
        Figure("websocket", "rss_kb_per_table"),
        0.5,
        Figure("colyseus", "rss_kb_per_table"),
    ),
    Target(
        "kB a table in the table service, large, paced",
        Figure("grpc-large-paced", "rss_kb_per_table_by_process.table"),
        15,
    ),
    Target("Bytes down an action, WebSocket", Figure("websocket", _BYTES), 600),
    Target(
        "The gateway's µs an action, against compressed JSON changes",
        Figure("websocket", _GATEWAY),
        0.5,
        Figure("json", _GATEWAY),
    ),
    Target(
        "The whole hall's µs an action, WebSocket, flat out, against Colyseus (an aim)",
        Figure("websocket", _CPU),
        2,
        Figure("colyseus", _CPU),
    ),
    Target("Pace kept, %, large", Figure("grpc-large-paced", "pace_kept_pct"), 98, at_least=True),
    Target(
        "Scoring's lag at its end, s",
        Figure("grpc-large-paced", "scoring_lag_s.last"),
        KEEPING_UP_S,
    ),
    Target("Its p99, ms (an aim)", Figure("grpc-large-paced", "p99_ms"), 50),
    Target(
        "Its table service's collector pauses, ms (an aim)",
        Figure("grpc-large-paced", "longest_collector_pause_ms.table"),
        10,
    ),
    Target(
        "Growth: the whole hall's µs an action, gRPC, flat out, large against standard",
        Figure("grpc-large", _CPU),
        1.2,
        Figure("grpc", _CPU),
    ),
    Target(
        "The same for the table service and log",
        Figure("grpc-large", _TABLE, _LOG),
        1.2,
        Figure("grpc", _TABLE, _LOG),
    ),
)


def judged(runs: Runs) -> Iterator[tuple[str, ...]]:
    for target in TARGETS:
        ours = target.ours.among(runs)
        theirs = target.against.among(runs) if target.against else 1
        bound = f"at {'least' if target.at_least else 'most'} {target.limit:,}"
        if ours is None or not theirs:
            yield target.measure, _shown(ours), "", "", bound, "not measured"
            continue
        ratio = ours / theirs
        is_met = ratio >= target.limit if target.at_least else ratio <= target.limit
        compared = (_shown(theirs), f"{ratio:.2f}") if target.against else ("", "")
        yield target.measure, _shown(ours), *compared, bound, verdict(is_met)


def _shown(value: float | None) -> str:
    return "" if value is None else f"{value:,.{0 if value >= 100 else 1}f}"


def _run_case(case: Case, options: argparse.Namespace) -> dict[str, Any] | None:
    load = {"tables": options.tables * case.scale, "seconds": options.seconds}
    arguments = [f"--{name}={value}" for name, value in {**load, "think-ms": case.think_ms}.items()]
    try:
        done = subprocess.run(
            [*case.command, *arguments],
            cwd=options.peers if case.command[0] == "node" else None,
            capture_output=True,
            text=True,
            timeout=_RUN_LIMIT_S,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        say(f"  It failed: {str(getattr(error, 'stderr', None) or error)[-1000:]}")
        return None
    figures: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=between(1, 9), default=3)
    parser.add_argument("--seconds", type=between(1, 600), default=10)
    parser.add_argument("--tables", type=between(1, 3_000), default=500, help="the standard size")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--peers", type=Path, default=Path(__file__).with_name("peers"))
    parser.add_argument("--out", type=Path, default=Path("build/bench.json"), help="for every run")
    options = parser.parse_args()

    runs: dict[str, list[dict[str, Any]]] = {name: [] for name in options.cases}
    options.out.parent.mkdir(parents=True, exist_ok=True)
    for number in range(1, options.runs + 1):
        for name, made in runs.items():
            say(f"Run {number} of {options.runs}: {name}")
            if figures := _run_case(CASES[name], options):
                made.append(figures)
                say(f"  {figures[_CPU]} µs an action, p99 {figures['p99_ms']} ms")
                options.out.write_text(json.dumps(runs, indent=1))

    print(f"Medians of runs of {options.seconds} s. Paced tables act every {THINK_MS:,} ms.\n")
    summary = (
        [name, len(made), *(_shown(Figure(name, key).among(runs)) for key in _SUMMARY.values())]
        for name, made in runs.items()
    )
    print(markdown(["Case", "Runs", *_SUMMARY], summary), end="\n\n")
    print(markdown(["Measure", "cardhall", "Against", "Ratio", "Target", "Result"], judged(runs)))
    if any(len(made) < options.runs for made in runs.values()):
        sys.exit("Some runs failed, and are left out of the medians.")


if __name__ == "__main__":
    main()
