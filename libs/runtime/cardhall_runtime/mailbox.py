"""A watch as the stream of `TableService.Watch`."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from cardhall.v1.table_pb2 import Closed, WatchResponse
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import HEARTBEAT_S, PAUSED, EncodedView, LatestView
from cardhall_runtime.clock import now_ms


class Mailbox(LatestView):
    def __init__(self) -> None:
        super().__init__()
        self._is_paused = False
        self._closing: Closed | HallError | None = None
        self._has_mail = asyncio.Event()

    def on_view(self, *, is_first: bool) -> None:
        self._is_paused = False
        self._has_mail.set()

    def pause(self) -> None:
        self._is_paused = True
        self._has_mail.set()

    def close(self, why: Closed | HallError) -> None:
        self._closing = why
        self._has_mail.set()

    async def responses(self) -> AsyncIterator[WatchResponse]:
        """The stream of `Watch`. While play is paused, each heartbeat says so again."""
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_S):
                    await self._has_mail.wait()
            if not (self.unsent and (self._is_paused or self._closing)):
                self._has_mail.clear()
            if self.unsent:
                public, you = self.take()
                yield WatchResponse(view=EncodedView(public.table, you).parsed(now_ms()))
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
