"""Whether the hall is closed. Table servers enforce it; the lobby asks so as to refuse early."""

import time
from collections.abc import Sequence
from contextlib import suppress

from cardhall_lobby.batching import Batcher
from cardhall_lobby.peers import Tables
from cardhall_rpc.errors import HallError
from cardhall_runtime.refusals import HALL_CLOSED, not_now

_FRESH_S = 1


class Closure:
    def __init__(self, tables: Tables) -> None:
        self.message = ""
        """As last heard, which stands while no table server answers. Empty for an open hall."""
        self._tables = tables
        self._trusted_until = 0.0
        self._asking = Batcher(self._ask)

    @property
    def refusal(self) -> HallError | None:
        return not_now(HALL_CLOSED, self.message) if self.message else None

    async def check(self) -> HallError | None:
        """`refusal`, up to date. It is never stale for one who comes just after a reopening."""
        if time.monotonic() >= self._trusted_until:
            await self._asking.submit(None)
        return self.refusal

    async def require_open(self) -> None:
        if refusal := await self.check():
            raise refusal

    async def _ask(self, askers: Sequence[None]) -> Sequence[None]:
        if time.monotonic() >= self._trusted_until:
            with suppress(HallError):
                self.message = await self._tables.closed_message()
                if self.message:
                    return askers
            self._trusted_until = time.monotonic() + _FRESH_S
        return askers
