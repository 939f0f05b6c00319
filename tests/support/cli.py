"""Running the `cardhall` command as a user does."""

import os
import subprocess
import sys

CARDHALL = [sys.executable, "-m", "cardhall_cli"]
_HOW_NATS_RUNS = ("CARDHALL_NATS_SERVER", "CARDHALL_LOG_SYNC")


def clean_env(**extra):
    """This environment without its CARDHALL_* settings, but for those of a local nats-server.

    A `make` that a test starts must not take the options of the one that started the tests.
    """
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("CARDHALL_", "MAKE")) or name in _HOW_NATS_RUNS
    }
    return kept | extra


def cardhall(*arguments, env=None, cwd=None, input="", limit_s=150):  # noqa: A002
    return subprocess.run(
        [*CARDHALL, *map(str, arguments)],
        env=clean_env(**(env or {})),
        cwd=cwd,
        input=input,
        capture_output=True,
        text=True,
        timeout=limit_s,
        check=False,
    )


def complaint(finished):
    """The one plain line with which a command failed."""
    assert finished.returncode != 0
    assert finished.stdout == ""
    (line,) = finished.stderr.splitlines()
    return line
