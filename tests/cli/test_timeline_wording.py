from datetime import UTC

from cardhall.v1.replay_pb2 import GetHistoryResponse
from cardhall_cli.disputes.timeline import TimelineFormatter
from cardhall_domain.games import installed_games
from cardhall_domain.table import Ending
from cardhall_domain.table import commands as c
from cardhall_wire import replay
from cardhall_wire.views.timeline import timeline
from cardhall_wire.views.viewer import Viewer
from tests.support.journal import Journal


def fireworks_after_a_hint(viewer):
    """The turn that was answered, the hint, and the timeline in words."""
    journal = Journal("fireworks").play(until=lambda table: table.turns)
    (turn,) = journal.table.turns
    hint = turn.choices[0].first()
    journal.run(c.Act(journal.now, f"p{turn.seat}", turn.number, hint))
    journal.run(c.End(journal.now, Ending.OPERATOR))
    steps = replay(journal.records, installed_games())
    history = GetHistoryResponse(moments=timeline(steps, viewer))
    return turn, hint, "\n".join(TimelineFormatter(UTC).lines(history))


def test_a_move_at_a_seat_names_both_seats():
    turn, hint, told = fireworks_after_a_hint(Viewer(sees_all=True))

    assert f"p{turn.seat} told p{hint.target} that" in told


def test_a_deal_lists_each_hand_that_the_reader_saw_once():
    for viewer, times in (Viewer(sees_all=True), [1, 1, 1]), (Viewer("p1"), [1, 0, 1]):
        *_, told = fireworks_after_a_hint(viewer)
        assert [told.count(f"p{seat}'s hand:") for seat in range(3)] == times


def test_a_deal_leaves_out_a_zone_that_starts_empty() -> None:
    journal = Journal("hearts").play(until=lambda table: table.turns)
    journal.run(c.End(journal.now, Ending.OPERATOR))
    steps = replay(journal.records, installed_games())
    history = GetHistoryResponse(moments=timeline(steps, Viewer("p0")))
    deal = next(moment for moment in history.moments if moment.zones)
    deal.zones.add(name="secret bid", seat=0)

    told = "\n".join(TimelineFormatter(UTC).lines(history))

    assert "p0's hand:" in told
    assert "secret bid" not in told
