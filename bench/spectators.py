"""What a table's spectators cost the tables beside it. See bench/README.md."""

import argparse
import asyncio
import gc
import json
import multiprocessing
import os
import statistics
from array import array
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import aclosing
from functools import partial
from typing import NamedTuple

import aiohttp

from bench.script import between, markdown, run, say, verdict
from cardhall.v1.gateway_pb2 import Authenticate, ClientFrame, ServerFrame
from cardhall.v1.table_pb2 import WatchRequest
from cardhall_bench.crowd import LONG_TURN_S, SEATS, Crowd, for_each
from cardhall_bench.framing import Framing
from cardhall_bench.probe import allow_sockets, own_hall, scrape
from cardhall_local.hall import LocalHall
from cardhall_runtime.clock import wall_ms
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError
from cardhall_wire.views.deltas import DeltaReader

TARGET_RATIO = 2

_SETTLE_S = 1
_ONE_TIMED_IN = 50
_ROWS = {
    "alone": "Neighbours, with no spectators",
    "beside": "Neighbours, beside the spectators",
    "spectators": "The spectators",
}


class Audience(NamedTuple):
    gateway: str
    table_id: str
    tokens: list[str]


async def spectators(options: argparse.Namespace) -> None:
    sockets = SEATS * (options.tables + 1) + options.spectators
    allow_sockets(sockets)
    spawning = multiprocessing.get_context("spawn")
    async with (
        own_hall() as hall,
        aclosing(Crowd(hall, "websocket")) as neighbours,
        aclosing(Crowd(hall, "websocket")) as stars,
    ):
        say(f"Seating {options.tables:,} tables, and one to be watched.")
        await neighbours.spread(options.tables)
        neighbours.play(options.think_ms, stagger=True)
        watched = await stars.open()
        stars.play(options.watched_think_ms)
        tokens = [hall.mint(f"bench-spectator-{n}") for n in range(options.spectators)]
        audience = Audience(hall.gateway, watched.table_id, tokens)
        alone, beside, delays = array("f"), array("f"), array("f")
        gc.freeze()  # A full collection over every bot would be counted as the hall's latency.
        # Real spectators are on other machines, so these give way to everything else.
        with ProcessPoolExecutor(1, spawning, partial(os.nice, options.nice)) as elsewhere:
            await asyncio.wrap_future(elsewhere.submit(_look_on, audience._replace(tokens=[]), 0))
            for number in range(1, options.rounds + 1):
                say(f"Round {number} of {options.rounds}.")
                await _time_moves(neighbours, alone, options.seconds)
                stay_s = options.seconds + 2 * _SETTLE_S
                looking = asyncio.wrap_future(elsewhere.submit(_look_on, audience, stay_s))
                while not looking.done() and await _sockets(hall) < sockets:
                    await asyncio.wait([looking], timeout=0.1)
                await _time_moves(neighbours, beside, options.seconds)
                delays.extend(await looking)
    _report({"alone": alone, "beside": beside, "spectators": delays})


async def _sockets(hall: LocalHall) -> float:
    return (await scrape(hall, "gateway")).total("cardhall_gateway_sockets")


async def _time_moves(crowd: Crowd, latencies_ms: "array[float]", seconds: float) -> None:
    await asyncio.sleep(_SETTLE_S)
    crowd.pace.latencies_ms = latencies_ms
    await asyncio.sleep(seconds)
    crowd.pace.latencies_ms = None


def _look_on(audience: Audience, seconds: float) -> list[float]:
    return loop.run(_watch_together(audience, seconds))


async def _watch_together(audience: Audience, seconds: float) -> list[float]:
    """Returns how long after each move some of the spectators had it, in milliseconds."""
    delays_ms: list[float] = []
    readers: list[asyncio.Task[str]] = []
    watch = ClientFrame(id=2, watch_deltas=WatchRequest(table_id=audience.table_id))
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:

        async def join(number: int) -> None:
            url, protocols = f"http://{audience.gateway}/ws", [Framing().subprotocol]
            socket = await http.ws_connect(url, protocols=protocols)
            for frame in (
                ClientFrame(id=1, authenticate=Authenticate(token=audience.tokens[number])),
                watch,
            ):
                await socket.send_bytes(frame.SerializeToString())
            is_timed = number % _ONE_TIMED_IN == 0
            readers.append(asyncio.create_task(_read(socket, delays_ms if is_timed else None)))

        await for_each(range(len(audience.tokens)), join)
        gc.freeze()
        await asyncio.sleep(seconds / 4)
        delays_ms.clear()  # The first views were of older moves.
        await asyncio.sleep(seconds * 3 / 4)
        if why := next((reader.result() for reader in readers if reader.done()), ""):
            raise CommandError(f"A spectator was turned away: {why}. On busy cores, try --nice 0.")
        for reader in readers:
            reader.cancel()
    return delays_ms


async def _read(socket: aiohttp.ClientWebSocketResponse, delays_ms: list[float] | None) -> str:
    """Returns why the watch has ended."""
    parts = DeltaReader()
    async for message in socket:
        frame = ServerFrame.FromString(message.data)
        if frame.HasField("failure"):
            return frame.failure.reason
        if delays_ms is not None and frame.HasField("delta"):
            parts.apply(frame.delta)
            # A move opens the next turn, so that turn's deadline tells when it was made.
            deadlines = (seat.deadline for seat in parts.view().table.seats if seat.to_act)
            delays_ms += [
                wall_ms() - due.ToMilliseconds() + 1000 * LONG_TURN_S for due in deadlines
            ]
    return f"close code {socket.close_code}"


def _report(samples: Mapping[str, Sequence[float]]) -> None:
    if any(len(each) < 2 for each in samples.values()):
        raise CommandError("Too few moves were made. Measure for longer, or think for less.")
    figures = {}
    for name, times_ms in samples.items():
        cuts = statistics.quantiles(times_ms, n=100, method="inclusive")
        figures[name] = {
            "samples": len(times_ms),
            "p50_ms": round(cuts[49], 1),
            "p99_ms": round(cuts[98], 1),
        }
    ratio = figures["beside"]["p99_ms"] / figures["alone"]["p99_ms"]
    rows = [(_ROWS[name], *each.values()) for name, each in figures.items()]
    print(markdown(("From a move to its view", "Samples", "p50 ms", "p99 ms"), rows))
    print(
        f"\nThe p99 grows {ratio:.2f} times. Under {TARGET_RATIO}: {verdict(ratio < TARGET_RATIO)}"
    )
    print(json.dumps(figures | {"p99_ratio": round(ratio, 2)}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spectators", type=between(1, 1_000), default=1_000)
    parser.add_argument("--tables", type=between(1, 3_000), default=500, help="the neighbours")
    parser.add_argument("--think-ms", type=between(1, 120_000), default=1_700, help="theirs")
    parser.add_argument("--watched-think-ms", type=between(1, 120_000), default=500)
    parser.add_argument("--rounds", type=between(1, 20), default=3)
    parser.add_argument("--seconds", type=between(1, 60), default=10, help="each way, each round")
    parser.add_argument("--nice", type=between(0, 19), default=19, help="the spectators' process")
    run(spectators(parser.parse_args()))


if __name__ == "__main__":
    main()
