"""The path of every call: check the token, parse, run the handler, and answer or refuse."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import ExitStack, aclosing, contextmanager
from typing import Any, TypeAlias, cast

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from grpc_status import rpc_status

from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Caller, Role, Tokens, require_role
from cardhall_runtime.dozing import note_work
from cardhall_runtime.limits import Quota
from cardhall_runtime.refusals import internal_error, invalid, unavailable
from cardhall_runtime.serving.service import ANYONE, Service
from cardhall_runtime.telemetry.metrics import REFUSED

MAX_STREAMS_PER_PLAYER = 64
BYTES_IN_A_CALL = 4_096
"""This much of a message on a player's stream counts as one call against their rate limit."""

_log = logging.getLogger(__name__)

_FIRST_WRITE_S = 1
_LOGGED_ID_CHARACTERS = 64

_Context: TypeAlias = "grpc.aio.ServicerContext[bytes, bytes]"
_CHECK_INS = frozenset({"GetTime", "ReportTroubles", "WatchOwners"})
"""Services make these calls even when the hall is idle."""
_HANDLER_KINDS = {
    (False, False): grpc.unary_unary_rpc_method_handler,
    (False, True): grpc.unary_stream_rpc_method_handler,
    (True, False): grpc.stream_unary_rpc_method_handler,
    (True, True): grpc.stream_stream_rpc_method_handler,
}


class OpenStreams:
    """The streams in progress, which would otherwise hold a stopping server for its whole grace."""

    def __init__(self) -> None:
        self._timers: dict[asyncio.Timeout, Caller | None] = {}
        self._per_player = Quota(MAX_STREAMS_PER_PLAYER, "streams")

    @contextmanager
    def including(self, timer: asyncio.Timeout, caller: Caller | None) -> Iterator[None]:
        with ExitStack() as cleanup:
            if caller and caller.role is Role.PLAYER:
                cleanup.callback(self._per_player.take(caller.player_id))
            self._timers[timer] = caller
            cleanup.callback(self._timers.pop, timer, None)
            yield

    def end_all(self) -> None:
        while self._timers:
            self._timers.popitem()[0].reschedule(0)

    async def keep_ending_blocked(self, tokens: Tokens) -> None:
        while True:
            await tokens.blocks.changed()
            now = tokens.clock()
            for timer, caller in list(self._timers.items()):
                if caller and tokens.blocks.refusal(caller, now):
                    del self._timers[timer]
                    timer.reschedule(0)


def grpc_handler(service: Service, tokens: Tokens, streams: OpenStreams) -> grpc.GenericRpcHandler:
    handlers: dict[str, Any] = {}
    for method in service.descriptor.methods:
        kind = _HANDLER_KINDS[method.client_streaming, method.server_streaming]
        handlers[method.name] = kind(_Rpc(method.name, service, tokens, streams).answer)
    return grpc.method_handlers_generic_handler(service.descriptor.full_name, handlers)


class _Rpc:
    """gRPC hands this raw bytes, so that nothing is parsed for a caller who will be refused."""

    def __init__(self, name: str, service: Service, tokens: Tokens, streams: OpenStreams) -> None:
        method = cast(MethodDescriptor, service.descriptor.methods_by_name[name])
        access = service.access[name]
        self._method = method
        self._roles = None if access is ANYONE else frozenset(access)
        self._handler = getattr(service.handlers, name)
        self._request_type = GetMessageClass(method.input_type)
        self._response_type = GetMessageClass(method.output_type)
        self._player_calls = service.player_calls
        self._tokens = tokens
        self._streams = streams

    async def answer(self, raw: bytes | AsyncIterator[bytes], context: _Context) -> bytes | None:
        request = None
        if self._method.name not in _CHECK_INS:
            note_work()
        try:
            caller = self._admit(context)
            request = self._parse(raw) if isinstance(raw, bytes) else self._parse_each(raw, caller)
            outcome = self._handler(request, caller)
            if not self._method.server_streaming:
                return self._serialize(await outcome)
            await self._stream(outcome, caller, context)
        except Exception as error:
            REFUSED.inc()
            status = self._refusal(error, request).to_status()
            await context.abort_with_status(rpc_status.to_status(status))
        return None

    def _admit(self, context: _Context) -> Caller | None:
        if self._roles is None:
            return None
        caller = self._tokens.verify(_bearer_token(context))
        require_role(caller, self._roles, self._method.name)
        if self._player_calls and caller.role is Role.PLAYER:
            self._player_calls.charge(caller.player_id)
        return caller

    def _parse(self, raw: bytes) -> Message:
        try:
            return self._request_type.FromString(raw)
        except DecodeError:
            raise invalid(
                "MALFORMED_REQUEST",
                f"The request is not a valid {self._method.input_type.full_name}.",
            ) from None

    async def _parse_each(
        self, raws: AsyncIterator[bytes], caller: Caller | None
    ) -> AsyncIterator[Message]:
        limit = self._player_calls if caller and caller.role is Role.PLAYER else None
        async for raw in raws:
            if caller and limit and (uses := len(raw) // BYTES_IN_A_CALL):
                await asyncio.sleep(limit.borrow(caller.player_id, uses))
            yield self._parse(raw)

    def _serialize(self, response: object) -> bytes:
        if isinstance(response, bytes):
            return response
        # Another message would serialize too, and reach the client with its fields misread.
        if not isinstance(response, self._response_type):
            raise TypeError(f"{self._method.name} answered with a {type(response).__name__}.")
        return response.SerializeToString()

    async def _stream(
        self, responses: AsyncGenerator[object], caller: Caller | None, context: _Context
    ) -> None:
        writer = _Writer(context)
        try:
            async with aclosing(responses), asyncio.timeout(None) as until_stopped:
                with self._streams.including(until_stopped, caller):
                    async for response in responses:
                        if not await writer.write(self._serialize(response)):
                            return
        except TimeoutError:
            if not until_stopped.expired():
                raise
            await writer.settle()
            blocked = caller and self._tokens.blocks.refusal(caller, self._tokens.clock())
            stopping = unavailable("SHUTTING_DOWN", "This server is stopping. Call again.")
            raise blocked or stopping from None

    def _refusal(self, error: Exception, request: object) -> HallError:
        cause = error
        # A handler that reads and writes at once raises from inside a task group.
        while isinstance(cause, ExceptionGroup) and len(cause.exceptions) == 1:
            cause = cause.exceptions[0]
        if isinstance(cause, HallError):
            return cause
        details = {"rpc": self._method.full_name}
        if table_id := getattr(request, "table_id", ""):
            details["table_id"] = table_id[:_LOGGED_ID_CHARACTERS]
        _log.error("A call failed", exc_info=error, extra=details)
        return internal_error()


class _Writer:
    """gRPC forgets that a cancelled first write sent the headers, and then cannot send a status."""

    def __init__(self, context: _Context) -> None:
        self._context = context
        self._first: asyncio.Task[bool] | None = None

    async def write(self, data: bytes) -> bool:
        """False if the client has gone."""
        if self._first:
            return await self._write(data)
        self._first = asyncio.create_task(self._write(data))
        return await asyncio.shield(self._first)

    async def settle(self) -> None:
        """After a cancelled write, wait until a status can be sent."""
        if self._first:
            await asyncio.wait([self._first], timeout=_FIRST_WRITE_S)

    async def _write(self, data: bytes) -> bool:
        try:
            await self._context.write(data)
        except grpc.aio.BaseError:
            return False
        return True


def _bearer_token(context: _Context) -> str:
    for key, value in context.invocation_metadata() or ():
        if key == "authorization" and isinstance(value, str):
            scheme, _, token = value.strip().partition(" ")
            return token if scheme.lower() == "bearer" else ""
    return ""
