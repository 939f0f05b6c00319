"""The bytes of one chunk of the archive. They are stored, so what `unpack` does may not change.

A chunk is zlib over its records, each after its length in four bytes, big-endian. A record's
`previous_hash` is random to zlib, and can be worked out from the record before. So in a chunk that
begins with `THINNED` it is stored as zeros, and zeros as that hash: any bytes come back as they
were.

The hash stays in a chunk's first and last records, and in the last before a deal. Those tie down
the ones that are worked out, so a changed record still breaks the chain within its own round.
Records of format 1 are never thinned, since a 0.1.0 replica may read them during an upgrade.
"""

import re
import zlib
from collections.abc import Sequence
from hashlib import sha256

from cardhall_domain.deal import fields, values_in

THINNED = b"\x01"
"""No zlib stream begins with it."""

_VARINT = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
# A record's format, number, time and previous hash, and then the tag of its checkpoint, if any.
_START = re.compile(
    rb"\x08[\x02-\x7f]\x10%b\x18%b\x22\x20(?P<hash>.{32})(?P<deals>\x32)?" % (_VARINT, _VARINT),
    re.DOTALL,
)
_ZEROS = bytes(32)
_LEVEL = 6


class DamagedChunk(Exception):
    """A chunk of the archive is not what `pack` makes."""


def pack(records: Sequence[bytes]) -> bytes:
    stored, links = list(records), _links(records)
    for index, place in links:
        stored[index] = _swapped(records[index], place, records[index - 1])
    return (THINNED if links else b"") + zlib.compress(fields(*stored), _LEVEL)


def unpack(chunk: bytes) -> list[bytes]:
    try:
        records = list(values_in(zlib.decompress(chunk.removeprefix(THINNED))))
    except (zlib.error, ValueError) as error:
        raise DamagedChunk(error) from error
    for index, place in _links(records) if chunk.startswith(THINNED) else ():
        records[index] = _swapped(records[index], place, records[index - 1])
    return records


def _links(records: Sequence[bytes]) -> list[tuple[int, slice]]:
    """The records whose hash need not be stored, and where in each it is."""
    starts = list(map(_START.match, records))
    threes = zip(starts, starts[1:], starts[2:], strict=False)
    return [
        (index, slice(*start.span("hash")))
        for index, (before, start, after) in enumerate(threes, 1)
        if before and start and after and not after["deals"]
    ]


def _swapped(data: bytes, place: slice, before: bytes) -> bytes:
    found, due = data[place], sha256(before).digest()
    other = _ZEROS if found == due else due if found == _ZEROS else found
    return data[: place.start] + other + data[place.stop :]
