import asyncio
import json
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.async_api import expect

from cardhall_runtime.database import open_engine
from cardhall_scoring.pruning import Place, prune_some
from cardhall_scoring.store import Store
from tests.browser.test_access import SERIOUS_FINDINGS
from tests.browser.visitor import PHONE
from tests.support.exports import verified
from tests.support.halls import client_of
from tests.support.scoring import eventually
from tests.support.tickets import five_guests_dump_on, forfeits, times_out_with_an_ace

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]

RANGES = """async (times) => {
  const { Zone } = await import("/static/desk/times.js");
  const berlin = new Zone("berlin");
  return times.map((time) => Object.values(berlin.range(time, time))
    .map(({ seconds }) => new Date(Number(seconds) * 1000).toISOString().slice(11, 16)));
}"""


async def at_the_desk(visit, room, axe, role, **settings):
    agent = await visit("/desk", prepare=lambda page: page.add_init_script(axe), **settings)
    await agent.page.get_by_label("Token").fill(room.mint("rita", role))
    await agent.button("Sign in").click()
    await expect(agent.page.get_by_role("search")).to_be_visible()
    return agent


async def look_up(agent, typed, link):
    await agent.page.goto("/desk#/")
    await agent.page.get_by_label("Name, player id or table id").fill(typed)
    await agent.button("Search").click()
    await agent.link(link).click()


async def examine(agent, name):
    page = agent.page
    await expect(page.locator(".loading")).to_have_count(0)
    assert await page.evaluate(SERIOUS_FINDINGS) == [], name
    assert await page.evaluate("document.body.scrollWidth") <= page.viewport_size["width"], name


async def test_an_agent_gets_from_a_name_to_the_disputed_moment(visit, room, axe):
    async with client_of(room) as client:
        (table, hand), agent = await asyncio.gather(
            times_out_with_an_ace(client, "Zoë <b>Adams"), at_the_desk(visit, room, axe, "reviewer")
        )
    page = agent.page
    await examine(agent, "search")
    await look_up(agent, "ZOE <b>adams", "Zoë <b>Adams")
    tokyo = datetime.now(ZoneInfo("Asia/Tokyo"))
    for hours, shown in ((-3, "They sat at no table"), (1, "Timed out")):
        await page.get_by_label("Their time zone").fill("tokyo")
        await page.get_by_label("To", exact=True).fill(f"{tokyo + timedelta(hours=hours):%FT%R}")
        await agent.button("Show").click()
        await expect(page.get_by_role("region", name="Tables")).to_contain_text(shown)
    await expect(agent.button("Ban…")).to_have_count(0)
    await examine(agent, "player")

    mark = page.get_by_role("link", name="Timed out").last
    clock = re.search(r"[\d:]{8}", await mark.inner_text())[0]
    await mark.click()
    step = page.locator("[aria-current=step]")
    await expect(step).to_have_text(re.compile(rf"{clock}\.\dZoë <b>Adams ran out of time"))
    assert sorted(await agent.cards_held()) == sorted(map(str, hand))
    await examine(agent, "round")
    address, told = page.url, await step.text_content()
    await page.get_by_label("Seen by").select_option(index=1)
    await expect(page.locator(".near .name")).to_contain_text("Otto")
    await expect(step).to_have_text(told)

    await look_up(agent, table.id.upper(), "No-limit hold'em")
    await expect(page.get_by_role("region", name="What staff did")).to_contain_text("seat 2")
    await examine(agent, "table")
    async with page.expect_download() as saving:
        await agent.button("Save their evidence").first.click()
    assert verified((await (await saving.value).path()).read_bytes(), table.receipt).rounds

    operator = await at_the_desk(visit, room, axe, "operator")
    await operator.page.goto(address)
    await expect(operator.page.locator("[aria-current=step]")).to_have_text(told)
    await expect(operator.page.get_by_text("only a reviewer sees hands")).to_be_visible()
    await examine(operator, "spectator")
    await expect(operator.hand).to_have_count(0)

    # The clocks went forward over 02:30, and then back over it.
    times = ["2026-07-01T21:00", "2026-03-29T02:30", "2026-10-25T02:30", "2026-10-25T12:00"]
    ranges = [["19:00", "19:01"], ["00:30", "01:31"], ["00:30", "01:31"], ["11:00", "11:01"]]
    assert await page.evaluate(RANGES, times) == ranges


async def test_an_agent_is_told_that_a_table_was_pruned(visit, room, axe):
    store = Store(open_engine(room.folder.database_url("scoring")))
    async with client_of(room) as client:
        player = await client.guest("Old Timer")
        table_id = await forfeits(player, await client.guest("Old Rival"), 100)

        async def is_pruned():
            await prune_some(store, Place(table_id), f"{table_id}0", ended_before=2**50)
            return (await player.result(table_id)).result.pruned

        await eventually(is_pruned)
    await store.engine.dispose()
    agent = await at_the_desk(visit, room, axe, "reviewer")

    for typed, link in (("old timer", "Old Timer"), (table_id, "Crazy Eights")):
        await look_up(agent, typed, link)
        await expect(agent.page.get_by_text("records were deleted for their age")).to_be_visible()
    await agent.page.get_by_role("link", name="Round 1").click()
    await expect(agent.page.get_by_text("records were deleted on")).to_be_visible()


async def test_an_operator_sees_a_ring_takes_its_chips_back_and_bans_its_boss(visit, room, axe):
    async with client_of(room) as client:
        _, agent = await asyncio.gather(
            five_guests_dump_on(client, "Kingpin"), at_the_desk(visit, room, axe, "operator")
        )
    page, dialog = agent.page, agent.page.get_by_role("dialog")
    await look_up(agent, "kingp", "Kingpin")
    await expect(page.get_by_text("One of a ring")).to_have_count(5)

    async def change(label, **fields):
        await agent.button(f"{label}…").click()
        for name, value in fields.items():
            await dialog.get_by_label(name.title()).first.fill(value)
        await agent.button(label).click()

    await change("Take chips back", chips="60,001", reason="Dumped by five guests")
    await expect(dialog).to_contain_text("They have only 60,000 chips")
    await examine(agent, "dialog")
    await dialog.get_by_label("Chips").fill("50,000")
    await agent.button("Take chips back").dblclick()
    await expect(page.get_by_text("Balance: 10,000 chips")).to_be_visible()
    await change("Ban", reason="Ran a ring")
    await expect(page.get_by_text("Banned until")).to_be_visible()
    await change("Rename", name="Player 9", reason="Asked")
    await expect(page.get_by_role("heading", name="Player 9", exact=True)).to_be_visible()
    await expect(page.get_by_role("region", name="Their reasons")).to_contain_text("five guests")
    await examine(agent, "ring")
    await page.set_viewport_size(PHONE)
    await examine(agent, "phone")

    async with page.expect_download() as saving:
        await agent.button("Save their data").click()
    assert len(json.loads((await (await saving.value).path()).read_text())["sittings"]) == 5
    await change("Erase")
    await expect(page.get_by_role("heading", name="No name")).to_be_visible()
    await expect(page.get_by_text("five guests")).to_have_count(0)
