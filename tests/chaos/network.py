"""Machines that are network namespaces, and a router between them that can drop packets.

The router is this process's own namespace, which conftest.py has made. No namespace has a name
or a file, so each goes when its last process does.
"""

import itertools
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from tests.support.machines import Machine

_SUBNET = "10.0.0"
_SINK_TABLE = 7
# Filtering by the return path would make a cut of one way a cut of both.
_ROUTING = {"ip_forward": "1", "conf/all/rp_filter": "0", "conf/default/rp_filter": "0"}


class Network:
    """Use it in a `with` block. Every machine can always reach `router`, where the test runs."""

    router = Machine(f"{_SUBNET}.1")

    def __init__(self):
        self._numbers = itertools.count(2)
        self._holders = ExitStack()

    def __enter__(self):
        is_new = not any(each.isup for each in psutil.net_if_stats().values())
        assert is_new, "this network namespace is in use, and must not be changed"
        for name, value in _ROUTING.items():
            Path("/proc/sys/net/ipv4", name).write_text(value)
        _ip(
            "link set lo up",
            f"address add {self.router.host} dev lo",
            # What is routed here is counted, and is then nobody's. No sender is told.
            "link add sink type veth peer name void",
            "link set sink arp off addrgenmode none up",
            "link set void addrgenmode none up",
            f"route add default dev sink table {_SINK_TABLE}",
        )
        return self

    def __exit__(self, *error):
        self._holders.close()

    def new_machine(self):
        # It lasts until its input closes, as that does however this process ends.
        holder = self._holders.enter_context(
            subprocess.Popen(
                ["unshare", "--net", "sh", "-c", "echo; read -r line"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        )
        assert holder.stdout.readline(), "a network namespace could not be made"
        number = next(self._numbers)
        machine = Machine(f"{_SUBNET}.{number}", ("nsenter", f"--net=/proc/{holder.pid}/ns/net"))
        _ip(
            f"link add to{number} type veth peer name eth0 netns {holder.pid}",
            f"link set to{number} up",
            f"route add {machine.host} dev to{number} src {self.router.host}",
        )
        _ip(
            "link set lo up",
            f"address add {machine.host} dev eth0",
            "link set eth0 up",
            f"route add default via {self.router.host} dev eth0 onlink",
            on=machine,
        )
        return machine

    @contextmanager
    def dropping(self, pairs):
        """For the length of the block, lose what each pair's first machine sends to its second."""
        rules = [f"from {a.host} to {b.host} table {_SINK_TABLE}" for a, b in pairs]
        _ip(*(f"rule add {rule}" for rule in rules))
        try:
            yield
        finally:
            _ip(*(f"rule delete {rule}" for rule in rules))

    def packets_dropped(self):
        return psutil.net_io_counters(pernic=True)["sink"].packets_sent


def _ip(*commands, on=Network.router):
    subprocess.run([*on.enter, "ip", "-batch", "-"], input="\n".join(commands).encode(), check=True)
