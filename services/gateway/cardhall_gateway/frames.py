"""Frames as bytes, for each subprotocol."""

import json
from collections.abc import Hashable
from functools import lru_cache
from typing import Any, Literal, Protocol, TypeAlias

from aiohttp import WSMsgType
from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from google.protobuf.timestamp_pb2 import Timestamp

from cardhall.v1.gateway_pb2 import ClientFrame, ServerFrame
from cardhall.v1.view_pb2 import SeatView, TableView, View
from cardhall_wire.splicing import field, tag

_MAX_COMPLAINT_CHARACTERS = 300
_TAGS = {each.name: tag(each.number) for each in ServerFrame.DESCRIPTOR.fields}
_TABLE, _YOU = tag(View.TABLE_FIELD_NUMBER), tag(View.YOU_FIELD_NUMBER)

ViewField: TypeAlias = Literal["view", "change"]


class Unreadable(Exception):
    """A frame cannot be read. If at least its id could be, `sentence` says what is wrong."""

    def __init__(self, sentence: str = "", call_id: int = 0) -> None:
        super().__init__(sentence)
        self.sentence = sentence
        self.call_id = call_id


class Codec(Hashable, Protocol):
    opcode: WSMsgType
    window_bits: int
    """A compressor must reach back to the view before. Any further costs CPU and memory."""

    def read(self, data: bytes) -> ClientFrame: ...

    def frame(self, frame: ServerFrame) -> bytes: ...

    def view(self, call_id: int, name: ViewField, table: bytes, you: bytes, now_ms: int) -> bytes:
        """A frame with a view in the field of this name, from its serialized parts."""

    def relayed(self, call_id: int, name: str, answer: bytes) -> bytes:
        """A frame with a serialized message in the field of this name."""


class _Binary:
    """Puts serialized messages into a frame without reading them."""

    def __init__(self) -> None:
        self.opcode, self.window_bits = WSMsgType.BINARY, 12

    def read(self, data: bytes) -> ClientFrame:
        try:
            return ClientFrame.FromString(data)
        except DecodeError:
            raise Unreadable from None

    def frame(self, frame: ServerFrame) -> bytes:
        return frame.SerializeToString()

    def view(self, call_id: int, name: ViewField, table: bytes, you: bytes, now_ms: int) -> bytes:
        view = field(_TABLE, table) + (you and field(_YOU, you)) + _server_time(now_ms)
        return _id(call_id) + field(_TAGS[name], view)

    def relayed(self, call_id: int, name: str, answer: bytes) -> bytes:
        return _id(call_id) + field(_TAGS[name], answer)


@lru_cache(4_096)
def _id(call_id: int) -> bytes:
    return ServerFrame(id=call_id).SerializeToString()


@lru_cache(1)
def _server_time(now_ms: int) -> bytes:
    return View(server_time=timestamp(now_ms)).SerializeToString()


class _Json:
    def __init__(self) -> None:
        self.opcode, self.window_bits = WSMsgType.TEXT, 13

    def read(self, data: bytes) -> ClientFrame:
        try:
            fields = json.loads(data.decode("utf-8-sig"))
            only_its_id = {"id": fields["id"]}
        except (ValueError, TypeError, KeyError, RecursionError):
            raise Unreadable from None
        try:
            return _parsed(fields)
        except Unreadable as unreadable:
            raise Unreadable(unreadable.sentence, _parsed(only_its_id).id) from None

    def frame(self, frame: ServerFrame) -> bytes:
        return _printed(frame)

    def view(self, call_id: int, name: ViewField, table: bytes, you: bytes, now_ms: int) -> bytes:
        return b'{"id":%d,"%b":{"table":%b%b,"serverTime":"%b"}}' % (
            call_id,
            name.encode(),
            _printed_table(table),
            b',"you":' + _printed(SeatView.FromString(you)) if you else b"",
            _printed_time(now_ms),
        )

    def relayed(self, call_id: int, name: str, answer: bytes) -> bytes:
        return _printed(ServerFrame.FromString(BINARY.relayed(call_id, name, answer)))


def _parsed(fields: dict[str, Any]) -> ClientFrame:
    try:
        return json_format.ParseDict(fields, ClientFrame())
    except (json_format.ParseError, ValueError, TypeError, OverflowError, SystemError) as error:
        complaint = str(error).partition("\n")[0][:_MAX_COMPLAINT_CHARACTERS]
        raise Unreadable(complaint.encode(errors="replace").decode()) from None


def _printed(message: Message) -> bytes:
    fields = json_format.MessageToDict(message, always_print_fields_with_no_presence=True)
    return json.dumps(fields, separators=(",", ":"), ensure_ascii=False).encode()


@lru_cache(64)
def _printed_table(table: bytes) -> bytes:
    """Printed once for all who watch it."""
    return _printed(TableView.FromString(table))


@lru_cache(1)
def _printed_time(now_ms: int) -> bytes:
    return timestamp(now_ms).ToJsonString().encode()


def timestamp(time_ms: int) -> Timestamp:
    return Timestamp(seconds=time_ms // 1000, nanos=time_ms % 1000 * 1_000_000)


BINARY: Codec = _Binary()
JSON: Codec = _Json()
SUBPROTOCOLS = {"cardhall.v1.proto": BINARY, "cardhall.v1.json": JSON}
