"""Emotes on a table server."""

import asyncio

import pytest

from cardhall.v1.log_pb2 import Record
from cardhall.v1.table_admin_pb2 import SeatPlayerRequest
from cardhall.v1.table_pb2 import ActRequest, EmoteRequest
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Role
from tests.support.tables import Tables, first_move


async def test_a_move_passes_the_emotes_that_wait_and_spam_never_reaches_the_queue(
    nats_url, monkeypatch
):
    async with Tables(nats_url, emotes="Wow, oops") as tables:
        table_id = await tables.open(turn_s=600)
        mover, view = await tables.on_turn(table_id)
        host = tables.servers[0].host
        log, written, is_open = host._context.log, [], asyncio.Event()
        append = log.append

        async def held(table_id, data, sequence):
            written.append([each.WhichOneof("kind") for each in Record.FromString(data).events])
            await is_open.wait()
            return await append(table_id, data, sequence)

        def call(player, request):
            request.table_id = table_id
            return host.call(tables.tokens.verify(tables.token(player)), request)

        def refusal(player, name):
            with pytest.raises(HallError) as raised:
                call(player, EmoteRequest(name=name))
            return raised.value.reason

        monkeypatch.setattr(log, "append", held)
        calls = []
        for player in ("ann", "bob", "cy"):
            calls.append(call(player, EmoteRequest(name=" WOW", number=1)))
            await asyncio.sleep(0.002)
        assert {refusal("bob", "oops") for _ in range(100)} == {"TOO_MANY_EMOTES"}
        assert (refusal("ann", "hello"), refusal("di", "wow")) == ("BAD_EMOTE", "NOT_SEATED")
        calls.append(call(mover, ActRequest(turn=view.you.turn, move=first_move(view))))
        is_open.set()
        await asyncio.gather(*calls)
        await call("ann", EmoteRequest(name="wow", number=1))

        assert written == [["emoted"], ["acted"], ["emoted", "emoted"]]
        seats = (await tables.view(table_id, "ann")).table.seats
        assert seats[1].emote.at == seats[2].emote.at, "as replay will read their record"
        monkeypatch.setattr(host._context, "is_overloaded", lambda: True)
        with pytest.raises(HallError, match="too busy"):
            call("ann", EmoteRequest(name="oops"))


async def test_the_next_owner_reads_a_seats_emote_from_the_checkpoint(nats_url):
    async with Tables(nats_url) as tables:
        table_id = await tables.open(players=("ann",), seats=2, turn_s=600)
        sent = await tables.call("Emote", EmoteRequest(table_id=table_id, name="hello"), "ann")
        seating = SeatPlayerRequest(table_id=table_id, entrant={"player_id": "bob"})
        await tables.call("SeatPlayer", seating, "lobby", role=Role.SERVICE)
        await tables.on_turn(table_id)

        await tables.remove_server(tables.servers[0])
        await tables.add_server()

        emote = (await tables.view(table_id, "bob")).table.seats[0].emote
        assert (emote.name, emote) == ("hello", sent.view.table.seats[0].emote)
