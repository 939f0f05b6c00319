"""One watch's news, held for a reader who may be slow: the newest view replaces an unsent one."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from cardhall.v1.table_pb2 import Closed, WatchResponse
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import HEARTBEAT_S, PAUSED, EncodedView, Public
from cardhall_runtime.clock import now_ms


class Mailbox:
    def __init__(self) -> None:
        self._unsent: EncodedView | None = None
        self._is_paused = False
        self._closing: Closed | HallError | None = None
        self._has_news = asyncio.Event()

    def show(self, public: Public, you: bytes) -> None:
        self._unsent, self._is_paused = EncodedView(public.table, you), False
        self._has_news.set()

    def pause(self) -> None:
        self._is_paused = True
        self._has_news.set()

    def close(self, why: Closed | HallError) -> None:
        self._closing = why
        self._has_news.set()

    async def responses(self) -> AsyncIterator[WatchResponse]:
        """The stream of `Watch`. While play is paused, each heartbeat says so again."""
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_S):
                    await self._has_news.wait()
            seen, self._unsent = self._unsent, None
            if not (seen and (self._is_paused or self._closing)):
                self._has_news.clear()
            if seen:
                yield WatchResponse(view=seen.parsed(now_ms()))
            elif isinstance(self._closing, HallError):
                raise self._closing
            elif self._closing:
                yield WatchResponse(closed=self._closing)
                return
            elif self._is_paused:
                yield WatchResponse(paused=PAUSED)
            else:
                beat = WatchResponse()
                beat.heartbeat.server_time.FromMilliseconds(now_ms())
                yield beat
