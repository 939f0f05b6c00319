"""A watch as the stream of `TableService.Watch`."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from cardhall.v1.table_pb2 import Closed, WatchRequest, WatchResponse
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import HEARTBEAT_S, PAUSED, EncodedView, Public
from cardhall_runtime.auth.tokens import Caller
from cardhall_runtime.clock import now_ms
from cardhall_table.watchers import TableSubscriber


class StreamSubscriber(TableSubscriber):
    def __init__(self, caller: Caller, request: WatchRequest) -> None:
        super().__init__(caller, request, now_ms())
        self._unsent: EncodedView | None = None
        self._closing: Closed | HallError | None = None
        self._has_mail = asyncio.Event()

    def show(self, public: Public, you: bytes) -> None:
        self._unsent, self.is_paused = EncodedView(public.table, you), False
        self._has_mail.set()

    def on_pause(self) -> None:
        self._has_mail.set()

    def on_close(self, why: Closed | HallError) -> None:
        self._closing = why
        self._has_mail.set()

    async def responses(self) -> AsyncIterator[WatchResponse]:
        """The stream of `Watch`. While play is paused, each heartbeat says so again."""
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_S):
                    await self._has_mail.wait()
            if not (self._unsent and (self.is_paused or self._closing)):
                self._has_mail.clear()
            if self._unsent:
                view, self._unsent = self._unsent, None
                yield WatchResponse(view=view.parsed(now_ms()))
            elif isinstance(self._closing, HallError):
                raise self._closing
            elif self._closing:
                yield WatchResponse(closed=self._closing)
                return
            elif self.is_paused:
                yield WatchResponse(paused=PAUSED)
            else:
                beat = WatchResponse()
                beat.heartbeat.server_time.FromMilliseconds(now_ms())
                yield beat
