import asyncio
import gc
import re
import socket
import time
from pathlib import Path

import aiohttp
import pytest
from prometheus_client import REGISTRY
from prometheus_client.parser import text_string_to_metric_families

from cardhall_local.ports import free_port
from cardhall_runtime.errors import StartupError
from cardhall_runtime.telemetry import metrics, troubles
from tests.support.metrics import declared_metrics

PAGE = (Path(__file__).parents[3] / "docs" / "metrics.md").read_text()


async def samples_at(address):
    async with aiohttp.ClientSession() as http, http.get(f"http://{address}/metrics") as answer:
        families = text_string_to_metric_families(await answer.text())
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


async def test_a_trouble_shows_for_as_long_as_it_stands():
    address, key = f"127.0.0.1:{free_port()}", ("cardhall_trouble", "hall_full")
    async with metrics.serving_metrics(address):
        troubles.report(troubles.Kind.HALL_FULL, "It is full.")
        assert (await samples_at(address))[key] == 1
        troubles.clear(troubles.Kind.HALL_FULL)
        assert (await samples_at(address))[key] == 0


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
    for where, metric in declared_metrics():
        (family,) = metric.describe()
        name = family.name + "_total" * (family.type == "counter")
        label = "".join(f"`{each}`" for each in metric._labelnames)
        cells = f"`{name}`", family.type, label, where, family.documentation[:-1]
        rows.append(f"| {' | '.join(cells)} |")
    assert len(rows) == sum(each.name.startswith("cardhall_") for each in REGISTRY.collect())
    assert sorted(re.findall(r"^\| `cardhall_.*", PAGE, re.MULTILINE)) == sorted(rows)


def test_the_pages_queries_name_only_metrics_that_it_lists():
    listed = set(re.findall(r"^\| `(cardhall_\w+)", PAGE, re.MULTILINE))
    named = {name.removesuffix("_bucket") for name in re.findall(r"cardhall_\w+(?![\w.])", PAGE)}
    assert named == listed
