"""Starting a hall to measure, and reading its processes and their metrics."""

import asyncio
import http.client
import sys
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from cardhall_local.hall import LocalHall
from cardhall_tooling.errors import CommandError

_SCRAPE_LIMIT_S = 30
# The rivals have no pause between rounds, and the rest are limits that one address would meet.
_SETTINGS = {
    "CARDHALL_ROUND_PAUSE_MS": "0",
    "CARDHALL_WEBSOCKET_MAX_SOCKETS": "1000000",
    "CARDHALL_WEBSOCKET_MAX_PER_ADDRESS": "1000000",
    "CARDHALL_WEBSOCKET_FRAMES_PER_S": "1000000",
}


@asynccontextmanager
async def own_hall(
    data: Path | None = None, settings: Mapping[str, str] | None = None
) -> AsyncIterator[LocalHall]:
    """A whole hall, in a folder that is thrown away unless one is named."""
    with ExitStack() as stack:
        folder = data or stack.enter_context(TemporaryDirectory(prefix="cardhall-bench-"))
        async with LocalHall(folder, env={**_SETTINGS, **(settings or {})}, announce=False) as hall:
            yield hall


def allow_sockets(needed: int) -> None:
    if sys.platform != "win32":
        import resource  # noqa: PLC0415

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = needed + 200
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, wanted), most))
        except (ValueError, OSError):
            raise CommandError(
                f"{needed:,} sockets are more than a process may open here (see `ulimit -Hn`). "
                "Use fewer tables, or --via grpc."
            ) from None


class Usage(NamedTuple):
    """By process: "log" is nats-server."""

    cpu_us: dict[str, float]
    rss_kb: dict[str, float]
    pids: dict[str, list[int]]


def usage(hall: LocalHall) -> Usage:
    used = Usage({}, {}, hall.pids)
    for process, pids in used.pids.items():
        name = "log" if process == "nats" else process
        used.cpu_us[name] = used.rss_kb[name] = 0
        for pid in pids:
            with suppress(psutil.NoSuchProcess):  # The next reading's `pids` will show it.
                running = psutil.Process(pid)
                times = running.cpu_times()
                used.cpu_us[name] += (times.user + times.system) * 1e6
                used.rss_kb[name] += running.memory_info().rss / 1024
    return used


class Scrape(dict[str, float]):
    """A service's samples, each under its name and labels as Prometheus writes them."""

    def of(self, name: str) -> list[float]:
        return [value for key, value in self.items() if key.partition("{")[0] == name]

    def total(self, name: str) -> float:
        return sum(self.of(name))

    def longest_ms(self, histogram: str, since: "Scrape") -> float | None:
        """The bound of the highest bucket that has filled since then. None if it has no bound."""
        prefix = f'{histogram}_bucket{{le="'
        gained = {
            float(key.removeprefix(prefix).removesuffix('"}')): value - since.get(key, 0)
            for key, value in self.items()
            if key.startswith(prefix)
        }
        everything = gained.pop(float("inf"))
        bounds = [1000 * bound for bound, number in gained.items() if number == everything]
        return min(bounds, default=None) if everything else 0


async def scrape(hall: LocalHall, service: str) -> Scrape:
    """Summed over the service's processes. Empty while none answers."""
    samples: Counter[str] = Counter()
    for address in hall.metrics[service]:
        with suppress(OSError, http.client.HTTPException):
            lines = (await asyncio.to_thread(_fetch, address)).splitlines()
            pairs = (line.rpartition(" ") for line in lines if not line.startswith("#"))
            samples.update({key: float(value) for key, _, value in pairs})
    return Scrape(samples)


def _fetch(address: str) -> str:
    with closing(http.client.HTTPConnection(address, timeout=_SCRAPE_LIMIT_S)) as connection:
        connection.request("GET", "/metrics")
        return connection.getresponse().read().decode()
