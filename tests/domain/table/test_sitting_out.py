"""Keeping a seat at a cash table without playing, and topping it up."""

import pytest

from cardhall_domain.kit import Scene
from cardhall_domain.table import Ending, Phase
from cardhall_domain.table import commands as c
from cardhall_domain.table import events as e
from tests.domain.table.helpers import (
    HOLDEM,
    TURN_MS,
    WINDOW_MS,
    ask,
    finish_round,
    forfeit,
    in_turn,
    kinds,
    logged,
    opened,
    reason,
)


def three_handed(**terms):
    scene = opened(HOLDEM, 3, "ann", "bob", "cat", stake=200, **terms)
    scene.deal()
    return scene


def with_ann_bust():
    scene = opened(HOLDEM, 2, "ann", "bob", stake=200, test=True)
    scene.deal(["KC KD", "AC AD"], "2C 7D 9H JS 3S")
    scene.plays("raise 200", "call")
    scene.wait_out_pauses()
    scene.tick()
    return scene


def play_on(scene, duration_ms):
    """Every round is folded at once. Returns who was dealt into each new one."""
    until, dealt_in = scene.now + duration_ms, []
    while scene.now < until:
        finish_round(scene)
        scene.deal()
        dealt_in.append(set(scene.table.round.deal.playing))
    return dealt_in


@pytest.mark.parametrize("going", [c.Leave, c.SitOut, c.Disconnect])
def test_an_absent_player_is_not_dealt_in_and_pays_nothing(going):
    scene = three_handed()
    ask(scene, going, "ann")
    if going is c.Disconnect:
        scene.wait(TURN_MS)
    assert all(seats == {1, 2} for seats in play_on(scene, WINDOW_MS + 5_000))
    assert [(each.player, each.stack) for each in logged(scene, e.Vacated)] == [("ann", 200)]


def test_a_drop_between_rounds_misses_no_deal():
    scene = three_handed()
    finish_round(scene)
    ask(scene, c.Disconnect, "ann")
    assert play_on(scene, 1) == [{0, 1, 2}]


def test_one_who_sits_out_plays_the_open_round_however_long_it_takes():
    scene = three_handed()
    assert kinds(ask(scene, c.SitOut, "ann")) == ["SatOut"]
    assert ask(scene, c.SitOut, "ann")[1:] == ((), None)
    for move in "call", "call", *["check"] * 10:
        scene.wait(TURN_MS - 1)
        scene.plays(move)
    seat = scene.table.seats[0]
    assert (seat.sitting_out, seat.return_by) == (True, scene.now + WINDOW_MS)
    assert kinds(ask(scene, c.Return, "ann")) == ["SatIn"]
    assert play_on(scene, 1) == [{0, 1, 2}]


def test_sitting_in_for_an_instant_does_not_keep_a_seat_for_ever():
    scene = three_handed()
    for _ in range(7):
        ask(scene, c.Return, "ann")
        ask(scene, c.SitOut, "ann")
        play_on(scene, WINDOW_MS // 2)
    assert scene.table.seat_of("ann") is None


def test_the_table_waits_while_a_lone_rival_sits_out_and_bots_do_not_play_on_alone():
    for scene in Scene(HOLDEM, seats=2), Scene(HOLDEM, seats=3, bots=[1, 2]):
        ask(scene, c.Leave, "p0")
        scene.wait(WINDOW_MS - 1)
        assert (scene.table.phase, scene.table.round_number) == (Phase.WAITING, 1)
        ask(scene, c.Return, "p0")
        scene.deal()
        assert scene.table.round_number == 2


def test_stepping_away_from_a_cash_table_that_waits_between_rounds_keeps_the_seat():
    scene = with_ann_bust()
    assert kinds(ask(scene, c.Leave, "bob")) == ["Left"]


def test_only_a_cash_table_has_sitting_out_or_top_ups():
    for command in c.SitOut, c.TopUp:
        assert reason(ask(in_turn(), command, "p0")) == "NOT_A_CASH_TABLE"


def test_a_busted_player_buys_in_again_in_the_same_seat_once_however_often_it_is_sent():
    scene = with_ann_bust()
    assert ask(scene, c.Return, "ann").table.seats[0].return_by
    assert kinds(ask(scene, c.TopUp, "ann", "again", 150)) == ["ToppedUp"]
    assert ask(scene, c.TopUp, "ann", "again", 150)[1:] == ((), None)
    scene.deal()
    assert (scene.stacks, scene.table.seats[0].return_by) == ((150, 400), 0)
    forfeit(scene, "ann")
    finish_round(scene)
    scene.tick()
    assert ask(scene, c.TopUp, "ann", "again", 150).events == ()


@pytest.mark.parametrize(
    ("player", "amount", "sentence"),
    [
        ("ann", 99, "from 100 to 200 chips"),
        ("ann", 201, "from 100 to 200 chips"),
        ("bob", 1, "not below the buy-in"),
        ("eve", 100, "no seat"),
    ],
)
def test_a_refused_top_up_gives_its_hold_back_once(player, amount, sentence):
    scene = with_ann_bust()
    refused = ask(scene, c.TopUp, player, "more", amount)
    assert (sentence in refused.refusal.sentence, kinds(refused)) == (True, ["TurnedAway"])
    retry = ask(scene, c.TopUp, "ann", "more", 100)
    assert (reason(retry), retry.events) == ("HOLD_SPENT", ())


def test_chips_added_in_mid_round_cannot_be_bet_in_it():
    scene = three_handed()
    finish_round(scene)
    scene.deal()
    ask(scene, c.TopUp, "bob", "more", 5)
    assert scene.legal(1) == {"fold", "call", "raise 20..195"}
    table = scene.run(c.End(scene.now, Ending.OPERATOR)).table
    assert table.standings[1].stack == 200


def test_a_top_up_at_a_free_table_fills_the_stack():
    scene = Scene(HOLDEM, stacks=[300, 2_000])
    for player in "p0", "p0", "p1":
        ask(scene, c.TopUp, player)
    assert scene.stacks == (1_000, 2_000)
