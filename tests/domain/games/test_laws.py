import pytest

from cardhall_domain.games import installed_games
from cardhall_domain.kit import check_laws


@pytest.mark.parametrize("game", list(installed_games()), ids=lambda game: game.name)
def test_every_installed_game_keeps_the_laws(game):
    tally = check_laws(game, matches=3)

    assert min(tally.moves, tally.offers_tried, tally.refusals_tried, tally.default_moves) > 0
    assert tally.views_compared > 100
