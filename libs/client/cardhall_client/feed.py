"""One table's watch and calls, carried on through drops and failovers."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress

import grpc

from cardhall.v1 import table_pb2 as pb
from cardhall_client.connection import Connection, delays
from cardhall_client.credential import Credential
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import PAUSED, EncodedView, PlayerRequest, Public, StopWatching

RECONNECTING = "The connection to the table was lost. Reconnecting."
LONG_PAUSE_S = 5.0
"""A server that stays paused this long may be cut off from the others, so the next one is tried."""


class Feed:
    """Gives `on_view` each view with the server's time, and calls `on_change` after any news."""

    def __init__(
        self,
        connection: Connection,
        token: Credential,
        request: pb.WatchRequest,
        on_view: Callable[[EncodedView, int], None],
        on_change: Callable[[], None],
    ) -> None:
        self._hall, self._token, self._request = connection, token, request
        request.client_id = 1 + secrets.randbits(31)
        self._on_view, self._on_change = on_view, on_change
        self._waits = delays()
        self._stop: StopWatching | None = None
        self._impatience: asyncio.TimerHandle | None = None
        self._resumed = asyncio.Event()
        self.paused = ""
        self.is_closed = False
        self.failure: Exception | None = None
        connection.on_close.add(self.end)
        token.on_change.add(self._watch_afresh)
        self._attach()

    async def call(self, request: PlayerRequest) -> None:
        """Send the same request until it is answered."""
        waits = delays()
        while not self.is_closed:
            token = self._token()
            line = self._hall.line(token) if self._line.link.is_broken else self._line
            try:
                seen = await line.link.call(request, token)
            except HallError as error:
                if not (line.may_retry(error, token) or self._token.will_mend(error, token)):
                    raise
                # Cut short when play resumes, or newer calls would overtake this one.
                with suppress(TimeoutError):
                    async with asyncio.timeout(next(waits) + (error.retry_after_ms or 0) / 1000):
                        await self._resumed.wait()
            else:
                self._take(seen, line.link.server_time_ms)
                return
        sentence = "This table is no longer open in this client."
        raise self.failure or HallError(grpc.StatusCode.CANCELLED, "TABLE_CLOSED", sentence)

    def end(self, failure: Exception | None = None) -> None:
        if not self.is_closed:
            self.is_closed, self.failure, self.paused = True, failure, ""
            self._hall.on_close.discard(self.end)
            self._token.on_change.discard(self._watch_afresh)
            self._stop_waiting()
            if self._stop:
                self._stop()
            self._on_change()

    def show(self, public: Public, you: bytes) -> None:
        if self.paused:
            self.paused, self._waits = "", delays()
            self._stop_waiting()
            self._resumed.set()
            self._resumed.clear()
        self._take(EncodedView(public.table, you), self._line.link.server_time_ms)

    def pause(self) -> None:
        self.paused = PAUSED.message
        if self._impatience is None:
            self._impatience = asyncio.get_running_loop().call_later(LONG_PAUSE_S, self._move_on)
        self._on_change()

    def close(self, why: pb.Closed | HallError) -> None:
        self._stop_waiting()
        self._stop, token = None, self._watched_with
        if isinstance(why, pb.Closed):
            is_replaced = why.reason == pb.CLOSE_REASON_REPLACED
            aborted = grpc.StatusCode.ABORTED
            self.end(HallError(aborted, "REPLACED", why.message) if is_replaced else None)
        elif self._line.may_retry(why, token) or self._token.will_mend(why, token):
            delay_s = next(self._waits) + (why.retry_after_ms or 0) / 1000
            asyncio.get_running_loop().call_later(delay_s, self._attach)
            self.paused = RECONNECTING
            self._on_change()
        else:
            self.end(why)

    def _stop_waiting(self) -> None:
        if self._impatience:
            self._impatience.cancel()
            self._impatience = None

    def _move_on(self) -> None:
        self._impatience = None
        self._hall.pass_over(self._line)
        if self._stop and self._hall.line(self._token()) is not self._line:
            self._stop()
            self._attach()

    def _watch_afresh(self) -> None:
        """The new watch comes before the old one goes, so that the table sees no drop."""
        if stop := self._stop:
            self._attach()
            stop()

    def _attach(self) -> None:
        if not self.is_closed:
            self._watched_with = self._token()
            self._line = self._hall.line(self._watched_with)
            self._request.attempt += 1
            self._stop = self._line.link.watch(self._request, self, self._watched_with)

    def _take(self, seen: EncodedView, server_time_ms: int) -> None:
        if self.is_closed:
            return
        try:
            self._on_view(seen, server_time_ms)
        except Exception as error:  # One table's bad view must not break the link for the rest.
            self.end(error)
        self._on_change()
