"""Keeping a hall's processes running."""

import asyncio
import http.client
import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing

from cardhall_local.processes import Process
from cardhall_tooling.errors import CommandError

_log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_WATCH_SECONDS = 0.25
_ANSWER_LIMIT_SECONDS = 10
_START_LIMIT_SECONDS = 120
# A process that dies at once is started no more often than this.
_RESTART_INTERVAL_SECONDS = 2


def is_serving_http(address: str) -> bool:
    with closing(http.client.HTTPConnection(address, timeout=_ANSWER_LIMIT_SECONDS)) as connection:
        try:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == http.client.OK
        except (OSError, http.client.HTTPException):
            return False


async def wait_until_ready(
    checks: Mapping[Process, Callable[[], bool]], *, fail_on_exit: bool
) -> None:
    deadline = time.monotonic() + _START_LIMIT_SECONDS
    for process, is_ready in checks.items():
        while not await asyncio.to_thread(is_ready):
            stopped = next((each for each in checks if each.pid is None), None)
            if stopped and fail_on_exit:
                raise CommandError(
                    f"{stopped.name} stopped as it started: {stopped.last_words()} "
                    f"(see {stopped.log})"
                )
            if time.monotonic() > deadline:
                raise CommandError(
                    f"{process.name} was not ready in {_START_LIMIT_SECONDS} s (see {process.log})."
                )
            await asyncio.sleep(_POLL_SECONDS)


class Restarter:
    """Starts again each process that dies. As a thread, it works however busy the loop is."""

    def __init__(self, processes: Sequence[Process]) -> None:
        self._processes = processes
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="restarter", daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *error: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._done.wait(_WATCH_SECONDS):
            for process in self._processes:
                is_due = time.monotonic() - process.started_at >= _RESTART_INTERVAL_SECONDS
                if is_due and process.pid is None:
                    _log.warning("%s stopped; restarting it (see %s).", process.name, process.log)
                    try:
                        process.start()
                    except CommandError as error:
                        _log.warning("%s", error.message)
