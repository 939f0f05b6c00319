"""Child processes that cannot outlive their parent."""

import signal
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cardhall_tooling.errors import CommandError, printable

# A log this large is set aside at its process's next start, replacing the one set aside before.
_LOG_LIMIT_BYTES = 10_000_000
_LOG_TAIL_BYTES = 2000


class ProcessGroup:
    """A process group that is killed when this process ends, even by `kill -9`.

    Its leader is a shell that waits on a pipe from this process, which the system closes however
    we end. Being a group of its own also keeps Ctrl-C from the children, so they stop in order.
    """

    def __init__(self) -> None:
        self._leader = subprocess.Popen(
            ["/bin/sh", "-c", "trap '' HUP INT TERM; read -r line; kill -s KILL 0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )

    @property
    def id(self) -> int:
        return self._leader.pid

    def close(self) -> None:
        """Kill whatever is still in the group."""
        self._leader.communicate()


@dataclass(eq=False)
class Process:
    """A command that can be started again and again, writing to one log file."""

    name: str
    command: Sequence[str]
    log: Path
    group: ProcessGroup
    env: Mapping[str, str] | None = field(default=None, repr=False)
    started_at: float = field(default=0.0, init=False)
    _child: subprocess.Popen[bytes] | None = field(default=None, init=False)

    def start(self) -> None:
        self.started_at = time.monotonic()
        try:
            if self.log.exists() and self.log.stat().st_size > _LOG_LIMIT_BYTES:
                self.log.replace(self.log.with_suffix(".old.log"))
            with self.log.open("ab") as log:
                self._child = subprocess.Popen(
                    self.command,
                    env=self.env,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=subprocess.STDOUT,
                    process_group=self.group.id,
                )
        except OSError as error:
            raise CommandError(f"{self.name} could not be started: {error}.") from error

    @property
    def pid(self) -> int | None:
        """The process's id, or None while it is not running."""
        child = self._child
        return child.pid if child is not None and child.poll() is None else None

    def send(self, signum: signal.Signals) -> None:
        if self._child is not None:
            self._child.send_signal(signum)

    def wait(self, timeout: float | None = None) -> None:
        if self._child is not None:
            self._child.wait(timeout)

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        self.wait()

    def last_words(self) -> str:
        """The last line of the log, made safe for a terminal."""
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - _LOG_TAIL_BYTES))
            lines = log.read().decode(errors="replace").strip().splitlines()
        return printable(lines[-1].removeprefix("Error: ")) if lines else "It wrote nothing."


def stop_all(processes: Iterable[Process], *, grace_seconds: float) -> None:
    """Ask the processes to stop, and kill those that have not when the grace is over."""
    processes = list(processes)
    for process in processes:
        process.send(signal.SIGTERM)
        process.send(signal.SIGCONT)
    deadline = time.monotonic() + grace_seconds
    for process in processes:
        try:
            process.wait(max(0.0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
