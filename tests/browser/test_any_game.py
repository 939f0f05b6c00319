"""The table plays games that it has never heard of, from their choices alone."""

import re

import pytest
from playwright.async_api import expect

from tests.browser.felt import against_bots, arrive, misfits
from tests.browser.visitor import PHONE, finish

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]


def last_act(visitor):
    return [frame["act"] for frame in visitor.sent if "act" in frame][-1]


async def play_until(visitor, wanted):
    while await visitor.turn.wait_for() or not await wanted.count():
        await visitor.move()


async def test_a_hint_is_aimed_at_a_seat_and_a_hidden_card_is_played_by_its_place(visit, room):
    ann = await arrive(visit, room, viewport=PHONE)
    await against_bots(ann, "fireworks", 3)
    await expect(ann.turn).to_be_visible()
    await expect(ann.page.locator(".hand .back")).to_have_count(5)
    await expect(ann.page.locator(".middle .pile")).to_have_count(5)
    rival = ann.page.get_by_role("group", name="Bot 3", exact=True)
    await expect(rival.locator(".card").first).to_have_accessible_name(re.compile(r"^\w+ [1-5]"))
    assert await misfits(ann) == []

    await ann.button("Hint Bot 3").press("Enter")
    word = ann.page.locator(".token").first
    hint = (await word.text_content()).lower()
    await word.press("Enter")

    await expect(ann.status).to_contain_text("You told Bot 3 that")
    assert (last_act(ann)["move"]["target"], last_act(ann)["move"]["word"]) == (2, hint)
    while not await ann.ending.count():  # Playing blind soon burns the last fuse.
        await ann.page.wait_for_selector(".prompt.yours, .ending")
        if await ann.turn.count():
            turn = await ann.turn.element_handle()
            await ann.hand.nth(1).press("Enter")
            await ann.button("Play").press("Enter")
            await turn.wait_for_element_state("hidden")
    assert last_act(ann)["move"]["positions"] == [1]
    await expect(ann.ending).to_contain_text("You lose together")
    await expect(ann.ending).to_contain_text(re.compile("round 1: (partly )?proved"))


async def test_a_judged_play_is_refused_with_a_reason_and_a_suggestion_is_taken(visit, room):
    ann = await arrive(visit, room, viewport=PHONE)
    await against_bots(ann, "dou_dizhu", 3, rounds=1)
    await expect(ann.turn).to_be_visible()
    while not await ann.button("Suggest").count():
        turn = await ann.turn.element_handle()
        await ann.page.locator(".controls button").last.press("Enter")  # The highest bid.
        await turn.wait_for_element_state("hidden")
        await ann.page.wait_for_selector(".prompt.yours, .ending")
        if await ann.ending.count():
            await against_bots(ann, "dou_dizhu", 3, rounds=1)
            await ann.turn.wait_for()
    held = await ann.cards_held()
    own = next(zone for zone in ann.views[-1]["you"]["zones"] if zone["name"] == "hand")
    assert held == own["cards"]
    assert await misfits(ann) == []

    await ann.hand.first.press("Enter")
    await ann.hand.last.press("Enter")
    await ann.button("Play").press("Enter")

    await expect(ann.page.locator(".toast")).to_be_visible()
    await expect(ann.page.locator(".picked")).to_have_count(2)
    await ann.move()
    await expect(ann.hand).not_to_have_count(len(held))


async def test_melds_are_laid_out_changed_and_sent(visit, room):
    ann = await arrive(visit, room, viewport=PHONE)
    grouped = ann.page.locator(".hand [data-group]")
    while not await grouped.count():  # The bot knocks, and then a hand with a meld is shown.
        await against_bots(ann, "gin_rummy", 2)
        await play_until(ann, ann.button("Add meld"))
    assert await misfits(ann) == []
    first = ann.page.locator(".hand [data-group='1']")
    meld = await first.evaluate_all("cards => cards.map(card => card.dataset.card)")
    while await ann.page.locator(".picked").count():
        await ann.page.locator(".picked").first.press("Enter")

    for _ in ("take out", "pick"):
        for code in meld:
            await ann.page.locator(f".hand [data-card='{code}']").press("Enter")
    await ann.button("Add meld").press("Enter")
    await ann.page.locator(".controls .primary").press("Enter")

    await expect(ann.status).to_contain_text("Round ")
    assert last_act(ann)["move"]["groups"][-1]["cards"] == meld


async def test_an_optional_move_is_made_beside_a_turn(visit, room):
    ann = await arrive(visit, room, viewport=PHONE)
    await against_bots(ann, "last_card", 2, catch_seconds=0, target=10_000)
    call = ann.page.get_by_role("group", name="Optional moves").get_by_text("last card")
    await play_until(ann, call)
    assert await misfits(ann) == []
    turn = await ann.turn.get_attribute("data-key")

    await call.press("Enter")

    await expect(ann.status).to_contain_text("You called last card.")
    assert last_act(ann)["offer"] and last_act(ann)["move"]["verb"] == "call"
    await expect(ann.turn).to_have_attribute("data-key", turn)


async def test_a_short_deck_is_proved(visit, room):
    ann = await arrive(visit, room, viewport=PHONE)
    await against_bots(ann, "euchre", 4, rounds=1)

    await finish(ann)

    await ann.button("See the table").press("Enter")
    await ann.page.locator(".verdict[data-verdict]").press("Enter")
    # A view can be skipped, and with it the hand as it was dealt.
    proved = re.compile(r"^Round 1: (proved\. |partly proved\. You did not see your hand[^.]*\.)$")
    await expect(ann.page.locator(".checks li")).to_have_text(proved)
