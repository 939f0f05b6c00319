"""Put a development tool that conda-forge lacks at a path: the one on PATH, or else Debian's.

Usage: install_debian_tool.py PATH PACKAGE SUITE
"""

import shutil
import sys
from pathlib import Path

from cardhall_local import debian


def install(destination: Path, package: str, suite: str) -> None:
    name = destination.name
    destination.parent.mkdir(parents=True, exist_ok=True)
    destination.unlink(missing_ok=True)
    if found := shutil.which(name):
        destination.symlink_to(found)
    elif mirror := debian.mirror():
        try:
            debian.fetch_program(mirror, package, destination, suite)
        except debian.FetchError as error:
            sys.exit(f"Fetching Debian's {package} failed: {error}")
    else:
        sys.exit(f"{name} is needed: put it on PATH under that name.")


if __name__ == "__main__":
    install(Path(sys.argv[1]).absolute(), sys.argv[2], sys.argv[3])
