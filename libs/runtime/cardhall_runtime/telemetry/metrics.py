"""The Prometheus metrics that every service has. docs/metrics.md lists them all.

No label may hold a player, table or card.
"""

import asyncio
import gc
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial

from prometheus_client import REGISTRY, Counter, Gauge, Histogram, disable_created_metrics

from cardhall_runtime.dozing import doze
from cardhall_runtime.tasks import running
from cardhall_runtime.telemetry import troubles
from cardhall_runtime.telemetry.metrics_port import listening
from cardhall_runtime.telemetry.probes import Probes

_DELAYS_MS = (0.25, 0.5, 1, 2, 3, 5, 7.5, 10, 15, 25, 50, 75, 100, 150, 250, 500, 1e3, 2500, 1e4)
_LAG_PROBE_S = 0.1

disable_created_metrics()  # type: ignore[no-untyped-call]

delay_histogram = partial(Histogram, buckets=[ms / 1000 for ms in _DELAYS_MS])

READY = Gauge("cardhall_ready", "1 while /readyz passes, and otherwise 0.")
TROUBLE = Gauge("cardhall_trouble", "1 while the process reports a trouble of this kind.", ["kind"])
LOOP_LAG = delay_histogram("cardhall_event_loop_lag_seconds", "How late a 100 ms timer rings.")
REFUSED = Counter("cardhall_refused_calls_total", "gRPC calls that were answered with an error.")
COLLECTOR_PAUSES = delay_histogram("cardhall_collector_pause_seconds", "Pauses to free memory.")


def total_of(metric: Counter | Gauge) -> float:
    """Its value, summed over any labels."""
    return sum(sample.value for family in metric.collect() for sample in family.samples)


def _is_reported(kind: troubles.Kind) -> bool:
    return kind in troubles.current()


class _PauseTimer:
    def __init__(self) -> None:
        self._began = time.perf_counter()

    def __call__(self, phase: str, info: object) -> None:
        if phase == "start":
            self._began = time.perf_counter()
        else:
            COLLECTOR_PAUSES.observe(time.perf_counter() - self._began)


@asynccontextmanager
async def serving_metrics(
    address: str | None, is_stopping: Callable[[], bool] = lambda: False
) -> AsyncIterator[None]:
    """Answer scrapes and probes for the length of the block. A busy loop still reports."""
    if address is None:
        yield
        return
    probes = Probes(is_stopping)
    # The port's own threads read these, since the event loop may be stuck.
    READY.set_function(lambda: probes.is_ready)
    for kind in troubles.Kind:
        TROUBLE.labels(kind).set_function(partial(_is_reported, kind))
    timer = _PauseTimer()
    gc.callbacks.append(timer)
    try:
        async with listening(address, REGISTRY, probes), running(_probe_lag(), probes.run()):
            yield
    finally:
        gc.callbacks.remove(timer)


async def _probe_lag() -> None:
    while True:
        due = time.perf_counter() + _LAG_PROBE_S
        await asyncio.sleep(_LAG_PROBE_S)
        LOOP_LAG.observe(max(0.0, time.perf_counter() - due))
        await doze()
