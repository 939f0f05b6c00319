import os
import re
import signal

import pytest
from playwright.async_api import expect

from cardhall_local.hall import LocalHall
from tests.browser.visitor import Visitor, finish, seat_two

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]


async def in_mid_hand(visit, **settings):
    """Ann has bid and played one card of three against bots, and is to play another."""
    ann = await visit(**settings)
    await ann.open_table("Oh Hell", 3, bots=2, rounds=1, tricks=3)
    await ann.move()
    await ann.move()
    await expect(ann.hand).to_have_count(2)
    await expect(ann.turn).to_be_visible()
    return ann


async def test_a_player_goes_offline_in_mid_hand_and_comes_back_to_the_same_cards(visit):
    ann = await in_mid_hand(visit)
    held = await ann.cards_held()

    await ann.page.context.set_offline(True)
    await expect(ann.page.locator("#reconnecting")).to_be_visible()
    await ann.page.context.set_offline(False)

    await expect(ann.page.locator("#reconnecting")).to_be_hidden()
    assert await ann.cards_held() == held
    await finish(ann)
    first, *_, last = (frame["watchDeltas"] for frame in ann.sent if "watchDeltas" in frame)
    assert first["clientId"] == last["clientId"]
    assert first["attempt"] < last["attempt"]
    await expect(ann.button("Deal proved")).to_be_visible()
    await ann.link("Replay").click()
    mishaps = ann.page.locator(".timeline .mishap")
    await expect(mishaps).to_have_text([re.compile("lost the connection")])


async def test_play_goes_on_after_the_table_server_is_killed_in_mid_hand(visit, room):
    ann = await in_mid_hand(visit)
    held = await ann.cards_held()
    paused = ann.page.locator(".banner[data-key=paused]")

    os.kill(room.pids["table"][0], signal.SIGKILL)

    await expect(paused).to_be_visible()
    await expect(paused).to_be_hidden()
    assert await ann.cards_held() == held
    await finish(ann)
    await expect(ann.button("Deal proved")).to_be_visible()
    assert sum("authenticate" in frame for frame in ann.sent) == 1, "The socket was opened again."


async def test_two_tabs_do_not_fight_over_a_seat(visit):
    first = await in_mid_hand(visit)
    second = Visitor(await first.page.context.new_page())

    await second.page.goto(first.page.url)

    await expect(first.button("Play here")).to_be_visible()
    await expect(first.turn).to_be_hidden()
    await second.move()
    await expect(second.hand).to_have_count(1)
    assert sum("watchDeltas" in frame for frame in first.sent) == 1
    await first.button("Play here").click()
    await expect(second.button("Play here")).to_be_visible()
    await finish(first)
    await expect(first.button("Deal proved")).to_be_visible()


async def test_the_countdown_is_right_on_a_wrong_clock_and_a_missed_turn_is_told(visit):
    ann = await visit(prepare=lambda page: page.clock.set_system_time("2001-01-01"))
    await ann.open_table("Oh Hell", 3, bots=2, turn="10s", rounds=1, tricks=1)

    await expect(ann.turn).to_be_visible()
    await expect(ann.page.get_by_role("timer")).to_have_text(re.compile("^[3-9]$"))

    await expect(ann.page.get_by_text("The server played for you: bid")).to_be_visible()
    await finish(ann)
    await ann.link("Replay").click()
    await expect(ann.page.locator(".timeline .mishap")).to_contain_text(["ran out of time"])


async def test_a_player_who_stepped_away_is_shown_so_until_they_are_back(visit):
    ann, bob = await seat_two(visit, "Hearts", 4)
    await bob.cards_held()

    await bob.button("Leave").click()
    await bob.button("Step away").click()

    bobs_seat = ann.page.get_by_role("group", name="Bob")
    await expect(bobs_seat).to_contain_text("stepped away")
    await bob.link("Return").click()
    await bob.button("I'm back").click()
    await expect(bobs_seat.locator(".state")).to_have_count(0)
    await expect(bob.button("I'm back")).to_be_hidden()


async def test_a_player_is_told_at_once_that_the_hall_is_full(visit, tmp_path):
    async with LocalHall(tmp_path, env={"CARDHALL_MAX_TABLES": "1"}) as hall:
        ann, bob = [await visit(origin=f"http://{hall.gateway}") for _ in range(2)]
        await ann.open_table("Oh Hell", 3, bots=1)
        await ann.invite_link()

        await bob.game("Oh Hell").get_by_role("button", name="Play against bots").click()

        await expect(bob.page.get_by_text("cannot take another table")).to_be_visible()
        assert sum("createTable" in frame for frame in bob.sent) == 1
        for visitor in (ann, bob):
            await visitor.page.goto("about:blank")
