import re

import pytest
from playwright.async_api import expect

from cardhall_local.hall import LocalHall
from tests.browser.visitor import finish, seat_two

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]

MARKUP = "<img src=x onerror=alert(1)><i>Eve"


async def join_the_pool(visitor):
    await visitor.game("Memory").get_by_role("button", name="Join a pool").click()
    await visitor.button("Join: 100 chips").click()


async def until_scoring_shows(visitor, path, text):
    """Scoring hears of a match a moment after its players."""
    await visitor.page.goto(path)
    for _ in range(100):
        await expect(visitor.page.locator(".rows, .data, .panel .muted").last).to_be_visible()
        if await visitor.page.get_by_text(text).count():
            break
        await visitor.page.reload()
    await expect(visitor.page.get_by_text(text).first).to_be_visible()


async def test_a_pool_match_is_watched_paid_and_ranked_and_a_name_of_html_stays_text(visit):
    ann, eve = await visit(), await visit()
    await eve.button("Rename").click()
    await eve.page.get_by_label("Your name").last.fill(MARKUP)
    await eve.button("Save").click()

    async def shows_the_name(visitor, where):
        await expect(visitor.page.locator(where).filter(has_text=MARKUP).first).to_be_visible()
        await expect(visitor.page.locator("img[src=x], [onerror]")).to_have_count(0)

    await shows_the_name(eve, ".me")
    await expect(ann.page.get_by_text("10,000 chips")).to_be_visible()
    await join_the_pool(ann)
    await expect(ann.page.get_by_text("You are 1st in the queue.")).to_be_visible()
    await join_the_pool(eve)
    await shows_the_name(ann, ".seat")
    onlooker = await visit()
    await shows_the_name(onlooker, ".rows")
    await onlooker.link("Watch").click()
    await expect(onlooker.page.get_by_text("watching")).to_be_visible()
    await finish(ann, eve)

    await shows_the_name(onlooker, ".ending")
    await expect(onlooker.page.locator(".rematch")).to_have_count(0)
    await ann.link("Replay").click()
    await shows_the_name(ann, ".timeline")
    await until_scoring_shows(ann, "/#/results", re.compile(r"stake 100 chips · .(0|100) chips"))
    await until_scoring_shows(ann, "/#/leaders/memory", MARKUP)
    await shows_the_name(ann, ".data")


async def test_an_invite_code_rides_in_the_fragment_and_a_rematch_seats_both_again(visit):
    ann, bob = await seat_two(visit, "Oh Hell", 3, rounds=1, tricks=1)
    assert re.fullmatch(r"http://[^/]+/#/table/[^/]+/[^/]+", bob.page.url)
    await finish(ann, bob)
    first = ann.page.url

    await ann.button("Rematch").click()
    await expect(ann.page.get_by_text("1 seat free")).to_be_visible()
    await bob.button("Rematch").click()

    await expect(bob.hand).to_have_count(1)
    await expect(ann.hand).to_have_count(1)
    assert ann.page.url == bob.page.url != first


async def test_a_player_replays_their_own_seat_and_a_reviewer_any(visit, room):
    ann, bob = await seat_two(visit, "Oh Hell", 3, rounds=1, tricks=2)
    anns, bobs = await ann.cards_held(), await bob.cards_held()
    await finish(ann, bob)

    await ann.link("Replay").click()
    assert await ann.cards_held() == anns
    await expect(ann.page.get_by_label("Seen by")).to_have_count(0)
    await ann.page.get_by_role("button", name=re.compile("Guest .* played")).first.click()
    await expect(ann.hand).to_have_count(1)
    await ann.button("Step back").click()
    await expect(ann.hand).to_have_count(2)

    reviewer = await visit("/#/sign-in")
    await reviewer.page.get_by_label("Token").fill(f" Bearer {room.mint('rita', 'reviewer')} ")
    await reviewer.button("Sign in").click()
    await expect(reviewer.page.get_by_text("As a reviewer")).to_be_visible()
    await reviewer.link("Results").first.click()
    await reviewer.page.get_by_label("Table id").fill(ann.views[-1]["table"]["tableId"])
    await reviewer.button("Open replay").click()
    assert await reviewer.cards_held() == anns
    his_seat = await reviewer.page.locator("option", has_text="Bob").get_attribute("value")
    await reviewer.page.get_by_label("Seen by").select_option(his_seat)
    await expect(reviewer.page.locator(".near .name")).to_contain_text("Bob")
    assert await reviewer.cards_held() == bobs
    await reviewer.page.get_by_label("Seen by").select_option(label="A spectator")
    await expect(reviewer.page.locator(".hand .back")).to_have_count(2)


async def test_a_hall_without_guests_asks_for_a_token_and_says_why_a_bad_one_fails(visit, tmp_path):
    services, env = ("lobby", "table", "gateway"), {"CARDHALL_GUESTS": "false"}
    async with LocalHall(tmp_path, services=services, env=env) as hall:
        ann = await visit(origin=f"http://{hall.gateway}")

        await ann.page.get_by_label("Token").fill("nonsense")
        await ann.button("Sign in").click()
        await expect(ann.page.get_by_text(re.compile("token.*not", re.IGNORECASE))).to_be_visible()
        await expect(ann.button("Forget this tab's token")).to_be_visible()
        await ann.page.get_by_label("Token").fill(hall.mint("ann"))
        await ann.button("Sign in").click()

        await expect(ann.game("Hearts")).to_be_visible()
