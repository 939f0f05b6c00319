from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from cardhall_cli.disputes.times import read_span, read_zone
from cardhall_tooling.errors import CommandError

BERLIN = ZoneInfo("Europe/Berlin")
FRIDAY_MORNING = datetime(2026, 12, 25, 10, 30, tzinfo=BERLIN)


@pytest.mark.parametrize(
    "text",
    [
        "yesterday 21:00",
        " Yesterday  at about 9 PM ",
        "9pm yesterday",
        "yesterday 9.00pm",
        "yesterday 21.00",
        "yesterday, 9 p.m.",
        "21:00",
        "thursday 9pm",
        "last Thu 21:00",
        "2026-12-24 21:00",
        "2026/12/24 21:00:00",
        "2026-12-24T20:00:00Z",
        "2026-12-24 20:00 UTC",
        "2026-12-24 15:00 -05:00",
        "24 Dec 22:00 GMT+2",
        "24 Dec 9pm CET",
        "24 Dec 9pm",
        "Thu 24 Dec 2026 21:00",
        "December 24th, 2026 9:00 pm",
        "24/12/2026 21:00",
        "12/24/2026 9pm",
        "24.12.2026 21:00",
    ],
)
def test_the_usual_spellings_name_the_same_instant(text):
    evening = datetime(2026, 12, 24, 21, tzinfo=BERLIN)
    assert read_span(text, FRIDAY_MORNING) == (evening, evening)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("today", "2026-12-25"),
        ("last friday", "2026-12-18"),
        ("31 Dec", "2025-12-31"),
        ("2026-01-02", "2026-01-02"),
        ("02/02/2026", "2026-02-02"),
        ("1 July", "2026-07-01"),
    ],
)
def test_a_date_alone_is_the_whole_of_the_latest_such_day(text, day):
    start, end = (each.astimezone(BERLIN) for each in read_span(text, FRIDAY_MORNING))
    assert (f"{start:%F %T}", f"{end:%F %T}") == (f"{day} 00:00:00", f"{day} 23:59:59")


@pytest.mark.parametrize(
    ("zone", "text", "start", "end"),
    [
        ("Europe/Berlin", "2026-10-25 02:30", "10-25 00:30", "10-25 01:30"),  # It came twice.
        ("Europe/Berlin", "25 Oct 2:30 CEST", "10-25 00:30", "10-25 01:30"),
        ("Europe/Berlin", "2026-03-29 02:30", "03-29 00:30", "03-29 01:30"),  # It never came.
        ("Europe/Berlin", "2026-10-25", "10-24 22:00", "10-25 22:59"),
        ("America/Santiago", "2026-04-04", "04-04 03:00", "04-05 03:59"),  # 23:00 came twice.
        ("America/Santiago", "2026-09-06", "09-06 04:00", "09-07 02:59"),  # It had no midnight.
    ],
)
def test_a_change_of_the_clocks_loses_no_instant_that_could_be_meant(zone, text, start, end):
    span = read_span(text, FRIDAY_MORNING.astimezone(ZoneInfo(zone)))
    assert [f"{each.astimezone(UTC):%m-%d %R}" for each in span] == [start, end]


def test_a_time_in_the_repeated_hour_that_has_just_passed_is_todays():
    now = datetime(2026, 10, 25, 2, 10, tzinfo=BERLIN, fold=1)
    assert read_span("2:30", now).start == datetime(2026, 10, 25, 0, 30, tzinfo=UTC)


@pytest.mark.parametrize("text", ["01/02/2026", "1.2.2026 21:00", "1/2 9pm", "01-02-26"])
def test_a_date_that_could_be_either_of_two_is_refused_with_the_fix(text):
    with pytest.raises(CommandError, match=r"could be 1 February or 2 January.*YYYY-MM-DD"):
        read_span(text, FRIDAY_MORNING)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "soon",
        "yesterday 9",
        "2026",
        "Mon 24 Dec",
        "yesterday 24 Dec",
        "30 Feb",
        "9" * 40,
        "25:00",
    ],
)
def test_what_is_no_time_is_refused_with_examples(text):
    with pytest.raises(CommandError, match="yesterday 9pm"):
        read_span(text, FRIDAY_MORNING)


def test_a_zone_is_found_in_any_case_and_never_guessed():
    assert read_zone(" america/new york") == ZoneInfo("America/New_York")
    with pytest.raises(CommandError, match="no time zone"):
        read_zone("../etc")
    with pytest.raises(CommandError, match="--tz"):
        read_span("24 Dec 9pm IST", FRIDAY_MORNING)
