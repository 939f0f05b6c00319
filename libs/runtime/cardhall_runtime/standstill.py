"""Noticing that this process stood still, so that what waited for it is not taken to be new."""

import asyncio

from cardhall_runtime.clock import now_ms

SHORTEST_STANDSTILL_S = 2
CATCHING_UP_S = 2
"""For this long afterwards, a request may be one that was sent meanwhile."""


class Standstill:
    """Call `note_running` several times a second."""

    def __init__(self) -> None:
        self._ran_at: float | None = None
        self._caught_up_at = 0.0
        self._began_ms = 0

    def note_running(self) -> None:
        now = asyncio.get_running_loop().time()
        if self._ran_at is not None and now - self._ran_at >= SHORTEST_STANDSTILL_S:
            if self._ran_at >= self._caught_up_at:  # Or the last one's requests are still unread.
                self._began_ms = now_ms() - round((now - self._ran_at) * 1000)
            self._caught_up_at = now + CATCHING_UP_S
        self._ran_at = now

    def earliest(self, arrived_ms: int) -> int:
        """How early a request that is only now being read may have been sent."""
        if self._ran_at is None:
            return arrived_ms
        self.note_running()  # On waking, a request may be read before any timer rings.
        is_catching_up = self._ran_at < self._caught_up_at
        return min(arrived_ms, self._began_ms) if is_catching_up else arrived_ms
