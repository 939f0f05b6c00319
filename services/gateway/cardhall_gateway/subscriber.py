"""One socket's watch of one table, and what it is sent of each view."""

from functools import lru_cache
from typing import Protocol

from cardhall.v1.gateway_pb2 import ServerFrame
from cardhall.v1.table_pb2 import Closed, WatchRequest
from cardhall_gateway.frames import Codec
from cardhall_gateway.outbox import Outbox, Viewer
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import PAUSED, EncodedView, Public, StopWatching
from cardhall_runtime.auth.tokens import Caller
from cardhall_runtime.clock import now_ms
from cardhall_runtime.routing import Router
from cardhall_wire.views.parts import version

_NOTHING_YET = Public(b"", 0)


class Owner(Protocol):
    outbox: Outbox
    codec: Codec

    def end_watch(self, watch_id: int, why: Closed | HallError) -> None: ...


class SocketSubscriber(Viewer):
    __slots__ = (
        "_codec",
        "_is_paused",
        "_next_version",
        "_outbox",
        "_owner",
        "_request",
        "_sent",
        "_since_ms",
        "_stop",
        "_wants_changes",
    )

    def __init__(
        self, owner: Owner, watch_id: int, request: WatchRequest, *, wants_changes: bool
    ) -> None:
        super().__init__()
        self.id = watch_id
        self._owner, self._outbox, self._codec = owner, owner.outbox, owner.codec
        self._request = request.SerializeToString()
        self._wants_changes = wants_changes
        self._since_ms = now_ms()
        self._sent = _NOTHING_YET, b""
        self._is_paused = False
        self._stop: StopWatching | None = None
        self._next_version = 0
        """The one version that could be sent as a change, or 0 for none."""

    def attach(self, tables: Router, caller: Caller) -> None:
        request, stop_older = WatchRequest.FromString(self._request), self._stop
        # The new one first, so that the seat is not dropped in between.
        self._stop = tables.watch(caller, request, self, self._since_ms)
        if stop_older:
            stop_older()

    def stop(self) -> None:
        stop, self._stop = self._stop, None
        if stop:
            stop()

    def has_brought(self, view: EncodedView) -> bool:
        public, you = self.unsent or self._sent
        return (public.table, you) == view

    def next_frame(self, now: int) -> bytes:
        _, sent_you = self._sent
        public, you = self._sent = self.take()
        change = public.change if public.version == self._next_version else None
        if self._wants_changes:
            self._next_version = public.version + 1
        if change is None or (sent_you and not you):
            return self._codec.view(self.id, "view", public.table, you, now)
        if you == sent_you:
            return change and _shared_change(self._codec, self.id, public, now)
        table = version(public.version) + change
        return self._codec.view(self.id, "change", table, you, now)

    def on_view(self, *, is_first: bool) -> None:
        if self._is_paused:  # A view must end the pause, even if nothing has changed.
            self._is_paused, self._next_version = False, 0
        self._outbox.show(self)

    def pause(self) -> None:
        self._outbox.pause(self.id, self._codec.frame(ServerFrame(id=self.id, paused=PAUSED)))
        self._is_paused = True

    def close(self, why: Closed | HallError) -> None:
        self._stop = None  # It refers back to this watch, and a cycle waits for the collector.
        self._owner.end_watch(self.id, why)


@lru_cache(16)
def _shared_change(codec: Codec, watch_id: int, public: Public, now_ms: int) -> bytes:
    """Those who only look on at a move are often sent the very same bytes."""
    table = version(public.version) + (public.change or b"")
    return codec.view(watch_id, "change", table, b"", now_ms)
