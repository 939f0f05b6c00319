"""A visitor keeps their account, and can take it elsewhere or be rid of it."""

import json
import re

import pytest
from playwright.async_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]

STORED = "JSON.parse(localStorage.getItem('cardhall.guest'))"


def keeping(token, where="localStorage", key="guest"):
    """Stores a token before the first load, and only then."""
    script = f"""if (!sessionStorage.prepared) {{
        sessionStorage.prepared = 1;
        {where}.setItem("cardhall.{key}", {json.dumps(json.dumps(token))});
    }}"""
    return lambda page: page.add_init_script(script)


async def test_a_guest_is_renewed_then_linked_exported_and_erased(visit, room):
    old = room.mint("guest-regular", ttl_s=600)
    ann = await visit("/#/account", prepare=keeping(old))
    await expect(ann.page.get_by_text("Your id is guest-regular")).to_be_visible()
    while await ann.page.evaluate(STORED) == old:
        await ann.page.wait_for_timeout(50)

    await ann.link("sign in").click()
    await ann.page.get_by_label("Token").fill(room.mint("annabel"))
    await ann.button("Sign in").click()
    await ann.link("Link this browser's guest").click()
    await ann.button("Link this guest").click()
    await expect(ann.page.get_by_text("is now part of your account")).to_be_visible()

    async with ann.page.expect_download() as saved:
        await ann.button("Download my data").click()
    data = json.loads((await (await saved.value).path()).read_text())
    assert data["account"]["guest_ids"] == ["guest-regular"]
    await ann.button("Erase my data").click()
    await ann.button("Erase for good").click()
    await expect(ann.page.get_by_text("solo bests are erased")).to_be_visible()


async def test_a_refused_guest_is_replaced_only_when_the_visitor_says_so(visit, room):
    expired = room.mint("guest-away", ttl_s=-1)
    ann = await visit(prepare=keeping(expired))
    await expect(ann.page.get_by_text(re.compile("guest-away.*expired", re.DOTALL))).to_be_visible()
    assert await ann.page.evaluate(STORED) == expired

    await ann.button("Start as a new guest").click()
    await expect(ann.game("Hearts")).to_be_visible()
    assert expired in await ann.page.evaluate("localStorage.getItem('cardhall.earlier-guests')")


async def test_a_pasted_token_is_replaced_in_mid_match_after_a_warning(visit, room):
    ann = await visit(prepare=keeping(room.mint("brief", ttl_s=280), "sessionStorage", "token"))
    await ann.open_table("Oh Hell", 3, bots=2, rounds=1, tricks=1)
    held = await ann.cards_held()
    warning = ann.page.get_by_role("region", name="Your sign-in")
    await expect(warning).to_contain_text("runs out within")

    await ann.button("New token").click()
    for player, then in (("stranger", "somebody else's"), ("brief", None)):
        await ann.page.get_by_label("Token").fill(room.mint(player))
        await ann.page.keyboard.press("Enter")  # A table ignores a second tap that comes so soon.
        if then:
            await expect(ann.page.get_by_text(then)).to_be_visible()
    await expect(warning).to_be_hidden()
    assert await ann.cards_held() == held
