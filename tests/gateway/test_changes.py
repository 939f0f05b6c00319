"""`watch_changes` leads to the very views that a replay gives."""

from itertools import pairwise

import pytest

from cardhall.v1.gateway_pb2 import ServerFrame
from cardhall.v1.table_pb2 import WatchRequest
from cardhall.v1.view_pb2 import SeatView, TableView
from cardhall_gateway import frames
from cardhall_gateway.subscriber import SUBSCRIBERS
from cardhall_rpc.tables import Public
from tests.support.sockets import BINARY, JSON, changed, connect

MATCHES = {
    "oh_hell": {"seats": 6, "bots": 5, "options": {"tricks": "3", "rounds": "2"}},
    # In two rounds the bots may fold to her blind, so that her first move ends the match.
    "holdem": {"seats": 3, "bots": 2, "options": {"rounds": "8"}},
}


@pytest.mark.parametrize(("game", "subprotocol"), [("oh_hell", BINARY), ("holdem", JSON)])
async def test_a_match_played_from_changes_shows_the_replays_views(room, token, game, subprotocol):
    async with connect(room.gateway, token, subprotocol) as ann:
        seat = (await ann.call(create_table={"game": game, **MATCHES[game]})).seat
        table = {"table_id": seat.table_id}
        watch, views, turn = await ann.send(watch_changes=table), [], 0
        while not (frame := await ann.answer(watch)).HasField("closed"):
            if frame.HasField("paused"):
                continue
            views.append(
                changed(views[-1], frame.change) if frame.HasField("change") else frame.view
            )
            if views[-1].you.turn > turn:
                turn = views[-1].you.turn
                await ann.move(views[-1])

        assert any(frame.change.HasField("you") for frame in ann.frames)
        assert all(a.table.version <= b.table.version for a, b in pairwise(views))
        for view in views:
            replayed = (await ann.call(get_view_at=table | {"version": view.table.version})).view
            assert (view.table, view.you) == (replayed.table, replayed.you)


class Reader:
    """Stands where a socket would, and takes a frame only when asked."""

    codec = frames.BINARY

    def __init__(self, kind="watch_changes"):
        self.outbox = self.spectators = self
        self.watch = SUBSCRIBERS[kind](self, 7, WatchRequest())

    def show(self, watch):
        pass

    add = show

    def pause(self, watch_id, frame):
        pass

    def tell(self, version, change=TableView(moves=1).SerializeToString(), turn=0):  # noqa: B008
        you = b"" if turn is None else SeatView(seat=0, turn=turn).SerializeToString()
        self.watch.show(
            Public(TableView(version=version).SerializeToString(), version, change), you
        )
        return self

    def read(self):
        frame = ServerFrame.FromString(self.watch.next_frame())
        return frame.WhichOneof("answer"), frame.change.HasField("you")


def test_a_change_is_sent_only_to_a_reader_who_has_the_view_before_it():
    reader = Reader()

    assert reader.tell(1).read() == ("view", False)
    assert reader.tell(2).read() == ("change", False)
    assert reader.tell(3, turn=1).read() == ("change", True)
    assert reader.tell(4).tell(5).read() == ("view", False)
    assert reader.tell(5).read() == ("view", False)
    assert reader.tell(6, change=None).read() == ("view", False)
    assert reader.tell(7, turn=None).read() == ("view", False)


def test_a_version_that_changes_nothing_is_passed_over_unless_it_ends_a_pause():
    reader = Reader()
    reader.tell(1).read()

    assert reader.tell(2, change=b"").read() == (None, False)
    assert reader.tell(3).read() == ("change", False)
    reader.tell(4).watch.pause()
    assert reader.read() == ("change", False)
    assert reader.tell(5, change=b"").read() == ("view", False)


def test_a_plain_watch_is_sent_every_view_whole():
    reader = Reader("watch")

    assert [reader.tell(version, change=b"").read() for version in (1, 2)] == [("view", False)] * 2
