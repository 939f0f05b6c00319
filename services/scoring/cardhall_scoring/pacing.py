"""Sharing the event loop."""

import asyncio
import time

_SLICE_S = 0.008
_REST_S = 0.002


class Pacer:
    """Cuts the computations that share it into slices, with a rest for the loop between any two.

    Merely yielding is not enough: a call takes dozens of turns of the loop, and would wait for a
    slice of every computation at each of them.
    """

    def __init__(self) -> None:
        self._turns = asyncio.Lock()
        self.begin()

    def begin(self) -> None:
        self._until = time.monotonic() + _SLICE_S

    def is_due(self) -> bool:
        return time.monotonic() >= self._until

    async def give_way(self) -> None:
        async with self._turns:
            await asyncio.sleep(0)  # uvloop's clock stands still until its next turn.
            await asyncio.sleep(_REST_S)
        self.begin()
