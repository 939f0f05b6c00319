"""A hall finds Spades through its entry point, and needs nothing else to host it."""

import asyncio

from cardhall_local.hall import LocalHall
from tests.support.halls import (
    GIFT,
    SERVICES,
    brisk_env,
    client_of,
    command,
    play_out,
    profile,
    seated_guests,
)

POOLS = """
[[pools]]
name = "spades"
game = "spades"
stake = 100
turn_timeout_s = 600
options = { rounds = 1 }
"""


def with_one_side_overbidding(turn):
    """Seats 1 and 3 bid 26 tricks between them, so they lose whatever is dealt."""
    if turn.choices[0].verb == "bid":
        return "bid 13" if turn.seat % 2 else "bid 1"
    return turn.suggest()


async def test_partners_are_paid_alike_and_rated_as_a_team_and_the_export_verifies(tmp_path):
    async with (
        LocalHall(tmp_path, env=brisk_env(tmp_path, POOLS), services=SERVICES) as hall,
        client_of(hall) as client,
    ):
        players, tables = await seated_guests(client, 4, "spades")
        await asyncio.gather(*(play_out(table, with_one_side_overbidding) for table in tables))
        await players[0].result(tables[0].id)
        profiles = [await profile(player) for player in players]
        assert not (await command(hall, "admin", "audit"))["problems"]
        await command(hall, "export", tables[0].id, "-o", tmp_path / "match")
        await command(hall, "verify", tmp_path / "match")

    assert [each.balance - GIFT for each in profiles] == [100, -100, 100, -100]
    ratings = [rating for each in profiles for rating in each.ratings]
    assert [(rating.game, rating.matches) for rating in ratings] == [("spades", 1)] * 4
    assert ratings[0].mu == ratings[2].mu > 25 > ratings[1].mu == ratings[3].mu
