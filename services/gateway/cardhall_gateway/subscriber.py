"""One socket's watch of one table, and what it is sent of each view."""

from functools import lru_cache
from typing import Protocol

from cardhall.v1.gateway_pb2 import Delta, ServerFrame
from cardhall.v1.table_pb2 import Closed, WatchRequest
from cardhall_gateway.frames import Codec
from cardhall_gateway.outbox import Outbox, Viewer
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import PAUSED, EncodedView, Public, StopWatching
from cardhall_runtime.auth.tokens import Caller
from cardhall_runtime.clock import now_ms
from cardhall_runtime.routing import Router
from cardhall_wire.views.deltas import diff
from cardhall_wire.views.parts import version

_NOTHING_YET = Public(b"", 0)


class Owner(Protocol):
    outbox: Outbox
    codec: Codec

    def end_watch(self, watch_id: int, why: Closed | HallError) -> None: ...


class SocketSubscriber(Viewer):
    """A `watch`, which is sent every view whole."""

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
    )

    def __init__(self, owner: Owner, watch_id: int, request: WatchRequest) -> None:
        super().__init__()
        self.id = watch_id
        self._owner, self._outbox, self._codec = owner, owner.outbox, owner.codec
        self._request = request.SerializeToString()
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

    def next_frame(self) -> bytes:
        _, you_before = self._sent
        public, you = self._sent = self.take()
        change = public.change if public.version == self._next_version else None
        self._next_version = public.version + 1
        return self._frame(public, change, you, you_before)

    def _frame(self, public: Public, change: bytes | None, you: bytes, you_before: bytes) -> bytes:
        """`change` is the table's, if this reader has the version before."""
        return self._codec.view(self.id, "view", public.table, you, now_ms())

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


class _ChangeSubscriber(SocketSubscriber):
    __slots__ = ()

    def _frame(self, public: Public, change: bytes | None, you: bytes, you_before: bytes) -> bytes:
        if change is None or (you_before and not you):
            return super()._frame(public, change, you, you_before)
        if you == you_before:
            return change and _shared_change(self._codec, self.id, public, now_ms())
        return self._codec.view(self.id, "change", version(public.version) + change, you, now_ms())


class _DeltaSubscriber(SocketSubscriber):
    __slots__ = ("_table",)

    def __init__(self, owner: Owner, watch_id: int, request: WatchRequest) -> None:
        super().__init__(owner, watch_id, request)
        self._table = b""
        """As the client has it, which is older than the last one taken if that was passed over."""

    def _frame(self, public: Public, change: bytes | None, you: bytes, you_before: bytes) -> bytes:
        if you == you_before and change == b"":
            return b""
        before, self._table = self._table, public.table
        if you == you_before:
            return _shared_delta(self._codec, self.id, before, public.table)
        delta = Delta(table=_table_diff(before, public.table), you=diff(you_before, you))
        return self._codec.relayed(self.id, "delta", delta.SerializeToString())


SUBSCRIBERS = {
    "watch": SocketSubscriber,
    "watch_changes": _ChangeSubscriber,
    "watch_deltas": _DeltaSubscriber,
}

# A table's watches are shown a view one after another, so these caches need not be large.
_table_diff = lru_cache(64)(diff)


@lru_cache(64)
def _shared_delta(codec: Codec, watch_id: int, before: bytes, table: bytes) -> bytes:
    delta = Delta(table=_table_diff(before, table))
    return codec.relayed(watch_id, "delta", delta.SerializeToString())


@lru_cache(16)
def _shared_change(codec: Codec, watch_id: int, public: Public, now_ms: int) -> bytes:
    """Those who only look on at a move are often sent the very same bytes."""
    table = version(public.version) + (public.change or b"")
    return codec.view(watch_id, "change", table, b"", now_ms)
