"""Finding a nats-server that is new enough."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import click

from cardhall_local import debian
from cardhall_log.session import OLDEST_SERVER
from cardhall_tooling.errors import CommandError

SETTING = "CARDHALL_NATS_SERVER"

_WANTED = f"nats-server {'.'.join(map(str, OLDEST_SERVER))} or later"

_INSTALL_ON_MACOS = "brew install nats-server"
_INSTALL_ELSEWHERE = (
    "(mkdir -p ~/.local/bin && cd ~/.local/bin"
    " && curl -fsSL https://binaries.nats.dev/nats-io/nats-server/v2@latest | sh)"
)
# Where Debian's package and the command above put it.
_OFTEN_OFF_PATH = ("/usr/sbin", "~/.local/bin")


def find_nats_server() -> Path:
    """The one that the setting names, else one on PATH, else Debian's build, fetched once."""
    if named := os.environ.get(SETTING, "").strip():
        return _named(named)
    cached = _cache_folder() / "nats-server"
    for candidate in (*_installed(), cached):
        if _is_new_enough(candidate):
            return candidate
    failure = ""
    if mirror := debian.mirror():
        click.echo(f"Fetching Debian's nats-server into {cached.parent} (once).", err=True)
        try:
            debian.fetch_program(mirror, "nats-server", cached)
        except debian.FetchError as error:
            failure = f" Fetching Debian's build failed: {error}"
        else:
            if _is_new_enough(cached):
                return cached
            failure = " Debian's build does not run here."
    install = _INSTALL_ON_MACOS if platform.system() == "Darwin" else _INSTALL_ELSEWHERE
    raise CommandError(
        f"cardhall needs {_WANTED}, on PATH or named by {SETTING}.{failure}\n"
        f"Install it with: {install}"
    )


def _named(name: str) -> Path:
    found = shutil.which(os.path.expanduser(name))  # noqa: PTH111 - Path's raises on a wrong user.
    version = _version(Path(found)) if found else None
    if found is None or version is None:
        raise CommandError(f"{SETTING} is {name!r}, which is not a nats-server that runs here.")
    if version < OLDEST_SERVER:
        its = ".".join(map(str, version))
        raise CommandError(f"{SETTING} names version {its}, and cardhall needs {_WANTED}.")
    return Path(found).absolute()


def _installed() -> Iterator[Path]:
    for folder in (*os.get_exec_path(), *map(os.path.expanduser, _OFTEN_OFF_PATH)):
        yield Path(folder, "nats-server").absolute()


def _is_new_enough(program: Path) -> bool:
    version = _version(program)
    return version is not None and version >= OLDEST_SERVER


def _version(program: Path) -> tuple[int, ...] | None:
    try:
        answer = subprocess.run(
            [program.absolute(), "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    match = re.search(rb"nats-server\D+(\d+)\.(\d+)\.(\d+)", answer.stdout)
    return tuple(map(int, match.groups())) if match else None


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "cardhall"
