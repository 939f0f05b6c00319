"""A process's Prometheus metrics. docs/metrics.md lists them.

prometheus-client's own instruments take a lock at every use. These are plain numbers, which only
the event loop writes and the server's thread reads. No label may hold a player, table or card.
"""

import asyncio
import gc
import time
from bisect import bisect_left
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from itertools import accumulate

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from cardhall_runtime.tasks import running
from cardhall_runtime.telemetry import troubles
from cardhall_runtime.telemetry.metrics_port import listening
from cardhall_runtime.telemetry.probes import Probes

_DELAYS_MS = (0.25, 0.5, 1, 2, 3, 5, 7.5, 10, 15, 25, 50, 75, 100, 150, 250, 500, 1e3, 2500, 1e4)
_DELAYS_S = tuple(ms / 1000 for ms in _DELAYS_MS)
_LAG_PROBE_S = 0.1

INSTRUMENTS: list["Instrument"] = []
"""All that this process has imported."""


class Instrument:
    __slots__ = ("meaning", "name")

    def __init__(self, name: str, meaning: str) -> None:
        self.name = name
        self.meaning = meaning
        INSTRUMENTS.append(self)

    def family(self) -> Metric:
        raise NotImplementedError


class Counter(Instrument):
    """Add to `value`."""

    __slots__ = ("value",)

    def __init__(self, name: str, meaning: str) -> None:
        self.value = 0
        super().__init__(name, meaning)

    def family(self) -> Metric:
        return CounterMetricFamily(self.name, self.meaning, self.value)


class Gauge(Counter):
    """Set `value`, or add to it."""

    __slots__ = ()

    def family(self) -> Metric:
        return GaugeMetricFamily(self.name, self.meaning, self.value)


class Gauges(Instrument):
    """A gauge for each value of one label. Set and delete entries of `values`."""

    __slots__ = ("label", "values")

    def __init__(self, name: str, meaning: str, label: str) -> None:
        self.label = label
        self.values: dict[object, float] = {}
        super().__init__(name, meaning)

    def family(self) -> Metric:
        family = GaugeMetricFamily(self.name, self.meaning, labels=[self.label])
        for key, value in self.values.copy().items():
            family.add_metric([str(key)], value)
        return family


class Histogram(Instrument):
    __slots__ = ("_bounds", "_counts", "_sum")

    def __init__(self, name: str, meaning: str, bounds_s: Sequence[float] = _DELAYS_S) -> None:
        self._bounds = bounds_s
        self._counts = [0] * (len(bounds_s) + 1)
        self._sum = 0.0
        super().__init__(name, meaning)

    def observe(self, seconds: float) -> None:
        self._counts[bisect_left(self._bounds, seconds)] += 1
        self._sum += seconds

    def family(self) -> Metric:
        bounds = map(floatToGoString, [*self._bounds, float("inf")])
        buckets = list(zip(bounds, accumulate(self._counts.copy()), strict=True))
        return HistogramMetricFamily(self.name, self.meaning, buckets, self._sum)


READY = Gauge("cardhall_ready", "1 while /readyz passes, and otherwise 0.")
TROUBLE = Gauges("cardhall_trouble", "1 while the process reports a trouble of this kind.", "kind")
LOOP_LAG = Histogram("cardhall_event_loop_lag_seconds", "How late a 100 ms timer rings.")
REFUSED = Counter("cardhall_refused_calls_total", "gRPC calls that were answered with an error.")
COLLECTOR_PAUSES = Histogram("cardhall_collector_pause_seconds", "Pauses to free memory.")


class _Instruments(Collector):
    def __init__(self, probes: Probes) -> None:
        self._probes = probes

    def collect(self) -> Iterator[Metric]:
        READY.value = int(self._probes.is_ready)  # Not by the event loop, which may be stuck.
        standing = troubles.current()
        TROUBLE.values = {kind: int(kind in standing) for kind in troubles.Kind}
        return (instrument.family() for instrument in INSTRUMENTS.copy())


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
    registry = CollectorRegistry()
    registry.register(_Instruments(probes))
    ProcessCollector(registry=registry)
    timer = _PauseTimer()
    gc.callbacks.append(timer)
    try:
        async with listening(address, registry, probes), running(_probe_lag(), probes.run()):
            yield
    finally:
        gc.callbacks.remove(timer)


async def _probe_lag() -> None:
    while True:
        due = time.perf_counter() + _LAG_PROBE_S
        await asyncio.sleep(_LAG_PROBE_S)
        LOOP_LAG.observe(max(0.0, time.perf_counter() - due))
