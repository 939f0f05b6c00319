import asyncio
import gc
import importlib
import re
import socket
import time
from pathlib import Path

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from cardhall_local.ports import free_port
from cardhall_runtime.errors import StartupError
from cardhall_runtime.telemetry import metrics
from cardhall_tooling.services import SERVICE_NAMES

PAGE = (Path(__file__).parents[3] / "docs" / "metrics.md").read_text()


@pytest.fixture
def own_instruments(monkeypatch):
    monkeypatch.setattr(metrics, "INSTRUMENTS", [])


async def samples_at(address):
    async with aiohttp.ClientSession() as http, http.get(f"http://{address}/metrics") as answer:
        families = text_string_to_metric_families(await answer.text())
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


async def test_each_kind_of_instrument_reads_as_prometheus_expects(own_instruments):
    metrics.Counter("deals_total", "Deals.").value += 3
    metrics.Gauges("depth", "Depth.", "stream").values[2] = 7
    waits = metrics.Histogram("wait_seconds", "Waits.", (1, 5))
    for seconds in (0.5, 1, 3, 60):
        waits.observe(seconds)
    address = f"127.0.0.1:{free_port()}"
    async with metrics.serving_metrics(address):
        found = await samples_at(address)
    assert {key: value for key, value in found.items() if not key[0].startswith("process_")} == {
        ("deals_total",): 3,
        ("depth", "2"): 7,
        ("wait_seconds_bucket", "1.0"): 2,
        ("wait_seconds_bucket", "5.0"): 3,
        ("wait_seconds_bucket", "+Inf"): 4,
        ("wait_seconds_count",): 4,
        ("wait_seconds_sum",): 64.5,
    }


async def test_a_blocked_loop_and_a_collection_are_both_seen():
    address = f"127.0.0.1:{free_port()}"
    async with metrics.serving_metrics(address):
        before = await samples_at(address)
        time.sleep(0.4)  # noqa: ASYNC251
        gc.collect()
        await asyncio.sleep(0.01)
        after = await samples_at(address)
    lag, pauses = "cardhall_event_loop_lag_seconds_sum", "cardhall_collector_pause_seconds_count"
    assert after[lag,] - before[lag,] > 0.25
    assert after[pauses,] > before[pauses,]


async def test_without_an_address_nothing_is_measured():
    callbacks = list(gc.callbacks)
    async with metrics.serving_metrics(None):
        assert gc.callbacks == callbacks


async def test_a_port_in_use_stops_start_up_and_names_the_setting():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(StartupError, match=r"in use\. Set CARDHALL_METRICS_LISTEN"):
            async with metrics.serving_metrics(address):
                pass


def test_the_page_lists_exactly_the_metrics_in_the_code():
    rows = []
    for service in ("runtime", *SERVICE_NAMES):
        for each in vars(
            importlib.import_module(
                f"cardhall_{service}.metrics".replace("runtime", "runtime.telemetry")
            )
        ).values():
            if isinstance(each, metrics.Instrument):
                label = f"`{each.label}`" if isinstance(each, metrics.Gauges) else ""
                where = "all" if service == "runtime" else service
                cells = f"`{each.name}`", each.family().type, label, where, each.meaning[:-1]
                rows.append(f"| {' | '.join(cells)} |")
    assert len(rows) == len(metrics.INSTRUMENTS)
    assert sorted(re.findall(r"^\| `cardhall_.*", PAGE, re.MULTILINE)) == sorted(rows)


def test_the_pages_queries_name_only_metrics_that_it_lists():
    listed = set(re.findall(r"^\| `(cardhall_\w+)", PAGE, re.MULTILINE))
    named = {name.removesuffix("_bucket") for name in re.findall(r"cardhall_\w+(?![\w.])", PAGE)}
    assert named == listed
