"""The fold refuses a history that the rules would not have given."""

from dataclasses import replace

import pytest

from cardhall_domain import deal
from cardhall_domain.kit import Scene
from cardhall_domain.notation import parse_move
from cardhall_domain.rules import Mover, Outcome
from cardhall_domain.table import Ending, Impossible, Leaving, evolve
from cardhall_domain.table import commands as c
from cardhall_domain.table import events as e
from tests.domain.table.helpers import (
    HOLDEM,
    TURN_MS,
    answer,
    ask,
    finish_round,
    fold,
    forfeit,
    in_turn,
    logged,
    opened,
    sit,
)
from tests.support.games import InTurn


def history():
    """An honest match of two rounds, with a timeout, a late move and a leaver."""
    scene = in_turn(seats=3, rounds=2, test=False)
    late = scene.act(1, "play AS")
    scene.wait(TURN_MS)
    scene.run(late)
    finish_round(scene)
    forfeit(scene, "p0")
    scene.deal()
    finish_round(scene)
    return scene.events


def reversed_deck(dealt):
    order = dealt.order[::-1]
    return {"order": order, "deck_hash": deal.deck_hash(dealt.secret, order)}


@pytest.mark.parametrize(
    ("kind", "change", "complaint"),
    [
        (e.Opened, lambda _: {"carry": {"bags": (9, 0)}}, "only a test table"),
        (e.Seated, lambda _: {"seat": -1}, "no seat -1"),
        (e.Seated, lambda _: {"stack": 5}, "wrong stack"),
        (e.Seated, lambda _: {"stake": 5}, "wrong stake"),
        (e.Seated, lambda _: {"player": ""}, "only a practice table"),
        (e.Dealt, lambda _: {"secret": bytes(32)}, "not the one that was committed to"),
        (e.Dealt, reversed_deck, "not the one that the shuffle gives"),
        (e.Dealt, lambda _: {"deck_hash": bytes(32)}, "wrong deck hash"),
        (e.Dealt, lambda _: {"round": 2}, "round 1 was due"),
        (e.Dealt, lambda real: {"at": real.at - 1}, "did not wait for entropy"),
        (e.TimedOut, lambda real: {"at": real.at - 1}, "deadline had not passed"),
        (e.Acted, lambda real: {"at": real.at - 1}, "time ran backwards"),
        (e.Acted, lambda _: {"seat": 0}, "did not have turn"),
        (e.Acted, lambda _: {"turn": 2}, "did not have turn"),
        (e.Acted, lambda _: {"move": parse_move("play XR")}, "illegal"),
        (e.Acted, lambda _: {"by": Mover.PLAYER}, "after the deadline"),
        (e.Acted, lambda _: {"by": Mover.BOT}, "moved too soon"),
        (e.Acted, lambda real: {"deadline": real.deadline + 1}, "not the turn's deadline"),
        (e.TooLate, lambda real: {"due": real.due - 1}, "had not moved"),
        (e.RoundScored, lambda _: {"points": (99, 0, 0)}, "the rules score"),
        (e.RoundScored, lambda _: {"chips": (1, -1, 0)}, "the rules score"),
        (e.Left, lambda _: {"how": Leaving.WINDOW_PASSED}, "window was open"),
        (e.Cleared, lambda real: {"at": real.at - 1}, "cleared too soon"),
        (e.Replaced, lambda _: {"seat": 1}, "nobody had left"),
        (e.Ended, lambda real: {"standings": real.standings[::-1]}, "other standings"),
    ],
)
def test_a_changed_event_is_impossible(kind, change, complaint):
    events = history()
    index, real = next((n, each) for n, each in enumerate(events) if isinstance(each, kind))
    with pytest.raises(Impossible, match=complaint):
        fold([*events[:index], replace(real, **change(real))])


@pytest.mark.parametrize(
    "kind", [e.Opened, e.Seated, e.Dealt, e.Acted, e.RoundScored, e.Left, e.Cleared, e.Replaced]
)
def test_a_dropped_or_repeated_event_is_impossible(kind):
    events = history()
    for index in (n for n, each in enumerate(events) if isinstance(each, kind)):
        for copies in 0, 2:
            with pytest.raises(Impossible):
                fold([*events[:index], *[events[index]] * copies, *events[index + 1 :]])


@pytest.mark.parametrize(
    ("forged", "complaint"),
    [
        (lambda at: e.WentAway(at, 1), "not missed enough"),
        (lambda at: e.Returned(at, 1), "not absent"),
        (lambda at: e.Reconnected(at, 1), "had not dropped"),
        (e.PauseEnded, "no pause"),
        (lambda at: e.EntropyAdded(at, 1, b"short"), "wrong length"),
        (lambda at: e.RoundScored(at, 1, (0, 0), (0, 0)), "not over"),
        (lambda at: e.Vacated(at, 1, "p1", "", 0), "nobody had left"),
        (lambda at: e.Ended(at, Ending.OPERATOR, ()), "still open"),
    ],
)
def test_an_event_out_of_nowhere_is_impossible(forged, complaint):
    scene = in_turn()
    with pytest.raises(Impossible, match=complaint):
        evolve(scene.table, forged(scene.now))


def test_a_timeout_and_its_move_go_together_and_no_absence_is_logged_twice():
    scene = in_turn(seats=2)
    late = answer(scene, 1)
    scene.tick()
    scene.run(replace(late, at=scene.now))
    while not logged(scene, e.WentAway):
        scene.tick()
    ask(scene, c.Leave, "p0", Leaving.FOR_NOW)
    events = scene.events
    for kind, copies, complaint in [
        (e.TimedOut, 0, "go together"),
        (e.TimedOut, 2, "timed out already"),
        (e.TooLate, 2, "late already"),
        (e.WentAway, 2, "absent already"),
        (e.Left, 2, "left already"),
    ]:
        index = events.index(logged(scene, kind)[0])
        with pytest.raises(Impossible, match=complaint):
            fold([*events[:index], *[events[index]] * copies, *events[index + 1 :]])


def test_a_refused_stake_cannot_be_given_back_twice():
    scene = opened(HOLDEM, 2, "ann", "bob", stake=200)
    (turned_away,) = sit(scene, "eve").events
    with pytest.raises(Impossible, match="was given back"):
        evolve(scene.table, turned_away)


def test_a_timeout_plays_the_default_move_and_no_other():
    scene = in_turn(hands=["", "AS KS"])
    *before, acted = scene.events + list(scene.tick().events)
    with pytest.raises(Impossible, match="not the default"):
        fold([*before, replace(acted, move=parse_move("play KS"))])


def test_the_house_cannot_void_a_round_that_it_dislikes_and_deal_again():
    scene = in_turn()
    later = scene.table.phase_until
    with pytest.raises(Impossible, match="void round ends the table"):
        fold([*scene.events, e.RoundVoided(scene.now, 1), e.Cleared(later)])


def test_the_house_can_neither_cut_a_match_short_as_completed_nor_play_on_after_it():
    scene = in_turn(rounds=2)
    finish_round(scene)
    ended = scene.fork().run(c.End(scene.now, Ending.OPERATOR)).events[-1]
    with pytest.raises(Impossible, match="match was not over"):
        evolve(scene.table, replace(ended, why=Ending.COMPLETED))
    scene.deal()
    finish_round(scene)
    with pytest.raises(Impossible, match="match was over"):
        fold([*scene.events[:-1], e.Cleared(scene.now + TURN_MS)])


def test_one_hold_cannot_seat_two_players_nor_cash_out_more_than_its_stack():
    scene = opened(HOLDEM, 3, "ann", "bob", stake=200)
    with pytest.raises(Impossible, match="hold is seated"):
        evolve(scene.table, e.Seated(scene.now, 2, "eve", "hold of ann", 200, 200))
    ask(scene, c.Leave, "ann", Leaving.FORFEIT)
    *before, vacated = scene.events
    with pytest.raises(Impossible, match="not what the seat held"):
        fold([*before, replace(vacated, stack=201)])


@pytest.mark.parametrize(
    ("outcome", "complaint"),
    [
        (None, "not over, yet nobody is to act"),
        (Outcome((1,)), "must name every seat"),
        (Outcome((0, 0), (1, 0)), "do not sum to zero"),
        (Outcome((0, 0), (1, -1)), "lost more than its stack"),
    ],
)
def test_an_outcome_that_breaks_the_engines_laws_is_never_scored(outcome, complaint):
    class Lawless(InTurn):
        def outcome(self, state):
            return outcome

    with pytest.raises(Impossible, match=complaint):
        finish_round(Scene(Lawless()))


def own_move(table, seat):
    turn = table.turn_of(seat)
    move = turn.choices[0].first()
    return e.Acted(table.at, seat, turn.number, move, Mover.PLAYER, turn.deadline)


@pytest.mark.parametrize("absence", [{"bot": True}, {"absent_at": 1}])
def test_a_move_is_not_the_players_own_if_they_were_not_there(absence):
    table = in_turn().table
    assert evolve(table, own_move(table, 1)).round.moves == 1
    table = table.with_seat(1, table.seats[1]._replace(**absence))
    with pytest.raises(Impossible, match="was not there"):
        evolve(table, own_move(table, 1))


def test_a_turn_that_timed_out_cannot_be_given_back_to_its_player():
    table = in_turn().table
    turn = table.turn_of(1)
    table = evolve(table, e.TimedOut(turn.deadline, 1, turn.number, turn.deadline))
    table = evolve(table, e.Resumed(table.at))
    with pytest.raises(Impossible, match="go together"):
        evolve(table, own_move(table, 1))


def test_nothing_follows_a_tables_end():
    table = fold(history())
    with pytest.raises(Impossible, match="the table had ended"):
        evolve(table, e.Resumed(table.at))
