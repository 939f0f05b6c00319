"""How often one caller may do something, and how much they may have open."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable

import grpc

from cardhall_rpc.errors import HallError

MAX_KEYS = 100_000

_QUOTA_RETRY_MS = 5_000


def too_many_requests(
    retry_after_ms: int, sentence: str = "That is too many requests. Wait a moment, and try again."
) -> HallError:
    code = grpc.StatusCode.RESOURCE_EXHAUSTED
    return HallError(code, "TOO_MANY_REQUESTS", sentence, retry_after_ms=retry_after_ms)


class Tally(Counter[Hashable]):
    """What each key has open. A key that has nothing takes no memory."""

    def release(self, key: Hashable) -> None:
        self[key] -= 1
        if not self[key]:
            del self[key]


class Quota:
    """How many of something each key may hold at once."""

    def __init__(self, most: int, of_what: str) -> None:
        self._most = most
        self._of_what = of_what
        self._held = Tally()

    def take(self, key: Hashable) -> Callable[[], None]:
        """Refuse with TOO_MANY_REQUESTS, or return what gives it back and is safe to repeat."""
        if self._held[key] >= self._most:
            sentence = f"You may have {self._most} {self._of_what} open at once. Close one first."
            raise too_many_requests(_QUOTA_RETRY_MS, sentence)
        self._held[key] += 1
        is_held = True

        def give_back() -> None:
            nonlocal is_held
            if is_held:
                is_held = False
                self._held.release(key)

        return give_back


class RateLimit:
    """A token bucket for each key. Full buckets are forgotten, and the oldest beyond MAX_KEYS."""

    def __init__(self, per_s: float, burst: int) -> None:
        self._interval_s = 1 / per_s
        self._burst_s = burst / per_s
        self._full_at: OrderedDict[Hashable, float] = OrderedDict()

    def charge(self, key: Hashable) -> None:
        """Count one use, or refuse it with TOO_MANY_REQUESTS and the time to wait."""
        now = asyncio.get_running_loop().time()
        full_at = max(self._full_at.get(key, now), now) + self._interval_s
        wait_s = full_at - now - self._burst_s
        if wait_s > 1e-6:
            raise too_many_requests(int(wait_s * 1000) + 1)
        self._store(key, full_at, now)

    def borrow(self, key: Hashable, uses: int) -> float:
        """Count some uses, even beyond the limit. Gives the seconds to wait before making them."""
        now = asyncio.get_running_loop().time()
        full_at = max(self._full_at.get(key, now), now) + uses * self._interval_s
        self._store(key, full_at, now)
        return max(0, full_at - now - self._burst_s)

    def refund(self, key: Hashable) -> None:
        """Take back one use, which turned out not to count."""
        if key in self._full_at:
            self._full_at[key] -= self._interval_s

    def _store(self, key: Hashable, full_at: float, now: float) -> None:
        buckets = self._full_at
        buckets[key] = full_at
        buckets.move_to_end(key)
        while len(buckets) > MAX_KEYS or next(iter(buckets.values())) <= now:
            buckets.popitem(last=False)
