import pytest
from openskill.models import BradleyTerryFull

from cardhall_domain.table import commands as c
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Role
from cardhall_scoring import schema
from cardhall_scoring.accounts.names import tidy_name
from cardhall_scoring.archive import records_of
from cardhall_wire import replay
from tests.scoring.helpers import Partners, after_round, call_off, forfeit, in_round
from tests.support.scoring import id_of


async def score(hall, *journals):
    for journal in journals:
        await hall.publish(journal)
    await hall.ended(journals[-1])


async def players(hall, *ids, **who):
    return (await hall.call("GetPlayers", player_ids=ids, **who)).players


async def test_ratings_follow_the_model_match_by_match_and_fill_the_leaderboard(hall):
    journals = [hall.table(None, 3).play() for _ in range(3)]
    journals.sort(key=id_of, reverse=True)
    await hall.stop()  # So that one transaction has them all.
    for journal in journals:
        await hall.publish(journal)
    await hall.start()
    await hall.ended(journals[-1])
    await hall.call("SetDisplayName", by="p1", display_name="Bo")

    model = BradleyTerryFull()
    teams = [[model.rating()] for _ in range(3)]
    for journal in journals:
        teams = model.rate(teams, ranks=[each.place for each in journal.table.standings])
    expected = {f"p{seat}": team[0] for seat, team in enumerate(teams)}
    for player in await players(hall, *expected):
        (rating,), wanted = player.ratings, expected[player.player_id]
        assert (rating.game, rating.matches) == ("in_turn", 3)
        assert (rating.mu, rating.sigma) == pytest.approx((wanted.mu, wanted.sigma))

    top = await hall.call("GetLeaderboard", by="eve", game="In Turn", page_size=2)
    rest = await hall.call("GetLeaderboard", game="in_turn", page_token=top.next_page_token)
    ranked = sorted(expected, key=lambda player: -expected[player].ordinal())
    assert [(x.place, x.player_id, x.display_name) for x in (*top.leaders, *rest.leaders)] == [
        (place, player, "Bo" * (player == "p1")) for place, player in enumerate(ranked, 1)
    ]


async def test_partners_are_rated_together_but_a_leaver_is_rated_as_a_loser(hall):
    journal = hall.table(Partners(), options={"rounds": "2"}).play(until=after_round(1))
    scores = [seat.score for seat in journal.table.seats]
    leaver = scores.index(max(scores))
    await score(hall, call_off(forfeit(journal, f"p{leaver}")))

    mu = [each.ratings[0].mu for each in await players(hall, "p0", "p1", "p2", "p3")]
    assert scores[0] != scores[1]
    assert mu[leaver + 2] > 25 > mu[leaver]
    assert mu[1 - leaver] == mu[3 - leaver] < 25


async def test_practice_solo_and_unscored_tables_give_no_rating(hall):
    practice = hall.table(entrants=[c.Entrant("p0"), c.Entrant("")]).play()
    unscored = call_off(hall.table().play(until=in_round(1)))
    await score(hall, practice, hall.table(None, 1).play(), unscored)
    assert not any(each.ratings for each in await players(hall, "p0", "p1"))


async def test_a_private_table_is_rated_unless_its_own_log_says_that_it_is_not(hall):
    friendly = hall.table(invite_digest=b"x", unrated=True).play()
    await score(hall, friendly)
    assert (await hall.ended(friendly)).result.terms.unrated
    assert not any(each.ratings for each in await players(hall, "p0", "p1"))

    await score(hall, hall.table(invite_digest=b"x").play())
    assert [each.ratings[0].matches for each in await players(hall, "p0", "p1")] == [1, 1]
    assert not (await hall.call("Rebuild")).differences


async def test_a_solo_best_is_the_most_points_then_the_fewest_moves_then_the_least_time(hall):
    def alone(player, seed, delay_ms=0):
        options = {"grid": "4x3"}
        journal = hall.table("memory", 1, options, seed=seed, entrants=[c.Entrant(player)])
        journal.play(until=in_round(1)).now += delay_ms
        return journal.play()

    by_moves = sorted(range(1, 4), key=lambda seed: moves(alone("a", seed)))
    few, many = by_moves[0], by_moves[-1]
    best = alone("ann", few, 500_000)
    unfinished = call_off(hall.table("memory", 1, entrants=[c.Entrant("ann")]))
    await score(hall, alone("ann", many), alone("ann", few, 600_000))
    await score(hall, best, alone("ann", few, 700_000), alone("bob", many), unfinished)

    (kept,) = (await players(hall, "ann"))[0].solo_bests
    result = best.table.last_result
    assert (kept.table_id, kept.points, kept.moves) == (id_of(best), 6, moves(best))
    assert kept.duration.ToMilliseconds() == result.ended_at - result.started_at
    assert [fact.name for fact in kept.facts] == [fact.name for fact in result.facts] != []
    board = await hall.call("GetLeaderboard", game="memory", solo=True, options=kept.options)
    assert [leader.player_id for leader in board.leaders] == ["ann", "bob"]
    assert not (await hall.call("GetLeaderboard", game="memory", solo=True)).leaders

    scored = [hall.table(None, 1).play() for _ in range(4)]
    await score(hall, *scored)
    (kept,) = (await players(hall, "p0"))[0].solo_bests
    assert (kept.points, kept.moves) == (max(x.table.seats[0].score for x in scored), 6)

    assert not (await hall.call("Rebuild")).differences
    await hall.tamper(
        schema.bests.update().where(schema.bests.c.player_id == "ann").values(moves=1)
    )
    (difference,) = (await hall.call("Rebuild")).differences
    assert difference.table_id == id_of(best)


def moves(journal):
    return journal.table.last_result.moves


async def test_a_balance_is_shown_only_to_its_owner_operators_and_services(hall):
    await hall.call("GrantChips", player_id="ann", amount=5)

    async def shown(**who):
        found = await players(hall, "ann", "bob", "ann", **who)
        return [each.balance if each.HasField("balance") else None for each in found]

    assert await shown(by="ann") == [5, None, 5]
    assert await shown(by="rita", role=Role.REVIEWER) == [None] * 3
    assert await shown(by="lobby", role=Role.SERVICE) == await shown() == [5, 0, 5]


async def test_an_erased_player_has_no_name_or_rating_and_their_matches_still_replay(hall):
    journal = hall.table().play()
    await score(hall, hall.table(None, 1).play(), journal)
    await hall.lobby("SetDisplayName", player_id="p0", display_name="  山田　花子 ")
    naming = {"player_id": "p0", "display_name": "Fool"}
    assert await hall.refusal("SetDisplayName", by="p1", **naming) == "NOT_YOURS"
    (known,) = await players(hall, "p0", by="p1")
    assert (known.display_name, len(known.ratings), len(known.solo_bests)) == ("山田 花子", 1, 1)

    for _ in range(2):
        await hall.call("ErasePlayer", player_id="p0")
    (erased,) = await players(hall, "p0", by="p1")
    assert erased == type(erased)(player_id="p0")
    *_, last = replay(await records_of(hall.engine, hall.log, id_of(journal)), hall.games)
    assert last.snapshot.head == journal.snapshot.head
    assert not (await hall.call("Rebuild")).differences


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("\ufeff Zoe\u0308  Smith\r\n", "Zoë Smith"),
        ("علی\u200cرضا", "علی\u200cرضا"),  # noqa: RUF001
        ("अर्जुन", "अर्जुन"),
        ("👩\u200d🚀", "👩\u200d🚀"),
        ("<b>'; --", "<b>'; --"),
        ("e\u0301" * 40, "é" * 40),
        ("  ", ""),
    ],
)
def test_a_name_in_any_script_is_tidied_and_kept(typed, stored):
    assert tidy_name(typed) == stored


@pytest.mark.parametrize(
    "typed", ["a\nb", "a\0", "\x1b[2J", "a\u202eb", "a\u2028b", "\u200d", "\u3164", "x" * 41]
)
def test_a_name_that_is_too_long_unseen_or_holds_a_control_character_is_refused(typed):
    with pytest.raises(HallError, match="BAD_DISPLAY_NAME"):
        tidy_name(typed)
