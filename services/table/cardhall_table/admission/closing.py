"""Closing the hall to new tables. It is kept in NATS, so it holds for every server."""

import asyncio
import itertools
from contextlib import suppress
from typing import NoReturn

from cardhall.v1.table_admin_pb2 import Closure
from cardhall_log import JetStreamLog, LogConflict, LogFull, LogUnavailable
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Caller
from cardhall_runtime.clock import now_ms
from cardhall_runtime.dozing import doze
from cardhall_runtime.refusals import HALL_CLOSED, bad_request, log_unavailable, not_now
from cardhall_table.ownership import operations

MAX_MESSAGE_CHARACTERS = 200
USUAL_MESSAGE = "The hall is closed for now. Please come back later."

_POLL_S = 1
_JOINERS = dict.fromkeys([0x200C, 0x200D])
"""Python calls these unprintable, but some scripts and emoji need them."""


class Closing:
    """Its calls raise HallError."""

    def __init__(self, log: JetStreamLog) -> None:
        self._log = log
        self._stored = log.closure()
        self._reads = itertools.count()
        self._newest = -1, False

    def is_closed(self) -> bool:
        """As last read."""
        return self._newest[1]

    async def read(self) -> Closure | None:
        return (await self._read())[0]

    async def require_open(self) -> None:
        if closure := await self.read():
            raise not_now(HALL_CLOSED, closure.message)

    async def close(self, caller: Caller, typed: str) -> Closure:
        wanted = Closure(message=_settled(typed), operator_id=caller.player_id)
        wanted.at.FromMilliseconds(now_ms())
        closure, revision = await self._read()
        if closure and closure.message == wanted.message:
            return closure
        detail = wanted.message.translate(_JOINERS)
        await operations.record(self._log, caller, "CloseHall", "hall", detail)
        await self._write(wanted, revision)
        return wanted

    async def open(self, caller: Caller) -> None:
        closure, revision = await self._read()
        if closure:
            await operations.record(self._log, caller, "OpenHall", "hall", "")
            await self._write(Closure(), revision)

    async def run(self) -> NoReturn:
        while True:
            with suppress(HallError):
                await self.read()
            await asyncio.sleep(_POLL_S)
            await doze()

    async def _read(self) -> tuple[Closure | None, int]:
        number = next(self._reads)
        try:
            data, revision = await self._stored.read()
        except LogUnavailable:
            raise log_unavailable() from None
        # A slow answer from before a reopening must not end the tables opened since.
        self._newest = max(self._newest, (number, bool(data)))
        return Closure.FromString(data) if data else None, revision

    async def _write(self, closure: Closure, revision: int) -> None:
        try:
            await self._stored.write(closure.SerializeToString(), revision)
        except (LogConflict, LogFull, LogUnavailable):
            raise log_unavailable() from None
        await self._read()


def _settled(typed: str) -> str:
    message = " ".join(typed.removeprefix("\ufeff").split())
    if len(message) > MAX_MESSAGE_CHARACTERS:
        limit = MAX_MESSAGE_CHARACTERS
        raise bad_request(f"The message has {len(message):,} characters, and may have {limit}.")
    for character in message.translate(_JOINERS):
        if not character.isprintable():
            raise bad_request(f"The message holds U+{ord(character):04X}, which is not printable.")
    return message or USUAL_MESSAGE
