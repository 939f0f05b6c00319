"""Parties, a studio's matches, emotes and avoiding a player."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.browser.fitting import fits
from tests.support.halls import client_of

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]


async def test_friends_gather_by_a_code_and_can_emote_mute_and_avoid(visit):
    ann, bob = await visit(), await visit()
    await ann.game("Crazy Eights").get_by_role("button", name="Join a pool").click()
    await fits(ann, "pools-with-friends")
    await ann.button("Party: Free").click()
    await ann.button("Make a party of 2").click()
    await ann.button("Join the party").click()
    await expect(ann.page.get_by_text("1 of 2 are here")).to_be_visible()
    await fits(ann, "party-waiting")
    await bob.page.get_by_label("Invite code or link").fill(await ann.page.inner_text(".code"))
    await bob.button("Open").click()
    await expect(bob.page.get_by_text("as rivals · not rated")).to_be_visible()
    await fits(bob, "party")
    await bob.button("Join the party").click()

    await bob.button("Emotes").click()
    await bob.page.get_by_role("button", name="Mute Guest").click()
    await bob.page.get_by_role("button", name="Avoid Guest").click()
    await expect(bob.page.get_by_role("button", name="Stop avoiding")).to_be_visible()
    await fits(bob, "emotes")
    await ann.button("Emotes").click()
    await ann.button("Good luck").click()
    await expect(ann.page.locator("#status")).to_contain_text("Good luck")

    shown = expect(ann.page.locator(".emote", has_text="Well played")).to_be_visible()
    await asyncio.gather(shown, bob.button("Well played").click())

    await fits(ann, "emote")
    await expect(bob.page.locator("#status")).to_contain_text("Well played")
    await expect(bob.page.locator("#status")).not_to_contain_text("Good luck")
    await bob.page.goto("/#/")
    await bob.button("Players you avoid").click()
    await bob.page.get_by_role("button", name="Stop avoiding").click()
    await expect(bob.page.get_by_role("button", name="Avoid Guest")).to_be_visible()


async def test_a_studios_match_brings_its_player_to_the_table_once(visit, room):
    ann = await visit("/#/sign-in")
    player_id = (await ann.page.get_by_text("You are signed in as").inner_text()).split()[7][:-1]

    async with client_of(room) as client:
        studio = client.studio(room.mint("studio", "service"))
        await studio.create_match("crazy_eights", [player_id, None], request_id=player_id)

    await expect(ann.page.locator(".table-screen")).to_be_visible()
    await ann.page.goto("/#/results")
    await ann.page.reload()
    await ann.link("Go to it").click()
    await expect(ann.page.locator(".table-screen")).to_be_visible()
