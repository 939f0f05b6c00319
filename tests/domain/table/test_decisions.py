"""A waiting seat whose choices another seat changes."""

from cardhall_domain.kit import Scene
from cardhall_domain.rules import Choice
from tests.support.games import AllAtOnce


class SecondThoughts(AllAtOnce):
    """Once seat 0 has played, seat 1 must also name a word."""

    def choices(self, state, seat):
        words = ("yes", "no") if seat == 1 and state.played[0] else ()
        return (Choice("play", state.hands[seat], words=words),)


def after_a_late_move(edition):
    scene = Scene(SecondThoughts(), seats=3)
    table = scene.table._replace(terms=scene.table.terms._replace(edition=edition))
    scene.decisions[-1] = scene.decisions[-1]._replace(table=table)
    scene.wait(29_000)
    scene.plays(scene.table.turns[0].choices[0].first())
    return [(turn.number, turn.deadline - scene.now) for turn in scene.table.turns]


def test_a_new_decision_gets_a_new_turn_and_a_fresh_clock_and_other_seats_keep_theirs():
    assert after_a_late_move(edition=2) == [(2, 30_000), (1, 1_000)]


def test_a_table_of_the_first_edition_keeps_the_old_clock():
    assert after_a_late_move(edition=1) == [(1, 1_000), (1, 1_000)]
