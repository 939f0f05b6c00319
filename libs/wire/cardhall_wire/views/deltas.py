"""A view as a `Delta`: each serialized part, deflated with the part before it as the dictionary.

A delta is made from the two parts and nothing else, so it can tell nothing that they do not. No
compressor outlives a call, so one delta serves everyone who has the same part before it.
"""

import zlib

from cardhall.v1.gateway_pb2 import Delta
from cardhall.v1.view_pb2 import SeatView, TableView, View

_LEVEL = 9
_MEMORY_LEVEL = 4
_LOOKAHEAD_BYTES = 262
"""How much of its window zlib cannot reach back over."""


def diff(before: bytes, after: bytes) -> bytes:
    # Setting a window up is much of the work, so it is no larger than these two need.
    bits = min((len(before) + len(after) + _LOOKAHEAD_BYTES).bit_length(), zlib.MAX_WBITS)
    deflater = zlib.compressobj(_LEVEL, zlib.DEFLATED, -bits, _MEMORY_LEVEL, zdict=before)
    return deflater.compress(after) + deflater.flush()


def patch(before: bytes, delta: bytes) -> bytes:
    """The reverse of `diff`. An empty delta changes nothing."""
    return zlib.decompressobj(-zlib.MAX_WBITS, before).decompress(delta) if delta else before


class DeltaReader:
    """The client's end of one `watch_deltas`. Its two parts are kept as they came."""

    __slots__ = ("table", "you")

    def __init__(self) -> None:
        self.table = self.you = b""

    def apply(self, delta: Delta) -> None:
        self.table, self.you = patch(self.table, delta.table), patch(self.you, delta.you)

    def view(self) -> View:
        you = SeatView.FromString(self.you) if self.you else None
        return View(table=TableView.FromString(self.table), you=you)
