import pytest

from cardhall_domain.cards import STANDARD, Suit, parse_cards
from cardhall_domain.notation import NotationError, legal_moves, parse_move, write_move
from cardhall_domain.rules import Choice, Move


@pytest.mark.parametrize(
    ("text", "move"),
    [
        ("draw", Move("draw")),
        ("play 8C H", Move("play", parse_cards("8C"), suit=Suit.HEARTS)),
        ("pass 2C 5D QS", Move("pass", parse_cards("2C 5D QS"))),
        ("raise 300", Move("raise", amount=300)),
        ("flip #0 #3", Move("flip", positions=(0, 3))),
    ],
)
def test_a_move_is_read_and_written_alike(text, move):
    assert (parse_move(text), write_move(move)) == (move, text)


def test_case_spacing_order_and_symbols_do_not_matter():
    assert parse_move("  PASS q♠, 10h\t2c ") == parse_move("pass 2C QS TH")
    assert parse_move("play 8c Hearts") == parse_move("play 8C H")


def test_an_amount_of_zero_is_written_where_the_verb_takes_an_amount():
    choices = Choice("bid", amounts=range(3)), Choice("pass")
    assert [write_move(Move(verb), choices) for verb in ("bid", "pass")] == ["bid 0", "pass"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Start with a verb"),
        ("3 bid", "Start with a verb"),
        ("play 1Z", "'1Z' is not a card"),
        ("bid 1 2", "two amounts"),
        ("play 8C H S", "two suits"),
        ("raise 2..9", "has a range"),
        ("raise 9..2", "runs backwards"),
        ("flip #-1", "not a card"),
        ("play " + "2C " * 400, "at most 1,000 characters"),
    ],
)
def test_bad_text_is_refused_with_its_cause(text, cause):
    with pytest.raises(NotationError, match=cause):
        parse_move(text)


def test_legal_moves_lists_each_pick_once_and_joins_amounts_into_ranges():
    choices = (
        Choice("pass", parse_cards("2C 2C 3C"), count=2),
        Choice("play", parse_cards("8C"), suits=(Suit.CLUBS, Suit.HEARTS)),
        Choice("raise", amounts=range(200, 10**12)),
        Choice("raise", amounts=range(100, 200)),
        Choice("bid", amounts=range(1)),
        Choice("bid", amounts=range(2, 3)),
    )
    assert legal_moves(choices) == {
        *("pass 2C 2C", "pass 2C 3C", "play 8C C", "play 8C H"),
        *("raise 100..999999999999", "bid 0", "bid 2"),
    }


def test_amounts_with_gaps_are_not_listed_as_a_run():
    with pytest.raises(NotationError, match="rise by 1"):
        legal_moves([Choice("bid", amounts=range(0, 3, 2))])
    assert legal_moves([Choice("bid", amounts=range(20, 21, 10))]) == {"bid 20"}


def test_too_many_moves_to_list_is_an_error():
    with pytest.raises(NotationError, match="over 100,000 ways to meld"):
        legal_moves([Choice("meld", STANDARD.cards, count=13)])


@pytest.mark.parametrize("text", ["play QS", "pass 2C QS AH", "flip #3"])
def test_a_move_made_of_lists_is_normalised_to_tuples(text):
    move = parse_move(text)

    assert Move(move.verb, list(move.cards), list(move.positions)).normalised() == move
