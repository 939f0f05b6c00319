"""Making a serialized message out of serialized parts.

Serialized messages that are run together read as one merged message. So a message is its parts
joined, and a part that has not changed need not be serialized again.
"""

_LENGTH_DELIMITED = 2


def tag(field_number: int) -> bytes:
    """What begins a field that holds a message or bytes."""
    return _varint(field_number << 3 | _LENGTH_DELIMITED)


def field(tag: bytes, content: bytes) -> bytes:
    try:
        return tag + _LENGTHS[len(content)] + content
    except IndexError:
        return tag + _varint(len(content)) + content


def content_of(field: bytes) -> bytes:
    """The reverse of `field`, for a tag of one byte."""
    return field[2:] if field[1] < 0x80 else field[_extent(field)[0] :]


def after_first(fields: bytes) -> bytes:
    """Some fields with tags of one byte, less the first."""
    return fields[2 + fields[1] :] if fields[1] < 0x80 else fields[sum(_extent(fields)) :]


def _varint(number: int) -> bytes:
    return (
        bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
    )


_LENGTHS = [_varint(length) for length in range(4_096)]


def _extent(fields: bytes) -> tuple[int, int]:
    """Where the first field's content starts, and its length."""
    end = next(n for n in range(1, len(fields)) if fields[n] < 0x80)
    return end + 1, sum((byte & 0x7F) << 7 * n for n, byte in enumerate(fields[1 : end + 1]))
