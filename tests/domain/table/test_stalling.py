"""Nobody gains by stalling."""

import pytest

from cardhall_domain.games import installed_games
from cardhall_domain.kit import Scene
from cardhall_domain.rules import Mover
from cardhall_domain.table import Absence, Impossible, Phase, Timing, evolve
from cardhall_domain.table import events as e
from tests.domain.table.helpers import HOLDEM, TURN_MS, answer, in_turn, kinds, logged, reason

EIGHTS, MEMORY, OH_HELL = map(installed_games().find, ("crazy_eights", "memory", "oh_hell"))


def draw_slowly(scene, seat, draws):
    for _ in range(draws):
        scene.wait(scene.table.turn_of(seat).deadline - scene.now - 1)
        scene.play(seat, "draw")


def test_a_seats_own_draws_keep_its_turn_for_three_turn_lengths_at_most():
    scene = Scene(EIGHTS, seats=2)
    began = scene.now
    draw_slowly(scene, 1, 1)
    assert scene.table.turn_of(1).deadline == scene.now + TURN_MS
    draw_slowly(scene, 1, 20)
    scene.wait(1)
    assert (scene.to_act, scene.now - began) == ((0,), 3 * TURN_MS)


def test_a_missed_turn_of_several_moves_is_finished_at_once_and_is_one_miss():
    hands = ["2C 3C 4C 5C 6C 7C 9C", "2D 3D 4D 5D 6D 7D 9D"]
    scene = Scene(EIGHTS, hands=hands, stock="KH TS JS QS 2H")
    scene.wait(TURN_MS)
    assert [each.move.verb for each in logged(scene, e.Acted)] == ["draw"] * 4 + ["play"]
    assert (scene.table.seats[1].misses, scene.table.seats[1].absence) == (1, Absence.NONE)


def test_each_pair_in_memory_earns_a_fresh_clock():
    scene = Scene(MEMORY, seats=2)
    grid = scene.table.round.state.grid
    for face in sorted(set(grid), key=str)[:5]:
        for place in (n for n, card in enumerate(grid) if card == face):
            scene.wait(TURN_MS - 1)
            scene.play(1, f"flip #{place}")
    assert (logged(scene, e.TimedOut), scene.to_act) == ([], (1,))


def test_one_whose_missed_card_takes_a_trick_has_a_whole_turn_to_lead():
    scene = Scene(OH_HELL, options={"tricks": 2}, hands=["AC AD", "2C 2D", "3C 3D"], stock="QH")
    scene.plays("bid 0", "bid 0", "bid 0", "play 2C", "play 3C")
    scene.wait(TURN_MS)
    assert scene.table.turn_of(0).deadline == scene.now + TURN_MS


def test_a_round_that_reaches_its_limit_is_played_out_by_default_moves_and_scored():
    timing = Timing(turn_ms=300_000, round_limit_ms=800_000)
    scene = Scene(EIGHTS, seats=2, timing=timing)
    draw_slowly(scene, 1, 2)
    assert kinds(scene.tick()) == ["OvertimeBegan"]
    assert reason(scene.run(scene.act(1, "draw"))) == "TURN_OVER"
    while scene.table.phase is Phase.PLAYING:
        scene.tick()
    assert not scene.result.void
    assert {each.by for each in logged(scene, e.Acted)[2:] if each.seat == 1} == {Mover.POLICY}
    assert scene.table.seats[1].misses == 0


def test_a_staller_who_bets_as_the_round_runs_out_cannot_make_a_prompt_player_fold():
    timing = Timing(turn_ms=600_000, round_limit_ms=500_000)
    scene = Scene(HOLDEM, hands=["9C 2D", "AC AD"], stock="3C 7D KH JS 4S", timing=timing)
    scene.wait(timing.round_limit_ms - 1)
    scene.play(0, "raise 100")
    scene.wait(TURN_MS)
    assert (kinds(scene.decisions[-1]), scene.to_act) == (["OvertimeBegan"], (1,))
    scene.plays("call", "raise 10")
    scene.wait(0)
    assert scene.result.chips == (-100, 100)


def test_a_log_cannot_begin_overtime_early_nor_hold_a_players_move_in_it():
    scene = in_turn(timing=Timing(round_limit_ms=1_000))
    with pytest.raises(Impossible, match="within its limits"):
        evolve(scene.table, e.OvertimeBegan(scene.now + 999))
    scene.tick()
    move, turn = answer(scene, 1).move, scene.table.turn_of(1)
    with pytest.raises(Impossible, match="only default moves"):
        evolve(scene.table, e.Acted(scene.now, 1, turn.number, move, Mover.PLAYER, turn.deadline))
