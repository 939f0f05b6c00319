import pytest
from playwright.async_api import expect

from tests.browser.fitting import fits
from tests.support.halls import command

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]

MESSAGE = "Back at <b>two</b> & no later."


async def test_a_closed_hall_tells_those_who_wait_and_those_who_come(visit, room):
    ann = await visit()
    await ann.game("Memory").get_by_role("button", name="Join a pool").click()
    await ann.page.get_by_role("button", name="Join: 100").click()
    await expect(ann.page.get_by_text("in the queue")).to_be_visible()
    try:
        await command(room, "admin", "close", MESSAGE)

        await expect(ann.page.get_by_text(MESSAGE)).to_be_visible()
        await ann.button("Back to the lobby").click()
        await expect(ann.page.locator(".closed")).to_contain_text(MESSAGE)
        lines = await ann.page.locator(".closed").inner_text()
        assert lines.splitlines() == ["No new tables for now", MESSAGE]
        await fits(ann, "closed")
    finally:
        await command(room, "admin", "open")
