"""One round in each of the other engines. `make test-other-browsers` runs it."""

import asyncio
import base64
import json
import os
from pathlib import Path

import pytest

from cardhall_local.hall import LocalHall
from tests.browser.webdrivers import Firefox, WebKit
from tests.support.tables import until

pytestmark = [pytest.mark.browser, pytest.mark.other_browsers]

# A fanned card shows only its corner.
CORNER_OF = """((selector) => {
  const element = document.querySelector(selector);
  element?.scrollIntoView({ block: "nearest" });
  const box = element?.getBoundingClientRect();
  return box && [box.x + 12, box.y + 16];
})"""
ONE_SHORT_ROUND = """Object.entries({ seats: 3, bots: 2, "option rounds": 1, "option tricks": 3 })
  .forEach(([name, value]) => { document.querySelector(`[name="${name}"]`).value = value; })"""


@pytest.fixture
async def hall(tmp_path):
    env = {"CARDHALL_BOT_DELAY_MS": "0", "CARDHALL_ENTROPY_WAIT_MS": "30000"}
    async with LocalHall(tmp_path / "hall", env=env | {"CARDHALL_TURN_MS": "600000"}) as hall:
        yield hall


@pytest.mark.parametrize("engine", [Firefox, WebKit])
async def test_a_round_is_played_and_its_deal_proved(hall, engine, tmp_path_factory):
    async with engine.start(tmp_path_factory.mktemp("home")) as browser:

        def corner_of(selector):
            return browser.evaluate(f"{CORNER_OF}({json.dumps(selector)})")

        async def click(selector):
            await browser.click(*await until(lambda: corner_of(selector)))

        async def keep_picture(name):
            if folder := os.environ.get("CARDHALL_SCREENSHOTS"):
                picture = base64.b64decode(await browser.screenshot())
                path = Path(folder) / f"{engine.__name__}-{name}.png"
                await asyncio.to_thread(path.write_bytes, picture)

        async def move_or_finish():
            if corner := await corner_of(".card.legal, .controls .token:enabled"):
                await browser.click(*corner)
            return await corner_of(".ending")

        await browser.open(f"http://{hall.gateway}/")
        await until(lambda: corner_of(".chips"))
        await keep_picture("lobby")
        await click("[aria-label='Oh Hell'] .buttons > :last-child")
        await until(lambda: corner_of("dialog"))
        await browser.evaluate(ONE_SHORT_ROUND)
        await click("dialog .primary")
        await until(lambda: corner_of(".prompt.yours"))
        await keep_picture("table")
        await until(move_or_finish, 120)

        await until(lambda: corner_of("[data-verdict=proved]"))
        await keep_picture("result")
        assert await browser.evaluate("document.querySelectorAll('.ending tbody tr').length") == 3
