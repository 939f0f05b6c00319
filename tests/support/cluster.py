"""Three real nats-servers that replicate JetStream, of the release that the manifests pin."""

import asyncio
import contextlib
import json
import shutil
import urllib.request

import psutil

from cardhall_local.ports import free_port
from tests.support.machines import LOOPBACK
from tests.support.nats import NatsServer, deployed_nats_server

NODES = 3
SETTLE_LIMIT_SECONDS = 90


async def report_of(monitor, page="jsz?streams=true"):
    """What the node with this monitoring address says, by default of JetStream."""

    def read():
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with without_proxy.open(f"http://{monitor}/{page}", timeout=5) as response:
            return json.load(response)

    return await asyncio.to_thread(read)


async def counts_every_node(leaders_monitor):
    """On a busy machine nats-server can leave a node out of a new cluster.

    That is for good, and it can then place no stream of three replicas.
    """
    for _ in range(20):
        if (await report_of(leaders_monitor))["meta_cluster"]["cluster_size"] == NODES:
            return True
        await asyncio.sleep(0.1)
    return False


class NatsCluster:
    """Use it in a `with` block, then `await settled()`. Nodes are numbered from 0.

    `config` is added to each server's configuration file.
    """

    def __init__(self, folder, *, config="", network=LOOPBACK):
        ports = []
        for _ in range(2 * NODES):
            ports.append(free_port(besides=ports))
        machines = [network.new_machine() for _ in range(NODES)]
        addresses = [f"{x.host}:{port}" for x, port in zip(2 * machines, ports, strict=True)]
        listeners, self._monitors = addresses[:NODES], addresses[NODES:]
        routes = ", ".join(f"nats://{address}" for address in listeners)
        self.nodes = []
        while (node := len(self.nodes)) < NODES:
            (folder / f"node-{node}").mkdir(parents=True, exist_ok=True)
            server = NatsServer(
                folder / f"node-{node}",
                config=f"""
                    server_name: node-{node}
                    http: {self._monitors[node]}
                    cluster {{
                        name: cardhall, listen: {listeners[node]}, routes: [{routes}]
                    }}
                    {config}
                """,
                program=deployed_nats_server(),
                machine=machines[node],
            )
            if server.port not in ports:
                ports.append(server.port)
                self.nodes.append(server)
        self.url = ",".join(server.url for server in self.nodes)
        self._down = set()
        self._is_whole = False
        self.folder = folder

    def __enter__(self):
        with contextlib.ExitStack() as started:
            for server in self.nodes:
                started.enter_context(server)
            self._running = started.pop_all()
        return self

    def __exit__(self, *error):
        self._running.close()

    def kill(self, node):
        self.nodes[node].kill()
        self._down.add(node)

    def freeze(self, node):
        self.nodes[node].freeze()
        self._down.add(node)

    def thaw(self, node):
        self.nodes[node].thaw()
        self._down.discard(node)

    def restart(self, node):
        """Kill the node if it is running, and start it again."""
        self.nodes[node].restart()
        self._down.discard(node)

    async def settled(self, *, is_new=True):
        """Wait until the nodes that are up lead the cluster and every stream, and know it."""
        self._is_whole = self._is_whole or not is_new
        up = sorted(set(range(NODES)) - self._down)
        names = {f"node-{node}" for node in up}
        found = None
        try:
            async with asyncio.timeout(SETTLE_LIMIT_SECONDS):
                while True:
                    try:
                        views = [await self._leaders_seen_by(node) for node in up]
                        found = dict(zip(up, views, strict=True))
                        if await self._is_settled(views, names):
                            return
                    except OSError as error:
                        found = error
                    await asyncio.sleep(0.1)
        except TimeoutError:
            raise TimeoutError(f"the nodes do not agree on their leaders: {found!r}") from None

    async def caught_up(self):
        """Wait until every node has stored the same of every stream."""

        async def ends_on(monitor):
            (account,) = (await report_of(monitor))["account_details"]
            return {each["name"]: each["state"]["last_seq"] for each in account["stream_detail"]}

        async with asyncio.timeout(SETTLE_LIMIT_SECONDS):
            while True:
                first, *others = await asyncio.gather(*map(ends_on, self._monitors))
                if all(other == first for other in others):
                    return
                await asyncio.sleep(0.1)

    def bytes_read(self):
        """By all the nodes since they started, from files and sockets alike. Linux only."""
        return sum(psutil.Process(node.pid).io_counters().read_chars for node in self.nodes)

    async def leader(self, stream=None):
        """The node that leads this stream or, by default, the cluster."""
        await self.settled()
        leaders = await self._leaders_seen_by(min(set(range(NODES)) - self._down))
        return int(leaders[stream].removeprefix("node-"))

    async def nodes_serving(self, machine):
        """Those that have a client there."""
        reports = [await report_of(monitor, "connz") for monitor in self._monitors]
        return [
            node
            for node, report in zip(self.nodes, reports, strict=True)
            if any(client["ip"] == machine.host for client in report["connections"])
        ]

    async def _is_settled(self, views, names):
        if any(view != views[0] for view in views) or not set(views[0].values()) <= names:
            return False
        self._is_whole = self._is_whole or await self._take_all_in(views[0][None])
        return self._is_whole

    async def _take_all_in(self, leader):
        """Whether a new cluster's leader counts every node. If not, the cluster starts afresh."""
        if await counts_every_node(self._monitors[int(leader.removeprefix("node-"))]):
            return True
        for server in self.nodes:
            server.kill()
        for store in list(self.folder.glob("node-*/**/jetstream")):
            shutil.rmtree(store)
        for server in self.nodes:
            server.restart()
        return False

    async def _leaders_seen_by(self, node):
        report = await report_of(self._monitors[node])
        return {None: report.get("meta_cluster", {}).get("leader")} | {
            stream["name"]: stream.get("cluster", {}).get("leader")
            for account in report.get("account_details", [])
            for stream in account.get("stream_detail", [])
        }
