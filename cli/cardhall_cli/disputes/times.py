"""Times as people type and read them."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import click
import tzlocal
from dateutil import parser
from google.protobuf.timestamp_pb2 import Timestamp

from cardhall_tooling.errors import CommandError

_MAX_CHARACTERS = 100
_YEARS = range(1971, 3000)
_WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
_NAMED_DAY = re.compile(
    r"\b(TODAY|YESTERDAY|(?:LAST )?(MON|TUE|WED|THU|FRI|SAT|SUN)(?:S|RS|NES|UR)?(?:DAY)?)\b,?"
)
_RESPELLINGS = (
    (r"\b(AT|ABOUT|AROUND)\b", " "),
    (r"\bNOON\b", "12:00"),
    (r"([AP])\.M\b\.?", r"\1M"),
    (r"(?<![\d.:])(\d{1,2})\.(\d\d)(?= ?[AP]M)", r"\1:\2"),
    (r"(?<= )(\d{1,2})\.(\d\d)$", r"\1:\2"),
    (r"\b(UTC|GMT)(?=[+-]\d)", ""),  # dateutil would read GMT+1 as an hour behind.
)
# Whatever comes out the same with either default was typed. Both years have a 29 February.
_DEFAULTS = datetime(2000, 1, 1, 0, tzinfo=UTC), datetime(2004, 3, 3, 1, tzinfo=UTC)


class Span(NamedTuple):
    """An instant, or the whole day that a date without a time stands for.

    A time that a change of the clocks repeats or skips spans both instants that it could mean.
    They are in UTC, because Python adds and compares times of one zone as if by the wall clock.
    """

    start: datetime
    end: datetime


def zone_option(command: Callable[..., None]) -> Callable[..., None]:
    return click.option(
        "--tz",
        "zone",
        metavar="ZONE",
        callback=lambda _context, _option, name: read_zone(name),
        help="The time zone to read and show times in, such as Europe/Berlin. Yours by default.",
    )(command)


def read_zone(name: str | None) -> tzinfo:
    if name is None:
        try:
            return tzlocal.get_localzone()
        except (ZoneInfoNotFoundError, ValueError):
            raise CommandError("Your time zone is not known here. Name it with --tz.") from None
    wanted = name.strip().replace(" ", "_").lower()
    for known in available_timezones():
        if known.lower() == wanted:
            return ZoneInfo(known)
    raise CommandError(f"There is no time zone {name[:50]!r}. One looks like Europe/Berlin.")


def read_span(text: str, now: datetime) -> Span:
    """In the zone of `now`. A missing day or year is the latest that is not in the future."""
    try:
        return _span(text, now)
    except (ValueError, ArithmeticError):
        raise CommandError(
            f"Cannot read {text[:_MAX_CHARACTERS]!r} as a time. "
            "Write it like 'yesterday 9pm', '24 Dec 21:00' or '2026-12-24 21:00'."
        ) from None


def local(stamp: Timestamp, zone: tzinfo) -> datetime:
    return stamp.ToDatetime(UTC).astimezone(zone)


def day_of(moment: datetime) -> str:
    return f"{moment:%a} {moment.day} {moment:%b %Y}"


def clock_of(moment: datetime, pattern: str) -> str:
    """With the zone's name, if the clocks show this time twice."""
    is_repeated = moment.replace(fold=0).utcoffset() != moment.replace(fold=1).utcoffset()
    return moment.strftime(f"{pattern} %Z" if is_repeated else pattern)


def _span(text: str, now: datetime) -> Span:
    words = " ".join(text.replace("\ufeff", "").upper().split())
    if not 0 < len(words) <= _MAX_CHARACTERS:
        raise ValueError(text)
    if words == "NOW":
        return Span(now.astimezone(UTC), now.astimezone(UTC))
    for pattern, replacement in _RESPELLINGS:
        words = re.sub(pattern, replacement, words)
    named = _NAMED_DAY.search(words)
    words = _NAMED_DAY.sub("", words, count=1).strip()
    typed, given = _parse(words, now) if words else (now, set())
    if "day" in given and "month" in given:
        day = _latest_date(typed, now) if "year" not in given else typed.date()
        if named and named[2] != _WEEKDAYS[day.weekday()]:
            raise ValueError(text)
    elif given - {"hour"} or not (named or given):
        raise ValueError(text)
    elif named:
        day = _named_date(named, now.date())
    else:
        today = now.astimezone(typed.tzinfo).date()
        day = today - timedelta(_instants(today, typed.timetz()).start > now)
    if day.year not in _YEARS:
        raise ValueError(text)
    if "hour" in given:
        return _instants(day, typed.timetz())
    start, next_start = (datetime.combine(x, time(), now.tzinfo) for x in (day, day + timedelta(1)))
    return Span(start.astimezone(UTC), next_start.astimezone(UTC) - timedelta.resolution)


def _instants(day: date, clock: time) -> Span:
    meant = (datetime.combine(day, clock.replace(fold=fold)).astimezone(UTC) for fold in (0, 1))
    return Span(*sorted(meant))


def _parse(words: str, now: datetime) -> tuple[datetime, set[str]]:
    """What dateutil makes of the words, and which of its fields they gave."""
    parse = partial(parser.parse, words, tzinfos=partial(_zone_named, now))
    one, other = (parse(default=default.replace(tzinfo=None)) for default in _DEFAULTS)
    swapped = parse(default=_DEFAULTS[0].replace(tzinfo=None), dayfirst=True)
    if swapped.date() != one.date() and not re.search(r"(^| )\d{4}[-/.]?\d\d?[-/.]?\d", words):
        raise CommandError(
            f"{words.lower()!r} could be {swapped.day} {swapped:%B} or {one.day} {one:%B}. "
            f"Name the month, as in '{swapped.day} {swapped:%b}', or write YYYY-MM-DD."
        )
    fields = "year", "month", "day", "hour"
    return one, {field for field in fields if getattr(one, field) == getattr(other, field)}


def _zone_named(now: datetime, name: str | None, offset_s: int | None) -> tzinfo | None:
    if offset_s is not None:
        return timezone(timedelta(seconds=offset_s))
    seasons = (now + timedelta(days) for days in (0, -91, -182, -273))
    if name not in (None, *(each.tzname() for each in seasons)):
        raise CommandError(f"{name!r} is no offset. Write one like +01:00, or name a zone in --tz.")
    return now.tzinfo


def _latest_date(typed: datetime, now: datetime) -> date:
    is_ahead = (typed.month, typed.day) > (now.month, now.day)
    return date(now.year - is_ahead, typed.month, typed.day)


def _named_date(named: re.Match[str], today: date) -> date:
    if not named[2]:
        return today - timedelta(named[1] == "YESTERDAY")
    days_ago = (today.weekday() - _WEEKDAYS.index(named[2])) % 7
    return today - timedelta(days_ago or 7 * named[1].startswith("LAST"))
