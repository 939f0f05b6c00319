"""Checking what callers send, and refusing it in plain words."""

import base64
import json
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from google.protobuf.message import Message

from cardhall_domain.table.terms import MAX_STAKE, settle_season
from cardhall_log import BadTableId, LogFull, LogUnavailable, parse_table_id
from cardhall_runtime.refusals import bad_request, invalid, log_unavailable

NO_RESULT = "No result is known for that table. One that has just opened appears in a moment."

MAX_MEMO_CHARACTERS = 140

_MAX_TOKEN_CHARACTERS = 400
_END_OF_TIME_MS = 2**62
_WITHOUT_JOINERS = str.maketrans("", "", "\u200c\u200d")  # Some scripts, and emoji, need them.


class Page(NamedTuple):
    size: int
    after: list[Any]
    """The key of the previous page's last row. Empty for the first page."""


@contextmanager
def needing_the_log() -> Iterator[None]:
    try:
        yield
    except LogUnavailable as error:
        raise log_unavailable() from error
    except LogFull as error:
        raise log_unavailable("The hall's log is full, so this change was not made.") from error


def read_table_id(text: str) -> str:
    try:
        return parse_table_id(text).text
    except BadTableId as error:
        raise invalid("BAD_TABLE_ID", str(error)) from None


def read_amount(amount: int) -> int:
    if not 0 < amount <= MAX_STAKE:
        sentence = f"An amount is from 1 to {MAX_STAKE:,} chips, not {amount:,}."
        raise invalid("BAD_AMOUNT", sentence)
    return amount


def read_text(field: str, text: str, shortest: int, longest: int) -> str:
    if not (shortest <= len(text) <= longest and text.isprintable()):
        raise bad_request(f"{field} must be {shortest} to {longest} printable characters.")
    return text


def read_range(request: Message) -> tuple[int, int]:
    """From its `start_time` to its `end_time`, either of which may be absent."""
    start, end = _time(request, "start_time", 0), _time(request, "end_time", _END_OF_TIME_MS)
    if request.HasField("start_time") and start > end:
        raise bad_request("start_time is after end_time.")
    return start, end


def _time(request: Message, field: str, absent: int) -> int:
    if not request.HasField(field):
        return absent
    try:
        return int(getattr(request, field).ToMilliseconds())
    except ValueError:
        raise bad_request(f"{field} is not a time from the year 1 to 9999.") from None


def read_season(text: str) -> str:
    try:
        return settle_season(text)
    except ValueError as error:
        raise bad_request(str(error)) from None


def read_memo(text: str) -> str:
    """In Unicode's form NFC, on one line, with single spaces."""
    memo = " ".join(text.removeprefix("\ufeff").split())
    if len(memo) <= 4 * MAX_MEMO_CHARACTERS:  # Or it is not worth normalising.
        memo = unicodedata.normalize("NFC", memo)
    if len(memo) > MAX_MEMO_CHARACTERS:
        raise bad_request(f"memo may have {MAX_MEMO_CHARACTERS} characters at most.")
    # Not `isprintable`, which refuses any emoji that is newer than this Python.
    if any(unicodedata.category(x) in ("Cc", "Cf") for x in memo.translate(_WITHOUT_JOINERS)):
        raise bad_request("memo cannot hold control characters.")
    return memo


def check_count(field: str, count: int, most: int) -> None:
    if count > most:
        raise bad_request(f"{field} may have {most} entries at most, not {count}.")


def page_token(*key: int | str) -> str:
    return base64.urlsafe_b64encode(json.dumps(key).encode()).decode()


def key_in(token: str) -> Any:
    return json.loads(base64.urlsafe_b64decode(token[:_MAX_TOKEN_CHARACTERS]))


def read_page(size: int, token: str, key: tuple[type, ...], *, usual: int, most: int) -> Page:
    """A size past the limit is cut to it."""
    size = min(size or usual, most)
    if not token:
        return Page(size, [])
    try:
        after = key_in(token)
    except ValueError:
        after = None
    if isinstance(after, list) and tuple(map(type, after)) == key and all(map(_fits, after)):
        return Page(size, after)
    raise bad_request("page_token is not one that this call gave.")


def _fits(part: int | str) -> bool:
    return part.isprintable() if isinstance(part, str) else 0 <= part < 2**62
