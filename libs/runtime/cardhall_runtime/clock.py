"""The hall's time, as this process has it.

It starts from the wall clock and then runs on the monotonic one, so a step of the wall clock does
not move it. A service keeps it equal to the others': see `cardhall_table.ownership.timekeeping`.
"""

import time


def wall_ms() -> int:
    """What this machine says that the time is. It may be wrong, and may jump."""
    return time.time_ns() // 1_000_000


_offset_ns = time.time_ns() - time.monotonic_ns()


def now_ms() -> int:
    """Milliseconds since the epoch."""
    return (time.monotonic_ns() + _offset_ns) // 1_000_000


def adjust(by_ms: int) -> None:
    global _offset_ns  # noqa: PLW0603 - A process has one clock.
    _offset_ns += by_ms * 1_000_000
