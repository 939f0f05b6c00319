"""What a bot's WebSocket carries, and how little of it the bot must read."""

import json
from base64 import b64decode
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from cardhall.v1.gateway_pb2 import ServerFrame
from cardhall.v1.view_pb2 import SeatView, TableView, View
from cardhall_bench.bots import Bot
from cardhall_wire.views.deltas import DeltaReader

WATCH_ID = 2

_READ_BY_A_BOT = ("seat", "turn", "choices", "entropy", "playedForYou")


class Framing(NamedTuple):
    """By default, the card room's."""

    watch: str = "watch_deltas"
    is_json: bool = False
    compression: bool = False

    @property
    def subprotocol(self) -> str:
        return "cardhall.v1.json" if self.is_json else "cardhall.v1.proto"

    @property
    def offers_deflate(self) -> bool:
        """The card room's browser offers it whether or not that is wanted."""
        return self.compression or self.watch == "watch_deltas"

    def __str__(self) -> str:
        kind = self.watch.partition("_")[2] or "whole views"
        return f"{'JSON' if self.is_json else 'binary'} {kind}" + ", compressed" * self.compression


class Reader:
    """Shows a bot its watch's views. Each method gives back any other frame."""

    __slots__ = ("_bot", "_parts")

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        # A bot reads nothing public that a change could alter, so changes leave `table` alone.
        self._parts = DeltaReader()

    def read_binary(self, data: bytes) -> ServerFrame | None:
        thin, parts = _ThinFrame.FromString(data), self._parts
        if thin.HasField("delta"):
            parts.apply(thin.delta)
        elif thin.HasField("change"):
            parts.you = thin.change.you or parts.you
        elif thin.id == WATCH_ID and thin.HasField("view"):
            parts.table, parts.you = thin.view.table, thin.view.you
        else:
            return ServerFrame.FromString(data)
        self._bot.see(parts.you, parts)
        return None

    def read_json(self, text: str) -> ServerFrame | None:
        fields, parts = json.loads(text), self._parts
        view = fields.get("change") or fields.get("view")
        if view is None or fields["id"] != WATCH_ID:
            return json_format.ParseDict(fields, ServerFrame())
        if "view" in fields:
            secret_hash = b64decode(view["table"]["nextSecretHash"])
            parts.table = TableView(next_secret_hash=secret_hash).SerializeToString()
        if you := view.get("you"):
            read = {name: you[name] for name in _READ_BY_A_BOT if name in you}
            parts.you = json_format.ParseDict(read, SeatView()).SerializeToString()
            self._bot.see(parts.you, parts)
        return None


def _thin_frame() -> Any:
    """A ServerFrame that has only the three forms of a view, and leaves their parts as bytes."""
    kind = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="thin.proto", syntax="proto3")
    view = file.message_type.add(name="View")
    view.field.add(name="table", number=View.TABLE_FIELD_NUMBER, type=kind.TYPE_BYTES)
    view.field.add(name="you", number=View.YOU_FIELD_NUMBER, type=kind.TYPE_BYTES)
    frame = file.message_type.add(name="Frame")
    frame.field.add(name="id", number=ServerFrame.ID_FIELD_NUMBER, type=kind.TYPE_UINT32)
    for name in ("view", "change", "delta"):
        number = ServerFrame.DESCRIPTOR.fields_by_name[name].number
        frame.field.add(name=name, number=number, type_name=".View")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Frame"))


_ThinFrame = _thin_frame()
