import pytest

from cardhall_domain.games import installed_games
from cardhall_domain.kit import check_laws

LONG_TO_CHECK = ("dou_dizhu", "gin_rummy", "last_card")


@pytest.mark.parametrize("game", list(installed_games()), ids=lambda game: game.name)
def test_every_installed_game_keeps_the_laws(game):
    tally = check_laws(game, matches=1 if game.name in LONG_TO_CHECK else 3)

    assert min(tally.moves, tally.offers_tried, tally.refusals_tried, tally.default_moves) > 0
    assert tally.views_compared > 100


@pytest.mark.slow
@pytest.mark.parametrize("name", LONG_TO_CHECK)
def test_the_longer_games_keep_the_laws_with_other_seats_and_options(name):
    assert check_laws(installed_games().find(name), matches=4, seed=1).matches == 4
