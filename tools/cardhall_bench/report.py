"""Figures in words. A figure that was not measured has no line."""

from collections.abc import Mapping

from cardhall_bench.measuring import Figures
from cardhall_tooling.errors import printable

_LINES = {
    "Actions": "{actions:,} in {seconds:g} s: {actions_per_s:,.0f} a second",
    "Pace kept": "{pace_kept_pct}% of what was offered",
    "Act to view": "p50 {p50_ms} ms, p99 {p99_ms} ms",
    "CPU an action": "{server_cpu_us_per_action} µs ({cpu_us_per_action})",
    "Memory": "{server_rss_mb} MB ({rss_mb_by_process})",
    "Memory a table": "{rss_kb_per_table} kB ({rss_kb_per_table_by_process})",
    "Bytes down": "{bytes_down_per_action:,.0f} an action, to all six seats",
    "Scoring's lag": "in seconds: {scoring_lag_s}",
    "Collector pauses": "in ms, at most: {longest_collector_pause_ms}",
    "Event-loop lag": "in ms, at most: {longest_loop_lag_ms}",
    "Timeouts": "{timeouts:,}",
    "Tables with no action": "{stalled_tables:,}",
    "Refused calls": "{refusals}",
    "The bots' own CPU": "{bots_cpu_pct}% of a core",
    "Accounted for": "all {actions_in_all:,} actions of the run, by: {accounted_by}",
}


def report(figures: Figures) -> str:
    values = {name: _worded(value) for name, value in figures.items()}
    width = max(map(len, _LINES))
    lines = []
    for label, template in _LINES.items():
        try:
            lines.append(f"{label:<{width}}  {template.format_map(values)}")
        except KeyError:
            continue
    return printable("\n".join(lines))


def _worded(value: object) -> object:
    if isinstance(value, Mapping):
        value = [
            f"{name} {'off the scale' if v is None else f'{v:g}'}" for name, v in value.items()
        ]
    return ", ".join(value) or "none" if isinstance(value, list) else value
