"""The SDK as a user has it: packed, and installed outside the checkout as the example says."""

import shutil
import subprocess

import pytest
import pytest_asyncio

from cardhall_local.hall import LocalHall
from sdk.typescript.tests.node import ROOT
from tests.support.halls import brisk_env

POOLS = """pools = [
    { name = "short", game = "oh_hell", seats = 3, options = { rounds = 3, tricks = 3 } },
    { name = "lonely", game = "hearts" },
]"""


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """A copy of examples/node with its packages, and the tests' own scripts."""
    root = tmp_path_factory.mktemp("elsewhere")
    (root / "dist").mkdir()
    shutil.copy(ROOT / "dist/cardhall-client.tgz", root / "dist")
    folder = root / "examples/node"
    shutil.copytree(ROOT / "examples/node", folder, ignore=shutil.ignore_patterns("node_modules"))
    for script in (ROOT / "sdk/typescript/tests").glob("*.js"):
        shutil.copy(script, folder)
    subprocess.run(["npm", "install", "--no-audit", "--no-fund"], cwd=folder, check=True)
    return folder


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def hall(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hall")
    env = brisk_env(folder, POOLS) | {
        "CARDHALL_BOT_DELAY_MS": "0",
        "CARDHALL_POLICY_DELAY_MS": "0",
        "CARDHALL_ENTROPY_WAIT_MS": "30000",
    }
    async with LocalHall(folder, table_servers=2, env=env) as running:
        yield running
