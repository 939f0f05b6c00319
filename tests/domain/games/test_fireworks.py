from statistics import fmean

from cardhall_domain.games.fireworks.game import Fireworks, Rule
from cardhall_domain.kit import Scene
from cardhall_domain.table import wording
from tests.support.bots import play_round
from tests.support.rounds import differences
from tests.support.shown import show

game = Fireworks()
HANDS = ["red-1 blue-3 red-4 green-3 white-5", "blue-5 green-5 red-5 yellow-5 blue-1"]


def test_every_recorded_round_agrees():
    assert differences(game) == {}


def test_a_hand_is_hidden_from_its_owner_and_from_spectators():
    scene = Scene(game, hands=HANDS)
    scene.plays("play #4")

    assert scene.sight(1).cards("hand", 1) == () != scene.sight(0).cards("hand", 1)
    assert scene.sight(1).history[-1].cards == () != scene.sight(0).history[-1].cards
    assert not any(zone.cards for zone in show(scene.table).public.zones if zone.name == "hand")


def test_a_hint_must_match_and_stays_with_its_cards_as_they_move_down():
    scene = Scene(game, hands=HANDS)
    scene.refused(1, "hint @0 :yellow", Rule.HINT_MUST_MATCH)
    scene.refused(1, "hint @1 :5", Rule.NO_HINT_TO_YOURSELF)
    scene.refused(1, "hint @7 :5", "NOT_AMONG_CHOICES")

    scene.plays("hint @0 :3")
    assert scene.sight(0).history[-1].sentence == "{seat} told {target} that cards 2, 4 are 3s"
    scene.plays("play #0")
    assert scene.sight(0).zone("hand", 0).notes == ("3", "", "3", "", "")


def test_the_third_fuse_loses_for_all():
    scene = Scene(game, hands=HANDS)
    scene.plays("play #0", "play #0", "play #0", "play #0")

    assert scene.scores == (0, 0)
    assert [standing.place for standing in scene.table.standings] == [2, 2]
    assert wording.ending(scene.table) == "The match is over. You have lost it together."


def test_bots_build_a_fair_display_and_win_together():
    scenes = [play_round(Scene(game, seed=seed), bots=range(3)) for seed in range(6)]

    assert fmean(scene.scores[0] for scene in scenes) > 14
    assert {standing.place for standing in scenes[0].table.standings} == {1}
