"""The cuts are real, silent, and no wider than they are meant to be."""

import asyncio
import subprocess
import sys
from contextlib import contextmanager

import pytest

from cardhall_log import Entry, LogUnavailable
from tests.chaos.network import Network
from tests.log.helpers import patiently, ready_log, table_in
from tests.support.cluster import NatsCluster

pytestmark = pytest.mark.chaos

# Prints each datagram that comes, and sends one to each host that it reads.
PEER = """
import socket, sys, threading
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.bind(("", 9))
def send():
    for line in sys.stdin:
        host, word = line.split()
        udp.sendto(word.encode(), (host, 9))
        print("sent", flush=True)
threading.Thread(target=send, daemon=True).start()
print("ready", flush=True)
while True:
    print(udp.recv(99).decode(), flush=True)
"""
DIAL = "import socket, sys; socket.create_connection((sys.argv[1], 9), timeout=0.5)"


@contextmanager
def peer_on(machine):
    command = [*machine.enter, sys.executable, "-I", "-c", PEER]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as peer:
        try:
            assert peer.stdout.readline() == "ready\n"
            yield peer
        finally:
            peer.kill()


def send(peer, machine, word):
    peer.stdin.write(f"{machine.host} {word}\n")
    assert peer.stdout.readline() == "sent\n"


def dial(machine, other):
    command = [*machine.enter, sys.executable, "-I", "-c", DIAL, other.host]
    return subprocess.run(command, capture_output=True, text=True, check=False).stderr


@pytest.mark.namespaced
def test_a_cut_loses_one_machines_packets_to_another_without_a_word(network, tmp_path):
    here, there = network.new_machine(), network.new_machine()
    with peer_on(here) as near, peer_on(there) as far:
        with network.dropping([(here, there)]):
            send(near, there, "lost")
            send(far, here, "back")
            assert near.stdout.readline() == "back\n"
            assert network.packets_dropped() == 1
            assert "TimeoutError" in dial(here, there)
        send(near, there, "healed")
        assert far.stdout.readline() == "healed\n"
        assert "ConnectionRefusedError" in dial(here, there)


@pytest.mark.namespaced
async def test_a_service_leaves_a_nats_node_that_is_cut_off_from_its_peers(network, tmp_path):
    with NatsCluster(tmp_path, network=network) as cluster:
        await cluster.settled()
        async with ready_log(cluster.url, replicas=3, streams=1) as log:
            await cluster.settled()
            (own,) = await cluster.nodes_serving(network.router)
            peers = [node.machine for node in cluster.nodes if node is not own]
            with network.dropping([(own.machine, peer) for peer in peers]):
                await patiently(lambda: log.append(table_in(0), b"opened", 0))

                assert await cluster.nodes_serving(network.router) != [own]


@pytest.mark.namespaced
async def test_a_deposed_leader_is_not_believed_that_a_record_is_missing(network, tmp_path):
    table = table_in(0)
    with NatsCluster(tmp_path, network=network) as cluster:
        await cluster.settled()
        async with ready_log(cluster.url, replicas=3, streams=1):
            deposed = cluster.nodes[await cluster.leader("cardhall_log_0")]
        peers = [node for node in cluster.nodes if node is not deposed]
        out = [(deposed.machine, peer.machine) for peer in peers]
        async with ready_log(peers[0].url) as log, ready_log(deposed.url) as behind:
            with network.dropping(out + [pair[::-1] for pair in out]):
                stored = Entry(table, await patiently(log.append, table, b"one", 0), b"one")

                answers = await asyncio.gather(
                    behind.last(table),
                    behind.read_table(table),
                    behind.at(0, stored.sequence),
                    behind.has(0, stored.mark),
                    behind.bounds(0),
                    behind.size(0),
                    behind.stored_tables(0),
                    return_exceptions=True,
                )

                assert [each for each in answers if not isinstance(each, LogUnavailable)] == []
                assert await patiently(log.last, table) == stored
                assert await patiently(log.last, table_in(0)) is None


def test_a_namespace_that_is_in_use_is_left_alone(monkeypatch):
    monkeypatch.setattr("tests.chaos.network._ROUTING", {})
    monkeypatch.setattr("tests.chaos.network._ip", lambda *_: pytest.fail("it was changed"))
    with pytest.raises(AssertionError, match="in use"), Network():
        pass
