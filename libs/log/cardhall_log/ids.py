"""Table ids: two decimal digits of partition, a hyphen, then time and chance in base 32."""

import hashlib
import re
from typing import NamedTuple

PARTITIONS = 64

_DIGITS = "0123456789abcdefghijklmnopqrstuv"
_TIME_DIGITS = 9
_CHANCE_DIGITS = 13
_MIN_ENTROPY_BYTES = 8
_MAX_TEXT_LENGTH = 128
_ID = re.compile(rf"([0-9]{{2}})-([0-9a-v]{{{_TIME_DIGITS}}})[0-9a-v]{{{_CHANCE_DIGITS}}}")
_PARTITION_OF = {f"{partition:02}-": partition for partition in range(PARTITIONS)}


class BadTableId(ValueError):
    """The text is not a table id. The message never repeats it."""


class TableId(NamedTuple):
    text: str
    partition: int
    created_at: int


def new_table_id(now_ms: int, entropy: bytes) -> str:
    """Make the id that this time and these random bytes (eight or more) stand for."""
    if not 0 <= now_ms < 32**_TIME_DIGITS:
        raise ValueError(f"{now_ms} is not a time in milliseconds since the epoch")
    if len(entropy) < _MIN_ENTROPY_BYTES:
        raise ValueError(f"a table id needs at least {_MIN_ENTROPY_BYTES} bytes of entropy")
    # Hashing lets every byte count, and spreads even similar inputs over the partitions.
    chance, partition = divmod(int.from_bytes(hashlib.sha256(entropy).digest()), PARTITIONS)
    return f"{partition:02}-{_base32(now_ms, _TIME_DIGITS)}{_base32(chance, _CHANCE_DIGITS)}"


def least_table_id(partition: int, created_at: int) -> str:
    """A partition's ids sort by time, and only those made earlier come before this one."""
    return f"{partition:02}-{_base32(created_at, _TIME_DIGITS)}{_base32(0, _CHANCE_DIGITS)}"


def parse_table_id(text: str) -> TableId:
    """Read an id in any letter case. The result's `text` is safe to put in a subject."""
    if len(text) <= _MAX_TEXT_LENGTH:
        found = _ID.fullmatch(text.removeprefix("\ufeff").strip().lower())
        if found and (partition := int(found[1])) < PARTITIONS:
            return TableId(found[0], partition, int(found[2], 32))
    raise BadTableId("That is not a table id. One looks like 07-1jdb0q3k8c5t0m2vhe91ra.")


def partition_of(text: str) -> int:
    """Quicker than `parse_table_id`, but text that only begins like an id may pass."""
    partition = _PARTITION_OF.get(text[:3])
    return parse_table_id(text).partition if partition is None else partition


def canonical(text: str) -> str:
    """Quicker than `parse_table_id` for an id that is spelt as it was made."""
    return text if _ID.fullmatch(text) and text[:3] in _PARTITION_OF else parse_table_id(text).text


def _base32(number: int, digits: int) -> str:
    return "".join(_DIGITS[number >> 5 * place & 31] for place in reversed(range(digits)))
