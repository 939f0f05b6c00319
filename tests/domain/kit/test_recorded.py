import json

import pytest

from cardhall_domain.games.oh_hell import OhHell
from cardhall_domain.kit import RecordedRound, RecordError, check_round
from tests.support.rounds import recorded_lines, recorded_rounds
from tests.support.toy_game import Shed


def first_round(**changes):
    """Three seats and one trick: seats 2, 0 and 1 bid 1, 1 and 0, and seat 2 trumps."""
    return json.loads(recorded_lines("oh_hell")[0]) | changes


def with_move(number, **changes):
    record = first_round()
    record["moves"][number - 1] |= changes
    return record


def difference(record, game=None):
    return check_round(game or OhHell(), RecordedRound.parse(json.dumps(record)))


MOVES = first_round()["moves"]


@pytest.mark.parametrize(
    ("record", "move", "sentence"),
    [
        (with_move(2, seat=1), 2, "The record has seat 1 to act, but the rules have seat 0."),
        (with_move(4, legal=["play TH", "play 2C"]), 4, "Only in the record: play 2C."),
        (with_move(1, legal=["bid 1"]), 1, "Only in the rules: bid 0..1."),
        (with_move(1, legal=[]), 1, "Only in the rules: bid 0..1."),
        (with_move(4, move="play 2C", legal=None), 4, "You do not hold that card."),
        (first_round(scores=[0, 10, 1]), None, "[0, 10, 1], but the rules score [0, 10, 11]."),
        (first_round(moves=MOVES[:-1]), None, "The record ends, but the rules have seat 1 to act."),
        (first_round(moves=MOVES + MOVES[:1]), 7, "by the rules the round is over."),
        (first_round(hands=[["7C"], [], ["TH"]]), None, "Seat 1 is dealt 1 cards, not 0."),
        (first_round(stock=["7C"]), None, "The deck holds 1 of 7C, not 2."),
    ],
)
def test_a_difference_is_named_with_its_move(record, move, sentence):
    found = difference(record)
    assert found.move == move
    assert found.sentence.endswith(sentence)


def test_a_range_agrees_with_the_list_of_its_amounts():
    assert difference(with_move(1, legal=["bid 0..1"])) is None
    assert difference(with_move(1, legal=["bid 0..2"])).move == 1


def test_a_whole_number_may_be_written_with_a_point():
    assert difference(first_round(seats=3.0, options={"tricks": 1.0})) is None


def test_rules_that_let_too_many_seats_act_differ():
    class FreeForAll(OhHell):
        def to_act(self, state):
            return tuple(seat for seat, hand in enumerate(state.hands) if hand)

    assert "seats 0, 1, 2 choose at once" in difference(first_round(), FreeForAll()).sentence


def test_an_error_in_the_rules_is_a_difference():
    class Broken(OhHell):
        def outcome(self, state):
            raise KeyError("oops")

    assert difference(first_round(), Broken()) == (6, "The rules raised KeyError: 'oops'")


def setup_for(game, record):
    setups = []

    class Noting(game):
        def start(self, setup, hands, stock):
            setups.append(setup)
            return super().start(setup, hands, stock)

    check_round(Noting(), record)
    return setups[0]


def test_the_preset_lies_under_the_records_own_options():
    class Preset(OhHell):
        recorded = {"tricks": "5", "rounds": "2"}  # noqa: RUF012

    assert setup_for(Preset, recorded_rounds("oh_hell")[0]).options == {
        "tricks": "1",
        "rounds": "2",
    }


def test_a_list_among_the_options_is_starting_state():
    options = {"cards": 1, "stacks": [5, 6, 7], "bags": [1, 2, 1]}
    record = first_round(options=options, hands=[["7C"], ["9C"], ["JC"]], stock=[])
    setup = setup_for(Shed, RecordedRound.parse(json.dumps(record)))
    assert (setup.stacks, setup.carry) == ((5, 6, 7), {"bags": (1, 2, 1)})


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ([], "A round must be an object"),
        (first_round(scores=None), "'scores' is missing"),
        (first_round(seats=True), "'seats' must be a whole number"),
        (first_round(seats=3.5), "'seats' must be a whole number"),
        (first_round(options={"tricks": float("nan")}), "not 'NaN'"),
        (first_round(seats=4), "'hands' has 3 entries for 4 seats"),
        (first_round(dealer=3), "'dealer' must be from 0 to 2, not 3"),
        (first_round(stock=["1Z"]), "'1Z' is not a card"),
        (first_round(scores=[0, 0, 10**30]), "at most 18 digits"),
        (first_round(moves=MOVES * 400), "at most 2,000 moves"),
        (first_round(GAME="hearts"), "two values for 'GAME'"),
        (first_round(options={"tricks": 99}), "'tricks' must be"),
        (first_round(options={"stacks": [1, 0, 1]}), "above zero"),
        (with_move(3, seat=-1), "Move 3: 'seat' must be from 0 to 2"),
        (with_move(3, legal=[3]), "Move 3: A legal move must be text"),
        (with_move(3, move="bid x"), "Move 3: 'x' is not a card"),
    ],
)
def test_a_bad_record_is_refused_with_its_cause(record, cause):
    with pytest.raises(RecordError, match=cause):
        difference(record)


@pytest.mark.parametrize("line", ["{", "[" * 100_000, "9" * 5_000], ids=len)
def test_text_that_is_not_usable_json_is_refused(line):
    with pytest.raises(RecordError, match="JSON"):
        RecordedRound.parse(line)
