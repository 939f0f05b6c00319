"""Telling gateways, which cannot reach NATS, who owns each partition."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from cardhall.v1.table_admin_pb2 import WatchOwnersResponse
from cardhall_log import PARTITIONS, RosterReader
from cardhall_runtime.refusals import log_unavailable

_HEARTBEAT_S = 1


class Directory:
    """Call `note_change` whenever the roster's owners change."""

    def __init__(self, checks_shared_tokens: bool) -> None:
        self.roster: RosterReader | None = None
        self._checks_shared_tokens = checks_shared_tokens
        self._changed = asyncio.Event()

    def note_change(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def watch(self) -> AsyncIterator[WatchOwnersResponse]:
        """Ends once this server cannot read the roster, since another may know better."""
        while self.roster and self.roster.is_current:
            changed = self._changed
            yield WatchOwnersResponse(
                addresses=[self.roster.owner_address(each) or "" for each in range(PARTITIONS)],
                checks_shared_tokens=self._checks_shared_tokens,
            )
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _HEARTBEAT_S)
        raise log_unavailable()
