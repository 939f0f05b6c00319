"""What a `WebSocket` takes from aiohttp."""

import asyncio
from typing import Any, Protocol, cast

from aiohttp import WSCloseCode, web
from aiohttp._websocket.reader import WebSocketDataQueue
from aiohttp.http import WebSocketError

from cardhall_gateway.batching import Inbox, Socket

_MOST_FRAMES_WHILE_CLOSING = 1_000


class Handshake(web.WebSocketResponse[bool]):
    async def write_eof(self) -> None:  # type: ignore[override]
        """The connection is a `WebSocket`'s by now, and stays open."""


class _Reading(Socket, Protocol):
    skipped: int

    def give_up(self, code: int) -> None: ...


class Heard(WebSocketDataQueue):
    """Passes each message on as it is read. After an error, the reader reads no more."""

    __slots__ = ("_inbox", "_socket")

    def __init__(self, socket: _Reading, inbox: Inbox) -> None:
        super().__init__(cast(Any, None), 0, loop=asyncio.get_running_loop())
        self._socket = socket
        self._inbox = inbox

    def feed_data(self, data: Any, size: int) -> None:
        if self._socket.skipped > _MOST_FRAMES_WHILE_CLOSING:
            raise WebSocketError(WSCloseCode.POLICY_VIOLATION, "The socket is closing.")
        self._inbox.add(self._socket, data)

    def set_exception(self, exc: BaseException, exc_cause: Any = None) -> None:
        self._inbox.empty()
        self._socket.give_up(
            exc.code if isinstance(exc, WebSocketError) else WSCloseCode.PROTOCOL_ERROR
        )
        exc.__traceback__ = None  # The reader keeps it, and its frames would make a cycle.
