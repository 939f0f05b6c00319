"""The table screen tells the truth, and costs nobody a move or a seat by surprise."""

import asyncio
import re
import sys
import time
from pathlib import Path

import pytest
from playwright.async_api import expect

from cardhall_local.hall import LocalHall
from tests.browser.felt import against_bots, arrive, misfits, play_on_unseen, sit
from tests.browser.visitor import PHONE, Visitor, finish

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]


def banner(visitor, text):
    return visitor.page.locator(".banner").filter(has_text=re.compile(text))


async def tap(visitor, target, at):
    """A tap stamped with its own time, so that busy cores cannot make a double tap slow."""
    box = await target.bounding_box()
    session = await visitor.page.context.new_cdp_session(visitor.page)
    spot = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    for kind in ("mousePressed", "mouseReleased"):
        event = {"type": kind, "button": "left", "clickCount": 1, "timestamp": at, **spot}
        await session.send("Input.dispatchMouseEvent", event)


async def to_act(one, other):
    await expect(one.page.locator(".to-act")).to_have_count(1)
    return one if await one.page.locator(".near .to-act").count() else other


async def saved(visitor, label):
    async with visitor.page.expect_download() as download:
        await visitor.button(label).click()
    return await (await download.value).path()


async def verifies(export, receipt):
    command = Path(sys.executable).with_name("cardhall")
    process = await asyncio.create_subprocess_exec(command, "verify", export, "--receipt", receipt)
    return await process.wait() == 0


async def test_a_double_tap_makes_one_move_and_a_later_tap_another(visit, room):
    ann = await arrive(visit, room, viewport=PHONE)
    await against_bots(ann, "memory", 1, grid="6x6")
    await expect(ann.turn).to_be_visible()
    start = time.time()

    await tap(ann, ann.places.nth(0), start)
    await expect(ann.places.nth(0)).not_to_have_accessible_name("face down")
    await expect(ann.turn).to_be_visible()
    # As when a hand closes up, another card comes to lie under the finger.
    await ann.places.nth(0).evaluate("card => { card.style.order = 1 }")
    await tap(ann, ann.places.nth(1), start + 0.3)
    await ann.places.nth(1).evaluate("card => { card.style.order = 1 }")
    await tap(ann, ann.places.nth(2), start + 0.7)

    await expect(ann.status).to_contain_text("at place 3")
    flips = [frame["act"]["move"]["positions"] for frame in ann.sent if "act" in frame]
    assert flips == [[0], [2]]


async def test_hearts_tells_what_happened_and_why_and_fits_every_screen(visit, room):
    ann = await arrive(visit, room, viewport=PHONE)
    await against_bots(ann, "hearts", 4, rounds=1)
    await expect(ann.turn).to_be_visible()
    await expect(ann.page).to_have_title(re.compile("^Your turn · Hearts"))
    assert await misfits(ann) == []
    await ann.button("Menu").click()
    await ann.button("Rules").click()
    await expect(ann.page.get_by_role("dialog", name="Rules")).to_contain_text("queen of spades")
    await ann.button("Close").click()
    dealt = await ann.cards_held()

    await ann.move()

    new = ann.page.locator(".hand [aria-description=new]")
    await expect(new).to_have_count(3)
    received = await new.evaluate_all("cards => cards.map(card => card.dataset.card)")
    assert set(received) == set(await ann.cards_held()) - set(dealt)
    while await ann.turn.wait_for() or not await ann.page.locator(".barred").count():
        await ann.move()
    await expect(ann.page.locator(".why")).to_contain_text(re.compile("must|may not"))

    await ann.page.context.set_offline(True)
    await expect(banner(ann, r"You are offline. Your seat is safe for [34]:\d\d")).to_be_visible()
    await ann.page.context.set_offline(False)
    await expect(banner(ann, "offline")).to_have_count(0)

    await ann.page.locator(".story").click()
    log = ann.page.get_by_role("dialog", name="Log")
    await expect(log).to_contain_text(re.compile("You received the .* and the .*You passed the"))
    await ann.button("Close").click()
    await ann.button("Leave").click()
    await ann.button("Step away").click()
    await expect(ann.page).not_to_have_title(re.compile("Hearts"))


async def test_the_last_trick_is_seen_before_the_result_and_the_files_verify(visit, room):
    ann = await arrive(visit, room)
    await against_bots(ann, "oh_hell", 3, rounds=1, tricks=1)
    await ann.move()
    await expect(ann.page.locator(".card.legal")).to_be_visible()
    uncovered = ann.page.wait_for_function(
        """() => document.querySelector('[data-phase=ENDED]')
          && [document.querySelector('.story').textContent, !document.querySelector('.ending')]""",
        polling=50,
    )

    story, _ = await asyncio.gather(uncovered, ann.move())

    text, is_uncovered = await story.json_value()
    assert is_uncovered and re.search("played .* took the trick", text)
    await expect(ann.ending).to_be_focused()
    assert await misfits(ann) == []
    await ann.button("Save…").click()
    assert await verifies(await saved(ann, "Save the export"), await saved(ann, "Save the receipt"))
    await ann.button("Close").click()
    await ann.button("See the table").click()
    await expect(ann.page.locator(".prompt")).to_be_focused()


async def test_a_cash_player_busts_buys_in_sits_out_gets_up_and_accuses_nobody(visit, room):
    ann, bob = [await arrive(visit, room) for _ in range(2)]
    code = await sit(ann, "createTable", game="holdem", seats=3, stake="1000")
    await sit(bob, "join", inviteCode=code)

    def last_round():
        return ann.views[-1]["table"].get("lastResult", {"round": 0, "chips": ["0"]})

    while not int(last_round()["chips"][0]):  # A split pot busts nobody.
        first, number = await to_act(ann, bob), last_round()["round"] + 1
        await first.button("All in").click()
        await first.button("Go all in").click()
        await (bob if first is ann else ann).page.get_by_role("button", name="(all in)").click()
        await expect(ann.status).to_contain_text(f"Round {number}:")
    loser, winner = (ann, bob) if int(last_round()["chips"][0]) < 0 else (bob, ann)

    await expect(banner(loser, r"out of chips. Buy in within \d:\d\d")).to_be_visible()
    await expect(winner.page.locator(".state")).to_contain_text("no chips")
    assert await misfits(loser) == []
    await loser.button("Buy in for 1,000").click()
    await expect(loser.page.locator("[data-phase=PLAYING] .hand .card")).to_have_count(2)
    await loser.button("Chips").click()
    await loser.button("Sit out").click()
    await expect(banner(loser, "You will sit out after this round")).to_be_visible()
    await (await to_act(ann, bob)).button("Fold").click()
    await expect(banner(loser, r"You are sitting out. Come back within \d:\d\d")).to_be_visible()

    await loser.button("Leave").click()
    await loser.button("Leave for good").click()
    await expect(loser.page.get_by_role("region", name="Your seat")).to_contain_text("You got up.")
    await expect(winner.page.get_by_role("group", name="Free seat")).to_have_count(2)
    newcomer = await arrive(visit, room)
    await sit(newcomer, "join", inviteCode=code)
    await expect(newcomer.hand).to_have_count(2)
    other_tab = Visitor(await loser.page.context.new_page())
    await other_tab.page.goto("/#/sign-in")
    await sit(other_tab, "join", inviteCode=code)

    await expect(banner(other_tab, "You will be dealt in next round")).to_be_visible()
    for tab in (loser, other_tab):
        await expect(banner(tab, "does not match")).to_have_count(0)
    await loser.button("Deal partly proved").click()
    await expect(loser.page.locator(".checks b")).to_have_count(last_round()["round"])
    await expect(loser.page.get_by_role("dialog")).not_to_contain_text("did not give")
    receipt = await saved(loser, re.compile("^Save the receipt( of sitting 1)?$"))
    await other_tab.button("Leave").click()
    await other_tab.button("Leave for good").click()
    await other_tab.button("Save…").click()
    assert await verifies(await saved(other_tab, "Save the export"), receipt)


async def test_standings_name_both_players_who_had_one_seat(visit, room):
    ann, bob, cy = [await arrive(visit, room) for _ in range(3)]
    code = await sit(ann, "createTable", game="holdem", seats=2, options={"rounds": "2"})
    await sit(bob, "join", inviteCode=code)
    await bob.cards_held()
    await bob.button("Chips").click()
    await bob.button("Sit out").click()
    await expect(banner(bob, "You will sit out")).to_be_visible()
    await (await to_act(ann, bob)).button("Fold").click()
    await bob.button("Leave").click()
    await bob.button("Leave for good").click()
    await expect(ann.page.get_by_role("group", name="Free seat")).to_be_visible()
    await sit(cy, "join", inviteCode=code)

    await (await to_act(ann, cy)).button("Fold").click()

    rows = cy.ending.locator("bdi")
    await expect(rows).to_have_count(3)
    await expect(rows.filter(has_text="(got up)")).to_have_count(1)
    await expect(cy.ending.locator(".own")).to_have_count(1)
    assert len({text.removesuffix(" (got up)") for text in await rows.all_text_contents()}) == 3


async def test_rounds_missed_offline_are_listed_in_order_and_not_called_proved(visit, room):
    ann, eve = [await arrive(visit, room) for _ in range(2)]
    options = {"rounds": "3", "tricks": "1"}
    table = {"game": "oh_hell", "seats": 3, "bots": 1, "turnTimeout": {"seconds": "1"}}
    code = await sit(ann, "createTable", **table, options=options)
    await ann.page.context.set_offline(True)
    await expect(ann.page.locator("#reconnecting")).to_be_visible()
    await play_on_unseen(eve, code)
    await eve.page.goto(ann.page.url.replace("/table/", "/watch/"))
    await expect(eve.page.locator("[data-phase=ENDED]")).to_be_visible()

    await ann.page.context.set_offline(False)

    await expect(ann.ending).to_contain_text("deal of round 3")
    await ann.button("See the table").click()
    await expect(ann.button("Deal proved")).to_have_count(0)
    await ann.page.locator(".verdict").click()
    listed = [re.compile(f"Round {number}: (partly |un)proved") for number in (3, 2, 1)]
    await expect(ann.page.locator(".checks b")).to_have_text(listed)


async def test_a_lost_seat_and_a_win_by_forfeit_are_explained(visit, tmp_path):
    env = {"CARDHALL_RETURN_WINDOW_MS": "1000", "CARDHALL_BOT_DELAY_MS": "0"}
    async with LocalHall(tmp_path, env=env) as hall:
        ann, bob = [await arrive(visit, hall) for _ in range(2)]
        table = {"game": "oh_hell", "seats": 3, "bots": 1, "seat": 1}
        code = await sit(ann, "createTable", **table, turnTimeout={"seconds": "2"})
        await ann.page.context.set_offline(True)
        await expect(ann.page.locator("#reconnecting")).to_be_visible()
        await play_on_unseen(bob, code)
        await bob.page.goto(ann.page.url.replace("/table/", "/watch/"))
        await expect(bob.page.locator(".state")).to_have_text(re.compile("left|bot stands in"))

        await ann.page.context.set_offline(False)

        farewell = ann.page.get_by_role("region", name="Your seat")
        await expect(farewell).to_contain_text("for over 0:01, so you lost your seat")
        await expect(ann.page.locator(".near .seat")).to_have_attribute("data-seat", "1")
        await ann.page.reload()
        await expect(farewell).to_contain_text("Your seat has gone")

        code = await sit(ann, "createTable", game="crazy_eights", seats=2)
        await sit(bob, "join", inviteCode=code)
        await bob.cards_held()
        await bob.button("Leave").click()
        await bob.button("Leave for good").click()
        await expect(ann.ending).to_contain_text("You win by forfeit!")
        await expect(bob.ending).to_contain_text("You left the match.")
        for visitor in (ann, bob):
            await visitor.page.goto("about:blank")


async def test_an_absent_player_sees_their_window_and_the_bid_that_was_made_for_them(visit, room):
    ann, bob = [await arrive(visit, room) for _ in range(2)]
    options = {"rounds": "1", "tricks": "3"}
    code = await sit(ann, "createTable", game="oh_hell", seats=3, bots=1, options=options, seat=1)
    await sit(bob, "join", inviteCode=code)
    await ann.cards_held()
    address = ann.page.url
    await ann.button("Leave").click()
    await ann.button("Step away").click()
    await expect(ann.page.locator(".felt")).to_have_count(0)

    await ann.page.goto(address)

    await expect(bob.turn).to_be_visible()
    if "played for you" not in await banner(ann, "away").text_content():
        await bob.move()
    await expect(banner(ann, r"played for you: bid \d. Come back within \d:\d\d")).to_be_visible()
    await expect(ann.page).to_have_title(re.compile("^Come back"))
    await expect(ann.page.locator(".near .countdown")).to_have_count(0)
    await ann.button("I'm back").click()
    await finish(ann, bob)


@pytest.mark.parametrize(
    ("game", "seats", "options"),
    [("holdem", 6, {}), ("crazy_eights", 8, {}), ("memory", 4, {"grid": "6x6"})],
)
async def test_a_full_table_fits_every_screen(visit, room, game, seats, options):
    ann = await arrive(visit, room)
    await against_bots(ann, game, seats, **options)
    await expect(ann.turn).to_be_visible()

    assert await misfits(ann) == []
