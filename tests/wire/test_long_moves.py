"""A move with more happenings than a view usually holds."""

from cardhall_domain.kit import Scene
from cardhall_domain.rules import Happening
from cardhall_wire import encode_views
from cardhall_wire.records.snapshot import Head, advanced
from tests.support.games import InTurn


class Wordy(InTurn):
    def hand_size(self, setup):
        return 6

    def play(self, state, seat, move, chance):
        after, told = super().play(state, seat, move, chance)
        return after, told + (Happening("counted", seat),) * (21 if state.moves == 1 else 0)


def test_a_long_move_stays_whole_until_eight_later_happenings_have_come():
    scene = Scene(Wordy())
    for _ in range(11):
        scene.plays(scene.table.turns[0].choices[0].first())
    snapshot = cache = None
    shown = []
    for number, decision in enumerate(scene.decisions, 1):
        snapshot = advanced(snapshot, decision.table, Head(number, b""))
        views = encode_views(snapshot, cache)
        cache, told = views.cache, views.of(None).table.happenings
        assert views.table == encode_views(snapshot).table
        assert len(told) <= 8 or views.change is None
        shown += [(told[0].number, told[-1].number)] if told else []

    assert shown == [(1, 1), *((2, last) for last in range(23, 31)), (24, 31), (25, 32)]
