"""One nats-server with JetStream, on loopback."""

import os
import socket
from pathlib import Path

from cardhall_local.ports import HOST
from cardhall_local.processes import Process, ProcessGroup

# Go would let the heap double between collections, and most of this one is the log's cache.
_GO_SETTINGS = {"GOGC": "40"}

SYNC_EVERY_WRITE = "jetstream { sync_interval: always }"
"""Without this, a power cut can take the last two minutes of acknowledged writes."""


def nats_process(
    program: Path, *, store: Path, port: int, log: Path, group: ProcessGroup, config: str = ""
) -> Process:
    """A server that is not yet started. `config` goes in a private file, so it may hold secrets."""
    store.mkdir(mode=0o700, parents=True, exist_ok=True)
    config_file = store / "nats.conf"
    config_file.touch(mode=0o600)
    config_file.write_text(f"listen: {HOST}:{port}\n{config}\n")
    command = [program, "--config", config_file, "--jetstream", "--store_dir", store]
    return Process("nats", list(map(str, command)), log, group, {**_GO_SETTINGS, **os.environ})


def nats_answers(port: int, host: str = HOST) -> bool:
    """Whether a server greets clients on this port, which it does once JetStream has loaded."""
    try:
        with socket.create_connection((host, port), timeout=1) as connection:
            return connection.recv(4) == b"INFO"
    except OSError:
        return False
