"""Who posts the blinds as players come and go."""

import pytest

from cardhall_domain.games import installed_games
from cardhall_domain.table import commands as c
from tests.domain.table.helpers import HOLDEM, ask, finish_round, forfeit, opened, sit
from tests.support.blinds import posted


def dealt(*seats, game=HOLDEM):
    """Round 1, with the first of these seats on the button."""
    scene = opened(game, 6)
    for seat in seats:
        sit(scene, f"p{seat}", seat=seat)
    scene.deal()
    return scene


def next_round(scene):
    """Its button, small blind, big blind, and those who posted to enter."""
    finish_round(scene)
    scene.deal()
    return scene.table.dealer, *posted(scene.table)


@pytest.mark.parametrize(
    ("seats", "leaver", "expected"),
    [
        # Round 1 had the button in seat 0, and the blinds in seats 1 and 2.
        ((0, 1, 2), 0, (2, 2, 1, ())),
        ((0, 1, 2), 1, (2, 2, 0, ())),
        ((0, 1, 2), 2, (1, 1, 0, ())),
        ((0, 1, 2, 3, 4), 0, (1, 2, 3, ())),
        ((0, 1, 2, 3, 4), 1, (0, 2, 3, ())),
        ((0, 1, 2, 3, 4), 2, (1, None, 3, ())),
        ((0, 1, 2, 3, 4), 3, (1, 2, 4, ())),
    ],
)
def test_the_big_blind_moves_on_by_one_player_whoever_leaves(seats, leaver, expected):
    scene = dealt(*seats)
    forfeit(scene, f"p{leaver}")
    assert next_round(scene) == expected


def test_out_of_heads_up_a_newcomer_enters_as_the_big_blind():
    after, before = dealt(0, 2), dealt(0, 2)
    sit(after, "new", seat=3)
    assert next_round(after) == (0, 2, 3, ())
    sit(before, "new", seat=1)
    assert [next_round(before) for _ in range(2)] == [(2, 2, 0, ()), (2, 0, 1, ())]


def test_a_newcomer_behind_the_blinds_posts_to_enter_and_keeps_the_option():
    scene = dealt(0, 1, 2, 3, 4)
    sit(scene, "new", seat=5)
    assert next_round(scene) == (1, 2, 3, (5,))
    scene.plays("call")
    assert (scene.to_act, "check" in scene.legal(5)) == ((5,), True)


def test_one_whom_the_big_blind_reaches_next_waits_for_it_and_pays_once():
    scene = dealt(0, 1, 2, 3, 5)
    sit(scene, "new", seat=4)
    assert next_round(scene) == (1, 2, 3, ())
    assert 4 not in scene.table.round.deal.playing
    assert next_round(scene) == (2, 3, 4, ())


@pytest.mark.parametrize("rounds_out", [1, 2])
@pytest.mark.parametrize("gets_up", [False, True])
def test_one_who_dodges_the_blinds_is_not_dealt_in_until_they_have_posted(gets_up, rounds_out):
    scene = dealt(0, 1, 2, 3, 4)
    forfeit(scene, "p3") if gets_up else ask(scene, c.SitOut, "p3")
    for _ in range(rounds_out):
        next_round(scene)
    sit(scene, "p3", seat=3) if gets_up else ask(scene, c.Return, "p3")
    while 3 not in scene.table.round.deal.playing:
        *_, big, entering = next_round(scene)
    assert 3 in (big, *entering)


def test_one_who_sat_out_between_their_blinds_owes_nothing():
    scene = dealt(0, 1, 2, 3, 4, 5)
    ask(scene, c.SitOut, "p0")
    next_round(scene)
    ask(scene, c.Return, "p0")
    assert (next_round(scene), len(scene.table.round.deal.playing)) == ((2, 3, 4, ()), 6)


def test_the_first_versions_blinds_follow_the_button():
    scene = dealt(0, 1, 2, game=installed_games().find("holdem", 1))
    forfeit(scene, "p0")
    assert next_round(scene) == (1, 1, 2, ())
