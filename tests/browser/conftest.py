import os
import shutil
import tomllib
from pathlib import Path

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from cardhall_local.hall import LocalHall
from tests.browser.visitor import PATIENCE_MS, Visitor

ROOT = Path(__file__).parents[2]
SPADES = ROOT / "examples" / "spades"
AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
POOLS = """
[[pools]]
name = "duel"
game = "memory"
seats = 2
stake = 100
season = "2027-spring"
options = { grid = "2x2" }

[[pools]]
name = "friends"
game = "crazy_eights"
seats = 2
rival_parties = true
"""

expect.set_options(timeout=PATIENCE_MS)


def give_up(why):
    (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(why)


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser():
    chosen = os.environ.get("CARDHALL_BROWSER")
    path = next(filter(None, map(shutil.which, [chosen] if chosen else BROWSERS)), None)
    if path is None:
        give_up(
            "No browser was found. Install Chromium (on Debian: apt install chromium), "
            "or set CARDHALL_BROWSER to the path of Chrome or Chromium."
        )
    # The name lets a test see the page as it is on plain http to another host.
    flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP hall.test 127.0.0.1"]
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(
            executable_path=path, args=[*flags, "--no-proxy-server"]
        )


@pytest.fixture(scope="session")
def axe():
    if not AXE.exists():
        give_up("axe-core is not installed; `make test-browser` fetches it with npm.")
    return AXE.read_text()


def spades_on_the_path(folder):
    """A PYTHONPATH on which the example is found as an installed game is."""
    project = tomllib.loads((SPADES / "pyproject.toml").read_text())["project"]
    entries = [f"{name} = {at}" for name, at in project["entry-points"]["cardhall.games"].items()]
    record = folder / "cardhall_spades-0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: cardhall-spades\nVersion: 0\n")
    (record / "entry_points.txt").write_text("\n".join(["[cardhall.games]", *entries]))
    return os.pathsep.join([str(folder), str(SPADES)])


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def room(browser, tmp_path_factory):
    """The hall that the browser tests share, with quick bots and the Spades example."""
    folder = tmp_path_factory.mktemp("card-room")
    (folder / "pools.toml").write_text(POOLS)
    env = {
        "PYTHONPATH": spades_on_the_path(tmp_path_factory.mktemp("site")),
        "CARDHALL_POOLS_FILE": str(folder / "pools.toml"),
        "CARDHALL_BOT_DELAY_MS": "0",
        "CARDHALL_ROUND_PAUSE_MS": "300",
        "CARDHALL_ENTROPY_WAIT_MS": "30000",
        "CARDHALL_TURN_MS": "120000",
    }
    async with LocalHall(folder, env=env) as hall:
        yield hall


@pytest_asyncio.fixture(loop_scope="session")
async def visit(browser, room):
    """Opens a browser of its own for a new visitor. Any script error or refusal by the
    Content-Security-Policy fails the test."""
    visitors = []

    async def arrive(path="/", origin=f"http://{room.gateway}", prepare=None, **settings):
        context = await browser.new_context(
            base_url=origin, **{"reduced_motion": "reduce", **settings}
        )
        context.set_default_timeout(PATIENCE_MS)
        visitors.append(visitor := Visitor(await context.new_page()))
        if prepare:
            await prepare(visitor.page)
        await visitor.page.goto(path)
        return visitor

    yield arrive
    for visitor in visitors:
        await visitor.page.context.close()
    assert [fault for visitor in visitors for fault in visitor.faults] == []
