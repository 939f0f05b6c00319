"""Noticing that this process was frozen, or too busy to run."""

from collections.abc import Callable

CATCHING_UP_MS = 2_000
"""For this long after a stall, a request may be one that was sent during it."""


class StallDetector:
    """Call `beat` several times a second. A gap of over `stall_ms` between beats is a stall."""

    def __init__(self, now: Callable[[], int], stall_ms: int) -> None:
        self._now = now
        self._stall_ms = stall_ms
        self._beat_at = now()
        self._stall_began_at = 0
        self._stall_ended_at = -CATCHING_UP_MS

    def beat(self) -> None:
        now = self._now()
        if now - self._beat_at > self._stall_ms:
            if not self._is_catching_up():  # Or the last stall's requests are still unread.
                self._stall_began_at = self._beat_at
            self._stall_ended_at = now
        self._beat_at = now

    def stalled_since(self, time: int) -> bool:
        return self._stall_ended_at >= time or self._now() - self._beat_at > self._stall_ms

    def earliest(self, arrived_at: int) -> int:
        """How early a request that is only now being read may have been sent."""
        self.beat()  # On waking, a request may be read before any timer rings.
        return min(arrived_at, self._stall_began_at) if self._is_catching_up() else arrived_at

    def _is_catching_up(self) -> bool:
        return self._beat_at < self._stall_ended_at + CATCHING_UP_MS
