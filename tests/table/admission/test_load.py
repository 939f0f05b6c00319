import pytest

from cardhall_table.admission.load import Load


def after(*spells):
    load = Load()
    for count, elapsed_s, cpu_s in spells:
        for _ in range(count):
            load.note(elapsed_s, cpu_s)
    return load.is_overloaded()


SATURATED = (30, 0.2, 0.19)


def test_seconds_of_work_waiting_behind_our_own_work_are_overload():
    assert after(SATURATED)


@pytest.mark.parametrize(
    "spell",
    [
        pytest.param((300, 0.105, 0.1), id="keeping up with nothing to spare"),
        pytest.param((300, 0.12, 0.07), id="still somewhat behind"),
    ],
)
def test_overload_lasts_until_there_is_room_to_spare(spell):
    assert after(SATURATED, spell)
    assert not after(spell)


@pytest.mark.parametrize(
    "spells",
    [
        pytest.param([(100, 0.102, 0.08)], id="busy but keeping up"),
        pytest.param([(100, 0.3, 0.02)], id="starved by other processes"),
        pytest.param([(50, 0.101, 0.06), (1, 5.0, 5.0)], id="one long pause"),
        pytest.param([SATURATED, (80, 0.101, 0.07)], id="recovered"),
        pytest.param([SATURATED, (30, 0.3, 0.02)], id="relieved of its own work"),
    ],
)
def test_other_kinds_of_slowness_are_not(spells):
    assert not after(*spells)


@pytest.mark.parametrize(("records", "wasted", "expected"), [(10, 5_000, False), (900, 100, True)])
def test_only_work_that_the_hall_accepts_makes_it_overloaded(records, wasted, expected):
    load = Load()

    for _ in range(30):
        load.note(0.2, 0.19, records, wasted)

    assert load.is_overloaded() is expected
