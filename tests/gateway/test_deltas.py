"""`watch_deltas` leads every reader to the very views that `watch` would have sent."""

import random
import re
import zlib
from pathlib import Path

import pytest

from cardhall.v1.gateway_pb2 import ServerFrame
from cardhall.v1.table_pb2 import WatchRequest
from cardhall.v1.view_pb2 import SeatView, TableView
from cardhall_domain.games import installed_games
from cardhall_domain.table import Phase, viewing_seat
from cardhall_gateway import frames
from cardhall_gateway.subscriber import SUBSCRIBERS
from cardhall_rpc.tables import Public
from cardhall_wire import encode_views
from cardhall_wire.views.deltas import DeltaReader, diff, patch
from tests.support.games import TINY_GAMES
from tests.support.journal import Journal
from tests.support.sockets import BINARY, JSON, connect

GAMES = [*installed_games(), *(game for game in TINY_GAMES if game.name != "faulty")]
PAGE = Path(__file__).parents[2] / "docs/websocket.md"


class Client:
    """Stands where a socket would, and takes a frame only when asked."""

    codec = frames.BINARY

    def __init__(self):
        self.outbox = self.spectators = self
        self.watch = SUBSCRIBERS["watch_deltas"](self, 7, WatchRequest())
        self.parts = DeltaReader()

    def show(self, watch):
        pass

    add = show

    def pause(self, watch_id, frame):
        pass

    def read(self):
        if frame := self.watch.next_frame():
            self.parts.apply(ServerFrame.FromString(frame).delta)
        return frame


def told(journal):
    """Each version's table, public part and private parts."""
    cache = None
    for snapshot in journal.snapshots:
        views = encode_views(snapshot, cache)
        cache = views.cache
        yield snapshot.table, Public(views.table, snapshot.head.number, views.change), views.seats


def but_for_its_version(table):
    view = TableView.FromString(table)
    view.ClearField("version")
    return view


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
@pytest.mark.parametrize("keeps_up", [1, 0.5], ids=["prompt", "slow"])
def test_every_readers_rebuilt_view_is_the_whole_one(game, keeps_up):
    journal, chance = Journal(game, seed=4), random.Random(4)
    while journal.table.round_number < 3 and len(journal.records) < 200:
        if journal.table.phase is Phase.ENDED:
            break
        journal.step(mischief=0.15)
    clients = {player: Client() for player in ("", *(f"p{n}" for n in range(game.usual_seats)))}

    for table, public, own in told(journal):
        for player, client in clients.items():
            seat = viewing_seat(table, player)
            you = b"" if seat is None else own[seat]
            client.watch.show(public, you)
            if chance.random() >= keeps_up:
                continue
            if client.read():
                assert client.parts.table == public.table
            else:
                assert but_for_its_version(client.parts.table) == but_for_its_version(public.table)
            assert client.parts.you == you


def test_a_delta_does_not_depend_on_what_other_readers_were_sent():
    def frames_of_seat_0(others):
        clients, sent = [Client() for _ in range(1 + others)], []
        for _, public, own in told(journal):
            for client, you in reversed(list(zip(clients, own, strict=False))):
                client.watch.show(public, you)
                frame = client.read()
            sent.append(frame)
        return sent

    journal = Journal("hearts").play(until=lambda table: table.round_number > 1)

    assert frames_of_seat_0(others=3) == frames_of_seat_0(others=0)


@pytest.mark.parametrize(("is_signed", "most"), [(False, 600), (True, 680)])
def test_a_move_of_oh_hell_takes_few_bytes_to_six_seats(is_signed, most):
    journal = Journal("oh_hell", 6, {"tricks": "8", "rounds": "3"})
    journal.signer = journal.signer if is_signed else None
    journal.play()
    clients, sent = [Client() for _ in range(6)], 0
    for _, public, own in told(journal):
        for client, you in zip(clients, own, strict=True):
            client.watch.show(public, you)
            sent += len(client.read())

    assert sent / (3 * 54) < most


def test_a_version_that_changes_nothing_is_passed_over_unless_it_ends_a_pause():
    client, you = Client(), SeatView(seat=0).SerializeToString()

    def version_after(version, you):
        client.watch.show(Public(TableView(version=version).SerializeToString(), version, b""), you)
        client.read()
        return client.parts.view().table.version

    assert [version_after(version, you) for version in (1, 2)] == [1, 1]
    client.watch.pause()
    assert version_after(3, you) == 3
    assert version_after(4, b"") == 4
    assert not client.parts.view().HasField("you")


@pytest.mark.parametrize("size", [0, 1, 125, 900, 32_000, 70_000])
def test_a_part_of_any_size_is_rebuilt_even_by_an_inflater_that_takes_no_dictionary(size):
    before = random.Random(size).randbytes(size)
    after = before[: size // 2] + b"new" + before[size // 2 :]
    delta, kept = diff(before, after), before[-32_768:]
    lengths = len(kept).to_bytes(2, "little") + (len(kept) ^ 0xFFFF).to_bytes(2, "little")

    assert patch(before, delta) == after
    assert zlib.decompress(b"\0" + lengths + kept + delta, -15)[len(kept) :] == after
    assert size > 32_000 or len(delta) < 12 + size / 50


@pytest.mark.parametrize("subprotocol", [BINARY, JSON])
async def test_the_manuals_decoder_plays_a_match_and_sees_the_replays_views(
    room, token, subprotocol
):
    manual, deltas, turn = {}, [], 0
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], manual)
    terms = {"game": "oh_hell", "seats": 6, "bots": 5, "options": {"tricks": "2", "rounds": "2"}}
    async with connect(room.gateway, token, subprotocol) as ann:
        table = {"table_id": (await ann.call(create_table=terms)).seat.table_id}
        watch = await ann.send(watch_deltas=table)
        while not (frame := await ann.answer(watch)).HasField("closed"):
            if frame.HasField("paused"):
                continue
            deltas.append(frame.delta)
            *_, view = manual["views"](deltas)
            if view.you.turn > turn:
                turn = view.you.turn
                await ann.move(view)

        assert view.table.HasField("ending")
        for view in manual["views"](deltas):
            replayed = (await ann.call(get_view_at=table | {"version": view.table.version})).view
            assert (view.table, view.you) == (replayed.table, replayed.you)
