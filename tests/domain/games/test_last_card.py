import pytest

from cardhall_domain.games.last_card.cards import DECK
from cardhall_domain.games.last_card.game import LastCard, Rule
from cardhall_domain.kit import Scene
from cardhall_domain.rules import Mover
from cardhall_domain.table import Phase
from cardhall_domain.table.events import Acted
from tests.support.bots import edge_over_random
from tests.support.last_card import down_to_two

game = LastCard()


def three_seats(hand):
    return Scene(game, hands=["", hand, ""], stock="blue-5 blue-9")


def sizes(scene):
    return [scene.sight(0).zone("hand", seat).size for seat in range(scene.table.terms.seats)]


def test_the_deck_has_108_cards_of_54_kinds():
    assert (len(DECK), len(set(DECK))) == (108, 54)


@pytest.mark.parametrize(
    ("card", "next_seat", "hands"),
    [
        ("blue-1", 2, [7, 6, 7]),
        ("yellow-5", 2, [7, 6, 7]),
        ("blue-skip", 0, [7, 6, 7]),
        ("blue-reverse", 0, [7, 6, 7]),
        ("blue-draw2", 0, [7, 6, 9]),
        ("wild-draw4 :green", 0, [7, 6, 11]),
    ],
)
def test_each_card_does_what_it_says(card, next_seat, hands):
    scene = three_seats(card.split()[0])
    scene.plays(f"play {card}")
    assert (scene.to_act, sizes(scene)) == ((next_seat,), hands)


def test_a_wild_needs_a_colour_and_a_draw_four_a_hand_without_the_colour():
    scene = three_seats("wild-card wild-draw4 blue-1 green-7")
    scene.refused(1, "play wild-card", Rule.MUST_NAME_A_COLOUR)
    scene.refused(1, "play wild-draw4 :red", Rule.HOLDS_THE_COLOUR)
    scene.refused(1, "play green-7", Rule.MUST_MATCH)
    scene.refused(1, "play QS", "BAD_CARD")


def test_after_a_draw_only_the_drawn_card_may_be_played():
    scene = three_seats("blue-1")
    scene.plays("draw")
    assert scene.legal(1) == {"play blue-9", "pass"}


def test_a_seat_that_calls_first_cannot_be_caught_and_scores_the_other_hand():
    scene = down_to_two()
    assert (scene.offers(0), scene.offers(1)) == (set(), {"call"})
    scene.plays("call", "play green-skip")
    assert scene.offers(0) == set()

    scene.plays("play green-1")
    assert scene.result.points == (0, 1 + 2 + 3 + 4 + 6 + 20 + 50)


def test_a_seat_that_forgets_draws_two_if_caught_before_the_next_move():
    scene = down_to_two()
    scene.plays("play green-1")
    assert (scene.to_act, scene.offers(0), scene.offers(1)) == ((), {"catch @1"}, {"call"})
    scene.wait_out_pauses()
    missed = scene.fork()

    scene.play(0, "catch @1")
    missed.plays("draw")

    assert sizes(scene) == [7, 3]
    assert missed.offers(0) == set()


def test_bots_call_and_catch_and_finish_a_match():
    scene = Scene(game, bots={1, 2, 3}, options={"rounds": 4}, seed=2)
    while scene.table.phase is not Phase.ENDED:
        if 0 in scene.to_act:
            scene.play(0, game.default_move(scene.sight(0)))
        else:
            scene.tick()

    taken = [event for event in scene.events if isinstance(event, Acted) and event.offer]
    assert {(each.move.verb, each.by) for each in taken} == {
        ("call", Mover.BOT),
        ("catch", Mover.BOT),
    }


@pytest.mark.slow
def test_the_bot_clearly_beats_random_play():
    assert edge_over_random(game, rounds=40, seats=2, merit=lambda s: s.scores[0] > 0).is_clear
