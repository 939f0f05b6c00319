"""`make bench-sync`: what it costs to sync the log before a move is acknowledged."""

import argparse
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from bench.script import between, markdown, run, say
from cardhall_bench.run import Load
from cardhall_bench.run import run as load_hall
from cardhall_local.hall import LocalHall
from cardhall_local.nats_binary import find_nats_server
from cardhall_local.nats_server import SYNC_EVERY_WRITE
from tests.support.cluster import NatsCluster
from tests.support.nats import NatsServer, deployed_nats_server

THINK_MS = 1_700
LOCAL, DEV, PRODUCTION = "A local hall's", "The manifests', one node", "The manifests', three nodes"
_HEAD = ("NATS", "Synced", "Actions/s", "NATS µs an action", "Paced p50 ms", "Paced p99 ms")


async def _measure(nats: str, config: str, load: Load) -> tuple[dict[str, float], float]:
    """The figures of `cardhall bench`, and all the nodes' CPU an action over the whole run."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="cardhall-bench-")))
        if nats == PRODUCTION:
            cluster = stack.enter_context(NatsCluster(folder, config=config))
            await cluster.settled()
            nodes = cluster.nodes
        else:
            program = find_nats_server() if nats == LOCAL else deployed_nats_server()
            nodes = [stack.enter_context(NatsServer(folder, config=config, program=program))]
        env = {
            "CARDHALL_ROUND_PAUSE_MS": "0",
            "CARDHALL_LOG_REPLICAS": str(len(nodes)),
            "CARDHALL_LOG_STREAMS": "1" if nats == LOCAL else "4",
        }
        url = ",".join(node.url for node in nodes)
        async with LocalHall(folder / "hall", env=env, nats_url=url, announce=False) as hall:
            figures = await load_hall(hall, load, lambda line: None)
        cpu_s = sum(sum(psutil.Process(node.pid).cpu_times()[:2]) for node in nodes)
        return figures, 1e6 * cpu_s / figures["actions_in_all"]


async def _compare(tables: int, seconds: int) -> None:
    rows = []
    for nats in (LOCAL, DEV, PRODUCTION):
        for synced, config in (("No", ""), ("Yes", SYNC_EVERY_WRITE)):
            say(f"{nats}. Synced: {synced}.")
            flat_out, cpu_us = await _measure(nats, config, Load(tables, seconds))
            paced, _ = await _measure(nats, config, Load(tables, seconds, THINK_MS, warm_up_s=1))
            rate, waits = f"{flat_out['actions_per_s']:,.0f}", (paced["p50_ms"], paced["p99_ms"])
            rows.append((nats, synced, rate, f"{cpu_us:,.0f}", *(f"{ms:.1f}" for ms in waits)))
    print(markdown(_HEAD, rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=between(1, 5_000), default=500)
    parser.add_argument("--seconds", type=between(1, 600), default=10)
    options = parser.parse_args()
    run(_compare(options.tables, options.seconds))


if __name__ == "__main__":
    main()
