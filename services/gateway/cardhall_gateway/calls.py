"""One socket's caller, open calls and watches."""

import asyncio
import logging
from contextlib import aclosing
from functools import partial
from typing import Any, NamedTuple

from grpc import StatusCode

from cardhall.v1 import gateway_pb2 as pb
from cardhall.v1.table_pb2 import Closed, WatchRequest
from cardhall_gateway.forwarding import ROUTES, Forwarder
from cardhall_gateway.frames import Codec, timestamp
from cardhall_gateway.limits import MAX_OPEN_CALLS, MAX_TABLE_CALL_BYTES, MAX_WATCHES
from cardhall_gateway.outbox import Outbox
from cardhall_gateway.shared_tokens import SharedTokens
from cardhall_gateway.spectators import SpectatorQueue
from cardhall_gateway.subscriber import SUBSCRIBERS, SocketSubscriber
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import EncodedView, failure_of
from cardhall_runtime.auth.tokens import Caller, Tokens
from cardhall_runtime.clock import now_ms
from cardhall_runtime.limits import RateLimit
from cardhall_runtime.refusals import bad_request, internal_error
from cardhall_runtime.routing import Router

_RETRY_AFTER_MS = 100

_log = logging.getLogger(__name__)


class Backends(NamedTuple):
    """What lies behind the gateway."""

    tokens: Tokens
    shared_tokens: SharedTokens
    tables: Router[SocketSubscriber]
    spectators: SpectatorQueue
    forwarder: Forwarder
    guest_sign_ins: RateLimit
    table_calls: RateLimit
    """For each caller, over all their sockets. A table server does not limit a gateway's link."""


class Calls:
    __slots__ = (
        "_address",
        "_backends",
        "_open",
        "caller",
        "codec",
        "outbox",
        "signing_in",
        "watches",
    )

    def __init__(self, backends: Backends, outbox: Outbox, codec: Codec, address: str) -> None:
        self._backends = backends
        self._address = address
        self._open: dict[int, asyncio.Future[Any]] = {}
        self.outbox = outbox
        self.codec = codec
        self.caller: Caller | None = None
        self.signing_in: asyncio.Task[None] | None = None
        """While a table server checks the token. Later frames must wait for it."""
        self.watches: dict[int, SocketSubscriber] = {}

    @property
    def spectators(self) -> SpectatorQueue:
        return self._backends.spectators

    def __contains__(self, call_id: int) -> bool:
        return call_id in self._open or call_id in self.watches

    def take(self, call_id: int, kind: str, request: Any) -> None:
        """Begin the call in a frame's field `kind`, or refuse it with a HallError."""
        if kind == "authenticate":
            self._authenticate(call_id, request.token)
            return
        if len(self._open) >= MAX_OPEN_CALLS:
            sentence = f"A socket has at most {MAX_OPEN_CALLS} calls open at once."
            code = StatusCode.RESOURCE_EXHAUSTED
            raise HallError(code, "TOO_MANY_CALLS", sentence, retry_after_ms=_RETRY_AFTER_MS)
        if kind == "sign_in_as_guest":
            self._backends.guest_sign_ins.charge(self._address)
            self._forward(call_id, kind, request.SerializeToString(), "")
        elif self.caller is None:
            sentence = "Send your token in an `authenticate` frame first."
            raise HallError(StatusCode.UNAUTHENTICATED, "TOKEN_MISSING", sentence)
        elif kind in ROUTES:
            self._forward(call_id, kind, request.SerializeToString(), self.caller.token)
        elif request.ByteSize() > MAX_TABLE_CALL_BYTES:
            raise bad_request(f"A request to a table has at most {MAX_TABLE_CALL_BYTES} bytes.")
        else:
            self._ask_table(call_id, kind, request, self.caller)

    def _ask_table(self, call_id: int, kind: str, request: Any, caller: Caller) -> None:
        self._backends.table_calls.charge(caller.player_id)
        if kind in SUBSCRIBERS:
            self._watch(call_id, kind, request)
        else:
            self._begin(call_id, self._backends.tables.call(caller, request), kind != "get_view")

    def cancel(self, call_id: int) -> None:
        if call := self._open.pop(call_id, None):
            call.cancel()
        elif watch := self.watches.pop(call_id, None):
            watch.stop()
        self.outbox.forget(call_id)

    def cancel_all(self) -> None:
        for call_id in [*self._open, *self.watches]:
            self.cancel(call_id)

    def end_watch(self, watch_id: int, why: Closed | HallError) -> None:
        self.watches.pop(watch_id, None)
        if isinstance(why, HallError):
            self.refuse(watch_id, why)
        else:
            self.send(pb.ServerFrame(id=watch_id, closed=why))

    def send(self, frame: pb.ServerFrame) -> None:
        self.outbox.post(self.codec.frame(frame))

    def refuse(self, call_id: int, error: HallError) -> None:
        self.send(pb.ServerFrame(id=call_id, failure=failure_of(error)))

    def _authenticate(self, call_id: int, token: str) -> None:
        if not (token := token.strip()):
            raise HallError(StatusCode.UNAUTHENTICATED, "TOKEN_MISSING", "The token is empty.")
        if self._backends.shared_tokens.must_ask_about(token):
            self.signing_in = asyncio.create_task(self._ask_about(call_id, token))
            self._begin(call_id, self.signing_in)
        else:
            self._sign_in(call_id, self._backends.tokens.verify(token, remember=False))

    async def _ask_about(self, call_id: int, token: str) -> None:
        self._sign_in(call_id, await self._backends.shared_tokens.verify(token, self._address))

    def _sign_in(self, call_id: int, caller: Caller) -> None:
        before = self.caller
        if before and (before.player_id, before.role) != (caller.player_id, caller.role):
            sentence = "This socket is another player's. Open a new one."
            raise HallError(StatusCode.PERMISSION_DENIED, "OTHER_PLAYER", sentence)
        self.caller = caller
        named = pb.Authenticated(
            player_id=caller.player_id,
            role=caller.role,
            expires_at=timestamp(caller.expires_at_ms),
            server_time=timestamp(now_ms()),
        )
        self.send(pb.ServerFrame(id=call_id, authenticated=named))
        if before and before.token != caller.token:
            for watch in list(self.watches.values()):
                watch.renew(self._backends.tables)

    def _watch(self, call_id: int, kind: str, request: WatchRequest) -> None:
        if len(self.watches) >= MAX_WATCHES:
            sentence = f"A socket watches at most {MAX_WATCHES} tables. Cancel a watch first."
            raise HallError(StatusCode.RESOURCE_EXHAUSTED, "TOO_MANY_WATCHES", sentence)
        watch = SUBSCRIBERS[kind](self, call_id, request)
        self._backends.tables.watch(watch)
        self.watches[call_id] = watch

    def _forward(self, call_id: int, kind: str, request: bytes, token: str) -> None:
        self._begin(call_id, asyncio.create_task(self._relay(call_id, kind, request, token)))

    async def _relay(self, call_id: int, kind: str, request: bytes, token: str) -> bool:
        """True after a stream, which still needs its `done`."""
        route = ROUTES[kind]
        async with aclosing(self._backends.forwarder.answers(route, request, token)) as answers:
            async for answer in answers:
                self.outbox.post(self.codec.relayed(call_id, kind, answer))
                # An unread answer keeps its call open, and holds its stream back.
                await self.outbox.sent()
        return bool(route.method.server_streaming)

    def _begin(self, call_id: int, call: asyncio.Future[Any], may_omit_view: bool = False) -> None:
        self._open[call_id] = call
        call.add_done_callback(partial(self._finish, call_id, may_omit_view))

    def _finish(self, call_id: int, may_omit_view: bool, call: asyncio.Future[Any]) -> None:
        error = None if call.cancelled() else call.exception()
        if self._open.get(call_id) is not call:
            return
        del self._open[call_id]
        if isinstance(error, HallError):
            self.refuse(call_id, error)
        elif error or call.cancelled():
            _log.error("A call failed", exc_info=error)
            self.refuse(call_id, internal_error())
        elif isinstance(result := call.result(), EncodedView) and not (
            may_omit_view and any(watch.has_brought(result) for watch in self.watches.values())
        ):
            self.outbox.post(self.codec.view(call_id, "view", *result, now_ms()))
        elif result:
            self.outbox.post(self.codec.relayed(call_id, "done", b""))
