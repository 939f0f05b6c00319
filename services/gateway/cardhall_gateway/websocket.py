"""An open WebSocket, without a task.

aiohttp makes the handshake, and its private frame reader is used here and nowhere else. Its own
socket would keep the request, two tasks and their buffers. By `make bench-turns` doing without them
saves 7% of the whole hall's CPU, and two fifths of a table's memory.
"""

import asyncio
import logging
import struct
import zlib
from collections.abc import Callable
from typing import Any, Protocol, cast

from aiohttp import WSCloseCode, WSMsgType, hdrs, web
from aiohttp._websocket.reader import WebSocketDataQueue
from aiohttp.http import WebSocketError, WebSocketReader

from cardhall_gateway.limits import MAX_FRAME_BYTES, SEND_BUFFER_BYTES

CLOSE_WAIT_S = 2

_MOST_FRAMES_WHILE_CLOSING = 1_000
_LEVEL = 6  # Level 1 would miss the long matches with the view before.
_MEMORY_LEVEL = 3
_LEAST_DEFLATED_BYTES = 16
_FLUSH_MARK_BYTES = 4
_FINAL, _COMPRESSED = 0x80, 0x40
_SHORT, _MEDIUM, _LONG = (struct.Struct(form).pack for form in ("!BB", "!BBH", "!BBQ"))
_CLOSE = WSMsgType.CLOSE

_log = logging.getLogger(__name__)


class Handshake(web.WebSocketResponse[bool]):
    async def write_eof(self) -> None:  # type: ignore[override]
        """The connection is a `WebSocket`'s by now, and stays open."""


class Listener(Protocol):
    def hear(self, kind: WSMsgType, data: bytes) -> None: ...

    def has_room(self) -> None:
        """The client has read enough for more to be sent."""

    def hang_up(self) -> None:
        """The last call: nothing more will be heard or sent."""


class WebSocket(asyncio.Protocol):
    __slots__ = (
        "_deadline",
        "_deflate",
        "_flush",
        "_listener",
        "_reader",
        "_transport",
        "_window_bits",
        "gone",
        "is_blocked",
        "skipped",
    )

    def __init__(
        self, transport: asyncio.Transport, handshake: Handshake, window_bits: int
    ) -> None:
        """Take the transport over from aiohttp."""
        self._transport = transport
        self._window_bits = min(handshake.compress, window_bits)
        agreed = handshake.headers.get(hdrs.SEC_WEBSOCKET_EXTENSIONS, "")
        forgets = "server_no_context_takeover" in agreed
        self._flush = zlib.Z_FULL_FLUSH if forgets else zlib.Z_SYNC_FLUSH
        self._deflate: Any = None
        # aiohttp allows exactly this size only if compressed. The listener draws the line.
        self._reader: WebSocketReader | None = WebSocketReader(
            _Heard(self),
            MAX_FRAME_BYTES + 1,
            compress=bool(handshake.compress),
            decode_text=False,
        )
        self._listener: Listener | None = None
        self._deadline: asyncio.TimerHandle | None = None
        self.skipped = 0
        """The messages that came after it began to close."""
        self.is_blocked = False
        """Whether the client has left so much unread that nothing more should be sent."""
        self.gone: Callable[[], None] | None = None
        """Called once the connection has closed."""
        transport.set_protocol(self)
        transport.set_write_buffer_limits(SEND_BUFFER_BYTES)

    @property
    def is_closing(self) -> bool:
        return self._deadline is not None or self._listener is None

    def listen(self, listener: Listener) -> None:
        self._listener = listener

    def send(self, opcode: int, payload: bytes) -> None:
        """Send nothing while `is_blocked`."""
        first = _FINAL | opcode
        if self._window_bits and opcode < _CLOSE and len(payload) >= _LEAST_DEFLATED_BYTES:
            first, payload = first | _COMPRESSED, self._deflated(payload)
        size = len(payload)
        if size < 126:
            head = _SHORT(first, size)
        else:
            head = _MEDIUM(first, 126, size) if size < 65_536 else _LONG(first, 127, size)
        if self._deadline is None and not self._transport.is_closing():
            self._transport.write(head + payload)

    def close(self, code: int, sentence: str = "") -> None:
        """Say why, and give the client a short while to hear it. At most 123 bytes fit."""
        if self._deadline is None and self._reader:
            self.send(_CLOSE, code.to_bytes(2) + sentence.encode())
            loop = asyncio.get_running_loop()
            self._deadline = loop.call_later(CLOSE_WAIT_S, self._transport.abort)
            # Not at once: this may have been called while a table is telling its watchers.
            loop.call_soon(self._hang_up)

    def give_up(self, code: int) -> None:
        """Close when nothing more can be read, not even the client's own close."""
        self.close(code)
        if not self._transport.is_closing():
            self._transport.write_eof()  # Closing it outright could cut the code off with a reset.

    def data_received(self, data: bytes) -> None:
        if self._reader:
            self._reader.feed_data(data)

    def eof_received(self) -> None:
        # An orderly close would wait for ever to send to a client that does not read.
        asyncio.get_running_loop().call_soon(self.close, WSCloseCode.OK)

    def pause_writing(self) -> None:
        self.is_blocked = True

    def resume_writing(self) -> None:
        self.is_blocked = False
        if self._listener:
            self._listener.has_room()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._reader = self._deflate = None
        self._hang_up()
        gone, self.gone = self.gone, None
        if gone:
            gone()

    def receive(self, kind: WSMsgType, data: Any) -> None:
        if kind is _CLOSE:
            self.close(WSCloseCode.OK)
            self._transport.close()
        elif self._deadline is None and self._listener:
            self._listener.hear(kind, bytes(data))  # aiohttp may give a bytearray.
        else:
            self.skipped += 1

    def _deflated(self, payload: bytes) -> bytes:
        if self._deflate is None:
            self._deflate = zlib.compressobj(
                _LEVEL, zlib.DEFLATED, -self._window_bits, _MEMORY_LEVEL
            )
        deflated: bytes = self._deflate.compress(payload) + self._deflate.flush(self._flush)
        return deflated[:-_FLUSH_MARK_BYTES]

    def _hang_up(self) -> None:
        listener, self._listener = self._listener, None
        if listener:
            listener.hang_up()


class _Heard(WebSocketDataQueue):
    """Passes each message on as it is read. After an error, the reader reads no more."""

    __slots__ = ("_socket",)

    def __init__(self, socket: WebSocket) -> None:
        super().__init__(cast(Any, None), 0, loop=asyncio.get_running_loop())
        self._socket = socket

    def feed_data(self, data: Any, size: int) -> None:
        if self._socket.skipped > _MOST_FRAMES_WHILE_CLOSING:
            raise WebSocketError(WSCloseCode.POLICY_VIOLATION, "The socket is closing.")
        try:
            self._socket.receive(data.type, data.data)
        except Exception:
            _log.exception("A frame could not be handled")
            self._socket.close(WSCloseCode.INTERNAL_ERROR)

    def set_exception(self, exc: BaseException, exc_cause: Any = None) -> None:
        self._socket.give_up(
            exc.code if isinstance(exc, WebSocketError) else WSCloseCode.PROTOCOL_ERROR
        )
        exc.__traceback__ = None  # The reader keeps it, and its frames would make a cycle.
