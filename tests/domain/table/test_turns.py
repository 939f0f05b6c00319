"""Turn numbers, retries and deadlines."""

from dataclasses import replace

import pytest

from cardhall_domain.games.oh_hell import OhHell
from cardhall_domain.kit import Scene
from cardhall_domain.rules import Mover
from cardhall_domain.table import Leaving, Phase, decide, due_at
from cardhall_domain.table import commands as c
from cardhall_domain.table import events as e
from tests.domain.table.helpers import (
    TIMING,
    TURN_MS,
    answer,
    ask,
    finish_round,
    fold,
    in_turn,
    kinds,
    logged,
    reason,
)
from tests.support.games import AllAtOnce

HANDS = ["2C 3C", "AS KS"]


def test_turn_numbers_are_per_seat_and_never_start_again():
    scene = in_turn()
    finish_round(scene)
    scene.deal()
    finish_round(scene)
    for seat in 0, 1:
        assert [each.turn for each in logged(scene, e.Acted) if each.seat == seat] == [1, 2, 3, 4]


def test_the_latest_own_move_may_be_sent_again_even_to_a_new_owner_and_past_the_deadline():
    scene = in_turn(hands=HANDS)
    move = scene.act(1, "play AS")
    scene.run(move)
    scene.plays("play 2C")
    adopted = decide(fold(scene.events), c.Resume(scene.now, 0)).table
    assert decide(adopted, replace(move, at=move.at + 2 * TURN_MS)) == (adopted, (), None)


def test_the_move_that_ended_the_match_may_be_sent_again():
    scene = in_turn(rounds=1, hands=HANDS)
    scene.plays("play AS", "play 2C", "play KS")
    last = scene.act(0, "play 3C")
    ended = scene.run(last).table
    assert ended.phase is Phase.ENDED
    assert scene.run(last) == (ended, (), None)


def test_any_other_answer_to_an_old_turn_is_refused():
    scene = in_turn(hands=HANDS)
    first, second_thoughts = scene.act(1, "play AS"), scene.act(1, "play KS")
    scene.plays("play AS", "play 2C")
    assert reason(scene.run(second_thoughts)) == "TURN_OVER"
    scene.plays("play KS")
    assert reason(scene.run(first)) == "TURN_OVER"


@pytest.mark.parametrize("turn", [-1, 0, 2, 2**63])
def test_a_turn_that_was_never_given_is_refused_with_the_right_number(turn):
    scene = in_turn()
    decision = scene.run(replace(answer(scene, 1), turn=turn))
    assert (reason(decision), decision.events) == ("NOT_YOUR_TURN", ())
    assert "Your turn is number 1" in decision.refusal.sentence


def test_nobody_moves_out_of_turn_or_without_a_seat():
    scene = in_turn(seats=3, bots=[2], hands=[*HANDS, ""])
    scene.refused(0, "play 2C", "NOT_YOUR_TURN")
    for stranger in "eve", "":
        assert reason(scene.run(replace(answer(scene, 1), player=stranger))) == "NOT_SEATED"


def test_refusals_never_move_the_deadline():
    scene = in_turn(hands=HANDS)
    before = scene.table
    for move in "play 2C", "bid 1", "play AS KS", "play AS 7", "play":
        scene.wait(TURN_MS // 6)
        scene.refused(1, move, "ILLEGAL_MOVE")
    assert scene.table == before
    assert scene.tick().events[0] == e.TimedOut(before.at + TURN_MS, 1, 1, before.at + TURN_MS)


def test_a_move_stamped_just_before_the_deadline_counts_and_the_timer_then_does_nothing():
    scene = in_turn(hands=HANDS)
    deadline = due_at(scene.table)
    (acted,) = scene.run(replace(scene.act(1, "play KS"), at=deadline - 1)).events
    assert acted.by is Mover.PLAYER
    assert scene.run(c.Tick(deadline)).events == ()


@pytest.mark.parametrize("order", [1, -1], ids=["move first", "timer first"])
def test_a_move_in_the_instant_of_its_deadline_loses_and_the_player_is_told_what_was_played(order):
    scene = in_turn(hands=HANDS)
    deadline = due_at(scene.table)
    commands = [replace(scene.act(1, "play KS"), at=deadline), c.Tick(deadline)][::order]
    (refusal,) = filter(None, [scene.run(command).refusal for command in commands])
    assert [each.by for each in logged(scene, e.Acted)] == [Mover.TIMEOUT]
    assert (refusal.reason, refusal.sentence[-8:]) == ("TURN_OVER", "play A♠.")
    assert logged(scene, e.TooLate) == [e.TooLate(deadline, 1, 1, deadline)]


@pytest.mark.parametrize("order", [1, -1], ids=["move first", "timer first"])
def test_a_player_is_told_what_was_played_even_when_the_timeout_ended_the_match(order):
    scene = in_turn(rounds=1, hands=HANDS)
    scene.plays("play AS", "play 2C", "play KS")
    deadline = due_at(scene.table)
    commands = [replace(scene.act(0, "play 3C"), at=deadline), c.Tick(deadline)][::order]
    (refusal,) = filter(None, [scene.run(command).refusal for command in commands])
    assert (refusal.reason, refusal.sentence[-8:]) == ("TURN_OVER", "play 3♣.")


def test_a_late_bidder_is_told_of_a_bid_of_nothing():
    scene = Scene(OhHell(), seats=3, options={"tricks": 1}, hands=["2C", "2D", "3D"], stock="AS")
    late = answer(scene, 1)
    scene.tick()
    assert scene.run(replace(late, at=scene.now)).refusal.sentence.endswith("for you: bid 0.")


def test_a_late_move_is_logged_once_however_often_it_is_sent():
    scene = in_turn()
    move = answer(scene, 1)
    scene.wait(TURN_MS)
    assert [reason(scene.run(move)) for _ in range(3)] == ["TURN_OVER"] * 3
    assert len(logged(scene, e.TooLate)) == 1


def test_a_timer_that_fires_early_or_twice_makes_one_move():
    scene = in_turn()
    deadline = due_at(scene.table)
    fired = [kinds(scene.run(c.Tick(at))) for at in (deadline - 1, deadline, deadline)]
    assert fired == [[], ["TimedOut", "Acted"], []]
    assert scene.sight(0).history[0].by is Mover.TIMEOUT


def test_a_timer_that_fires_very_late_costs_the_next_player_nothing():
    scene = in_turn()
    scene.run(c.Tick(scene.now + 10 * TURN_MS))
    assert (scene.to_act, due_at(scene.table)) == ((0,), scene.now + TURN_MS)


@pytest.mark.parametrize("how", [Leaving.FOR_NOW, Leaving.FORFEIT, Leaving.REMOVED])
@pytest.mark.parametrize("order", [1, -1], ids=["leaving first", "timer first"])
def test_leaving_as_the_clock_runs_out_gives_one_move_and_one_next_turn(how, order):
    scene = in_turn(seats=3)
    deadline = due_at(scene.table)
    for command in [c.Leave(deadline, "p1", how), c.Tick(deadline)][::order]:
        scene.run(command)
    assert len(logged(scene, e.Acted)) == 1
    assert [turn[:4] for turn in scene.table.turns] == [(2, 1, deadline, deadline + TURN_MS)]


def test_four_moves_in_the_same_millisecond_all_count():
    scene = Scene(AllAtOnce())
    moves = [answer(scene, seat) for seat in (2, 0, 3, 1)]
    assert [kinds(scene.run(move)) for move in moves] == [["Acted"]] * 4
    assert [turn.number for turn in scene.table.turns] == [2] * 4


def test_one_seats_move_leaves_the_others_turns_alone_and_only_the_late_time_out():
    scene = Scene(AllAtOnce())
    others = scene.table.turns[1:]
    scene.wait(1_000)
    scene.run(answer(scene, 0))
    assert scene.table.turns == others
    scene.tick()
    assert [each.seat for each in logged(scene, e.TimedOut)] == [1, 2, 3]
    assert {turn.deadline for turn in scene.table.turns} == {scene.now + TURN_MS}


def test_a_bot_moves_after_its_delay_and_is_marked():
    scene = in_turn(bots=[1])
    start = scene.now
    (acted,) = scene.tick().events
    assert (acted.by, acted.at - start) == (Mover.BOT, TIMING.bot_delay_ms)
    assert scene.sight(0).history[0].by is Mover.BOT
    assert scene.table.terms.practice


def test_a_refused_move_does_not_bring_an_absent_player_back():
    scene = in_turn(hands=HANDS)
    left = ask(scene, c.Leave, "p1").table
    scene.refused(1, "play 2C")
    assert scene.table == left
