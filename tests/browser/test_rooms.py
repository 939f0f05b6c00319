"""The screens away from the table: each tells the truth, acts once and fits."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from cardhall.v1.scoring_pb2 import GrantChipsRequest
from cardhall.v1.scoring_pb2_grpc import ScoringServiceStub
from cardhall_rpc.channels import bearer, open_channel
from tests.browser.felt import against_bots, arrive, sit
from tests.browser.fitting import fits
from tests.browser.visitor import PHONE, Visitor, finish

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]

TWICE = "button => { button.click(); button.click(); }"


def player_id(visitor):
    *_, last = (each["authenticated"] for each in visitor.received if "authenticated" in each)
    return last["playerId"]


def sent(visitor, call):
    return [frame[call] for frame in visitor.sent if call in frame]


async def shows(visitor, text):
    await expect(visitor.page.locator("main").get_by_text(text).first).to_be_visible()


async def test_a_staked_table_is_opened_once_and_its_invitation_tells_the_truth(visit):
    ann = await visit(viewport=PHONE)
    dialog = ann.page.get_by_role("dialog")
    await ann.button("Rename").click()
    for name, why in [("  ", "cannot be blank"), ("Support", "name")]:
        await dialog.get_by_label("Your name").fill(name)
        await ann.button("Save").click()
        await expect(dialog.get_by_role("alert")).to_contain_text(why)
    await expect(dialog.locator("form")).not_to_have_attribute("aria-busy", "true")
    assert [each["displayName"] for each in sent(ann, "setDisplayName")] == ["Support"]
    await fits(ann, "rename", "dialog button, .dialog-note")
    await dialog.get_by_label("Your name").fill("Annabel")
    await ann.button("Save").click()
    await shows(ann, "Annabel")

    await ann.game("Oh Hell").get_by_role("button", name="Invite friends").click()
    await fits(ann, "new-table", "dialog .button")
    await dialog.get_by_label("Stake").fill("1.5")
    await ann.button("Open the table").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("whole number of chips")
    await dialog.get_by_label("Stake").fill("1,000")
    await dialog.locator("[name='option rounds']").fill("lots")
    await ann.button("Open the table").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("“Rounds” can be")
    await ann.button("Close").click()

    await ann.game("Memory").get_by_role("button", name="Invite friends").click()
    await dialog.get_by_label("Stake").fill("1,000")
    await dialog.locator("[name='option grid']").select_option("2x2")
    await ann.page.context.set_offline(True)
    await expect(ann.page.locator("#reconnecting")).to_be_visible()
    await ann.button("Open the table").click()
    await ann.button("Open the table").click()
    await expect(dialog.locator("form")).to_have_attribute("aria-busy", "true")
    await ann.page.context.set_offline(False)
    await expect(ann.page.get_by_label("Invite link")).to_be_visible()
    link = await ann.invite_link()
    assert [each["stake"] for each in sent(ann, "createTable")] == ["1000"]
    await ann.page.goto("/#/")
    own = ann.page.get_by_role("region", name="Your tables").get_by_role("listitem")
    await expect(own).to_have_text([re.compile("Waiting for players · stake 1,000 chips · code")])
    await shows(ann, "1,000 in play")
    await fits(ann, "lobby")
    await ann.link("Return").click()

    bob = await visit("/#/join/%E0%A4%A")
    await shows(bob, "No such invitation")
    await bob.page.get_by_label("Invite code").fill("7GQ2-M0XD-41KC")
    await bob.button("Open").click()
    await shows(bob, "No table has that invite code.")
    await bob.page.get_by_label("Invite code").fill(f"Come and play: {link}.")
    await bob.button("Open").click()
    await shows(bob, "The stake is 1,000 chips. You have 10,000 chips.")
    await shows(bob, "Annabel")
    await fits(bob, "invited", "form .button")
    late = await visit(link)
    await shows(late, "You are invited")
    await bob.button("Take a seat for 1,000 chips").click()
    await shows(late, "This match has begun")
    await expect(late.page.locator("main button")).to_have_count(0)
    await late.link("Just watch").click()
    await late.button("Scores").click()
    await expect(late.page.get_by_role("dialog")).to_contain_text("After 0 rounds")
    await finish(ann, bob)
    table_id = ann.views[-1]["table"]["tableId"]
    await expect(late.page.get_by_role("dialog")).to_contain_text("After 1 round")
    await late.page.go_back()
    await shows(late, "This table has ended")

    await ann.button("Rematch for 1,000 chips").click()
    await shows(bob, "Annabel is waiting for a rematch.")
    await fits(bob, "rematch")
    await bob.link("Lobby").click()
    await expect(bob.page.get_by_role("region", name="Your tables")).to_contain_text("is waiting")
    await bob.button("Rematch for 1,000 chips").click()
    await expect(ann.places).to_have_count(4)
    await bob.button("Leave").click()
    await bob.button("Leave for good").click()
    await expect(ann.ending).to_be_visible()

    await bob.page.goto("/#/results")
    matches = bob.page.locator(".match")
    for _ in range(100):  # Scoring hears of a match a moment after its players.
        await expect(bob.page.locator(".paged > :not(.loading)").first).to_be_visible()
        if await matches.filter(has_text=re.compile("Left.*1,000 chips · .1,000 chips")).count():
            break
        await bob.page.reload()
    await expect(matches).to_have_count(2)
    await expect(matches.first).to_contain_text("Memory with Annabel")
    await expect(matches.first).to_contain_text("stake 1,000 chips · \N{MINUS SIGN}1,000 chips")
    await expect(matches.locator(".place")).to_have_text(["\N{EN DASH}", re.compile("1st|2nd")])
    await fits(bob, "results")
    await matches.last.get_by_role("button", name="Save").click()
    for name in ("receipt", "export"):
        async with bob.page.expect_download() as saved:
            await bob.button(f"Save the {name}").click()
        assert table_id in (await (await saved.value).path()).read_text()
    await bob.button("Close").click()
    await bob.link("Chips").click()
    await expect(bob.page.locator(".rows li").first).to_contain_text(re.compile("Memory.*lost"))
    await fits(bob, "statement")
    await bob.page.goto("/#/leaders/memory")
    await expect(bob.page.locator(".loading")).to_have_count(0)
    await fits(bob, "leaders")
    await bob.page.goto("/#/sign-in")
    await fits(bob, "sign-in", "form .button")


async def test_a_match_does_not_pull_its_player_from_a_table_with_a_stake(visit, room):
    ann, bob = await visit(viewport=PHONE), await arrive(visit, room)
    bar = ann.page.locator("#queue")

    async def join_the_pool(visitor):
        await visitor.page.goto("/#/")
        await visitor.game("Memory").get_by_role("button", name="Join a pool").click()
        await visitor.button("Join: 100 chips").click()

    await join_the_pool(ann)
    await ann.button("Stop waiting").click()
    await expect(ann.game("Memory")).to_be_visible()
    await expect(bar).to_be_hidden()
    await join_the_pool(ann)
    await shows(ann, "You are 1st in the queue.")
    await sit(ann, "createTable", game="hearts", stake="50")
    staked = ann.page.url
    await expect(bar).to_contain_text("You are 1st in the queue.")
    await fits(ann, "table-queued", "#queue")

    await join_the_pool(bob)

    await expect(bar).to_contain_text("Your match of Memory has begun.")
    assert ann.page.url == staked
    await fits(ann, "table-called", "#queue .button")
    await ann.link("Go to it").click()
    await expect(ann.places).to_have_count(4)
    await expect(bar).to_be_hidden()
    await finish(ann, bob)


async def test_two_new_tabs_are_one_guest_whose_statement_adds_each_page_once(visit, room):
    first = await visit("/static/icon.svg")
    second = Visitor(await first.page.context.new_page())

    await asyncio.gather(first.page.goto("/"), second.page.goto("/"))

    await shows(first, "10,000 chips")
    await shows(second, "10,000 chips")
    for _ in range(100):  # A tab that lost the race reloads.
        if player_id(first) == player_id(second):
            break
        await asyncio.sleep(0.1)
    assert player_id(first) == player_id(second)

    async with open_channel(room.scoring) as channel:
        for amount in range(1, 52):
            grant = GrantChipsRequest(player_id=player_id(first), amount=amount, memo="<b>Prize")
            await ScoringServiceStub(channel).GrantChips(
                grant, metadata=bearer(room.mint("olga", "operator"))
            )
    await first.page.locator(".chips").click()
    rows = first.page.locator(".paged li")
    await expect(rows).to_have_count(50)
    await expect(rows.first).to_contain_text("<b>Prize+51")
    await expect(first.page.locator(".totals dd")).to_have_text(["11,326", "0", "11,326"])
    await first.button("Show older").evaluate(TWICE)
    await expect(rows).to_have_count(52)
    assert sum(bool(each["pageToken"]) for each in sent(first, "listLedgerEntries")) == 1


async def test_memory_outlasts_back_and_a_reload_and_is_not_among_the_results(visit):
    ann = await visit("/memory")
    await ann.page.get_by_label("Size").select_option("6x6")
    await expect(ann.places).to_have_count(36)
    await expect(ann.places.first).to_be_enabled()
    face = await ann.flip(7)
    await fits(ann, "memory", ".card, .bar > *, .counters")

    await ann.link("Results").click()
    await expect(ann.page.locator(".match")).to_have_text([re.compile("alone.*Still in play")])
    await ann.page.get_by_label("Only matches with other people").check()
    await shows(ann, "No matches with other people yet.")
    await ann.page.go_back()
    await expect(ann.places.nth(7)).to_have_attribute("data-card", face)
    await ann.page.reload()
    await expect(ann.places.nth(7)).to_have_attribute("data-card", face)
    await expect(ann.page.get_by_label("Size")).to_have_value("6x6")

    await ann.page.get_by_label("Size").select_option("2x2")
    await expect(ann.places).to_have_count(4)
    await ann.win_memory()
    await expect(ann.ending).to_contain_text("That is your best")
    await fits(ann, "memory-won", ".ending .button")
    await expect(ann.button("Play again")).to_be_focused()
    await ann.page.keyboard.press("Enter")
    await expect(ann.button("face down")).to_have_count(4)
    await expect(ann.places.first).to_be_enabled()
    await expect(ann.places.first).to_be_focused()


async def test_a_replay_of_a_full_table_fits(visit, room):
    ann = await arrive(visit, room)
    await against_bots(ann, "oh_hell", 6, rounds=1, tricks=2)
    await finish(ann)

    await ann.link("Replay").click()
    await ann.page.locator(".moment").filter(has_text="played").nth(3).click()

    await expect(ann.page.locator(".middle .trick .card")).to_have_count(4)
    await fits(ann, "replay", ".card, .plate, .transport, .timeline, .bar > *")
