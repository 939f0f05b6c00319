"""Spectators wait their turn, and still get their frames in order."""

import asyncio

import pytest

from cardhall.v1.gateway_pb2 import ServerFrame
from cardhall.v1.table_pb2 import Closed, WatchRequest
from cardhall.v1.view_pb2 import SeatView, TableView
from cardhall_gateway import frames
from cardhall_gateway.outbox import Outbox
from cardhall_gateway.spectators import SpectatorQueue
from cardhall_gateway.subscriber import SocketSubscriber
from cardhall_rpc.tables import EncodedView, Public
from tests.support.virtual_time import in_virtual_time


def public(version):
    return Public(TableView(version=version).SerializeToString(), version)


class Client:
    """A socket and its calls. `got` has each view's version, and other frames' names."""

    codec, is_blocked = frames.BINARY, False

    def __init__(self, spectators):
        self.spectators, self.outbox, self.got = spectators, Outbox(self, 0), []
        self.watch = SocketSubscriber(self, 1, WatchRequest())

    def send(self, opcode, payload):
        frame = ServerFrame.FromString(payload)
        self.got.append(frame.view.table.version or frame.WhichOneof("answer"))

    def end_watch(self, watch_id, why):
        self.outbox.post(ServerFrame(closed=why).SerializeToString())


@pytest.mark.parametrize("size", [1_000, 20_000])
@in_virtual_time
async def test_a_player_goes_before_a_crowd_which_soon_has_the_newest_view(size):
    queue = SpectatorQueue()
    *crowd, player = (Client(queue) for _ in range(size + 1))
    for version in (1, 2):
        for client in crowd:
            client.watch.show(public(version), b"")
        player.watch.show(public(version), SeatView(seat=0).SerializeToString())

    assert player.got == [1, 2]
    await asyncio.sleep(0)
    assert 0 < sum(bool(client.got) for client in crowd) <= size / 50
    await asyncio.sleep(0.11)
    assert all(client.got == [2] for client in crowd)


@pytest.mark.parametrize("is_blocked", [False, True])
@pytest.mark.parametrize(
    ("news", "got"),
    [
        ([1, "pause"], [1, "paused"]),
        ([1, "close"], [1, "closed"]),
        ([1, "pause", "close"], [1, "paused", "closed"]),
        ([1, "pause", 2], [2]),
        ([1, "stop"], []),
    ],
    ids=str,
)
@in_virtual_time
async def test_a_waiting_view_keeps_its_order_with_other_news(news, got, is_blocked):
    client = Client(SpectatorQueue())
    client.is_blocked, watch = is_blocked, client.watch
    others = {"pause": watch.pause, "stop": watch.stop, "close": lambda: watch.close(Closed())}
    for each in news:
        others[each]() if each in others else watch.show(public(each), b"")
    await asyncio.sleep(0.1)
    client.is_blocked = False
    client.outbox.release()

    assert client.got == ([1, "paused", 2] if got == [2] and not is_blocked else got)


@in_virtual_time
async def test_a_view_that_is_still_waiting_does_not_count_as_a_calls_answer():
    client, view = Client(SpectatorQueue()), EncodedView(public(1).table, b"")
    client.watch.show(public(1), b"")

    assert not client.watch.has_brought(view)
    await asyncio.sleep(0.1)
    assert client.watch.has_brought(view)
