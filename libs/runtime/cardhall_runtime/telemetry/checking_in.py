"""How the other services keep in touch with a table server: its time, for their troubles."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

import grpc

from cardhall.v1 import table_admin_pb2 as pb
from cardhall.v1.table_admin_pb2_grpc import TableAdminServiceStub
from cardhall_rpc.channels import bearer, open_channel
from cardhall_runtime import clock
from cardhall_runtime.auth.token_keys import TokenKeys
from cardhall_runtime.auth.tokens import ServiceToken, Tokens
from cardhall_runtime.dozing import doze
from cardhall_runtime.settings import Settings
from cardhall_runtime.tasks import running
from cardhall_runtime.telemetry import troubles

MAX_SKEW_MS = 10_000
"""A wall clock that is further than this from the hall's time is reported."""

_INTERVAL_S = 1
_FIRST_INTERVAL_S = 0.1
_PATIENCE_S = 1
_CLOSE_ENOUGH_MS = 20
_UNHEARD_WARNING_S = 60

_log = logging.getLogger(__name__)


def skew_of(whose: str, its_ms: int) -> str:
    """A sentence about a clock that is wrong, or ""."""
    ahead_ms = its_ms - clock.now_ms()
    if abs(ahead_ms) <= MAX_SKEW_MS:
        return ""
    amount = timedelta(seconds=round(abs(ahead_ms) / 1000))
    return f"{whose} is {amount} {'ahead of' if ahead_ms > 0 else 'behind'} the hall's time."


def report_skew(*others: str) -> None:
    """Of this machine's wall clock, and `skew_of` any others."""
    if sentence := " ".join(filter(None, (skew_of("Its wall clock", clock.wall_ms()), *others))):
        troubles.report(troubles.Kind.CLOCK_SKEW, sentence, for_s=10)
    else:
        troubles.clear(troubles.Kind.CLOCK_SKEW)


def own_troubles(service: str, address: str) -> list[pb.Trouble]:
    return [
        pb.Trouble(service=service, address=address, kind=kind, sentence=sentence)
        for kind, sentence in troubles.current().items()
    ]


@asynccontextmanager
async def checking_in(service: str, settings: Settings) -> AsyncIterator[None]:
    """While no table server answers, the process runs on by its own clock."""
    async with open_channel(settings.table_address, settings.authorities) as channel:
        contact = _Contact(service, settings, channel)
        await contact.check_in()
        async with running(contact.run()):
            yield


class _Contact:
    def __init__(self, service: str, settings: Settings, channel: grpc.aio.Channel) -> None:
        self._service = service
        self._address = settings.advertise or _named_by_host(settings.listen)
        self._tables = TableAdminServiceStub(channel)
        self._token = ServiceToken(Tokens(TokenKeys.of_service(settings)), service)
        self._has_time = False
        self._has_reported = False

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        warn_at = loop.time() + _UNHEARD_WARNING_S
        while True:
            await asyncio.sleep(_INTERVAL_S if self._has_time else _FIRST_INTERVAL_S)
            if await self.check_in():
                warn_at = loop.time() + _UNHEARD_WARNING_S
                if not self._has_reported:
                    await doze()
            elif loop.time() > warn_at:
                _log.warning("No table server gives the time. Check CARDHALL_TABLE_ADDRESS")
                warn_at = float("inf")

    async def check_in(self) -> bool:
        try:
            await self._take_the_time()
            report_skew()
            await self._report()
        except grpc.aio.AioRpcError:
            report_skew()
            return False
        return True

    async def _take_the_time(self) -> None:
        asked_at = clock.now_ms()
        told = (await self._tables.GetTime(pb.GetTimeRequest(), timeout=_PATIENCE_S)).time
        # It was true at some moment during the call, so only a time outside that span is news.
        told_ms = told.ToMilliseconds()
        error_ms = told_ms - min(max(told_ms, asked_at), clock.now_ms())
        if abs(error_ms) > _CLOSE_ENOUGH_MS:
            clock.adjust(error_ms)
        self._has_time = True

    async def _report(self) -> None:
        standing = own_troubles(self._service, self._address)
        if standing or self._has_reported:
            request = pb.ReportTroublesRequest(
                service=self._service, address=self._address, troubles=standing
            )
            await self._tables.ReportTroubles(
                request, metadata=bearer(self._token()), timeout=_PATIENCE_S
            )
            self._has_reported = bool(standing)


def _named_by_host(listen: str) -> str:
    host, _, port = listen.rpartition(":")
    return f"{socket.gethostname()}:{port}" if host in ("0.0.0.0", "[::]") else listen
