"""Cash tables, where players bring a stack and come and go between rounds."""

import pytest

from cardhall_domain.kit import Scene
from cardhall_domain.refusal import Refusal
from cardhall_domain.table import Ending, Phase, viewing_seat, wording
from cardhall_domain.table import commands as c
from cardhall_domain.table import events as e
from cardhall_domain.table.state import DEPARTURES_KEPT, STACK_REMEMBERED_MS
from tests.domain.table.helpers import (
    HOLDEM,
    TIMING,
    WINDOW_MS,
    ask,
    cards_shown,
    finish_round,
    forfeit,
    kinds,
    logged,
    opened,
    reason,
    sit,
)

ACES_IN_SEAT_1 = {"hands": ["KC KD", "AC AD"], "stock": "2C 7D 9H JS 3S"}


def dealt(seats, *players):
    scene = opened(HOLDEM, seats, *players, stake=200)
    scene.deal()
    return scene


def test_a_cash_table_starts_with_two_and_each_stake_is_a_stack():
    scene = opened(HOLDEM, 4, "ann", stake=200)
    assert scene.table.phase is Phase.WAITING
    sit(scene, "bob", stack=9_999)
    scene.deal()
    assert (scene.stacks, scene.table.round.deal.playing) == ((200, 200, 0, 0), (1, 0))


def test_one_who_sits_down_in_mid_round_sees_no_hand_and_is_dealt_in_next():
    scene = dealt(3, "ann", "bob")
    assert kinds(sit(scene, "cat")) == ["Seated"]
    assert cards_shown(scene.table, 2) == set()
    finish_round(scene)
    assert (scene.stacks[2], scene.result.seen[2]) == (200, ())
    scene.deal()
    assert len(cards_shown(scene.table, 2)) == 2


def test_a_leaver_gets_up_at_the_rounds_end_with_their_stack_and_is_not_charged_again():
    scene = dealt(3, "ann", "bob", "cat")
    forfeit(scene, "bob")
    assert reason(sit(scene, "dan")) == "TABLE_FULL"
    scene.plays("raise 20")
    finish_round(scene)
    scene.deal()
    assert logged(scene, e.Vacated) == [e.Vacated(scene.now, 1, "bob", "hold of bob", 195)]
    assert (scene.table.round.deal.playing, sum(scene.stacks)) == ((0, 2), 405)


def test_one_whose_window_passes_in_the_instant_of_the_deal_is_not_dealt_in():
    timing = TIMING._replace(round_pause_ms=WINDOW_MS)
    scene = opened(HOLDEM, 3, "ann", "bob", "cat", timing=timing)
    scene.deal()
    finish_round(scene)
    ask(scene, c.Leave, "bob")
    scene.wait(WINDOW_MS)
    assert (scene.table.round_number, logged(scene, e.Vacated)[0].player) == (2, "bob")
    assert 1 not in scene.table.round.deal.playing


def test_a_busted_player_who_does_not_buy_in_gets_up_and_the_table_waits_for_another():
    scene = Scene(HOLDEM, stacks=[100, 100], **ACES_IN_SEAT_1)
    scene.plays("raise 100", "call")
    scene.wait_out_pauses()
    scene.wait(WINDOW_MS)
    assert scene.events[-1] == e.Vacated(scene.now, 0, "p0", "", 0)
    assert scene.table.phase is Phase.WAITING
    alone = scene.fork()
    alone.wait(TIMING.wait_limit_ms)
    assert (alone.table.ending, alone.table.standings[0].stack) == (Ending.WAITED_TOO_LONG, 200)
    sit(scene, "p0")
    scene.deal()
    assert (scene.stacks, scene.scores) == ((1000, 200), (-100, 100))


def test_a_practice_table_ends_when_one_stack_is_left():
    scene = Scene(HOLDEM, stacks=[4, 4], bots=[0], **ACES_IN_SEAT_1)
    scene.wait_out_pauses()
    table = scene.tick().table
    assert table.ending is Ending.NOBODY_TO_PLAY
    assert [(each.place, each.stack) for each in table.standings] == [(2, 0), (1, 8)]
    assert "one player has won all the chips" in wording.ending(table)


def test_a_player_who_busts_against_bots_is_told_so():
    hands = {"hands": ["KC KD", "AC AD", "2D 3C"], "stock": "2C 7D 9H JS 4S"}
    scene = Scene(HOLDEM, stacks=[100, 1_000, 1_000], bots=[1, 2], **hands)
    scene.play(0, "raise 100")
    scene.wait(WINDOW_MS // 2)
    assert "the bots have won all the players' chips" in wording.ending(scene.table)


@pytest.mark.parametrize(
    ("terms", "refused"),
    [
        ({"stake": 3}, "BAD_STAKE"),
        ({"stake": 99}, "BAD_STAKE"),
        ({"options": {"buy_in": "99"}}, "BAD_OPTION"),
    ],
)
def test_a_stack_is_bought_for_at_least_ten_big_blinds(terms, refused):
    with pytest.raises(Refusal, match="at least 100 chips") as raised:
        opened(HOLDEM, 2, **terms)
    assert raised.value.reason == refused


def with_a_winner_gone(stake=200):
    """Bob has won 120 from Ann, and got up."""
    options = {"buy_in": "200"}
    scene = opened(HOLDEM, 3, "ann", "bob", stake=stake, test=True, options=options)
    scene.deal(["KC KD", "AC AD", ""], ACES_IN_SEAT_1["stock"])
    scene.plays("raise 120", "call", *["check"] * 6)
    forfeit(scene, "bob")
    scene.tick()
    return scene


def test_a_winner_who_comes_back_soon_must_bring_the_stack_that_they_left_with():
    scene = with_a_winner_gone()
    short = sit(scene, "bob", hold="usual")
    assert (reason(short), short.refusal.chips) == ("BRING_YOUR_STACK", 320)
    assert kinds(short) == ["TurnedAway"]
    assert reason(sit(scene, "cat", amount=320)) == "BAD_STAKE"
    later = scene.fork()
    sit(scene, "bob", hold="whole", amount=320)
    assert (scene.stacks, scene.events[-1].stake) == ((80, 320, 0), 320)
    later.now += STACK_REMEMBERED_MS
    sit(later, "bob", hold="later")
    assert later.stacks == (80, 200, 0)


def test_a_free_tables_winner_comes_back_with_their_stack_unasked():
    scene = with_a_winner_gone(stake=0)
    sit(scene, "bob")
    assert scene.stacks == (80, 320, 0)


def test_the_standings_include_whoever_got_up_earlier_and_go_by_winnings():
    scene = with_a_winner_gone()
    sit(scene, "cat")
    forfeit(scene, "cat")  # She was never dealt in, so she has no place.
    table = forfeit(scene, "ann").table
    ranked = [(each.player, each.place, each.score, each.stack) for each in table.standings]
    assert ranked == [("ann", 2, -120, 80), ("bob", 1, 120, 320)]


def test_an_old_table_remembers_few_who_got_up_but_always_its_biggest_winner():
    scene = with_a_winner_gone()
    for number in range(2 * DEPARTURES_KEPT):
        ask(scene, c.TopUp, "ann", f"top-up {number}", 200 - scene.stacks[0])
        sit(scene, f"passer-by {number}")
        scene.deal()
        scene.plays("fold")
        forfeit(scene, f"passer-by {number}")
        scene.tick()
    remembered = [each.player for each in scene.table.departures]
    assert (len(remembered), remembered[0], remembered[-1]) == (32, "bob", "passer-by 63")


def test_a_newcomer_never_sees_the_last_occupants_cards_nor_answers_their_turns():
    scene = dealt(2, "ann", "bob")
    fold = scene.act(0, "fold")
    scene.run(fold)
    forfeit(scene, "ann")
    scene.tick()
    sit(scene, "cat")
    assert (viewing_seat(scene.table, "cat"), viewing_seat(scene.table, "ann")) == (0, None)
    assert cards_shown(scene.table, 0) == set()
    assert scene.result.seen == ((), (0, 2))
    assert reason(ask(scene, c.Act, "cat", fold.turn, fold.move)) == "TURN_OVER"
    assert reason(scene.run(fold)) == "NOT_SEATED"


def test_a_hold_that_was_cashed_out_cannot_sit_again_but_a_new_one_can():
    scene = opened(HOLDEM, 3, "ann", "bob", stake=200)
    assert sit(scene, "ann")[1:] == ((), None)
    assert kinds(forfeit(scene, "ann")) == ["Left", "Vacated"]
    retry = sit(scene, "ann")
    assert (reason(retry), retry.events) == ("HOLD_SPENT", ())
    assert kinds(sit(scene, "ann", hold="another")) == ["Seated"]


def test_a_refused_stake_is_given_back_once_and_stays_refused_when_a_seat_comes_free():
    scene = opened(HOLDEM, 2, "ann", "bob", stake=200)
    assert sit(scene, "cat").events == (
        e.TurnedAway(scene.now, "cat", "hold of cat", "TABLE_FULL"),
    )
    forfeit(scene, "ann")
    retry = sit(scene, "cat")
    assert (reason(retry), retry.events) == ("HOLD_SPENT", ())


def test_a_seated_players_second_hold_is_given_back_and_their_first_never_is():
    scene = opened(HOLDEM, 3, "ann", stake=200)
    second = sit(scene, "ann", hold="another")
    assert (reason(second), second.events[0].hold) == ("ALREADY_SEATED", "another")
    for hold in "hold of ann", "":
        decision = sit(scene, "eve", hold=hold)
        assert (reason(decision), decision.events) == ("BAD_STAKE", ())


def test_a_void_round_gives_every_bet_back():
    scene = dealt(2, "ann", "bob")
    scene.plays("raise 150", "call")
    table = scene.run(c.End(scene.now, Ending.OPERATOR)).table
    assert [standing.stack for standing in table.standings] == [200, 200]


def test_the_last_player_cannot_void_a_lost_pot_by_walking_out():
    scene = opened(HOLDEM, 2, "ann", "bob", stake=100, test=True)
    scene.deal(**ACES_IN_SEAT_1)
    scene.plays("raise 100", "call")
    forfeit(scene, "bob")
    forfeit(scene, "ann")
    scene.wait_out_pauses()
    assert (scene.table.ending, scene.result.void) == (Ending.ABANDONED, False)
    assert [standing.stack for standing in scene.table.standings] == [0, 200]
