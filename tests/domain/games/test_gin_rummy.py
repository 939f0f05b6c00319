import pytest

from cardhall_domain.games.gin_rummy.game import GinRummy, Rule
from cardhall_domain.kit import Scene
from tests.support.bots import edge_over_random, play_round
from tests.support.rounds import differences

game = GinRummy()
KNOCKER = "2C 3C 4C 7D 7H 7S 9H TH 5D QS"
KNOCK = "knock QS | 2C 3C 4C | 7D 7H 7S | 9H JH TH"


def after_taking_the_upcard(defender="", **options):
    scene = Scene(game, hands=[defender, KNOCKER], stock="JH", options=options)
    scene.plays("take")
    return scene


def test_every_recorded_round_agrees():
    assert differences(game) == {}


def test_a_knock_is_judged_and_the_best_one_is_suggested():
    scene = after_taking_the_upcard()
    assert KNOCK in scene.legal(1)
    scene.refused(1, "knock QS | 2C 3C 4C | 7D 7H 7S", Rule.TOO_MUCH_DEADWOOD)
    scene.refused(1, "knock QS | 2C 3C 4C 5D", Rule.NOT_A_MELD)
    assert "once" in scene.refused(1, "knock 7D | 7D 7H 7S").sentence
    assert "pick 1 of the cards" in scene.refused(1, "knock | 7D 7H 7S").sentence


@pytest.mark.parametrize("move", ["discard JH", "knock JH | 2C 3C 4C | 7D 7H 7S"])
def test_the_card_just_taken_must_be_kept(move):
    after_taking_the_upcard().refused(1, move, Rule.MUST_KEEP_THE_CARD_TAKEN)


def test_equal_deadwood_is_an_undercut_and_the_loser_deals_next():
    scene = after_taking_the_upcard("5C 6C 7C KD KH KS 8H QH 2D 3S")
    scene.plays(KNOCK)
    scene.refused(0, "show 2D", Rule.DOES_NOT_LAY_OFF)
    scene.plays("show 8H QH | 5C 6C 7C | KD KH KS")

    assert scene.result.points == (25, 0)
    scene.deal()
    assert scene.table.dealer == 1


def test_default_moves_reach_the_wall_and_the_same_seat_deals_again():
    scene = Scene(game)
    while scene.to_act:
        scene.plays(game.default_move(scene.sight(scene.to_act[0])))

    assert scene.result.points == (0, 0) and scene.sight(0).zone("stock").size == 2
    scene.deal()
    assert scene.table.dealer == 0


def test_two_bots_mostly_finish_with_a_knock():
    scores = [play_round(Scene(game, seed=seed), bots=(0, 1)).result.points for seed in range(10)]
    assert sum(map(any, scores)) >= 8


@pytest.mark.slow
def test_the_bot_clearly_beats_random_play():
    assert edge_over_random(game, rounds=20).is_clear
