"""Doing one job for many sockets before the next, which keeps each job's code at hand."""

import asyncio
import logging
from typing import Any, Protocol

from aiohttp import WSCloseCode, WSMsgType

_MOST_UNHANDLED = 64
_GATHER_S = 0.001

_log = logging.getLogger(__name__)


class Socket(Protocol):
    def receive(self, kind: WSMsgType, data: Any) -> None: ...

    def flush(self) -> None: ...

    def close(self, code: int) -> None: ...


class Inbox:
    """Messages are read first, and handled after."""

    def __init__(self) -> None:
        self._messages: list[tuple[Socket, Any]] = []

    def add(self, socket: Socket, message: Any) -> None:
        if not self._messages:
            asyncio.get_running_loop().call_soon(self.empty)
        self._messages.append((socket, message))
        if len(self._messages) >= _MOST_UNHANDLED:
            self.empty()

    def empty(self) -> None:
        messages, self._messages = self._messages, []
        for socket, (kind, data, _) in messages:
            try:
                socket.receive(kind, data)
            except Exception:
                _log.exception("A frame could not be handled")
                socket.close(WSCloseCode.INTERNAL_ERROR)


class WriteBatcher:
    """Frames wait a millisecond, so that a view and its move's answer can share a write."""

    def __init__(self) -> None:
        self._waiting: list[Socket] = []

    def collect(self, socket: Socket) -> None:
        if not self._waiting:
            asyncio.get_running_loop().call_later(_GATHER_S, self._deliver)
        self._waiting.append(socket)

    def _deliver(self) -> None:
        sockets, self._waiting = self._waiting, []
        for socket in sockets:
            socket.flush()
