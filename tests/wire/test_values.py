import pytest

from cardhall_domain.rules import Choice
from cardhall_domain.table import clock, state
from cardhall_wire.records.writing import FORMAT
from cardhall_wire.values import choice_from_proto, choice_to_proto


def test_a_choices_amounts_reach_a_client_exactly_or_not_at_all():
    run = Choice("raise", amounts=range(10, 101))

    assert choice_from_proto(choice_to_proto(run)) == run
    with pytest.raises(ValueError, match="rise by 1"):
        choice_to_proto(Choice("raise", amounts=range(10, 101, 10)))


def test_the_numbers_that_replay_depends_on_change_only_with_the_logs_format():
    numbers = state.MISSES_BEFORE_AWAY, state.HAPPENINGS_SHOWN, state.SPENT_HOLDS_KEPT

    assert (FORMAT, *numbers, clock.RECONNECT_MS) == (2, 2, 8, 64, 10_000)
