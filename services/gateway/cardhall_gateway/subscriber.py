"""One socket's watch of one table, and what it is sent of each view."""

from functools import lru_cache
from typing import Protocol

from cardhall.v1.gateway_pb2 import Delta, ServerFrame
from cardhall.v1.table_pb2 import Closed, WatchRequest
from cardhall_gateway.frames import Codec
from cardhall_gateway.outbox import Outbox
from cardhall_gateway.spectators import SpectatorQueue
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import PAUSED, EncodedView, Public
from cardhall_runtime.auth.tokens import Caller
from cardhall_runtime.clock import now_ms
from cardhall_runtime.routing import Router
from cardhall_runtime.subscriber import Subscriber
from cardhall_wire.views.deltas import diff
from cardhall_wire.views.parts import version

_NOTHING_YET = Public(b"", 0)


class Owner(Protocol):
    outbox: Outbox
    codec: Codec
    caller: Caller | None

    @property
    def spectators(self) -> SpectatorQueue: ...

    def end_watch(self, watch_id: int, why: Closed | HallError) -> None: ...


class SocketSubscriber(Subscriber):
    """A `watch`, which is sent every view whole."""

    __slots__ = ("_codec", "_next_version", "_outbox", "_owner", "_sent", "_unsent", "id")

    def __init__(self, owner: Owner, watch_id: int, request: WatchRequest) -> None:
        super().__init__(request, now_ms())
        self.id = watch_id
        self._owner, self._outbox, self._codec = owner, owner.outbox, owner.codec
        self._unsent: tuple[Public, bytes] | None = None
        self._sent = _NOTHING_YET, b""
        self._next_version = 0
        """The one version that could be sent as a change, or 0 for none."""

    @property
    def caller(self) -> Caller:
        assert self._owner.caller is not None
        return self._owner.caller

    def renew(self, tables: "Router[SocketSubscriber]") -> None:
        """Watch under the caller's new token: first, so that the seat is not dropped in between."""
        detach_older = self.detach
        tables.watch(self)
        if detach_older:
            detach_older()

    def stop(self) -> None:
        self._owner.spectators.discard(self)
        super().stop()

    def has_brought(self, view: EncodedView) -> bool:
        """Whether a frame that is posted now would follow this view."""
        public, you = self._unsent or self._sent
        is_queued = self._unsent is not None and not you
        return (public.table, you) == view and not is_queued

    def show(self, public: Public, you: bytes) -> None:
        self._unsent = public, you
        if self.is_paused:  # A view must end the pause, even if nothing has changed.
            self.is_paused, self._next_version = False, 0
        elif not you:
            self._owner.spectators.add(self)
            return
        self._outbox.show(self)

    def send_view(self) -> None:
        if self._unsent and not self.is_paused:
            self._outbox.show(self)

    def on_pause(self) -> None:
        if self._unsent:  # Or it would come after the pause, and seem to end it.
            self._outbox.show(self)
        self._outbox.pause(self.id, self._codec.frame(ServerFrame(id=self.id, paused=PAUSED)))

    def on_close(self, why: Closed | HallError) -> None:
        self.send_view()
        self._owner.end_watch(self.id, why)

    def next_frame(self) -> bytes:
        if self._unsent is None:
            return b""
        _, you_before = self._sent
        public, you = self._sent = self._unsent
        change = public.change if public.version == self._next_version else None
        self._unsent, self._next_version = None, public.version + 1
        return self._frame(public, change, you, you_before)

    def _frame(self, public: Public, change: bytes | None, you: bytes, you_before: bytes) -> bytes:
        """`change` is the table's, if this reader has the version before."""
        return self._codec.view(self.id, "view", public.table, you, now_ms())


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
