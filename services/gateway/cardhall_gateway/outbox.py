"""Sending to a socket, without ever waiting for a slow one."""

import asyncio
import logging
from itertools import count
from typing import Protocol

from aiohttp import WSCloseCode, WSMsgType

from cardhall_gateway.limits import MAX_UNREAD_ANSWERS, CloseCode
from cardhall_gateway.websocket import WebSocket

# Keys of held letters: a watch's id for its view, the negative for its pause, and these otherwise.
_serials = count(2**32)

_log = logging.getLogger(__name__)


class _Watch(Protocol):
    id: int

    def next_frame(self) -> bytes:
        """Its newest view, which then counts as sent. Empty if there is nothing to tell."""


_Letter = bytes | _Watch | asyncio.Future[None] | tuple[WSMsgType, bytes]


class Outbox:
    """Holds letters, in order, while a socket is blocked. A newer view takes its older's place."""

    __slots__ = ("_held", "_opcode", "_socket", "quiet_s")

    def __init__(self, socket: WebSocket, opcode: int) -> None:
        self._socket = socket
        self._opcode = opcode
        self._held: dict[int, _Letter] = {}
        self.quiet_s = 0
        """Set to 0 by each frame that a client's script can see."""

    def post(self, letter: _Letter, key: int = 0) -> None:
        if self._socket.is_blocked:
            self._hold(key or next(_serials), letter)
        elif isinstance(letter, bytes):
            self.quiet_s = 0
            self._socket.send(self._opcode, letter)
        elif isinstance(letter, tuple):
            self._socket.send(*letter)
        elif not isinstance(letter, asyncio.Future):
            self.show(letter)
        elif not letter.done():
            letter.set_result(None)

    def show(self, watch: _Watch) -> None:
        socket = self._socket
        if socket.is_blocked:
            self._held.pop(-watch.id, None)
            self._hold(watch.id, watch)
            return
        try:
            if frame := watch.next_frame():
                self.quiet_s = 0
                socket.send(self._opcode, frame)
        except Exception:  # The client would be out of step from here on.
            _log.exception("A frame could not be made")
            socket.close(WSCloseCode.INTERNAL_ERROR)

    def pause(self, watch_id: int, frame: bytes) -> None:
        self.post(frame, -watch_id)

    def forget(self, watch_id: int) -> None:
        self._held.pop(watch_id, None)
        self._held.pop(-watch_id, None)

    def forget_all(self) -> None:
        self._held.clear()

    async def sent(self) -> None:
        """Wait until the socket has taken all that has been posted."""
        mark = asyncio.get_running_loop().create_future()
        self.post(mark)
        await mark

    def release(self) -> None:
        """Send as much of what is held as the client has room for."""
        held = self._held
        while held and not self._socket.is_blocked:
            self.post(held.pop(next(iter(held))))

    def _hold(self, key: int, letter: _Letter) -> None:
        self._held[key] = letter
        if len(self._held) > MAX_UNREAD_ANSWERS:
            sentence = f"Over {MAX_UNREAD_ANSWERS} answers were left unread."
            self._socket.close(CloseCode.SILENT, sentence)
