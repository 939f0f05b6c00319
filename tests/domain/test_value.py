import pytest

from cardhall_domain.table import Timing
from cardhall_domain.table.state import Seat
from cardhall_domain.value import replacer, shared


def test_replacing_a_field_makes_an_equal_kind_of_value_and_leaves_the_old_one():
    seat = Seat("ann", score=3)

    assert seat._replace(score=0, proxy_move=None, turn=2) == Seat("ann", turn=2)
    assert seat == Seat("ann", score=3)
    with pytest.raises(TypeError, match="scor"):
        seat._replace(scor=1)


def test_a_replacer_takes_its_fields_in_the_order_named_and_keeps_the_rest():
    seat = Seat("ann", score=3, misses=1)

    assert replacer(Seat, "turn", "score")(seat, 2, 0) == Seat("ann", turn=2, misses=1)
    assert seat == Seat("ann", score=3, misses=1)
    with pytest.raises(TypeError, match="Seat has no field 'scor'"):
        replacer(Seat, "turn", "scor")


def test_equal_values_are_shared_only_within_their_type():
    timing = shared(Timing(turn_ms=1_234))

    assert shared(Timing(turn_ms=1_234)) is timing
    assert type(shared(tuple(timing))) is tuple
