import asyncio
import time

import pytest

from cardhall_local.ports import free_port
from cardhall_runtime.telemetry import probes
from cardhall_runtime.telemetry.metrics import serving_metrics
from tests.support.probes import status_of, until_status


@pytest.fixture(autouse=True)
def no_other_server(monkeypatch):
    monkeypatch.setattr(probes, "_conditions", [])


@pytest.fixture
def address():
    return f"127.0.0.1:{free_port()}"


async def test_a_process_is_ready_only_while_it_serves_and_has_what_it_needs(address):
    has_needs, stop = asyncio.Event(), asyncio.Event()
    async with serving_metrics(address, stop.is_set):
        assert await asyncio.to_thread(status_of, address, "/readyz") == 503
        with probes.ready_while(has_needs.is_set):
            for change, status in (
                (has_needs.set, 200),
                (has_needs.clear, 503),
                (has_needs.set, 200),
                (stop.set, 503),
            ):
                change()
                await until_status(address, "/readyz", status)
                assert await asyncio.to_thread(status_of, address, "/livez") == 200


async def test_a_busy_loop_passes_both_probes_and_a_stuck_one_fails_both(address, monkeypatch):
    async with serving_metrics(address):
        with probes.ready_while(lambda: True):
            await until_status(address, "/readyz", 200)
            # These calls block the loop.
            assert [status_of(address, path) for path in ("/livez", "/readyz")] == [200, 200]
            monkeypatch.setattr(probes, "STUCK_AFTER_S", 0.2)
            time.sleep(0.2)  # noqa: ASYNC251
            assert [status_of(address, path) for path in ("/livez", "/readyz")] == [503, 503]
            await until_status(address, "/livez", 200)


async def test_a_misspelt_probe_does_not_pass(address):
    async with serving_metrics(address):
        assert await asyncio.to_thread(status_of, address, "/ready") == 404
