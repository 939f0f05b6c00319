import pytest

from bench import dumping
from cardhall.v1.desk_pb2 import Counterparty
from cardhall_scoring.desk.flags import Contest, counterparties_of, transfers_of

MINUTE_MS = 60_000
ONE_WAY, SURRENDERS, RING = Counterparty.Flag.values()[1:]


def flags(story, apart_ms=10 * MINUTE_MS, chips=100):
    """Ann's matches: she beats "+b", "!b" forfeits to her, and "-b" beats her."""
    contests = []
    for number, (sign, other) in enumerate(story.split()):
        won = -chips if sign == "-" else chips
        changes, gave_up = {"ann": won, other: -won}, {other} if sign == "!" else ()
        contests.append(Contest(f"t{number}", 1, number * apart_ms, 100, changes, gave_up))
    return {x.player_id: list(x.flags) for x in counterparties_of("ann", contests) if x.flags}


def test_a_pair_is_flagged_for_a_long_streak_that_moved_a_stake_or_more():
    assert (flags("+b " * 12), flags("+b " * 13)) == ({}, {"b": [ONE_WAY]})
    assert flags("-b " * 13) == {"b": [ONE_WAY]}
    assert flags("+b " * 30, chips=1) == flags("+b +b -b " * 20) == {}


def test_three_forfeits_to_one_player_are_flagged_unless_they_are_a_few_among_many():
    assert (flags("!b !b"), flags("!b !b !b")) == ({}, {"b": [SURRENDERS]})
    assert flags("+b -b " * 10 + "!b !b !b") == {}
    assert flags("+b -b " * 10 + "!b " * 5) == {"b": [SURRENDERS]}


def test_five_who_hand_one_player_their_stakes_in_a_short_time_are_a_ring():
    ring = {name: [RING] for name in "bcdef"}
    assert flags("-g !b !c !d !e !f -g") == flags("+b +c +d +e +f", apart_ms=2_000) == ring
    assert flags("!b !c !d !e") == flags("+b +c +d +e +f") == {}
    assert flags("!b !c !d !e !f", apart_ms=20 * MINUTE_MS) == {}
    assert flags("+b +c -g +d +e +f", apart_ms=2_000) == {}


def test_a_players_transfers_add_up_to_their_result():
    changes = {"a": 7, "b": 3, "c": 1, "d": -5, "e": -6, "f": 0}
    contest = Contest("t", 1, 0, 100, changes, ())
    assert {x: sum(y.chips for y in transfers_of(x, contest)) for x in changes} == changes


@pytest.mark.parametrize(
    "scene",
    [
        "Five guests each forfeit a match",
        "Five guests each bet a stack and fold",
        "One friend forfeits 3 matches",
        "One friend bets a stack and folds, 3 times",
    ],
)
def test_planted_dumping_that_leaves_nothing_to_chance_is_flagged(scene):
    flagged, pairs = dumping.measured(dumping.PLANTED[scene], groups=2)
    assert flagged == pairs > 0


def test_honest_bots_are_not_flagged():
    assert dumping.measured(next(iter(dumping.HONEST.values())), groups=1) == (0, 15)
