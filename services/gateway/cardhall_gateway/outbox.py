"""Sending to a socket, without ever waiting for a slow one."""

import asyncio
import logging
from itertools import count

from aiohttp import WSCloseCode, WSMsgType

from cardhall_gateway.limits import MAX_UNREAD_ANSWERS, SEND_BUFFER_BYTES, CloseCode
from cardhall_gateway.websocket import WebSocket
from cardhall_runtime.clock import now_ms

# Keys in an outbox: a watch's id for its view, the negative for its pause, and these for the rest.
_serials = count(2**32)
# Making frames and writing them by turns would have each push the other out of the CPU's caches.
_AT_A_TIME = 128

_log = logging.getLogger(__name__)


class Viewer:
    __slots__ = ("id",)

    id: int

    def next_frame(self, now: int) -> bytes:
        """Its newest view, which then counts as sent. Empty if there is nothing to tell."""
        raise NotImplementedError


_Letter = bytes | Viewer | asyncio.Future[None] | tuple[WSMsgType, bytes]


class Outbox:
    """One socket's unsent frames, in order. A watch's newer view takes its older one's place."""

    __slots__ = ("_courier", "_letters", "_opcode", "quiet_s", "socket")

    def __init__(self, courier: "Courier", socket: WebSocket, opcode: int) -> None:
        self._courier = courier
        self.socket = socket
        self._opcode = opcode
        self._letters: dict[int, _Letter] = {}
        self.quiet_s = 0
        """Set to 0 by each frame that a client's script can see."""

    def post(self, letter: _Letter) -> None:
        self._letters[next(_serials)] = letter
        self._courier.collect(self)

    def show(self, viewer: Viewer) -> None:
        letters = self._letters
        if letters:
            letters.pop(-viewer.id, None)
        else:
            self._courier.collect(self)
        letters[viewer.id] = viewer

    def pause(self, watch_id: int, frame: bytes) -> None:
        self._letters[-watch_id] = frame
        self._courier.collect(self)

    def forget(self, watch_id: int) -> None:
        self._letters.pop(watch_id, None)
        self._letters.pop(-watch_id, None)

    def forget_all(self) -> None:
        self._letters.clear()

    async def sent(self) -> None:
        """Wait until all that has been posted has gone."""
        mark = asyncio.get_running_loop().create_future()
        self.post(mark)
        await mark

    def flush(self) -> None:
        self.socket.write(self.take(now_ms()))

    def take(self, now: int) -> bytes:
        """As many frames as the client has room for. They must be written next."""
        socket, letters, frames = self.socket, self._letters, b""
        if socket.is_blocked:
            if len(letters) > MAX_UNREAD_ANSWERS:
                socket.close(
                    CloseCode.SILENT, f"Over {MAX_UNREAD_ANSWERS} answers were left unread."
                )
            return frames
        try:
            while letters:
                if len(frames) > SEND_BUFFER_BYTES:
                    self._courier.collect(self)
                    break
                letter = letters.pop(next(iter(letters)))
                if isinstance(letter, Viewer):
                    letter = letter.next_frame(now)
                if isinstance(letter, bytes):
                    if letter:
                        self.quiet_s = 0
                        frames += socket.frame(self._opcode, letter)
                elif isinstance(letter, tuple):
                    frames += socket.frame(*letter)
                elif not letter.done():
                    letter.set_result(None)
        except Exception:  # The client would be out of step from here on.
            _log.exception("A frame could not be made")
            socket.close(WSCloseCode.INTERNAL_ERROR)
        return frames


class Courier:
    """Empties outboxes two turns of the loop on, when the answers that came with views are in."""

    def __init__(self) -> None:
        self._waiting: dict[Outbox, None] = {}

    def collect(self, outbox: Outbox) -> None:
        if not self._waiting:
            loop = asyncio.get_running_loop()
            loop.call_soon(loop.call_soon, self._deliver)
        self._waiting[outbox] = None

    def _deliver(self) -> None:
        outboxes, self._waiting = list(self._waiting), {}
        for start in range(0, len(outboxes), _AT_A_TIME):
            now = now_ms()
            parcels = [(x.socket, x.take(now)) for x in outboxes[start : start + _AT_A_TIME]]
            for socket, frames in parcels:
                socket.write(frames)
