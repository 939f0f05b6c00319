"""Nobody gains by quitting."""

import pytest

from cardhall_domain.kit import Scene
from cardhall_domain.table import Ending, Impossible, Phase, evolve
from cardhall_domain.table import commands as c
from cardhall_domain.table import events as e
from cardhall_domain.table.standings import standings
from tests.domain.table.helpers import WINDOW_MS, ask, finish_round, forfeit, in_turn
from tests.support.games import InTurn


class Partners(InTurn):
    teams = 2


def places(scene):
    return [each.place for each in scene.table.standings]


@pytest.mark.parametrize("rounds_played", [0, 1])
@pytest.mark.parametrize("is_dealt", [False, True])
def test_a_forfeit_that_leaves_one_player_ends_the_match_and_they_win(rounds_played, is_dealt):
    scene = in_turn(dealt=False)
    if rounds_played:
        scene.deal(["AS KS", "2C 3C"])
        finish_round(scene)
    if is_dealt:
        scene.deal()
    forfeit(scene, "p0")
    assert (scene.table.ending, places(scene)) == (Ending.FORFEIT, [2, 1])
    assert forfeit(scene, "p1").events == ()


def test_later_leavers_rank_higher_whatever_they_scored():
    scene = in_turn(seats=4, hands=["AS", "KS", "QS", "2C"])
    finish_round(scene)
    for player in "p0", "p2", "p1":
        scene.wait(1)
        forfeit(scene, player)
    assert (scene.table.ending, places(scene)) == (Ending.FORFEIT, [4, 2, 3, 1])


def test_the_bot_that_took_over_a_leavers_seat_keeps_no_match_going():
    scene = in_turn(seats=3)
    forfeit(scene, "p0")
    finish_round(scene)
    scene.deal()
    forfeit(scene, "p1")
    assert (scene.table.ending, places(scene)) == (Ending.FORFEIT, [3, 2, 1])


def test_a_bot_that_began_the_match_counts_as_a_player():
    scene = in_turn(seats=3, bots=[2])
    assert forfeit(scene, "p0").table.phase is Phase.PLAYING
    scene.wait(1)
    forfeit(scene, "p1")
    assert (scene.table.ending, places(scene)) == (Ending.FORFEIT, [3, 2, 1])


def test_a_side_plays_on_until_both_its_partners_have_left():
    scene = Scene(Partners(), seats=4)
    for player in "p0", "p1":
        assert forfeit(scene, player).table.phase is Phase.PLAYING
    forfeit(scene, "p3")
    assert (scene.table.ending, places(scene)[2]) == (Ending.FORFEIT, 1)


def test_of_two_who_stay_away_the_first_to_go_loses_even_if_the_timer_is_late():
    scene = in_turn()
    ask(scene, c.Leave, "p1")
    scene.wait(1)
    ask(scene, c.Leave, "p0")
    scene.run(c.Tick(scene.now + 2 * WINDOW_MS))
    assert (scene.table.ending, places(scene)) == (Ending.FORFEIT, [1, 2])


def test_a_log_cannot_claim_a_forfeit_while_a_rival_is_there():
    table = in_turn(dealt=False).table
    with pytest.raises(Impossible, match="a rival was still there"):
        evolve(table, e.Ended(table.at, Ending.FORFEIT, standings(table)))
