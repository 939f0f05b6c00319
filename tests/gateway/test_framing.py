"""The WebSocket protocol itself, spoken byte by byte."""

import asyncio
import zlib
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from google.protobuf import json_format

from cardhall.v1.gateway_pb2 import ClientFrame, ServerFrame
from cardhall_gateway.connections import CONNECTIONS_PER_SOCKET
from tests.support.sockets import BINARY, JSON, PATIENCE_S, connect

FINAL, COMPRESSED = 0x80, 0x40
MORE, TEXT, DATA, CLOSE, PING, PONG = 0, 1, 2, 8, 9, 10
CALL = ClientFrame(id=9, list_games={}).SerializeToString()


@pytest.fixture
async def compressing(own_gateway):
    """The address of a gateway that compresses binary frames too."""
    async with own_gateway(websocket_compression=True) as address:
        yield address


class Wire:
    def __init__(self, reader, writer, headers):
        self.reader, self.writer, self.headers = reader, writer, headers

    def send(self, first, payload=b""):
        size = len(payload)
        length = bytes([0x80 | size]) if size < 126 else bytes([0x80 | 126]) + size.to_bytes(2)
        self.writer.write(bytes([first]) + length + bytes(4) + payload)

    async def read(self):
        first, size = await self.reader.readexactly(2)
        if size >= 126:
            size = int.from_bytes(await self.reader.readexactly(2 if size == 126 else 8))
        return first, await self.reader.readexactly(size)


@asynccontextmanager
async def dial(address, extensions="", subprotocol=BINARY):
    reader, writer = await asyncio.open_connection(*address.split(":"))
    lines = [
        "GET /ws HTTP/1.1",
        f"Host: {address}",
        "Upgrade: websocket",
        "Connection: upgrade",
        "Sec-WebSocket-Version: 13",
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
        f"Sec-WebSocket-Protocol: {subprotocol}",
        *([f"Sec-WebSocket-Extensions: {extensions}"] if extensions else []),
    ]
    writer.write("\r\n".join([*lines, "", ""]).encode())
    try:
        async with asyncio.timeout(PATIENCE_S):
            yield Wire(reader, writer, (await reader.readuntil(b"\r\n\r\n")).decode())
    finally:
        writer.close()


async def test_a_call_in_fragments_is_answered_and_so_is_a_ping_between_them(room):
    async with dial(room.gateway) as wire:
        wire.send(DATA, CALL[:1])
        wire.send(FINAL | PING, b"there?")
        wire.send(FINAL | MORE, CALL[1:])

        assert await wire.read() == (FINAL | PONG, b"there?")
        first, answer = await wire.read()
        assert (first, ServerFrame.FromString(answer).id) == (FINAL | DATA, 9)


async def test_a_frame_that_comes_a_byte_at_a_time_is_answered(room):
    async with dial(room.gateway) as wire:
        for byte in bytes([FINAL | DATA, 0x80 | len(CALL)]) + bytes(4) + CALL:
            wire.writer.write(bytes([byte]))
            await asyncio.sleep(0.01)

        first, answer = await wire.read()
        assert (first, ServerFrame.FromString(answer).id) == (FINAL | DATA, 9)


async def test_a_clients_close_is_answered_and_the_connection_ends(room):
    async with dial(room.gateway) as wire:
        wire.send(FINAL | CLOSE, (1000).to_bytes(2))

        assert await wire.read() == (FINAL | CLOSE, (1000).to_bytes(2))
        assert await wire.reader.read() == b""


@pytest.mark.parametrize(
    ("extensions", "first"),
    [
        ("", FINAL | 3),
        ("", FINAL | COMPRESSED | DATA),
        ("permessage-deflate", FINAL | COMPRESSED | DATA),
    ],
    ids=["unknown opcode", "compression not agreed", "does not inflate"],
)
async def test_a_broken_frame_closes_the_socket(compressing, extensions, first):
    async with dial(compressing, extensions) as wire:
        wire.send(first, b"\xff\xff\xff")

        assert await wire.read() == (FINAL | CLOSE, (1002).to_bytes(2))
        assert await wire.reader.read() == b""


async def test_a_client_that_ignores_the_close_is_dropped(room):
    async with dial(room.gateway) as wire:
        wire.send(FINAL | DATA, b"\xff")

        first, payload = await wire.read()
        assert (first, int.from_bytes(payload[:2])) == (FINAL | CLOSE, 4400)
        assert await wire.reader.read() == b""


async def test_refused_sockets_count_as_plain_connections_until_they_are_gone(own_gateway):
    async with own_gateway(websocket_max_per_address=1) as address, AsyncExitStack() as stack:
        await stack.enter_async_context(dial(address))
        with pytest.raises((ConnectionError, asyncio.IncompleteReadError)):  # noqa: PT012
            for _ in range(10 * CONNECTIONS_PER_SOCKET):
                wire = await stack.enter_async_context(dial(address))
                assert (await wire.read())[1].startswith((1013).to_bytes(2))


@pytest.mark.parametrize(
    ("offered", "is_compressed"),
    [(BINARY, False), (JSON, True), (f"chat, {BINARY}, {JSON}", False), (f"{JSON},{BINARY}", True)],
)
async def test_by_default_a_browser_gets_a_compressor_only_for_json(room, offered, is_compressed):
    async with dial(room.gateway, "permessage-deflate; client_max_window_bits", offered) as wire:
        assert ("permessage-deflate" in wire.headers) is is_compressed
        assert (JSON if is_compressed else BINARY) in wire.headers


async def test_each_frame_inflates_alone_in_a_small_window_if_the_client_asks(compressing):
    asked = "permessage-deflate; server_no_context_takeover; server_max_window_bits=9"
    async with dial(compressing, asked) as wire:
        assert "server_no_context_takeover" in wire.headers
        for _ in range(3):
            wire.send(FINAL | DATA, CALL)
            first, payload = await wire.read()
            answer = zlib.decompressobj(-9).decompress(payload + b"\0\0\xff\xff")
            assert first == FINAL | COMPRESSED | DATA
            assert ServerFrame.FromString(answer).failure.reason == "TOKEN_MISSING"


@pytest.fixture
async def on_turn(room, token):
    """A view of six-seat Oh Hell after the bidding, in which the token's player is to play."""
    async with connect(room.gateway, token) as ann:
        _, watch = await ann.sit("oh_hell", seats=6, bots=5)
        bidding = await ann.turn(watch)
        await ann.move(bidding)
        yield await ann.turn(watch, after=bidding.you.turn)


async def ask(wire, subprotocol, **request):
    """The payload of the answer's frame."""
    frame = ClientFrame(id=1, **request)
    if subprotocol == JSON:
        wire.send(FINAL | TEXT, json_format.MessageToJson(frame).encode())
    else:
        wire.send(FINAL | DATA, frame.SerializeToString())
    _, payload = await wire.read()
    return payload


@pytest.mark.parametrize("subprotocol", [BINARY, JSON])
async def test_the_compressor_reaches_back_to_the_view_before(
    compressing, token, on_turn, subprotocol
):
    look = {"table_id": on_turn.table.table_id}
    async with dial(compressing, "permessage-deflate", subprotocol) as wire:
        await ask(wire, subprotocol, authenticate={"token": token})
        first = await ask(wire, subprotocol, get_view=look)
        second = await ask(wire, subprotocol, get_view=look)

    assert len(second) < len(first) / 5


async def test_a_frame_too_short_to_shrink_goes_as_it_is_between_compressed_ones(
    compressing, token, on_turn
):
    table = {"table_id": on_turn.table.table_id}
    play = {"verb": "play", "cards": on_turn.you.choices[0].cards[:1]}
    act = ClientFrame(id=2, act=table | {"turn": on_turn.you.turn, "move": play})
    inflater, frames = zlib.decompressobj(-15), []
    async with dial(compressing, "permessage-deflate") as wire:

        async def read_until(kind):
            while True:
                first, payload = await wire.read()
                if first & COMPRESSED:
                    payload = inflater.decompress(payload + b"\0\0\xff\xff")
                frames.append((ServerFrame.FromString(payload).WhichOneof("answer"), first))
                if frames[-1][0] == kind:
                    return

        for frame, answer in [
            (ClientFrame(id=1, authenticate={"token": token}), "authenticated"),
            (ClientFrame(id=1, watch=table), "view"),
            (act, "done"),
            (ClientFrame(id=3, list_games={}), "list_games"),
        ]:
            wire.send(FINAL | DATA, frame.SerializeToString())
            await read_until(answer)

    assert [kind for kind, first in frames if not first & COMPRESSED] == ["done"]
