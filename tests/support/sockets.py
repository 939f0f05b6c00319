"""A client of the gateway, written from docs/websocket.md."""

import asyncio
import json
import secrets
from contextlib import asynccontextmanager, suppress
from itertools import count

import aiohttp
from google.protobuf import json_format

from cardhall.v1.game_pb2 import Move
from cardhall.v1.gateway_pb2 import ClientFrame, ServerFrame
from cardhall.v1.view_pb2 import View
from cardhall_runtime.tasks import running

BINARY = "cardhall.v1.proto"
JSON = "cardhall.v1.json"
PATIENCE_S = 60


class SocketClosed(Exception):
    pass


def changed(view, change):
    """The view that a `change` leads to."""
    after = View(table=view.table, you=change.you if change.HasField("you") else view.you)
    if not after.you.ByteSize():
        after.ClearField("you")
    table, news = after.table, change.table
    table.version, table.moves = news.version, news.moves or table.moves
    for seat in news.seats:
        table.seats[seat.number].CopyFrom(seat)
    for zone in news.zones:
        (old,) = (each for each in table.zones if _zone_id(each) == _zone_id(zone))
        old.CopyFrom(zone)
    if news.facts:
        del table.facts[:]
        table.facts.extend(news.facts)
    table.happenings.extend(news.happenings)
    del table.happenings[:-8]
    return after


def _zone_id(zone):
    return zone.name, zone.seat if zone.HasField("seat") else None


def first_choice(view):
    choice = view.you.choices[0]
    return Move(
        verb=choice.verb,
        cards=choice.cards[: choice.count],
        positions=choice.positions[: choice.count],
        amount=choice.min_amount,
    )


class Player:
    """Reads only when asked to. `frames` keeps all that it has read."""

    def __init__(self, socket):
        self.socket = socket
        self.frames = []
        self.last_message = None
        self._unclaimed = []
        self._ids = count(1)

    async def send(self, id=None, **request):  # noqa: A002
        frame = ClientFrame(id=next(self._ids) if id is None else id, **request)
        if self.socket.protocol == JSON:
            await self.socket.send_str(json_format.MessageToJson(frame))
        else:
            await self.socket.send_bytes(frame.SerializeToString())
        return frame.id

    async def read(self):
        message = self.last_message = await self.socket.receive(PATIENCE_S)
        if message.type is aiohttp.WSMsgType.TEXT:
            frame = json_format.ParseDict(json.loads(message.data), ServerFrame())
        elif message.type is aiohttp.WSMsgType.BINARY:
            frame = ServerFrame.FromString(message.data)
        else:
            raise SocketClosed(self.socket.close_code, message.extra)
        self.frames.append(frame)
        return frame

    async def answer(self, call_id, wanted=lambda frame: True):
        """The call's next answer that is wanted. Those before it are passed over."""
        async with asyncio.timeout(PATIENCE_S):
            while True:
                frame = next((each for each in self._unclaimed if each.id == call_id), None)
                if frame is None:
                    self._unclaimed.append(await self.read())
                    continue
                self._unclaimed.remove(frame)
                if wanted(frame):
                    return frame

    async def ask(self, **request):
        return await self.answer(await self.send(**request))

    async def call(self, **request):
        """The answer's message, from a call that is repeated for as long as the docs say to."""
        async with asyncio.timeout(PATIENCE_S):
            while (frame := await self.ask(**request)).failure.code in (4, 14) or (
                frame.failure.HasField("retry_delay")
            ):
                await asyncio.sleep(0.05 + frame.failure.retry_delay.ToMilliseconds() / 1000)
        assert not frame.HasField("failure"), frame.failure
        return getattr(frame, frame.WhichOneof("answer"))

    async def close_code(self):
        try:
            async with asyncio.timeout(PATIENCE_S):
                while True:
                    await self.read()
        except SocketClosed:
            message = self.last_message
            return message.data if message.type is aiohttp.WSMsgType.CLOSE else 1006

    async def sit(self, game, **terms):
        """Open a table and watch it. Returns the table's id and the watch's."""
        request = {"game": game, "request_id": secrets.token_hex(8), **terms}
        seat = (await self.call(create_table=request)).seat
        return seat.table_id, await self.send(watch={"table_id": seat.table_id})

    async def turn(self, watch_id, after=0):
        """The next view in which it is this player's turn."""
        return (await self.answer(watch_id, lambda frame: frame.view.you.turn > after)).view

    async def move(self, view):
        act = {"table_id": view.table.table_id, "turn": view.you.turn, "move": first_choice(view)}
        return await self.call(act=act)

    async def play_out(self, watch_id, after=0):
        """Play until the watch closes. Returns the last view."""
        view = None
        while not (frame := await self.answer(watch_id)).HasField("closed"):
            assert not frame.HasField("failure"), frame.failure
            view = frame.view if frame.HasField("view") else view
            if frame.view.you.turn > after:
                after = view.you.turn
                await self.move(view)
        return view


async def _keep_alive(socket):
    """aiohttp answers a ping only while it is reading, and a test reads one socket at a time."""
    with suppress(ConnectionError):
        while True:
            await asyncio.sleep(2)
            await socket.pong()


@asynccontextmanager
async def connect(
    address, token=None, subprotocol=BINARY, *, connector=None, quiet=False, **options
):
    """A `quiet` client sends nothing that it is not asked for."""
    async with (
        aiohttp.ClientSession(connector=connector) as http,
        http.ws_connect(f"http://{address}/ws", protocols=[subprotocol], **options) as socket,
        running(*([] if quiet else [_keep_alive(socket)])),
    ):
        player = Player(socket)
        if token:
            await player.call(authenticate={"token": token})
        yield player
