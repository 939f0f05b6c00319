import json
import re

import pytest
from playwright.async_api import expect

from cardhall_domain.games import installed_games
from cardhall_web import PAGE_FOLDER
from tests.browser.visitor import finish, seat_two

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]

RANKS = "two three four five six seven eight nine ten jack queen king ace"
SUITS = {"C": "clubs", "D": "diamonds", "H": "hearts", "S": "spades"}


def cards_in(text):
    """Every card that the text names, by its code or in words."""
    found = set(re.findall(r"""["' ]([2-9TJQKA][CDHS])["' ]""", text))
    for rank, word in zip("23456789TJQKA", RANKS.split(), strict=True):
        found |= {rank + suit for suit, name in SUITS.items() if f"{word} of {name}" in text}
    return found


def cards_sent(*frames):
    """The menu of games is left out: it is the same for all, and names the queen of spades."""
    return cards_in(json.dumps([frame for frame in frames if "listGames" not in frame]))


@pytest.mark.parametrize(
    ("title", "seats", "options", "verdict"),
    [
        ("Oh Hell", 6, {"rounds": 2, "tricks": 2}, "proved"),
        ("Hearts", 4, {"rounds": 1}, "proved"),
        ("Crazy Eights", 3, {"rounds": 1}, "proved"),
        ("Memory", 3, {"grid": "4x3"}, "proved"),
        # With a bot it would start at once, and the friend might wait out the match for the blinds.
        ("hold'em", 2, {"rounds": 3, "buy_in": 1_000_000}, "partly proved"),
        ("Spades", 4, {"rounds": 1}, "proved"),
    ],
)
async def test_two_browsers_and_bots_finish_a_match(visit, title, seats, options, verdict):
    ann, bob = await seat_two(visit, title, seats, **options)

    await finish(ann, bob)

    standings = ann.views[-1]["table"]["ending"]["standings"]
    scores = [f"{int(each['score']):,}" for each in sorted(standings, key=lambda s: s["place"])]
    for player in (ann, bob):
        await expect(player.ending).to_contain_text("The match is over.")
        await expect(player.ending.locator("td:last-child")).to_have_text(scores)
        # A view can be skipped, and with it the hand as it was dealt.
        checked = f"round {options.get('rounds', 1)}: (partly )?proved"
        await expect(player.ending).to_contain_text(re.compile(checked))
        if not await player.button(f"Deal {verdict}").count():
            await player.button("Deal partly proved").click()
            await expect(player.page.get_by_role("dialog")).to_contain_text("did not see your hand")


async def test_no_rivals_card_is_in_a_frame_or_the_page_until_it_is_played(visit):
    ann, bob = await seat_two(visit, "Oh Hell", 4, rounds=1, tricks=4)
    own, bobs = set(await ann.cards_held()), set(await bob.cards_held())
    pages = []
    move = ann.move

    async def look_then_move():
        pages.append((await ann.page.content(), len(ann.received)))
        await move()

    ann.move = look_then_move
    await finish(ann, bob)

    order = ann.views[-1]["you"]["proof"]["order"]
    known, known_after = own | {order[16]}, [set()]
    assert bobs < set(order[:16]) - known
    for frame in ann.received:
        table = frame.get("view", {}).get("table", {})
        if "lastResult" in table:
            break
        known |= {
            c
            for told in table.get("happenings", ())
            if told["verb"] == "played"
            for c in told["cards"]
        }
        assert cards_sent(frame) <= known
        known_after.append(set(known))
    assert len(pages) == 5
    for html, frames in pages:
        assert cards_in(html) & own and cards_in(html) <= known_after[frames]


async def test_a_folded_hand_never_reaches_the_other_browser(visit):
    ann, bob = await seat_two(visit, "hold'em", 2, rounds=1)
    hands = {player: set(await player.cards_held()) for player in (ann, bob)}
    first = ann if ann.views[-1]["you"]["turn"] else bob

    await first.button("Fold").click()

    for player, rival in ((ann, bob), (bob, ann)):
        await expect(player.ending).to_be_visible()
        seen = cards_sent(*player.received) | cards_in(await player.page.content())
        assert hands[player] <= seen and not hands[rival] & seen


async def test_a_raise_is_chosen_with_the_slider_or_typed(visit):
    ann, bob = await seat_two(visit, "hold'em", 2, small_blind=50, big_blind=100, buy_in=10_000)
    await ann.cards_held()
    first, second = (ann, bob) if ann.views[-1]["you"]["turn"] else (bob, ann)

    await expect(first.page.get_by_label("Amount")).to_have_value("200")
    await first.page.get_by_label("Amount").fill("777")
    await first.button("Raise to").click()
    await expect(second.button("Call 677")).to_be_visible()
    await second.page.get_by_role("slider").press("End")
    await second.button("Go all in").click()

    await expect(first.button("Call 9223 (all in)")).to_be_visible()


async def test_only_the_memory_page_names_a_game():
    names = "|".join(game.name.replace("_", ".?") for game in installed_games())
    # "hearts" is also a suit, the SDK knows the decks, and the lobby links to /memory.
    naming = {
        path.relative_to(PAGE_FOLDER).as_posix()
        for path in PAGE_FOLDER.rglob("*.js")
        if re.search(names, path.read_text(), re.IGNORECASE)
    }
    assert naming == {
        "cards/codes.js",
        "memory/game.js",
        "memory/page.js",
        "screens/own-tables.js",
        "sdk.js",
    }
