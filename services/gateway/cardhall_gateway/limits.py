"""What one socket may do, and the codes that it is closed with."""

from enum import IntEnum

MAX_FRAME_BYTES = 16 * 1024
MAX_TABLE_CALL_BYTES = 1024
"""Many players' calls share a link's batch."""
MAX_OPEN_CALLS = 32
MAX_WATCHES = 16
MAX_REFUSALS_PER_S = 100
MAX_UNREAD_ANSWERS = 256
SEND_BUFFER_BYTES = 16 * 1024
"""Unsent bytes, in the process and again in the kernel, beyond which views start to be skipped."""

# In turns of a sweep that comes once a second, so each falls up to a second earlier.
HEARTBEAT_AFTER_S = 3
CLOCK_EVERY_S = 30
"""A heartbeat comes this often however busy the socket, since deltas do not tell the time."""
PING_AFTER_S = 4
GIVE_UP_AFTER_S = 9


class CloseCode(IntEnum):
    TOO_LARGE = 1009
    STOPPING = 1012
    FULL = 1013
    BAD_FRAME = 4400
    NO_TOKEN = 4401
    SILENT = 4408
    FLOODING = 4429
