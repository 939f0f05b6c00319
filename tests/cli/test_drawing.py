"""What the terminal prints for games that it has never heard of."""

from cardhall_cli.terminal import drawing
from cardhall_domain.cards import parse_cards
from cardhall_domain.notation import parse_move
from cardhall_domain.rules import Choice, Happening

NAMES = ["You", "{cards}", "Bot 3"]


def test_a_games_sentence_is_filled_in_once_and_a_name_stays_a_name():
    told = Happening("gave", 1, target=0, sentence="{seat} gave {target} {cards}")
    assert drawing.happening(told, 2, NAMES) == "{cards} gave you 2 cards"


def test_a_happening_with_no_sentence_names_its_target_and_word():
    told = Happening("asked", 0, target=2, word="kings")
    assert drawing.happening(told, 0, NAMES) == "You asked Bot 3 kings"


def test_choices_say_what_to_type_and_number_their_suggestions():
    knock = parse_move("knock QS | 2C 3C 4C")
    choices = [
        Choice("ask", targets=(1, 2), words=("two", "king")),
        Choice("knock", knock.all_cards, groups=3, group_label="Meld", suggestions=(knock,)),
        Choice("swap", parse_cards("red-1 red-2"), count=0, most=2),
    ]
    assert drawing.offers(choices, NAMES) == [
        "ask seat 2 ({cards}) or bot 3 and one of: two, king",
        "knock one of Q♠ 2♣ 3♣ 4♣ then | before each meld",
        "swap 0 to 2 of red-1 red-2",
        "Type =1 to knock Q♠ | 2♣ 3♣ 4♣",
    ]
