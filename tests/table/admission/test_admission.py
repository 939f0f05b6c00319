from cardhall_table.admission.refusals import Admission


def delays_at(times):
    admission = Admission(iter(times).__next__)
    return [admission.hall_full("it is full.").retry_after_ms for _ in times]


def test_a_few_callers_are_each_told_two_seconds():
    assert set(delays_at(range(0, 10_000, 5))) == {2_000}


def test_a_crowd_is_told_to_come_back_five_hundred_a_second_and_within_thirty_seconds():
    delays = delays_at([0] * 20_000)

    assert delays[:14_001] == list(range(2_000, 30_001, 2))
    assert set(delays[14_001:]) == {30_000}


def test_the_delay_is_short_again_once_the_crowd_has_gone():
    assert delays_at([0] * 20_000 + [30_000])[-1] == 2_000
