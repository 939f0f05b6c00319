import pytest

from cardhall_cli.terminal import drawing
from cardhall_client import NotationError
from cardhall_client.moves import read_move
from cardhall_domain.cards import Suit, parse_cards
from cardhall_domain.notation import write_move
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
