"""Turning new tables away, so that their asking again leaves room for the tables in play."""

from collections.abc import Callable

from grpc import StatusCode

from cardhall_rpc.errors import HallError
from cardhall_runtime.telemetry import troubles

_SHORTEST_DELAY_MS = 2_000
_LONGEST_DELAY_MS = 30_000
_MS_BETWEEN_RETURNS = 2


class Admission:
    """Gives each caller a later time to come back than the last, up to the longest delay."""

    def __init__(self, now: Callable[[], int]) -> None:
        self._now = now
        self._last_return = 0

    def hall_full(self, cause: str) -> HallError:
        """The cause is for the operator."""
        troubles.report(troubles.Kind.HALL_FULL, f"New tables are being refused: {cause}")
        now = self._now()
        next_free_ms = self._last_return + _MS_BETWEEN_RETURNS - now
        delay_ms = min(max(_SHORTEST_DELAY_MS, next_free_ms), _LONGEST_DELAY_MS)
        self._last_return = now + delay_ms
        sentence = "The hall cannot take another table just now. Try again shortly."
        return HallError(
            StatusCode.RESOURCE_EXHAUSTED, "HALL_FULL", sentence, retry_after_ms=delay_ms
        )
