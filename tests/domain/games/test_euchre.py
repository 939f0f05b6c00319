from cardhall_domain.games.euchre.game import Euchre, Rule
from cardhall_domain.kit import Scene
from tests.support.bots import edge_over_random
from tests.support.rounds import differences

game = Euchre()
HANDS = ["9C TC QC KC AC", "JD AH 9S QD TD", "9D KD AD TS QS", "JH KH QH JS KS"]


def dealt(**options):
    return Scene(game, hands=HANDS, stock="9H", options=options)


def test_every_recorded_round_agrees():
    assert differences(game) == {}


def test_the_left_bower_lies_among_the_trumps_and_must_follow_them():
    scene = dealt()
    scene.plays("order", "discard 9C", "partner")
    hand = scene.sight(1).zone("hand", 1)
    assert hand.ordered and " ".join(map(str, hand.cards)) == "TD QD 9S AH JD"

    scene.plays("play JD", "play 9D")
    scene.refused(3, "play JS", Rule.MUST_FOLLOW_SUIT)


def test_the_dealer_may_discard_the_turned_card_unless_the_table_says_not():
    for discard, may in ("any", True), ("dealt", False):
        scene = dealt(discard=discard)
        scene.plays("order")
        assert ("discard 9H" in scene.legal(0)) is may


def test_the_dealer_is_stuck_and_may_not_name_the_suit_turned_down():
    scene = dealt()
    scene.plays(*["pass"] * 7)
    assert scene.legal(0) == {"name C", "name D", "name S"}
    scene.refused(0, "name H", Rule.SUIT_WAS_TURNED_DOWN)


def test_defenders_can_be_asked_only_when_the_maker_is_alone():
    for declared, verb in ("partner", "play"), ("alone", "partner"):
        scene = dealt(defend_alone="against_alone")
        scene.plays("order", "discard 9C", declared)
        assert scene.table.turns[0].choices[0].verb == verb


def test_the_bot_clearly_beats_random_play():
    assert edge_over_random(game, merit=lambda s: s.result.points[0] - s.result.points[1]).is_clear


def test_a_lone_makers_partner_neither_leads_nor_plays():
    scene = dealt()
    scene.plays("pass", "pass", "order", "discard 9C", "alone")
    scene.plays("play 9D", "play JH", "play 9H")
    assert scene.sight(0).zone("last trick").played_by == (2, 3, 0)
