import pytest

from cardhall_domain.cards import parse_cards
from cardhall_domain.games.dou_dizhu.game import DouDizhu, Rule
from cardhall_domain.games.dou_dizhu.plays import reading
from cardhall_domain.kit import Scene, check_round
from cardhall_wire import encode_views
from tests.support.bots import edge_over_random
from tests.support.journal import Journal
from tests.support.rounds import differences, recorded_rounds

game = DouDizhu()
USUAL = {"kickers": "distinct", "four_with_two": "yes"}


@pytest.mark.slow
def test_every_recorded_round_agrees():
    assert differences(game) == {}


def test_a_record_finds_a_judge_that_is_too_kind_or_too_strict():
    class Kind(DouDizhu):
        def judge(self, sight, move):
            return None

    class Strict(DouDizhu):
        def judge(self, sight, move):
            return Rule.NOT_A_PLAY

    record = recorded_rounds(game.name)[0]
    assert check_round(game, record) is None
    assert check_round(Kind(), record).sentence.startswith("The record refuses 'play ")
    assert check_round(Strict(), record).sentence.startswith("The record allows 'play ")


@pytest.mark.parametrize(
    ("cards", "kind"),
    [
        ("5C 5D 5H 5S 3C 9D", "four with two singles"),
        ("5C 5D 5H 5S 3C 3D 9D 9H", "four with two pairs"),
        ("5C 5D 5H 5S XB XR", None),
        ("3C 3D 3H 4C 4D 4H 9C 9D", None),
        ("3C 3D 3H 4C 4D 4H 5C 5D 5H 6C 6D 6H", "airplane"),
        ("JC QC KC AC 2C", None),
        ("XB XR", "rocket"),
    ],
)
def test_the_usual_rules_read_these_cards_so(cards, kind):
    play = reading(parse_cards(cards), USUAL)
    assert (play and play.kind.name) == kind


def test_four_with_two_is_no_bomb_and_a_bomb_beats_it():
    scene = Scene(game, hands=["", "5C 5D 5H 5S 3C 9D", "4C 4D 4H 4S AC AD"])
    scene.plays("bid 3", "play 5C 5D 5H 5S 3C 9D")
    assert scene.sight(2).number("stake") == 3
    scene.refused(2, "play AC AD", Rule.DOES_NOT_BEAT)
    scene.refused(2, "play 4C AC", Rule.NOT_A_PLAY)

    scene.plays("play 4C 4D 4H 4S")
    assert scene.sight(0).number("stake") == 6


def test_the_landlords_first_turn_is_a_small_view():
    journal = Journal(game).play(until=lambda table: table.round and not table.round.state.kitty)
    assert len(encode_views(journal.snapshot).seats[journal.table.turns[0].seat]) < 1_000


@pytest.mark.slow
def test_the_bot_clearly_beats_random_play():
    assert edge_over_random(game, rounds=80, merit=lambda s: s.result.points[0] > 0).is_clear
