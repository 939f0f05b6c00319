"""A test marked `namespaced` runs in a second pytest, which has a network namespace of its own."""

import os
import subprocess
import sys

import pytest

from cardhall_local.processes import ProcessGroup
from tests.chaos.network import Network
from tests.support.machines import LOOPBACK
from tests.support.tools import give_up

_INSIDE = "CHAOS_IS_NAMESPACED"
_AS_A_USER = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
_UNSHARE = ["unshare", "--net", *_AS_A_USER]
_PATH = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])


@pytest.fixture
def network():
    """It can be cut only in a test that is marked `namespaced`."""
    if _INSIDE in os.environ:
        with Network() as made:
            yield made
    else:
        yield LOOPBACK


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if _INSIDE in os.environ or not pyfuncitem.get_closest_marker("namespaced"):
        return None
    env = os.environ | {_INSIDE: "1", "PATH": _PATH}
    _require_namespaces(env)
    folder = pyfuncitem.funcargs["tmp_path"]
    command = [sys.executable, "-m", "pytest", "-qq", f"--basetemp={folder}", pyfuncitem.nodeid]
    capture = pyfuncitem.config.pluginmanager.getplugin("capturemanager")
    group, lines = ProcessGroup(), []
    with subprocess.Popen(
        [*_UNSHARE, *command],
        cwd=pyfuncitem.config.rootpath,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        process_group=group.id,
    ) as inner:
        try:
            for line in inner.stdout:
                lines.append(line)
                with capture.global_and_fixture_disabled():
                    print(line, end="", flush=True)
            inner.wait()
        finally:
            group.close()
    if inner.returncode:
        pytest.fail("".join(lines), pytrace=False)
    if skips := [line for line in lines if line.startswith("SKIPPED")]:
        pytest.skip(skips[0])
    return True


def _require_namespaces(env):
    trial = [*_UNSHARE, "ip", "link", "add", "type", "veth"]
    done = subprocess.run(["env", *trial], env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        give_up(
            f"Network namespaces cannot be made here ({done.stderr.strip()}). They need Linux, "
            "iproute2, util-linux, and either root or user namespaces. "
            "`make chaos CUTS=0` makes the other faults without them."
        )
