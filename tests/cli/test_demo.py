import json

import pytest

from cardhall_cli.commands import demo
from cardhall_cli.terminal.console import Console
from cardhall_client import View
from cardhall_domain.games import installed_games
from cardhall_domain.rules import Move
from tests.support.cli import cardhall, complaint


@pytest.mark.slow
def test_the_demo_shows_a_match_on_a_hall_of_its_own_and_leaves_nothing_behind(tmp_path):
    finished = cardhall("demo", cwd=tmp_path, env={"TMPDIR": str(tmp_path)})

    assert (finished.returncode, finished.stderr) == (0, "")
    for words in ("Round 2", "took the trick", "12 proved", "it matches the stored result"):
        assert words in finished.stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize("game", list(installed_games()), ids=lambda game: game.name)
def test_the_demo_plays_any_game_and_replays_it(game, brisk_hall):
    finished = cardhall("demo", "--game", game.name, "--json", "--data", brisk_hall.folder.path)

    assert (finished.returncode, finished.stderr) == (0, "")
    outcome = json.loads(finished.stdout.splitlines()[-1])
    assert outcome["replay_matches"] is True
    assert outcome["table_id"] and len(outcome["scores"]) == game.usual_seats
    assert len(outcome["stacks"]) == (game.usual_seats if game.cash else 0)
    assert outcome["deals"].keys() <= {"proved", "partly proved"} and outcome["deals"]


@pytest.mark.slow
async def test_the_demo_ends_when_one_player_has_won_every_chip(brisk_hall, monkeypatch):
    def all_in(view):
        boldest = view.choices[-1]
        return Move(boldest.verb, amount=boldest.amounts[-1] if boldest.amounts else 0)

    monkeypatch.setattr(View, "suggest", all_in)
    monkeypatch.setattr(demo, "_ROUNDS", 50)
    holdem = installed_games().find("holdem")

    outcome = await demo._demonstrate(holdem, brisk_hall.folder.path, Console(quiet=True))

    assert outcome.replay_matches
    assert sum(score > 0 for score in outcome.scores) == 1


def test_an_unknown_game_is_refused_with_the_list_of_games():
    assert "The games are: " in complaint(cardhall("demo", "--game", "snap"))
