"""What the `cardhall admin` commands share: calling a hall as its operator, and printing."""

import asyncio
import getpass
import json
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click
import grpc

from cardhall.v1.accounts_pb2_grpc import AccountServiceStub
from cardhall.v1.lobby_pb2_grpc import LobbyServiceStub
from cardhall.v1.scoring_pb2_grpc import ScoringServiceStub
from cardhall.v1.table_admin_pb2 import ListServersResponse
from cardhall.v1.table_admin_pb2_grpc import TableAdminServiceStub
from cardhall.v1.table_pb2_grpc import TableServiceStub
from cardhall_cli.locate import reach_hall
from cardhall_log import PARTITIONS
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import backoff, retrying
from cardhall_runtime.auth.tokens import Role
from cardhall_tooling import loop
from cardhall_tooling.errors import printable
from cardhall_tooling.hall import Hall

PATIENCE_S = 20
LONG_PATIENCE_S = 120

_STUBS = {
    "lobby": (LobbyServiceStub,),
    "scoring": (ScoringServiceStub, AccountServiceStub),
    "table": (TableAdminServiceStub, TableServiceStub),
}

note_option = click.option("--note", default="", help="Why, for the record.")


class Operator:
    def __init__(self, hall: Hall) -> None:
        self._hall = hall

    async def call(
        self, service: str, rpc: str, request: object, patience_s: float = PATIENCE_S
    ) -> Any:
        """Try again while the service is unavailable."""
        async with self._method(service, rpc) as method:
            return await retrying(lambda: method(request), give_up_after_s=patience_s)

    async def ask_scoring(self, rpc: str, request: object) -> Any:
        return await self.call("scoring", rpc, request)

    async def call_at_length(
        self,
        service: str,
        rpc: str,
        request: object,
        read: Callable[[Any], Awaitable[Any]] = lambda call: call,
    ) -> Any:
        """Like `call`, with no deadline while the service is at work. Pings notice a dead one."""
        give_up_at, delays = time.monotonic() + LONG_PATIENCE_S, backoff()
        async with self._method(service, rpc) as method:
            while True:
                try:
                    return await read(method(request))
                except grpc.aio.AioRpcError as failure:
                    error = HallError.from_rpc(failure)
                    if not error.retryable or time.monotonic() >= give_up_at:
                        raise error from None
                await asyncio.sleep(next(delays))

    @asynccontextmanager
    async def _method(self, service: str, rpc: str) -> AsyncIterator[Callable[[object], Any]]:
        address, token = self._hall.address(service), self._hall.token(login(), Role.OPERATOR)
        async with open_channel(address, self._hall.authorities) as channel:
            stubs = (stub(channel) for stub in _STUBS[service])
            method = next(getattr(stub, rpc) for stub in stubs if hasattr(stub, rpc))
            try:
                yield partial(method, metadata=bearer(token))
            except HallError as error:
                if error.reason != grpc.StatusCode.UNAVAILABLE.name:
                    raise
                cause = error.message.rpartition(": ")[2].rstrip(".")
                sentence = f"The {service} service at {address} cannot be reached: {cause}."
                raise HallError(error.code, error.reason, sentence) from None


@asynccontextmanager
async def operating(data: Path | None, *services: str) -> AsyncIterator[Operator]:
    async with reach_hall(data, services=services) as hall:
        yield Operator(hall)


def call_once(
    data: Path | None, service: str, rpc: str, request: object, patience_s: float = PATIENCE_S
) -> Any:
    async def call() -> Any:
        async with operating(data, service) as operator:
            return await operator.call(service, rpc, request, patience_s)

    return loop.run(call())


def partitions_to_move(listed: ListServersResponse, leaving: str = "") -> int:
    """0 once each partition has one owner, which is not the server at `leaving`."""
    left = sum(x.partitions for x in listed.servers if x.address == leaving)
    taken = sum(x.partitions for x in listed.servers if x.address != leaving)
    # Each server counts by its own roster, so one on the move may be counted by none, or by two.
    return max(left + listed.unowned_partitions, abs(PARTITIONS - taken))


def login() -> str:
    try:
        return re.sub(r"[^!-~]", "_", getpass.getuser())[:64]
    except (KeyError, OSError):  # A container's user may have no name.
        return "operator"


def tidy(argument: str) -> str:
    """Bytes that are not UTF-8 reach us as surrogates, which protobuf will not take."""
    return argument.encode(errors="replace").decode().removeprefix("\ufeff").strip()


def show(described: object | None, *lines: str) -> None:
    """Print the JSON if there is any, and otherwise the lines."""
    click.echo(printable("\n".join(lines)) if described is None else json.dumps(described))
