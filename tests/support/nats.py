"""A real nats-server for tests."""

import os
import signal
import time

from cardhall_local.nats_binary import find_nats_server
from cardhall_local.nats_server import nats_answers, nats_process
from cardhall_local.ports import free_port
from cardhall_local.processes import ProcessGroup, stop_all
from tests.support.machines import THIS_MACHINE
from tests.support.tools import require_tool

START_LIMIT_SECONDS = 60


def deployed_nats_server():
    """The release line that the manifests pin. Other tests run whichever a local hall would."""
    return require_tool("nats-server-2.15")


class NatsServer:
    """A server with JetStream that keeps its port and store from one start to the next.

    Use it in a `with` block. No method is a coroutine; each returns once it has taken effect.
    `config` is added to the server's configuration file.
    """

    def __init__(self, folder, *, config="", program=None, machine=THIS_MACHINE):
        self.machine = machine
        self.port = free_port()
        self.url = f"nats://{machine.host}:{self.port}"
        self.store = folder / "store"
        self.log = folder / "nats.log"
        self._config = f"listen: {machine.host}:{self.port}\n{config}"
        self._program = program or find_nats_server()

    def __enter__(self):
        self._group = ProcessGroup()
        try:
            self._process = nats_process(
                self._program,
                store=self.store,
                port=self.port,
                log=self.log,
                group=self._group,
                config=self._config,
            )
            self._process.command = [*self.machine.enter, *self._process.command]
            self.start()
        except BaseException:
            self._group.close()
            raise
        return self

    def __exit__(self, *error):
        self.kill()
        self._group.close()

    @property
    def pid(self):
        return self._process.pid

    def start(self):
        assert self.pid is None, "nats-server is already running"
        self._process.start()
        deadline = time.monotonic() + START_LIMIT_SECONDS
        while not nats_answers(self.port, self.machine.host):
            assert self.pid is not None, f"nats-server stopped: {self._process.last_words()}"
            assert time.monotonic() < deadline, f"nats-server did not start; see {self.log}"
            time.sleep(0.01)

    def stop(self):
        """Shut down cleanly."""
        stop_all([self._process], grace_seconds=30)

    def kill(self):
        self._process.kill()

    def restart(self):
        """Kill the server if it is running, and start it again."""
        self.kill()
        self.start()

    def freeze(self):
        """Stop answering, with every connection left open."""
        self._process.send(signal.SIGSTOP)
        os.waitpid(self.pid, os.WUNTRACED)

    def thaw(self):
        self._process.send(signal.SIGCONT)
