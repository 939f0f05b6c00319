"""A season has ratings and a leaderboard of its own, beside those of all time."""

from cardhall.v1.feed_pb2 import FeedEvent
from cardhall_client import Client
from cardhall_runtime.auth.tokens import Role
from tests.scoring.aged import LONG_AGO
from tests.scoring.backups import back_up, restore
from tests.support.feed import Consumer


async def board(hall, season=""):
    found = await hall.call("GetLeaderboard", by="p0", game="in_turn", season=season)
    return {each.player_id: each.rating for each in found.leaders}, list(found.seasons)


async def test_each_season_starts_afresh_and_stays_readable_until_a_player_is_erased(hall):
    backup = await back_up(hall)
    for day, (season, seed) in enumerate([("winter", 1), ("winter", 2), ("", 3), ("spring", 1)]):
        await hall.publish(hall.table(season=season, seed=seed, at=LONG_AGO + day * 10**8).play())
    await hall.publish(hall.table(season="summer", unrated=True).play())
    await hall.caught_up()

    boards = {name: (await board(hall, name))[0] for name in ("", "winter", " Spring ", "summer")}
    assert [[x.matches for x in each.values()] for each in boards.values()] == [
        [4, 4],
        [2, 2],
        [1, 1],
        [],
    ]
    assert (await board(hall))[1] == ["spring", "winter"]
    told = await Consumer(hall, kinds=[FeedEvent.KIND_PLAYER_CHANGED]).catch_up()
    ratings = [each.change.rating for each in told if each.player_id == "p0"]
    first = {each.season: each for each in reversed(ratings)}
    assert first["winter"].mu == first[""].mu != 25
    assert first["spring"].sigma == first[""].sigma > boards[""]["p0"].sigma
    assert len({each.id for each in told}) == len(told) == 2 * 7
    async with Client(scoring=hall.replicas[0].address) as client:
        player = client.player(hall.tokens.mint("p0", Role.PLAYER, 3_600))
        for season in ("", "winter"):
            (own,) = await player.profiles(season=season)
            leaders = (await player.leaderboard("in_turn", season=season)).leaders
            assert list(own.ratings) == [boards[season]["p0"]]
            assert [each.rating for each in leaders] == list(boards[season].values())

    await restore(hall, backup)
    await hall.caught_up()
    assert (await board(hall, "winter"))[0] == boards["winter"]
    await hall.call("ErasePlayer", player_id="p0")
    assert list((await board(hall, "winter"))[0]) == ["p1"]


async def test_a_season_that_is_no_name_is_refused_in_a_call_and_freezes_only_its_table(hall):
    for fields in ({"season": "a\0"}, {"season": "x" * 65}, {"season": "a", "solo": True}):
        assert await hall.refusal("GetLeaderboard", game="in_turn", **fields) == "BAD_REQUEST"
    odd = hall.table(season="a\0").play()
    await hall.publish(odd)
    await hall.frozen(odd)
    await hall.caught_up()
