import pytest

from cardhall_cli.terminal import drawing
from cardhall_client import NotationError
from cardhall_client.moves import read_move
from cardhall_domain.cards import Suit, parse_cards
from cardhall_domain.notation import parse_move, write_move
from cardhall_domain.rules import Choice

PLAY = (Choice("play", parse_cards("QS TH")), Choice("draw"), Choice("pass"))
WILD = (Choice("play", parse_cards("8C"), suits=tuple(Suit)),)
GIVE = (Choice("pass", parse_cards("2C 3C AS"), count=3),)
BID = (Choice("bid", amounts=range(2)), Choice("bid", amounts=range(3, 5)))
BET = (
    Choice("check"),
    Choice("call", label="Call 5"),
    Choice("raise", amounts=range(40, 41), label="Bet"),
)
FLIP = (Choice("flip", positions=(0, 1, 2)),)


@pytest.mark.parametrize(
    ("choices", "typed", "meant"),
    [
        (PLAY, "play QS", "play QS"),
        (PLAY, "\ufeff  Q♠\r\n", "play QS"),
        (PLAY, "PL 10h", "play TH"),
        (PLAY, "d", "draw"),
        (PLAY, "2c", "play 2C"),
        (PLAY, "dance", "dance"),
        (WILD, "8c hearts", "play 8C H"),
        (GIVE, "as,2c, 3c", "pass 2C 3C AS"),
        (BID, "0", "bid 0"),
        (BID, "b 3", "bid 3"),
        (BET, "ch", "check"),
        (BET, "raise", "raise 40"),
        (BET, "call 5", "call"),
        (BET, "bet 40", "raise 40"),
        (FLIP, "3", "flip #2"),
        (FLIP, "flip #2", "flip #2"),
    ],
)
def test_a_move_is_read_as_it_was_meant(choices, typed, meant):
    assert write_move(read_move(typed, choices), choices) == meant


@pytest.mark.parametrize(
    ("choices", "typed", "sentence"),
    [
        (PLAY, " ", "Type a move"),
        (PLAY, "p", "could be play or pass"),
        (PLAY, "7", "You must play or draw or pass now"),
        (PLAY, "play zz", "not a card"),
        (BID, "bid", "Say how much"),
        (BID, "qs", "You must bid now"),
        (FLIP, "0", "numbered from 1"),
        ((), "qs", "not your turn"),
    ],
)
def test_text_that_is_not_one_move_is_refused_in_a_sentence(choices, typed, sentence):
    with pytest.raises(NotationError, match=sentence):
        read_move(typed, choices)


@pytest.mark.parametrize("choices", [PLAY, WILD, GIVE, BID, BET, FLIP])
def test_a_move_can_be_typed_back_just_as_it_was_told(choices):
    for move in (choice.first() for choice in choices):
        assert read_move(drawing.move(move, choices), choices).normalised() == move


HINTS = (
    Choice("play", positions=(0, 1, 2), zone="hand", zone_seat=0),
    Choice("hint", targets=(1,), words=("red", "2", "3")),
    Choice("hint", targets=(2,), words=("blue", "3")),
)
OWN = (
    Choice("play", parse_cards("red-3 wild-card"), words=("red", "blue")),
    Choice("catch", targets=(3,)),
)
KNOCK = (
    Choice("knock", parse_cards("QS 2C 3C 4C"), groups=3, suggestions=(parse_move("knock QS"),)),
)


@pytest.mark.parametrize(
    ("typed", "choices", "meant"),
    [
        ("hint bot 2 red", HINTS, "hint @1 :red"),
        ("h seat 3 3", HINTS, "hint @2 :3"),
        ("hint 2 3", HINTS, "hint @1 :3"),
        ("hint 2 purple", HINTS, "hint @1 :purple"),
        ("hint @1 :2", HINTS, "hint @1 :2"),
        ("hint 3", HINTS[:2], "hint @1 :3"),
        ("play 3", HINTS, "play #2"),
        ("Red 3", OWN, "play red-3"),
        ("wild card blue", OWN, "play wild-card :blue"),
        ("catch", OWN, "catch @3"),
        ("k qs|2c 3c 4c", KNOCK, "knock QS | 2C 3C 4C"),
        ("=1", KNOCK, "knock QS"),
    ],
)
def test_seats_words_own_cards_and_groups_read_as_people_type_them(typed, choices, meant):
    assert read_move(typed, choices) == parse_move(meant)


def test_a_held_card_that_is_not_on_offer_still_reads_as_a_card():
    assert read_move("blue 5", OWN, parse_cards("blue-5")) == parse_move("play blue-5")
