"""Replaying a finished round without holding up the rest of scoring."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import grpc

from cardhall_domain.rules import Catalog
from cardhall_domain.table import Terms
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Caller, Role
from cardhall_runtime.refusals import not_now
from cardhall_runtime.time_limit import Overran, report_overrun, time_limit
from cardhall_scoring.pacing import Pacer
from cardhall_scoring.replay.segments import Segment
from cardhall_wire import BadRecord, CannotRead, Replayer, Step
from cardhall_wire.records.checkpoints import terms_from_proto

_Item = TypeVar("_Item")


class Folding:
    def __init__(self, games: Catalog) -> None:
        self._games = games
        # Each computation takes a slice from every turn of the loop, so they go one at a time.
        self._turn = asyncio.Lock()

    def terms(self, segment: Segment, caller: Caller) -> Terms:
        with _explained_to(caller):
            return terms_from_proto(segment.terms, self._games)

    async def steps(self, segment: Segment, caller: Caller) -> list[Step]:
        require_finished(segment)
        replayer = Replayer(self._games, secret=segment.secret, timed=time_limit)
        with _explained_to(caller):
            steps = await self.paced(
                segment, (s for data in segment.records for s in replayer.feed(data))
            )
            if replayer.waiting:
                raise BadRecord(segment.last_version, "its round has no end")
        return steps

    async def paced(self, segment: Segment, items: Iterable[_Item]) -> list[_Item]:
        """Making an item may run the segment's game."""
        made, remaining = [], iter(items)
        async with self._turn:
            pacer = Pacer()
            while (item := in_time(segment, lambda: next(remaining, None))) is not None:
                made.append(item)
                if pacer.is_due():
                    await pacer.give_way()
        return made


def in_time(segment: Segment, compute: Callable[[], _Item]) -> _Item:
    """Refuse the call if this runs the segment's game for too long."""
    try:
        with time_limit(segment.terms.game):
            return compute()
    except Overran:
        report_overrun(segment.terms.table_id, segment.terms.game)
        raise _cannot_read("its game's code ran too long.") from None


def require_finished(segment: Segment) -> None:
    if segment.is_live:
        raise not_now("ROUND_LIVE", f"Round {segment.round} is still being played.")


@contextmanager
def _explained_to(caller: Caller) -> Iterator[None]:
    try:
        yield
    except BadRecord as error:
        # The cause may quote cards that stay private.
        cause = f": {error.cause}" if caller.role is Role.REVIEWER else ""
        sentence = f"The table does not replay at record {error.number}{cause}."
        raise HallError(grpc.StatusCode.DATA_LOSS, "BAD_RECORD", sentence) from None
    except CannotRead as error:
        raise _cannot_read(str(error)) from None


def _cannot_read(cause: str) -> HallError:
    sentence = f"This server cannot replay that table: {cause}"
    return HallError(grpc.StatusCode.UNIMPLEMENTED, "CANNOT_READ", sentence)
