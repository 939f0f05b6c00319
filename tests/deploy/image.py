"""Images, which buildah builds from the real Dockerfiles with no daemon and no registry."""

import json
import os
import shutil
import signal
import ssl
import subprocess
from pathlib import Path

from cardhall_local import debian
from tests.support.tools import TOOLS, give_up

AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"

_PROGRAMS = ("buildah", "mmdebstrap", "runc")
_BASE_SUITE = "bookworm"  # Its Python is 3.11.
_BASE_ARCHIVE = TOOLS.parent / f"python-{_BASE_SUITE}.tar"


class Image:
    """A built image: `root` is its file system, and the rest is what its Dockerfile declared."""

    def __init__(self, store, tag):
        config = json.loads(store.buildah("inspect", "--type=image", tag))["OCIv1"]["config"]
        self.tag, self.user, self.entrypoint = tag, config["User"], config["Entrypoint"]
        self.env = dict(each.split("=", 1) for each in config["Env"])
        self.working_folder = config.get("WorkingDir") or "/"
        self.stop_signal = signal.Signals[config.get("StopSignal", "SIGTERM")]
        self.root = Path(store.buildah("mount", store.buildah("from", "--pull-never", tag)))


class Store:
    """Images in a folder of their own. Removing the folder removes every trace of them."""

    def __init__(self, folder):
        self._folder = folder

    def buildah(self, *arguments):
        folders = (f"--root={self._folder}/images", f"--runroot={self._folder}/state")
        return _run("buildah", "--storage-driver=vfs", *folders, *arguments)

    def build(self, tag, context, **arguments):
        options = [f"--build-arg={name}={value}" for name, value in arguments.items()]
        self.buildah("build", "--isolation=chroot", "--pull-never", "--tag", tag, *options, context)

    def add_base(self, tag):
        """Debian with Python and pip, which stands in for the published `python` image."""
        container = self.buildah("from", "scratch")
        self.buildah("add", container, _base_archive(), "/")
        # This system's authorities, since its way to PyPI may need one of its own.
        self.buildah("copy", container, ssl.get_default_verify_paths().cafile, AUTHORITIES)
        env = {
            "PATH": "/usr/local/bin:/usr/sbin:/usr/bin",
            "PIP_CERT": AUTHORITIES,
            "SSL_CERT_FILE": AUTHORITIES,
            "PIP_BREAK_SYSTEM_PACKAGES": "1",
        }
        self.buildah("config", *(f"--env={name}={env[name]}" for name in env), container)
        self.buildah("commit", "--rm", container, tag)


def require_a_builder():
    if os.geteuid() != 0 or not debian.mirror() or not all(map(shutil.which, _PROGRAMS)):
        give_up(f"Building and running images takes root on Debian, with {', '.join(_PROGRAMS)}.")


def _base_archive():
    if not _BASE_ARCHIVE.exists():
        unfinished = _BASE_ARCHIVE.with_name(f"{os.getpid()}-{_BASE_ARCHIVE.name}")
        packages = "--include=ca-certificates,passwd,python3-pip"
        _run("mmdebstrap", "--variant=apt", packages, _BASE_SUITE, unfinished, debian.mirror())
        unfinished.rename(_BASE_ARCHIVE)
    return _BASE_ARCHIVE


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()
