"""Fetching a program from Debian, without root and without touching the system's packages.

Debian 13's nats-server runs on 12 too, whose own is too old. apt checks the archive's signature
against the system's Debian keyring, and the package against the signed index.
"""

import os
import platform
import subprocess
import tempfile
from pathlib import Path

_DEBIAN_13 = "trixie"
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_STEP_LIMIT_SECONDS = 600

_PRIVATE_CONFIG = """\
Dir::Etc::sourcelist "{folder}/sources.list";
Dir::Etc::sourceparts "-";
Dir::Etc::preferences "/dev/null";
Dir::Etc::preferencesparts "-";
Dir::State::lists "{folder}/lists";
Dir::State::status "/dev/null";
Dir::Cache "{folder}";
APT::Default-Release "";
APT::Get::AllowUnauthenticated "false";
APT::Update::Error-Mode "any";
Acquire::AllowInsecureRepositories "false";
Acquire::Languages "none";
#clear Acquire::IndexTargets::deb::DEP-11;
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"""


class FetchError(Exception):
    """A step of the fetch failed; the message is that step's own."""


def mirror() -> str | None:
    """The Debian mirror that this system already uses, if it is Debian."""
    try:
        system = platform.freedesktop_os_release()
        targets = _run(
            *("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"),
            f"Release: {system['VERSION_CODENAME']}",
            "Component: main",
        ).split()
    except (OSError, KeyError, FetchError):
        return None
    # Other vendors' repositories use Debian's suite names too.
    archives = [uri for uri in targets if uri.rstrip("/").endswith(("/debian", "/debian.list"))]
    candidates = archives or targets
    return candidates[0] if candidates and system["ID"] == "debian" else None


def fetch_program(mirror: str, program: str, destination: Path, suite: str = _DEBIAN_13) -> None:
    """Fetch a program from the package of its name."""
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=destination.parent) as name:
            folder = Path(name)
            (folder / "lists" / "partial").mkdir(parents=True)
            source = f"deb [signed-by={_KEYRING}] {mirror} {suite} main\n"
            (folder / "sources.list").write_text(source)
            (folder / "apt.conf").write_text(_PRIVATE_CONFIG.format(folder=folder))
            _run("apt-get", "-c", "apt.conf", "update", cwd=folder)
            _run("apt-get", "-c", "apt.conf", "download", program, cwd=folder)
            (package,) = folder.glob(f"{program}_*.deb")
            _run("dpkg-deb", "--extract", package.name, "files", cwd=folder)
            (found,) = folder.glob(f"files/usr/*bin/{program}")
            found.replace(destination)
    except OSError as error:
        raise FetchError(f"{error}.") from error


def _run(*command: str, cwd: Path | None = None) -> str:
    try:
        step = subprocess.run(
            command,
            cwd=cwd,
            env={**os.environ, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_STEP_LIMIT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise FetchError(f"{command[0]} took over {_STEP_LIMIT_SECONDS} s.") from error
    if step.returncode != 0:
        errors = [line[3:] for line in step.stderr.splitlines() if line.startswith("E: ")]
        raise FetchError(errors[0] if errors else step.stderr.strip())
    return step.stdout
