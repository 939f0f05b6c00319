"""A reader's pages show one moment, whatever is played between them."""

import random

import pytest

from cardhall_domain.table import commands as c
from cardhall_scoring import leaderboards, past_places, schema
from cardhall_scoring.requests import page_token
from cardhall_scoring.store import Store

PLAYERS = [f"{letter}{n}" for letter in "aB" for n in range(5)]


async def play(hall, *parties):
    for party in parties:
        journal = hall.table(None, len(party), entrants=list(map(c.Entrant, party)), season="s1")
        await hall.publish(journal.play())
    await hall.ended(journal)


async def read(hall, board, size, between=None):
    leaders, token = [], ""
    while True:
        fields = {"game": "in_turn", "page_size": size, "page_token": token, **board}
        page = await hall.call("GetLeaderboard", **fields)
        leaders += page.leaders
        if not (token := page.next_page_token):
            return leaders
        if between:
            await between()


@pytest.mark.parametrize(("board", "seats"), [({}, 2), ({"season": "s1"}, 2), ({"solo": True}, 1)])
async def test_matches_that_end_between_pages_repeat_and_skip_nobody(hall, board, seats):
    chance = random.Random(1)
    await play(hall, *(PLAYERS[n : n + seats] for n in range(0, len(PLAYERS), seats)))
    before = await read(hall, board, 100)

    async def play_more():
        await play(hall, *(chance.sample([*PLAYERS, "new", "newer"], seats) for _ in range(6)))

    assert await read(hall, board, 3, play_more) == before
    after = await read(hall, board, 100)
    assert [x.player_id for x in after if x.player_id in PLAYERS] != [x.player_id for x in before]
    assert await read(hall, board, 3) == after


async def test_equal_ratings_share_a_place_even_across_pages(hall):
    for player, ordinal in zip(PLAYERS, [9, 0.1 + 0.2, 0.3, 0.3, 0.3, -1], strict=False):
        rating = {"game": "in_turn", "mu": 0, "sigma": 0, "ordinal": ordinal, "matches": 1}
        await hall.tamper(schema.ratings.insert().values(player_id=player, **rating))
    assert [each.place for each in await read(hall, {}, 2)] == [1, 2, 2, 2, 2, 6]


async def test_a_link_or_an_erasure_between_pages_repeats_and_reveals_nobody(hall):
    await play(hall, *(["guest-1", each] for each in PLAYERS[:3]))
    before = [each.player_id for each in await read(hall, {}, 100)]
    erased = next(each for each in reversed(before) if each != "guest-1")

    async def change():
        await hall.call(
            "LinkGuest", by="zoe", guest_token=hall.tokens.mint("guest-1", "player", 60)
        )
        await play(hall, [erased, "other"])
        await hall.call("ErasePlayer", player_id=erased)

    before.remove(erased)
    assert [each.player_id for each in await read(hall, {}, 1, change)] == before


async def test_past_places_are_trimmed_and_an_old_or_forged_token_does_no_harm(hall, monkeypatch):
    await play(hall, PLAYERS[:2], PLAYERS[2:4])
    assert await past_places.trim_some(Store(hall.engine)) == 0
    await hall.tamper(schema.past_places.update().values(at=0))
    assert await past_places.trim_some(Store(hall.engine)) == 7
    monkeypatch.setattr(leaderboards, "KEPT_MS", -1_000)
    assert await read(hall, {}, 1) == await read(hall, {}, 100)
    for rank in ("nan", "1e300", "x"):
        token = page_token(0, 0, 1, 1, "a", rank, 0, 0, 0)
        fields = {"game": "in_turn", "solo": True, "page_token": token}
        assert await hall.refusal("GetLeaderboard", **fields) == "BAD_REQUEST"
