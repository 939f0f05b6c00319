"""Turning away, dropping, leaving and coming back."""

import pytest

from cardhall_domain.rules import Mover
from cardhall_domain.table import Absence, Ending, Phase, Timing, due_at, viewing_seat
from cardhall_domain.table import commands as c
from cardhall_domain.table import events as e
from tests.domain.table.helpers import (
    HOLDEM,
    TIMING,
    TURN_MS,
    WINDOW_MS,
    answer,
    ask,
    finish_round,
    forfeit,
    in_turn,
    kinds,
    logged,
    opened,
    reason,
    sit,
)
from tests.support.games import InTurn

LONG_TURNS = Timing(turn_ms=5 * WINDOW_MS)


def reach_turn_of(scene, seat):
    while seat not in scene.to_act:
        if scene.to_act:
            scene.run(answer(scene, scene.to_act[0]))
        else:
            scene.tick()


def miss_a_turn(scene, seat):
    reach_turn_of(scene, seat)
    return kinds(scene.tick())


def with_seat_1_away(**setting):
    scene = in_turn(**setting)
    miss_a_turn(scene, 1)
    miss_a_turn(scene, 1)
    return scene


def with_seat_1_missing(**setting):
    """Its player has dropped and missed a turn. Also returns the end of their window."""
    scene = in_turn(timing=LONG_TURNS, **setting)
    ask(scene, c.Disconnect, "p1")
    miss_a_turn(scene, 1)
    return scene, scene.table.seats[1].return_by


def test_two_missed_turns_in_a_row_mark_a_seat_away_and_open_its_window():
    scene = in_turn()
    assert miss_a_turn(scene, 1) == ["TimedOut", "Acted"]
    assert miss_a_turn(scene, 1) == ["TimedOut", "Acted", "WentAway"]
    seat = scene.table.seats[1]
    assert (seat.absence, seat.return_by) == (Absence.AWAY, scene.now + WINDOW_MS)


def test_a_move_between_two_misses_starts_the_count_again():
    scene = in_turn()
    miss_a_turn(scene, 1)
    reach_turn_of(scene, 1)
    scene.run(answer(scene, 1))
    assert miss_a_turn(scene, 1) == ["TimedOut", "Acted"]


@pytest.mark.parametrize(("turn_ms", "delay_ms"), [(TURN_MS, TIMING.policy_delay_ms), (1_000, 500)])
def test_the_policy_plays_the_default_move_for_an_away_seat_after_a_short_delay(turn_ms, delay_ms):
    scene = with_seat_1_away(timing=Timing(turn_ms=turn_ms))
    reach_turn_of(scene, 1)
    start, default = scene.now, scene.game.default_move(scene.sight(1))
    (acted,) = scene.tick().events
    assert (acted.by, acted.at - start, acted.move) == (Mover.POLICY, delay_ms, default)
    assert scene.sight(0).history[-1].by is Mover.POLICY


@pytest.mark.parametrize("on_turn", [False, True])
def test_return_gives_an_away_player_their_turn_in_full(on_turn):
    scene = with_seat_1_away()
    if on_turn:
        reach_turn_of(scene, 1)
    assert kinds(ask(scene, c.Return, "p1")) == ["Returned"]
    reach_turn_of(scene, 1)
    scene.wait(TURN_MS - 1)
    assert scene.run(answer(scene, 1)).events[0].by is Mover.PLAYER


def test_an_accepted_move_ends_any_absence():
    scene = with_seat_1_away()
    ask(scene, c.Disconnect, "p1")
    reach_turn_of(scene, 1)
    assert kinds(scene.run(answer(scene, 1))) == ["Returned", "Acted"]
    seat = scene.table.seats[1]
    assert (seat.absence, seat.dropped, seat.return_by, seat.misses) == (Absence.NONE, False, 0, 0)


@pytest.mark.parametrize(("go", "come"), [(c.Leave, c.Return), (c.Disconnect, c.Connect)])
def test_going_and_coming_again_and_again_keeps_the_hand_the_score_and_the_deadline(go, come):
    scene = in_turn()
    finish_round(scene)
    scene.deal()
    before = scene.sight(0), scene.scores, scene.table.turns
    for _ in range(TURN_MS // 1_000 - 1):
        ask(scene, go, "p0")
        scene.wait(1_000)
        assert ask(scene, come, "p0").events
        assert (scene.sight(0), scene.scores, scene.table.turns) == before
    scene.wait(1_000)
    assert [each.seat for each in logged(scene, e.TimedOut)] == [0]


def test_one_who_returns_only_to_miss_another_turn_is_away_again_at_once():
    scene = with_seat_1_away()
    ask(scene, c.Return, "p1")
    assert "WentAway" in miss_a_turn(scene, 1)


def test_repeating_a_change_of_presence_logs_nothing():
    scene = in_turn()
    for command in c.Disconnect, c.Connect, c.Leave, c.Return:
        assert len(ask(scene, command, "p0").events) == 1
        assert ask(scene, command, "p0")[1:] == ((), None)
    assert ask(scene, c.Disconnect, "a spectator")[1:] == ((), None)


def test_a_dropped_player_keeps_their_whole_turn():
    scene = in_turn()
    ask(scene, c.Disconnect, "p1")
    assert due_at(scene.table) == scene.now + TURN_MS


def test_reconnecting_ends_a_drop_but_not_an_absence():
    scene = with_seat_1_away()
    before = scene.table.seats
    for player in "p0", "p1":
        ask(scene, c.Disconnect, player)
        ask(scene, c.Connect, player)
    assert scene.table.seats == before


def test_a_second_absence_does_not_lengthen_the_window():
    scene, return_by = with_seat_1_missing()
    scene.wait(5_000)
    assert ask(scene, c.Leave, "p1").table.seats[1].return_by == return_by


def test_a_dropped_players_window_starts_at_their_first_missed_turn():
    scene = in_turn(timing=LONG_TURNS)
    ask(scene, c.Disconnect, "p0")
    scene.wait(LONG_TURNS.turn_ms - 1)
    scene.run(answer(scene, 1))
    scene.wait(LONG_TURNS.turn_ms - 1)
    assert (scene.to_act, scene.table.seats[0].return_by) == ((0,), 0)
    scene.wait(1)
    assert scene.table.seats[0].return_by == scene.now + WINDOW_MS


def test_the_window_of_one_who_leaves_starts_at_once():
    scene = in_turn(timing=LONG_TURNS)
    assert ask(scene, c.Leave, "p0").table.seats[0].return_by == scene.now + WINDOW_MS


@pytest.mark.parametrize("game", [InTurn(), HOLDEM], ids=lambda game: game.name)
def test_a_waiting_table_keeps_a_dropped_hosts_seat_for_its_whole_wait(game):
    scene = opened(game, 2, "ann", stake=100)
    ask(scene, c.Disconnect, "ann")
    scene.wait(TIMING.wait_limit_ms - 1)
    sit(scene, "bob")
    scene.deal()
    assert sorted(scene.table.round.deal.playing) == [0, 1]


def test_a_solo_game_waits_for_its_player_only_once_they_have_moved():
    untouched, started = in_turn(seats=1), in_turn(seats=1)
    started.run(answer(started, 0))
    for scene in untouched, started:
        ask(scene, c.Disconnect, "p0")
        scene.wait(TIMING.round_limit_ms - 1)
    assert untouched.table.ending is Ending.ABANDONED
    assert untouched.table.at == untouched.result.started_at + WINDOW_MS
    assert kinds(started.run(answer(started, 0)))[:2] == ["Returned", "Acted"]


def test_reconnecting_in_the_instant_between_two_rounds_gives_the_seat_and_the_new_hand():
    scene = in_turn()
    finish_round(scene)
    ask(scene, c.Disconnect, "p1")
    scene.run(c.Connect(due_at(scene.table), "p1"))
    scene.deal(["2C 3C", "AS KS"])
    assert (viewing_seat(scene.table, "p1"), scene.table.seats[1].return_by) == (1, 0)
    assert [card.code for card in scene.sight(1).cards("hand", 1)] == ["AS", "KS"]


@pytest.mark.parametrize("command", [c.Return, c.Connect])
def test_the_window_closes_at_its_instant_even_if_the_timer_has_not_fired(command):
    scene, return_by = with_seat_1_missing()
    assert scene.fork().run(command(return_by - 1, "p1")).table.seats[1].return_by == 0
    assert scene.run(command(return_by, "p1")).table.seats[1].absence is Absence.OUT


def test_one_who_is_out_for_good_can_neither_move_nor_return():
    scene = in_turn(seats=3)
    move = answer(scene, 1)
    forfeit(scene, "p1")
    assert reason(scene.run(move)) == reason(ask(scene, c.Return, "p1")) == "SEAT_FORFEITED"
    assert forfeit(scene, "p1")[1:] == ((), None)


@pytest.mark.parametrize("by_forfeit", [True, False])
def test_the_policy_finishes_a_leavers_round_and_a_bot_plays_the_next(by_forfeit):
    scene = in_turn(seats=3, timing=LONG_TURNS)
    if by_forfeit:
        forfeit(scene, "p0")
    else:
        ask(scene, c.Leave, "p0")
        scene.wait(WINDOW_MS)
    finish_round(scene)
    assert kinds(scene.tick()) == ["Cleared", "Replaced"]
    scene.deal()
    finish_round(scene)
    movers = [each.by for each in logged(scene, e.Acted) if each.seat == 0]
    assert movers == [Mover.POLICY, Mover.POLICY, Mover.BOT, Mover.BOT]


def test_a_leaver_is_ranked_last_whatever_their_seat_scores():
    scene = in_turn(seats=3, rounds=1, hands=["AS", "2C", "9D"])
    forfeit(scene, "p0")
    finish_round(scene)
    ranked = [(each.player, each.score, each.place, each.left) for each in scene.table.standings]
    assert ranked == [("p0", 14, 3, True), ("p1", 2, 2, False), ("p2", 9, 1, False)]


def test_a_table_ends_in_mid_round_once_its_last_player_is_past_the_window():
    scene = in_turn(seats=4, bots=[0, 3], timing=Timing(return_window_ms=1_000))
    forfeit(scene, "p2")
    ask(scene, c.Leave, "p1")
    scene.wait(999)
    assert scene.table.phase is Phase.PLAYING
    scene.wait(1)
    assert (scene.table.ending, scene.result.void) == (Ending.ABANDONED, True)
    assert (due_at(scene.table), scene.table.turns) == (None, ())


def test_a_table_whose_players_all_fall_silent_ends_by_itself():
    scene = in_turn(rounds=10_000)
    scene.wait(4 * TURN_MS + WINDOW_MS)
    assert scene.table.ending is Ending.FORFEIT
    assert logged(scene, e.Dropped) == []
