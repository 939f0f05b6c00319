"""Who owns each partition, as a table server tells it. A gateway cannot reach NATS."""

import asyncio
import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import grpc

from cardhall.v1.table_admin_pb2 import WatchOwnersRequest
from cardhall.v1.table_admin_pb2_grpc import TableAdminServiceStub
from cardhall_rpc.channels import bearer
from cardhall_rpc.errors import HallError
from cardhall_runtime.routing import table_dialer
from cardhall_runtime.settings import Settings

if TYPE_CHECKING:
    from cardhall.v1.table_admin_pb2_grpc import TableAdminServiceAsyncStub

_SILENCE_S = 2.5
"""A frozen server is given up before the others evict it."""
_RETRY_S = 0.1
_READY_FOR_S = 4
_UNHEARD_WARNING_S = 10

_log = logging.getLogger(__name__)


class Owners:
    """Keep `run` running. While no server answers, the last news stands."""

    def __init__(self, settings: Settings, token: Callable[[], str]) -> None:
        self._first_address = settings.table_address
        self._token = token
        self._dial = table_dialer(settings)
        self._addresses: Sequence[str] = ()
        self._heard_at = -math.inf
        self.informant: TableAdminServiceAsyncStub | None = None
        """The server that is being followed, and so is known to answer."""
        self._trouble = ""
        self.check_shared_tokens = False

    @property
    def is_current(self) -> bool:
        return time.monotonic() - self._heard_at < _READY_FOR_S

    def address_of(self, partition: int) -> str | None:
        return (self._addresses[partition] or None) if self._addresses else None

    async def run(self) -> None:
        started_at, has_warned, last = time.monotonic(), False, ""
        while True:
            owners = list(set(self._addresses) - {"", self._first_address})
            random.shuffle(owners)
            # The server that has just failed is asked last.
            for address in sorted([self._first_address, *owners], key=lambda x: x == last):
                if await self._follow(address):
                    has_warned, last = False, address
                    break
            unheard_s = time.monotonic() - max(self._heard_at, started_at)
            if unheard_s > _UNHEARD_WARNING_S and not has_warned:
                has_warned = True
                _log.warning(
                    "No table server says who owns the tables. Check CARDHALL_TABLE_ADDRESS",
                    extra={"cause": self._trouble},
                )
            await asyncio.sleep(_RETRY_S)

    async def _follow(self, address: str) -> bool:
        """Until it fails or falls silent. Whether it said anything."""
        loop, has_told = asyncio.get_running_loop(), False
        async with self._dial(address) as channel:
            server = TableAdminServiceStub(channel)
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_SILENCE_S) as silence:
                        metadata = bearer(self._token())
                        async for news in server.WatchOwners(
                            WatchOwnersRequest(), metadata=metadata
                        ):
                            silence.reschedule(loop.time() + _SILENCE_S)
                            if not has_told:
                                _log.info("Learning the owners", extra={"address": address})
                            self._addresses = list(news.addresses)
                            self.check_shared_tokens = news.checks_shared_tokens
                            self._heard_at, has_told = time.monotonic(), True
                            self.informant = server
            except grpc.aio.AioRpcError as error:
                self._trouble = HallError.from_rpc(error).reason
            finally:
                self.informant = None
        return has_told
