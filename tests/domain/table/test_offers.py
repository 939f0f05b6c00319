"""Optional moves: nobody waits for them, and the first in the log wins."""

from dataclasses import replace

import pytest

from cardhall_domain.kit import Scene
from cardhall_domain.refusal import Reason
from cardhall_domain.rules import Move, Mover
from cardhall_domain.table import Impossible, due_at, evolve
from tests.support.games import Snap
from tests.support.last_card import down_to_two


def play_a_card(scene):
    scene.plays(scene.table.turns[0].choices[0].first())


def test_of_two_at_once_the_first_wins_and_a_retry_changes_nothing():
    scene = down_to_two()
    scene.plays("play green-1")
    call, catch = scene.act(1, "call"), scene.act(0, "catch @1")

    assert scene.run(call).events
    assert scene.run(catch)[1:2] == ((),) and scene.run(catch).refusal.reason is Reason.TURN_OVER
    scene.plays("draw")
    assert scene.run(call)[1:] == ((), None)


def test_a_stale_one_never_lands_on_the_next_card():
    scene = Scene(Snap(), seats=3)
    snap = scene.act(0, "snap")
    play_a_card(scene)

    assert scene.offers(0) == {"snap"}
    assert scene.run(snap).refusal.reason is Reason.TURN_OVER


def test_a_seat_with_no_offer_cannot_borrow_the_number():
    scene = Scene(Snap(), seats=3)
    assert (
        scene.run(replace(scene.act(0, "snap"), player="p2")).refusal.reason is Reason.NOT_YOUR_TURN
    )
    wrong = replace(scene.act(0, "snap"), move=Move("play"))
    assert scene.run(wrong).refusal.sentence == "You may snap now, not 'play'."


@pytest.mark.parametrize("seat", [0, 1], ids=["out of turn", "in turn"])
def test_it_moves_nobodys_clock_and_leaves_the_turn_open(seat):
    scene = Scene(Snap(), seats=3)
    turns = scene.table.turns
    scene.wait(20_000)

    scene.play(seat, "snap")

    assert scene.table.turns == turns


def test_it_is_open_in_a_pause_and_does_not_lengthen_it():
    scene = Scene(Snap(), seats=3)
    play_a_card(scene)
    play_a_card(scene)
    due = due_at(scene.table)
    scene.wait(900)

    scene.play(0, "snap")

    assert due_at(scene.table) == due == scene.now + 100


def test_the_server_never_takes_a_players_offer_and_replay_refuses_one_that_it_took():
    scene = Scene(Snap(), seats=3)
    before = scene.table
    (taken,) = scene.run(scene.act(0, "snap")).events

    for forged in {"by": Mover.POLICY}, {"offer": taken.offer + 1}, {"seat": 2}:
        with pytest.raises(Impossible):
            evolve(before, replace(taken, **forged))


def test_a_bot_reacts_more_slowly_out_of_turn():
    scene = down_to_two(bots={0})
    scene.plays("play green-1")
    assert due_at(scene.table) == scene.now + 2_100

    scene.tick()
    assert scene.sight(1).zone("hand", 1).size == 3
