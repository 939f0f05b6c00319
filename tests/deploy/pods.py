"""Runs an overlay's pods as containers, from the built image.

They share this machine's network, in which each has a loopback address of its own and so keeps its
declared ports. A Service's name stands for its first pod. A NATS pod is Debian's nats-server in
cardhall's image.
"""

import asyncio
import base64
import json
import os
import re
import secrets
import shutil
import subprocess
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from tests.deploy.containers import Runtime, config_of
from tests.deploy.image import AUTHORITIES
from tests.deploy.manifests import port_number
from tests.support.cluster import counts_every_node, report_of
from tests.support.nats import deployed_nats_server
from tests.support.probes import status_of

MOST_REPLICAS = {"table": 2, "nats": 3}
PATIENCE_S = 120
_NO_DNS = "passwd: files\ngroup: files\nhosts: files\n"


class Cluster:
    """Add to `secrets` and `addresses` what the overlay refers to and does not make."""

    def __init__(self, manifests, image, folder):
        self.manifests, self.image, self._folder = manifests, image, folder
        self.secrets = {
            name: {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
            for name, secret in manifests.by_name("Secret").items()
        }
        self.addresses = {}
        """What stands for each host, or host:port."""
        self.public_authority = None
        """The file of the only authority that the image is to trust."""
        self.pods = []
        self.has_roles = asyncio.Event()
        network = f"127.{1 + secrets.randbelow(254)}.{secrets.randbelow(256)}"
        for component, workload in manifests.workloads.items():
            if component == "postgres":
                continue
            count = min(manifests.least_replicas(component), MOST_REPLICAS.get(component, 1))
            for number in range(count):
                name, ip = f"{workload['metadata']['name']}-{number}", len(self.pods) + 1
                self.pods.append(Pod(self, component, name, f"{network}.{ip}", folder / name))
        for name, service in manifests.by_name("Service").items():
            self._resolve(name, service["spec"])

    def _resolve(self, name, service):
        components = self.manifests.selected_by({"matchLabels": service["selector"]})
        pods = [pod for pod in self.pods if pod.component in components]
        if service.get("clusterIP") == "None":
            assert service["publishNotReadyAddresses"]
            assert self.manifests.workloads[pods[0].component]["spec"]["serviceName"] == name
            self.addresses |= {f"{pod.name}.{name}": pod.ip for pod in pods}
        elif pods:
            for port in service["ports"]:
                self.addresses[f"{name}:{port['port']}"] = pods[0].address(port["targetPort"])

    @property
    def hosts(self):
        """The names that pods look up. Where a port differs too, their text is changed instead."""
        return {
            name.partition(":")[0]: address.partition(":")[0]
            for name, address in self.addresses.items()
            if name.partition(":")[2] == address.partition(":")[2]
        }

    def pods_of(self, component):
        return [pod for pod in self.pods if pod.component == component]

    @asynccontextmanager
    async def running(self):
        """Start every pod at once, as `kubectl apply` does."""
        self.runtime = Runtime(self._folder / "runtime")
        try:
            async with asyncio.TaskGroup() as starting:
                for pod in self.pods:
                    starting.create_task(pod.start())
                if len(self.pods_of("nats")) > 1:
                    starting.create_task(self._take_every_nats_node_in())
            yield self
        finally:
            self.runtime.close()

    async def _take_every_nats_node_in(self):
        """Apply the manual's remedy to a new cluster that has left a node out."""
        nodes = self.pods_of("nats")
        monitors = {pod.name: pod.address("monitor") for pod in nodes}
        async with asyncio.timeout(PATIENCE_S):
            while True:
                await asyncio.sleep(0.1)
                with suppress(OSError):
                    report = await report_of(monitors[nodes[0].name])
                    if leader := report.get("meta_cluster", {}).get("leader"):
                        if await counts_every_node(monitors[leader]):
                            return
                        for pod in nodes:
                            pod.kill_and_empty()
                        for pod in nodes:
                            pod.spawn(pod.container)


class Pod:
    def __init__(self, cluster, component, name, ip, folder):
        self.component, self.name, self.ip = component, name, ip
        self.spec = cluster.manifests.pod(component)
        self.container = cluster.manifests.container(component)
        self.image = cluster.image
        self.process = None
        self._cluster, self._folder, self._log = cluster, folder, folder / "log"
        folder.mkdir(parents=True)

    @property
    def output(self):
        return self._log.read_text()

    @property
    def env(self):
        return self._env(self.container)

    @property
    def probes(self):
        return [x for x in ("startup", "liveness", "readiness") if f"{x}Probe" in self.container]

    def file(self, path):
        """Where this machine can reach a path in the running container."""
        return Path(f"/proc/{self._first_process().pid}/root{path}")

    def address(self, port_name):
        return f"{self.ip}:{port_number(self.container, port_name)}"

    def passes(self, probe):
        asked = self.container[f"{probe}Probe"]["httpGet"]
        return status_of(self.address(asked["port"]), asked["path"]) == 200

    async def start(self):
        for container in self.spec.get("initContainers", []):
            self.spawn(container)
            assert await asyncio.to_thread(self.process.wait, PATIENCE_S) == 0, self.output
        if self.component == "staff":
            self._cluster.has_roles.set()
        elif self.component in ("lobby", "scoring"):
            # A kubelet would restart these until the database lets them in.
            await self._cluster.has_roles.wait()
        self.spawn(self.container)
        for probe in self.probes:
            await self.until(probe)

    async def until(self, probe, *, passes=True):
        deadline = asyncio.get_running_loop().time() + PATIENCE_S
        while await asyncio.to_thread(self.passes, probe) != passes:
            assert self.process.poll() is None, self.output
            assert asyncio.get_running_loop().time() < deadline, f"{probe}: {self.output}"
            await asyncio.sleep(0.1)

    async def delete(self):
        """Send the image's signal, and give the exit code. Raises if the grace runs out."""
        self.process.send_signal(self.image.stop_signal)
        return await asyncio.to_thread(
            self.process.wait, self.spec["terminationGracePeriodSeconds"]
        )

    async def replace(self, image):
        """Stop, and start again from another image."""
        assert await self.delete() == 0, self.output
        self.image = image
        await self.start()

    async def exec(self, *command):
        """As `kubectl exec` does. Gives the output of a command that must succeed."""
        done = await asyncio.to_thread(
            subprocess.run,
            [*self._cluster.runtime.runc, "exec", self._id, *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def dialled(self):
        """The far end of each connection that it has opened and still holds."""
        own = {port["containerPort"] for port in self.container.get("ports", [])}
        return {
            f"{each.raddr.ip.removeprefix('::ffff:')}:{each.raddr.port}"
            for each in self._first_process().net_connections("tcp")
            if each.raddr and each.laddr.port not in own
        }

    def kill_and_empty(self):
        self._first_process().kill()
        self.process.wait()
        shutil.rmtree(self._folder / "volumes")

    def spawn(self, container):
        words = container.get("command", self.image.entrypoint) + container.get("args", [])
        env = self._env(container)
        config = config_of(
            self.spec,
            container,
            hostname=self.name,
            image=self.image,
            command=[self._localised(_expanded(word, env)) for word in words],
            env=env,
            mounts=[*map(self._volume, container.get("volumeMounts", [])), *self._system_files()],
        )
        self._id, self.process = self._cluster.runtime.run(config, self._log)

    def _first_process(self):
        state = subprocess.check_output([*self._cluster.runtime.runc, "state", self._id])
        return psutil.Process(json.loads(state)["pid"])

    def _system_files(self):
        hosts = "".join(f"{ip} {name}\n" for name, ip in self._cluster.hosts.items())
        own = f"127.0.0.1 localhost\n{self.ip} {self.name}\n"
        # With no DNS, no other name can be looked up.
        for name, text in {
            "hosts": own + hosts,
            "nsswitch.conf": _NO_DNS,
            "resolv.conf": "",
        }.items():
            (self._folder / name).write_text(text)
            yield self._folder / name, f"/etc/{name}", True
        if self._cluster.public_authority:
            yield self._cluster.public_authority, AUTHORITIES, True
        if self.component == "nats":
            yield deployed_nats_server(), "/usr/local/bin/nats-server", True

    def _volume(self, mount):
        """Owned by root and the pod's `fsGroup`, as a kubelet leaves it."""
        workload = self._cluster.manifests.workloads[self.component]["spec"]
        claims = [each["metadata"] for each in workload.get("volumeClaimTemplates", [])]
        (volume,) = [
            each for each in self.spec["volumes"] + claims if each["name"] == mount["name"]
        ]
        source = volume.get("projected") or volume.get("secret") or volume.get("configMap")
        folder = self._folder / "volumes" / mount["name"]
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o2775)
        os.chown(folder, 0, self.spec["securityContext"]["fsGroup"])
        for path, text in self._files_in(volume).items():
            (folder / path).write_text(self._localised(text))
            (folder / path).chmod(source.get("defaultMode", 0o644) | 0o440)
        return folder, mount["mountPath"], bool(source or mount.get("readOnly"))

    def _env(self, container):
        config_maps, env = self._cluster.manifests.by_name("ConfigMap"), {}
        for source in container.get("envFrom", []):
            env |= config_maps[source["configMapRef"]["name"]]["data"]
        for variable in container["env"]:
            match variable:
                case {"value": value}:
                    # As in Kubernetes, only a variable that came earlier is expanded.
                    value = _expanded(value, env)
                case {"valueFrom": {"secretKeyRef": {"name": name, "optional": True}}} if (
                    name not in self._cluster.secrets
                ):
                    continue
                case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                    value = self._cluster.secrets[name][key]
                case {"valueFrom": {"fieldRef": {"fieldPath": path}}}:
                    value = {"status.podIP": self.ip, "metadata.name": self.name}[path]
                case _:
                    raise NotImplementedError(variable)
            env[variable["name"]] = value
        return self.image.env | {name: self._localised(value) for name, value in env.items()}

    def _files_in(self, volume):
        files = {}
        for source in volume.get("projected", {}).get("sources", [volume]):
            if named := source.get("configMap"):
                data = self._cluster.manifests.by_name("ConfigMap")[named["name"]]["data"]
            elif named := source.get("secret"):
                data = self._cluster.secrets[named.get("secretName") or named["name"]]
            else:
                continue
            items = named.get("items") or [{"key": key, "path": key} for key in data]
            files |= {item["path"]: data[item["key"]] for item in items}
        return files

    def _localised(self, text):
        if text.startswith("-----BEGIN"):
            return text
        hosts = self._cluster.hosts
        swaps = {"0.0.0.0": self.ip} | {
            name: address
            for name, address in self._cluster.addresses.items()
            if name.partition(":")[0] not in hosts
        }
        names = "|".join(map(re.escape, swaps))
        text = re.sub(rf"(?<![\w.-])({names})(?![\w.-])", lambda it: swaps[it[0]], text)
        # Nothing may be dialled that this test did not start.
        named = re.findall(r"(?:://(?:\S+@)?|^(?=[\w.-]+:\d+$))([\w.-]+)", text)
        assert all(each in hosts or each.startswith("127.") for each in named), f"No host: {named}"
        return text


def _expanded(text, env):
    return re.sub(r"\$\((\w+)\)", lambda it: env.get(it[1], it[0]), text)
