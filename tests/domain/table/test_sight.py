import pytest

from cardhall_domain.games.oh_hell import OhHell
from cardhall_domain.kit import Scene
from cardhall_domain.table import sight_of


def test_a_zone_that_is_not_laid_out_is_named_and_does_not_cut_a_loop_short():
    sight = sight_of(Scene(OhHell(), seats=3).table, 0)

    with pytest.raises(LookupError, match="no zone 'kitty'"):
        list(map(sight.cards, ["trump", "kitty"]))
