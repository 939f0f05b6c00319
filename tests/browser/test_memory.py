import asyncio

import pytest
from playwright.async_api import expect

from tests.browser.visitor import PHONE

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]

# It runs in the page, so that its last click falls inside the 800 ms on however slow a machine.
CLICK_DURING_A_MISMATCH = """async (selector) => {
  const cards = () => [...document.querySelectorAll(".grid .card")];
  const lone = () => cards().filter((card) => card.matches(":not(.back, .matched)"));
  const until = (isSo) => new Promise((resolve) => {
    const watcher = new MutationObserver(() => isSo() && resolve(watcher.disconnect()));
    watcher.observe(document.body, { subtree: true, attributes: true });
  });
  for (;;) {
    const down = cards().filter((card) => card.matches(".back"));
    down[0].click();
    down[1].click();
    await until(() => !down[1].matches(".back"));
    if (lone().length === 2) return document.querySelector(selector).click();
  }
}"""


async def ready(visit, **settings):
    ann = await visit("/memory", **settings)
    await expect(ann.places.first).to_be_enabled()
    return ann


def flips(visitor):
    return [frame["act"]["move"]["positions"][0] for frame in visitor.sent if "act" in frame]


async def test_memory_starts_as_it_opens_and_a_win_becomes_the_best_score(visit):
    ann = await ready(visit, viewport=PHONE)
    await expect(ann.button("face down")).to_have_count(16)
    await expect(ann.page.locator("#best")).to_have_text("\N{EN DASH}")

    moves = await ann.win_memory()

    await expect(ann.ending).to_contain_text(f"You found all 8 pairs in {moves} moves")
    await expect(ann.status).to_contain_text("You win!")
    await expect(ann.page.locator("#pairs")).to_have_text("8 of 8")
    await expect(ann.page.locator("#time")).not_to_have_text("0:00")
    await expect(ann.button("Deal proved")).to_be_visible()
    for _ in range(100):  # Scoring hears of the win a moment after the player.
        await ann.page.reload()
        await expect(ann.places.first).to_be_enabled()
        if await ann.page.locator("#best").inner_text() == f"{moves} moves":
            break
    await expect(ann.page.locator("#best")).to_have_text(f"{moves} moves")


async def test_a_third_click_during_the_delay_is_ignored(visit):
    ann = await ready(visit)

    await ann.page.evaluate(CLICK_DURING_A_MISMATCH, ".grid .card:last-child")

    await expect(ann.status).to_contain_text("No match")
    await ann.flip(14)
    assert 15 not in flips(ann)
    await expect(ann.places.last).to_have_accessible_name("face down")


async def test_of_three_clicks_in_one_instant_the_first_two_count(visit):
    ann = await ready(visit)

    await ann.places.evaluate_all("cards => [0, 0, 1, 2].forEach(place => cards[place].click())")

    await expect(ann.page.locator("#moves")).to_have_text("1")
    await ann.flip(9)
    assert flips(ann) == [0, 1, 9]


async def test_a_new_game_in_mid_delay_is_untouched_by_the_old_one(visit):
    ann = await ready(visit)
    old = ann.views[-1]["table"]

    await ann.page.evaluate(CLICK_DURING_A_MISMATCH, "[data-key=new]")

    await expect(ann.button("face down")).to_have_count(16)
    await expect(ann.places.first).to_be_enabled()
    face = await ann.flip(0)
    await asyncio.sleep(1.2)  # The old game's flip-back would have come by now.
    await expect(ann.places.first).to_have_attribute("data-card", face)
    await expect(ann.button("face down")).to_have_count(15)
    await expect(ann.page.locator("#moves")).to_have_text("0")
    await expect(ann.page.locator("#pairs")).to_have_text("0 of 8")
    await expect(ann.status).not_to_contain_text("No match")
    assert ann.views[-1]["table"]["deal"]["deckHash"] != old["deal"]["deckHash"]
    *_, last = (view["table"] for view in ann.views if view["table"]["tableId"] == old["tableId"])
    assert last["phase"] == "PHASE_ENDED"


async def test_another_size_starts_a_game_that_the_keyboard_can_play(visit):
    ann = await ready(visit)

    await ann.page.get_by_label("Size").select_option("4x3")

    await expect(ann.places).to_have_count(12)
    await expect(ann.places.first).to_be_enabled()
    await ann.button("New game").focus()
    for key in ("Tab", "ArrowDown", "ArrowRight", "Enter"):
        await ann.page.keyboard.press(key)
    await expect(ann.places.nth(5)).not_to_have_accessible_name("face down")
    await expect(ann.places.nth(5)).to_be_focused()
