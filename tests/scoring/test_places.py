import random

import pytest

from cardhall_domain.table import Ending, Terms
from cardhall_domain.table import commands as c
from cardhall_scoring.places import Place, final_places, share_pot
from tests.scoring.helpers import Partners, forfeit, in_round
from tests.support.games import InTurn
from tests.support.journal import Journal

RIVALS = Terms("table", InTurn(), 4, {})


def places(text):
    """One word for each seat: its place, with an x if its player left."""
    return {seat: Place("x" in word, int(word[0])) for seat, word in enumerate(text.split())}


@pytest.mark.parametrize(
    ("finish", "paid"),
    [
        ("1", [100]),
        ("1 2", [200, 0]),
        ("1 1 1", [100, 100, 100]),
        ("4 3 2 1", [0, 66, 133, 201]),
        ("1 3 1 3", [200, 0, 200, 0]),
        ("4 1 1 1", [0, 134, 133, 133]),
        ("1 2 3x 4x", [240, 160, 0, 0]),
    ],
)
def test_stakes_of_100_are_paid_out_by_the_seats_beaten(finish, paid):
    assert list(share_pot(100 * len(paid), places(finish), RIVALS).values()) == paid


@pytest.mark.parametrize(
    ("edition", "finish", "paid"),
    [
        (2, "4x 1 3 1", [0, 200, 0, 200]),
        (2, "4x 1 1 1", [0, 134, 133, 133]),
        (2, "4x 2 1 2", [0, 80, 240, 80]),
        (1, "4x 1 3 1", [0, 160, 80, 160]),
    ],
)
def test_a_losing_side_gets_nothing_back_because_a_partner_quit(edition, finish, paid):
    terms = RIVALS._replace(game=Partners(), edition=edition)
    assert list(share_pot(400, places(finish), terms).values()) == paid


def test_any_pot_is_paid_out_whole_and_a_better_place_never_gets_less():
    chance = random.Random(1)
    for _ in range(2_000):
        seats = range(chance.randint(1, 7))
        finish = {n: Place(n > 0 and chance.random() < 0.3, chance.randint(1, 4)) for n in seats}
        pot = chance.choice([1, 2, 7, 100, 10**12]) * len(seats)
        paid = share_pot(pot, finish, RIVALS)
        assert sum(paid.values()) == pot
        assert not any(paid[n] for n in seats if finish[n].out)
        assert all(paid[a] >= paid[b] for a in seats for b in seats if finish[a] < finish[b])


def test_a_leavers_partner_keeps_the_sides_place():
    journal = forfeit(Journal(Partners()).play(until=in_round(2)), "p0").play()
    assert [place.out for place in final_places(journal.table).values()] == [True, *[False] * 3]


def test_when_everyone_leaves_a_seat_that_a_bot_played_still_wins_nothing():
    journal = forfeit(Journal(InTurn(), 3).play(until=in_round(1)), "p0").play(until=in_round(3))
    for player in "p1", "p2":
        journal.run(c.Leave(journal.now, player))
    journal.run(c.Tick(journal.table.seats[1].return_by))
    table = journal.table
    assert table.ending is Ending.ABANDONED
    assert [place.out for place in final_places(table).values()] == [True, False, False]
