import pytest

from cardhall_domain.games.oh_hell import OhHell, Rule
from cardhall_domain.kit import Scene
from cardhall_domain.notation import parse_move
from cardhall_domain.refusal import Refusal
from cardhall_domain.table import Ending
from tests.support.bots import edge_over_random, play_round
from tests.support.rounds import differences, recorded_rounds

game = OhHell()


def two_tricks(*hands, turned="2S", bids=()):
    """Seat 0 bids first and leads."""
    scene = Scene(game, options={"tricks": 2}, dealer=2, hands=hands or ["", "", ""], stock=turned)
    scene.plays(*(f"bid {bid}" for bid in bids))
    return scene


def hand_sizes(scene):
    sizes = [scene.sight(0).number("tricks")]
    while play_round(scene).table.ending is not Ending.COMPLETED:
        scene.deal()
        sizes.append(len(scene.sight(0).cards("hand", 0)))
    return sizes


def test_every_recorded_round_agrees():
    assert len(recorded_rounds("oh_hell")) == 60
    assert differences(game) == {}


def test_the_dealers_left_bids_first_and_leads():
    scene = two_tricks()
    scene.refused(1, "bid 0", "NOT_YOUR_TURN")
    scene.plays("bid 0", "bid 0", "bid 0")
    assert scene.to_act == (0,)


@pytest.mark.parametrize("bid", [-1, 3])
def test_a_bid_is_from_zero_to_the_number_of_tricks(bid):
    scene = two_tricks()
    assert scene.legal(0) == {"bid 0..2"}
    scene.refused(0, f"bid {bid}", Rule.BID_OUT_OF_RANGE)


@pytest.mark.parametrize(
    ("bids", "forbidden", "legal"),
    [((0, 0), 2, {"bid 0..1"}), ((1, 0), 1, {"bid 0", "bid 2"}), ((1, 1), 0, {"bid 1..2"})],
)
def test_the_dealer_may_not_make_the_bids_add_up(bids, forbidden, legal):
    scene = two_tricks(bids=bids)
    assert scene.legal(2) == legal
    scene.refused(2, f"bid {forbidden}", Rule.DEALER_MAY_NOT_EVEN_THE_BIDS)


def test_the_dealer_may_bid_anything_once_the_others_have_overbid():
    assert two_tricks(bids=(2, 1)).legal(2) == {"bid 0..2"}


def test_bidding_comes_before_play():
    two_tricks("AH KH", "", "").refused(0, "play AH", "VERB_NOT_OFFERED")
    two_tricks(bids=(0, 0, 0)).refused(0, "bid 1", "VERB_NOT_OFFERED")


def test_a_player_plays_exactly_one_card_of_their_own():
    scene = two_tricks("AH KH", "QH JH", "", bids=(0, 0, 0))
    scene.refused(0, "play QH", Rule.CARD_NOT_HELD)
    for move in ("play", "play AH KH", "play AH S"):
        scene.refused(0, move, "NOT_AMONG_CHOICES")


@pytest.mark.parametrize(
    ("led", "other", "name"),
    [("C", "S", "clubs"), ("D", "C", "diamonds"), ("H", "D", "hearts"), ("S", "H", "spades")],
)
def test_a_player_must_follow_suit(led, other, name):
    scene = two_tricks(f"9{led}", f"5{led} A{other}", "", bids=(0, 0, 0))
    scene.play(0, f"play 9{led}")
    assert scene.legal(1) == {f"play 5{led}"}
    assert scene.refused(1, f"play A{other}").sentence == f"You must follow {name}."


def test_trumps_may_be_led_at_once():
    assert two_tricks("AS 2H", "", "", bids=(0, 0, 0)).legal(0) == {"play AS", "play 2H"}


@pytest.mark.parametrize(
    ("trick", "winner"),
    [
        pytest.param("KH AH 3H", 1, id="aces are high"),
        pytest.param("3H AD AC", 0, id="a discard never wins"),
        pytest.param("AH KH 3S", 2, id="a trump beats the suit led"),
        pytest.param("AH 4S 3S", 1, id="the highest trump wins"),
    ],
)
def test_the_winner_of_a_trick_leads_to_the_next(trick, winner):
    scene = two_tricks(*trick.split(), bids=(0, 0, 0))
    scene.plays(*(f"play {card}" for card in trick.split()))
    assert (scene.to_act, scene.sight(0).number("won", winner)) == ((winner,), 1)


def test_a_trick_scores_one_and_an_exact_bid_ten_more():
    scene = two_tricks("AH 2D", "KH AD", "QH 3D", bids=(1, 2, 0))
    scene.plays("play AH", "play KH", "play QH", "play 2D", "play AD", "play 3D")
    assert scene.result.points == (11, 1, 10)


def test_a_seat_sees_its_own_hand_and_the_turned_card_only():
    sight = two_tricks("AH 2D", "KH AD", "QH 3D", turned="9C").sight(1)
    seen = {card.code for zone in sight.zones for card in zone.cards}
    assert (seen, sight.text("trump")) == ({"KH", "AD", "9C"}, "clubs")


def test_the_default_move_is_the_lowest_legal_bid_or_card():
    scene = two_tricks("AH 3D", "", "", bids=(1, 1))
    assert game.default_move(scene.sight(2)) == parse_move("bid 1")
    scene.plays("bid 1")
    assert game.default_move(scene.sight(0)) == parse_move("play 3D")


def test_a_usual_match_is_six_seats_counting_down_from_eight():
    scene = Scene(game)
    assert hand_sizes(scene) == [8, 7, 6, 5, 4, 3, 2, 1]
    assert (len(scene.scores), scene.table.dealer) == (6, 7 % 6)


@pytest.mark.parametrize(
    ("seats", "options", "sizes"),
    [
        (3, {"rounds": 2}, [10, 9]),
        (3, {"tricks": 17, "rounds": 2}, [17, 17]),
        (7, {"rounds": 8}, [7, 6, 5, 4, 3, 2, 1, 7]),
        (7, {"tricks": 1}, [1] * 7),
    ],
)
def test_options_set_the_rounds_and_their_tricks(seats, options, sizes):
    assert hand_sizes(Scene(game, seats=seats, options=options)) == sizes


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"seats": 2}, "for 3 to 7 seats"),
        ({"seats": 8}, "for 3 to 7 seats"),
        ({"seats": 4, "options": {"tricks": 13}}, "at most 12 tricks"),
        ({"options": {"tricks": 0}}, "from 1 to 17"),
        ({"options": {"jokers": "yes"}}, "no option 'jokers'"),
    ],
)
def test_a_table_that_cannot_be_played_is_refused(setting, cause):
    with pytest.raises(Refusal, match=cause):
        Scene(game, **setting)


def test_the_bot_clearly_beats_random_play():
    assert edge_over_random(game).is_clear


def test_a_bot_that_plays_at_random_has_no_clear_edge():
    class Aimless(OhHell):
        def bot_move(self, sight, chance):
            return sight.choices[-1].at_random(chance)

    assert not edge_over_random(Aimless(), rounds=30, seats=3, options={"tricks": 4}).is_clear


def test_a_barred_bid_or_card_says_why():
    scene = Scene(OhHell(), options={"tricks": 2}, hands=["7C 8C", "9S 2D", "TH 3S"], stock="QH")
    scene.plays("bid 0", "bid 1")
    assert scene.sight(0).choices[0].barred.startswith("You may not bid 1. The dealer")

    scene.plays("bid 0", "play 9S")
    assert scene.sight(2).choices[0].barred == "You must follow spades."
    scene.plays("play 3S")
    assert not scene.sight(0).choices[0].barred
