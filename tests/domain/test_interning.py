import pytest

from cardhall_domain.interning import shared
from cardhall_domain.table import Timing
from tests.support.journal import Journal


def test_a_table_and_its_parts_cannot_be_changed_in_place():
    table = Journal().play(until=lambda table: table.turns).table

    for part, field in [(table, "at"), (table.seats[0], "score"), (table.round, "moves")]:
        with pytest.raises(AttributeError):
            setattr(part, field, 1)


def test_equal_values_are_shared_only_within_their_type():
    timing = shared(Timing(turn_ms=1_234))

    assert shared(Timing(turn_ms=1_234)) is timing
    assert type(shared(tuple(timing))) is tuple
