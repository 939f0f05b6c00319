"""The hall's time, from what a table server can see of three clocks."""

import pytest

from cardhall_log.clock import Beat
from cardhall_table.ownership.timekeeping import Reading, first_time, next_time

NOW, HOUR = 1_800_000_000_000, 3_600_000
FRESH = Beat(hall_ms=NOW - 700, log_ms=NOW - 700)
STEPS = pytest.mark.parametrize("step", [-HOUR, HOUR])
BUSY_OR_NOT = pytest.mark.parametrize("is_busy", [True, False])


@STEPS
@BUSY_OR_NOT
def test_one_wrong_wall_clock_moves_nothing(step, is_busy):
    assert next_time(Reading(NOW, NOW + step, NOW, FRESH, is_busy)) == NOW
    assert next_time(Reading(NOW, NOW, NOW + step, FRESH, is_busy)) == NOW


@STEPS
def test_when_both_witnesses_disagree_with_it_the_time_creeps_or_in_an_empty_hall_jumps(step):
    reading = Reading(NOW, NOW + step, NOW + step, FRESH, has_live_tables=True)

    assert next_time(reading) == NOW + 50 * step // HOUR
    assert next_time(reading._replace(has_live_tables=False)) == NOW + step


def test_a_server_whose_machine_was_paused_catches_up_with_the_others():
    assert next_time(Reading(NOW - HOUR, NOW - HOUR, NOW, FRESH, True)) == FRESH.hall_ms


@STEPS
@BUSY_OR_NOT
def test_a_server_that_starts_with_a_wrong_clock_takes_the_halls_time(step, is_busy):
    assert first_time(Reading(NOW + step, NOW + step, NOW, FRESH, is_busy)) == NOW
    assert first_time(Reading(NOW + step, NOW + step, NOW, None, is_busy)) == NOW


@STEPS
def test_a_server_that_starts_after_its_whole_machine_was_stepped_takes_the_halls_time(step):
    beat = FRESH._replace(log_ms=FRESH.log_ms + step)

    assert first_time(Reading(NOW + step, NOW + step, NOW + step, beat, True)) == NOW


def test_time_does_not_go_back_when_the_clocks_are_reset_while_the_hall_is_down():
    assert first_time(Reading(0, 0, 0, FRESH, has_live_tables=True)) == FRESH.hall_ms


def test_a_long_outage_is_believed_only_of_two_witnesses():
    assert first_time(Reading(NOW + HOUR, NOW + HOUR, NOW + HOUR, FRESH, True)) == NOW + HOUR
    assert first_time(Reading(NOW, NOW, NOW + HOUR, FRESH, True)) <= NOW + 60_000
