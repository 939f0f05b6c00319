"""Bots' calls on one WebSocket each. aiohttp needs a task to read each; one task writes."""

import asyncio
import json
import socket
import struct
import sys
from collections import deque
from contextlib import suppress
from itertools import count

import aiohttp
from google.protobuf import json_format

from cardhall.v1.gateway_pb2 import ClientFrame
from cardhall_bench.bots import Bot
from cardhall_bench.framing import WATCH_ID, Framing, Reader
from cardhall_rpc.tables import error_of

_AUTHENTICATE_ID = WATCH_ID - 1
_DATA = aiohttp.WSMsgType.BINARY, aiohttp.WSMsgType.TEXT
_WINDOW_BITS = 15
_RETRY_S = 0.5
_MOST_FAILED_DIALS = 20
_BYTES_RECEIVED = struct.Struct("128xQ")
"""`tcpi_bytes_received`, in Linux's `struct tcp_info`."""


class Sockets:
    def __init__(self, address: str, framing: Framing) -> None:
        self.framing = framing
        self._url = f"http://{address}/ws"
        self._compress = _WINDOW_BITS if framing.offers_deflate else 0
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        self._outbox: deque[tuple[aiohttp.ClientWebSocketResponse, ClientFrame]] = deque()
        self._has_mail = asyncio.Event()
        self._lines: dict[asyncio.Task[None], _Line] = {}
        self._writing = asyncio.create_task(self._write())

    def attach(self, bot: Bot) -> None:
        bot.line = line = _Line(self, bot)
        task = asyncio.create_task(line.run())
        self._lines[task] = line
        task.add_done_callback(self._lines.pop)

    def bytes_down(self) -> int | None:
        """All that TCP has brought to the sockets now open. Only Linux tells."""
        if sys.platform != "linux":
            return None
        opened = (line.socket for line in self._lines.values() if line.socket)
        return sum(
            _BYTES_RECEIVED.unpack(
                tcp.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_RECEIVED.size)
            )[0]
            for each in opened
            if not each.closed and (tcp := each.get_extra_info("socket"))
        )

    async def aclose(self) -> None:
        tasks = [self._writing, *self._lines]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await self._session.close()

    async def dial(self) -> aiohttp.ClientWebSocketResponse:
        return await self._session.ws_connect(
            self._url, protocols=[self.framing.subprotocol], compress=self._compress
        )

    def post(self, to: aiohttp.ClientWebSocketResponse, frame: ClientFrame) -> None:
        self._outbox.append((to, frame))
        self._has_mail.set()

    async def _write(self) -> None:
        while await self._has_mail.wait():
            while self._outbox:
                to, frame = self._outbox.popleft()
                with suppress(ConnectionError):  # The reader learns why.
                    if self.framing.is_json:
                        await to.send_str(json.dumps(json_format.MessageToDict(frame)))
                    else:
                        await to.send_bytes(frame.SerializeToString())
            self._has_mail.clear()


class _Line:
    __slots__ = ("_bot", "_ids", "_is_over", "_sockets", "socket")

    def __init__(self, sockets: Sockets, bot: Bot) -> None:
        self._sockets = sockets
        self._bot = bot
        self._ids = count(_AUTHENTICATE_ID)
        self._is_over = False
        self.socket: aiohttp.ClientWebSocketResponse | None = None

    def next_call(self) -> ClientFrame:
        frame = ClientFrame(id=next(self._ids))
        if self.socket:
            self._sockets.post(self.socket, frame)
        return frame

    def redial(self) -> None:
        if self.socket and (tcp := self.socket.get_extra_info("socket")):
            # As when a phone loses its signal, there is no closing handshake.
            with suppress(OSError), socket.fromfd(tcp.fileno(), tcp.family, tcp.type) as same:
                same.shutdown(socket.SHUT_RDWR)

    async def run(self) -> None:
        failed_dials = 0
        while True:
            try:
                async with await self._sockets.dial() as self.socket:
                    trouble = await self._read(self.socket)
            except (aiohttp.ClientError, OSError) as error:
                trouble = f"The gateway cannot be reached: {error}"
            self.socket = None
            if self._is_over:
                return
            failed_dials = 0 if self._bot.is_attached else failed_dials + 1
            if failed_dials >= _MOST_FAILED_DIALS:
                self._bot.leave(trouble)
                return
            self._bot.detach()
            await asyncio.sleep(_RETRY_S)

    async def _read(self, opened: aiohttp.ClientWebSocketResponse) -> str:
        """Returns why the socket is of no more use."""
        bot, self._ids = self._bot, count(_AUTHENTICATE_ID)
        self.next_call().authenticate.token = bot.token
        framing, reader = self._sockets.framing, Reader(bot)
        getattr(self.next_call(), framing.watch).CopyFrom(bot.next_watch())
        read = reader.read_json if framing.is_json else reader.read_binary
        while (message := await opened.receive()).type in _DATA:
            if (frame := read(message.data)) is None:
                continue
            answer = frame.WhichOneof("answer")
            if answer == "failure" and frame.id > WATCH_ID:
                bot.refused(frame.failure)
            elif answer in ("failure", "closed"):
                error = error_of(frame.failure) if answer == "failure" else None
                if not (error and error.retryable):
                    self._is_over = True
                    bot.leave(str(error or ""))
                return str(error)
        return f"The gateway closed a socket with code {opened.close_code}. {message.extra or ''}"
