"""A table's life, from opening to every way of ending."""

import pytest

from cardhall_domain.kit import Scene
from cardhall_domain.refusal import Refusal
from cardhall_domain.table import Ending, Phase, Timing, decide, due_at, wording
from cardhall_domain.table import commands as c
from cardhall_domain.table.state import MAX_MOVES_IN_A_ROUND
from tests.domain.table.helpers import (
    TIMING,
    TURN_MS,
    WINDOW_MS,
    answer,
    ask,
    finish_round,
    fold,
    forfeit,
    in_turn,
    kinds,
    opened,
    reason,
    sit,
)
from tests.support.games import Faulty, InTurn, PlantedFault
from tests.support.shown import show

HOUR_MS = 3_600_000


def test_a_table_waits_deals_plays_scores_and_deals_again_until_the_match_is_over():
    scene = opened(InTurn(), 2, "ann")
    assert scene.table.phase is Phase.WAITING
    assert sit(scene, "bob").table.phase is Phase.DEALING
    for round, dealer in enumerate([0, 1, 0], 1):
        if round > 1:
            assert scene.tick().table.phase is Phase.DEALING
        table = scene.tick().table
        assert (table.phase, table.round_number, table.dealer) == (Phase.PLAYING, round, dealer)
        finish_round(scene)
        assert scene.table.phase is (Phase.SCORING if round < 3 else Phase.ENDED)
    assert (scene.table.ending, due_at(scene.table)) == (Ending.COMPLETED, None)
    assert fold(scene.events) == scene.table


def test_the_last_cards_stay_on_show_for_the_pause_between_rounds():
    scene = in_turn()
    finish_round(scene)
    scene.wait(TIMING.round_pause_ms - 1)
    assert len(scene.sight(0).cards("played", 1)) == 2
    scene.wait(1)
    assert (scene.table.round_number, scene.table.last_result.round) == (2, 1)


@pytest.mark.parametrize(("lowest_wins", "places"), [(False, [1, 3, 1]), (True, [2, 1, 2])])
def test_equal_scores_share_a_place(lowest_wins, places):
    game = type("Ranked", (InTurn,), {"lowest_wins": lowest_wins})()
    scene = Scene(game, options={"rounds": 1}, hands=["KC", "2C", "KD"])
    finish_round(scene)
    assert [standing.place for standing in scene.table.standings] == places


@pytest.mark.parametrize(
    ("seats", "players", "terms", "why"),
    [
        (5, [], {}, "BAD_SEATS"),
        (2, ["ann", "ann"], {}, "ALREADY_SEATED"),
        (2, ["ann", "bob", "cat"], {}, "TABLE_FULL"),
        (2, [], {"timing": Timing(turn_ms=999)}, "BAD_TIMING"),
        (2, [], {"stake": -1}, "BAD_STAKE"),
        (2, ["ann", ""], {"stake": 10}, "BAD_STAKE"),
    ],
)
def test_a_table_does_not_open_on_bad_terms(seats, players, terms, why):
    with pytest.raises(Refusal) as refused:
        opened(InTurn(), seats, *players, **terms)
    assert refused.value.reason == why


def test_a_seat_is_refused_with_the_cause_and_a_retry_changes_nothing():
    scene = opened(InTurn(), 2, "ann")
    assert sit(scene, "ann")[1:] == ((), None)
    assert reason(sit(scene, "bob", seat=0)) == "SEAT_TAKEN"
    assert reason(sit(scene, "bob", seat=2)) == "BAD_SEATS"
    assert reason(sit(scene, "")) == "BAD_SEATS"
    assert kinds(sit(scene, "bob")) == ["Seated"]
    assert reason(sit(scene, "cat")) == "TABLE_FULL"


def test_leaving_before_the_start_frees_the_seat_and_the_stake():
    scene = opened(InTurn(), 3, "ann", "bob", stake=50)
    vacated = ask(scene, c.Leave, "ann").events[-1]
    assert (vacated.player, vacated.hold) == ("ann", "hold of ann")
    assert sit(scene, "cat").table.seat_of("cat") == 0


def test_a_table_that_waits_too_long_for_players_ends():
    scene = opened(InTurn(), 2, "ann")
    scene.wait(TIMING.wait_limit_ms - 1)
    assert scene.table.phase is Phase.WAITING
    scene.wait(1)
    assert scene.table.ending is Ending.WAITED_TOO_LONG
    assert reason(sit(scene, "bob")) == "TABLE_ENDED"


def test_a_solo_round_that_lasts_too_long_is_void_and_the_earlier_scores_stand():
    scene = in_turn(seats=1)
    finish_round(scene)
    scores = scene.scores
    scene.deal()
    scene.wait(TIMING.round_limit_ms)
    assert (scene.table.ending, scene.result.void) == (Ending.ROUND_TOO_LONG, True)
    assert tuple(standing.score for standing in scene.table.standings) == scores
    assert "Round 2 is void; the scores after round 1 stand." in wording.ending(scene.table)


def test_a_round_that_not_even_default_moves_can_finish_is_void():
    class Endless(InTurn):
        def play(self, state, seat, move, chance):
            return state, ()

    scene = Scene(Endless())
    while scene.table.phase is Phase.PLAYING:
        scene.run(answer(scene, 1))
    assert scene.table.ending is Ending.ROUND_TOO_LONG
    assert scene.result.moves == 2 * MAX_MOVES_IN_A_ROUND


def test_two_causes_end_a_table_once_and_nothing_changes_it_afterwards():
    scene = in_turn()
    move, now = answer(scene, 1), scene.now + HOUR_MS
    assert kinds(scene.run(c.End(scene.now, Ending.OPERATOR))) == ["RoundVoided", "Ended"]
    for command in (
        c.End(now, Ending.OUTAGE),
        c.Tick(now),
        c.Resume(now, 0),
        c.Disconnect(now, "p0"),
        c.Leave(now, "p0"),
    ):
        assert scene.run(command)[1:] == ((), None)
    assert reason(scene.run(move)) == reason(ask(scene, c.Return, "p0")) == "TABLE_ENDED"


@pytest.mark.parametrize("place", ["move", "layout", "deal"])
def test_a_table_whose_rules_raise_can_still_be_ended_shown_and_replayed(place):
    scene = Scene(Faulty(), options={"fails_in": place})
    finish_round(scene)
    scores = scene.scores

    def go_on():
        scene.deal()
        show(scene.run(answer(scene, 0)).table)

    with pytest.raises(PlantedFault):
        go_on()
    table = scene.run(c.End(scene.now, Ending.RULES_FAILED)).table
    assert tuple(standing.score for standing in table.standings) == scores
    assert table.last_result.void == (place != "deal")
    assert show(table).public.happenings
    assert "fault in the game's rules" in wording.ending(table)
    assert fold(scene.events) == table


def test_resuming_gives_a_fresh_turn_and_window_and_keeps_the_hands():
    scene = in_turn()
    ask(scene, c.Leave, "p0")
    before, move = scene.sight(1), answer(scene, 1)
    assert kinds(scene.run(c.Resume(scene.now + 2 * WINDOW_MS, HOUR_MS))) == ["Resumed"]
    assert due_at(scene.table) == scene.now + TURN_MS
    assert scene.table.seats[0].return_by == scene.now + WINDOW_MS
    assert scene.sight(1) == before
    assert kinds(scene.run(move)) == ["Acted"]


def test_an_outage_does_not_run_out_the_wait_or_the_round():
    for scene in opened(InTurn(), 2, "ann"), in_turn():
        phase = scene.table.phase
        scene.run(c.Resume(scene.now + 3 * HOUR_MS, 4 * HOUR_MS))
        scene.wait(TURN_MS - 1)
        assert (scene.table.phase, kinds(scene.decisions[-1])) == (phase, ["Resumed"])


def test_an_outage_past_the_limit_ends_the_table():
    table = in_turn().table
    limit_at = due_at(table) + HOUR_MS
    assert kinds(decide(table, c.Resume(limit_at, HOUR_MS))) == ["Resumed"]
    ended = decide(table, c.Resume(limit_at + 1, HOUR_MS)).table
    assert (ended.ending, ended.last_result.void) == (Ending.OUTAGE, True)


def test_a_new_owner_whose_clock_is_behind_does_not_turn_time_back():
    scene = in_turn()
    assert scene.run(c.Resume(scene.now - 5_000, HOUR_MS)).events[0].at == scene.now


def test_alone_the_clock_never_plays_for_you_and_the_round_limit_ends_the_table():
    scene = in_turn(seats=1)
    scene.wait(TIMING.round_limit_ms - 1)
    assert scene.table.round.moves == 0
    assert kinds(scene.run(answer(scene, 0))) == ["Acted"]
    scene.wait(1)
    assert scene.table.ending is Ending.ROUND_TOO_LONG


def test_alone_the_policy_never_plays_for_you_and_the_window_ends_the_table():
    scene = in_turn(seats=1)
    ask(scene, c.Leave, "p0")
    scene.wait(WINDOW_MS)
    assert (scene.table.ending, scene.result.moves) == (Ending.ABANDONED, 0)


def test_alone_a_forfeit_ends_the_table_at_once():
    assert kinds(forfeit(in_turn(seats=1), "p0")) == ["Left", "RoundVoided", "Ended"]
