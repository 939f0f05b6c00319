"""What all of a client's players share: channels, links, and the work in the background."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import grpc

from cardhall.v1.accounts_pb2_grpc import AccountServiceStub
from cardhall.v1.feed_pb2_grpc import FeedServiceStub
from cardhall.v1.lobby_pb2_grpc import LobbyServiceStub
from cardhall.v1.receipt_pb2 import Receipt
from cardhall.v1.replay_pb2_grpc import ReplayServiceStub
from cardhall.v1.scoring_pb2_grpc import ScoringServiceStub
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.errors import HallError
from cardhall_rpc.link import Link
from cardhall_rpc.retry import backoff, retrying

# Short, so that the client adds little to the pause when a table changes servers.
_LONGEST_DELAY_S = 0.4

FindReceipt: TypeAlias = Callable[[str, int], Receipt | None]
_Reply = TypeVar("_Reply")


def delays() -> Iterator[float]:
    return backoff(longest_s=_LONGEST_DELAY_S)


def is_refused_token(error: HallError) -> bool:
    return error.code is grpc.StatusCode.UNAUTHENTICATED or error.reason == "BANNED"


class Line(NamedTuple):
    """One stream to one table server, and the token that opened it."""

    link: Link
    opened_with: str

    def may_retry(self, error: HallError, token: str) -> bool:
        # A stream refused for one player's token says nothing of the others who were on it.
        is_anothers = self.link.is_broken and token != self.opened_with
        return error.retryable or (is_anothers and is_refused_token(error))


class Connection:
    def __init__(
        self,
        lobby: str,
        tables: Sequence[str],
        scoring: str,
        authorities: bytes | None,
        patience_s: float,
        find_receipt: FindReceipt | None,
    ) -> None:
        self._channels = [open_channel(each, authorities) for each in (lobby, scoring, *tables)]
        to_lobby, to_scoring, *to_tables = self._channels
        self.lobby = LobbyServiceStub(to_lobby)
        self.scoring = ScoringServiceStub(to_scoring)
        self.accounts = AccountServiceStub(to_scoring)
        self.replay = ReplayServiceStub(to_scoring)
        self.feed = FeedServiceStub(to_scoring)
        self.patience_s = patience_s
        self.is_closed = False
        self.find_receipt = find_receipt
        self.on_close: set[Callable[[], None]] = set()
        self._table_servers = to_tables
        self._current = 0
        self._lines: dict[int, Line] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def line(self, token: str) -> Line:
        """The open stream or, once that has broken, a new one to the next table server."""
        if (line := self._lines.get(self._current)) and line.link.is_broken:
            self.pass_over(line)
        if self._current not in self._lines:
            link = Link(self._table_servers[self._current], lambda: token)
            self._lines[self._current] = Line(link, token)
        return self._lines[self._current]

    def pass_over(self, line: Line) -> None:
        """Prefer the next table server from now on. Tables that play on this line stay on it."""
        if line is self._lines.get(self._current):
            self._current = (self._current + 1) % len(self._table_servers)
            if (later := self._lines.get(self._current)) and later.link.is_broken:
                del self._lines[self._current]

    async def ask(self, rpc: Callable[..., Awaitable[_Reply]], request: Any, token: str) -> _Reply:
        """Make a unary call that is safe to repeat."""
        metadata = bearer(token) if token else ()
        return await retrying(
            lambda: rpc(request, metadata=metadata), give_up_after_s=self.patience_s
        )

    def spawn(self, job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def aclose(self) -> None:
        self.is_closed = True
        for close in list(self.on_close):
            close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for line in list(self._lines.values()):
            await line.link.aclose()
        for channel in self._channels:
            await channel.close()
