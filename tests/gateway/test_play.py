import asyncio
import json
import re
import secrets
import time

import pytest

from cardhall.v1 import lobby_pb2, replay_pb2
from cardhall.v1.gateway_pb2 import ClientFrame, ServerFrame
from cardhall.v1.table_pb2 import CLOSE_REASON_REPLACED
from cardhall.v1.view_pb2 import END_REASON_COMPLETED, PHASE_PLAYING, SeatView, TableView
from cardhall_gateway.forwarding import ROUTES
from cardhall_gateway.frames import SUBPROTOCOLS
from cardhall_rpc.tables import EncodedView
from tests.support.scoring import eventually
from tests.support.sockets import BINARY, JSON, connect

SHORT = {"seats": 3, "options": {"tricks": "5", "rounds": "1"}}


@pytest.mark.parametrize(("subprotocol", "compress"), [(BINARY, 0), (BINARY, 15), (JSON, 15)])
async def test_a_guest_plays_a_match_then_reads_its_result_and_replay(room, subprotocol, compress):
    async with connect(room.gateway, None, subprotocol, compress=compress) as ann:
        assert (ann.socket.protocol, ann.socket.compress) == (
            subprotocol,
            compress * (subprotocol == JSON),
        )
        guest = await ann.call(sign_in_as_guest={"display_name": "Zoë <b>"})
        await ann.call(authenticate={"token": guest.token})
        table_id, watch = await ann.sit("oh_hell", bots=2, **SHORT)

        last = await ann.play_out(watch)

        assert last.table.ending.reason == END_REASON_COMPLETED
        assert abs(last.server_time.ToSeconds() - time.time()) < 120
        table = {"table_id": table_id}
        while (await ann.ask(get_result=table)).HasField("failure"):
            await asyncio.sleep(0.05)
        (named,) = (await ann.call(get_players={"player_ids": [guest.player_id]})).players
        assert named.display_name.partition(" #")[0] == "Zoë <b>"  # A name in use gets a tag.
        replayed = await ann.call(get_view_at=table | {"version": last.table.version})
        assert replayed.view.table == last.table
        export = await ann.send(export_table=table)
        assert (await ann.answer(export)).HasField("export_table")
        end = await ann.answer(export, lambda frame: not frame.HasField("export_table"))
        assert end.HasField("done")


async def test_a_friend_sees_an_invitation_their_own_outcome_and_a_waiting_rematch(room, token):
    async with (
        connect(room.gateway, room.token(secrets.token_hex(4)), BINARY) as ann,
        connect(room.gateway, token, JSON) as bob,
    ):
        made = await ann.call(create_table={"game": "hearts"})
        code, table = {"invite_code": made.invite_code}, {"table_id": made.seat.table_id}
        seen = (await bob.call(get_invite=code)).table
        assert (seen.state, seen.free_seats, seen.rated) == (seen.STATE_OPEN, [1, 2, 3], False)

        await bob.call(join=code)
        for player in (bob, ann):
            await player.ask(leave=table | {"forfeit": True})
        again = await ann.call(rematch=table)
        assert (await bob.call(get_rematch=table)).table.table_id == again.seat.table_id

        async def own_stay():
            stays = (await bob.call(list_results={})).sittings
            return stays and stays[0].HasField("left_at") and stays[0].outcome

        outcome = await eventually(own_stay)
        assert (outcome.kind, outcome.place) == (outcome.KIND_LEFT_BEFORE_PLAY, 0)
        assert not (await bob.call(list_results={"skip_unplayed": True})).sittings


async def test_no_frame_holds_a_card_that_a_rival_still_holds(room):
    tokens = [room.token(secrets.token_hex(4)) for _ in range(3)]
    async with (
        connect(room.gateway, tokens[0], JSON) as ann,
        connect(room.gateway, tokens[1], BINARY) as bob,
        connect(room.gateway, tokens[2], BINARY) as spectator,
    ):
        made = await ann.call(create_table={"game": "oh_hell", "bots": 1, **SHORT})
        watch = {"table_id": made.seat.table_id, "invite_code": made.invite_code}
        readers = ann, bob, spectator
        watches = [await reader.send(watch=watch) for reader in readers]
        await bob.call(join={"invite_code": made.invite_code})
        await asyncio.gather(*(r.play_out(w) for r, w in zip(readers, watches, strict=True)))

    def live_views(reader):
        views = (frame.view for frame in reader.frames)
        return {view.table.version: view for view in views if view.table.phase == PHASE_PLAYING}

    compared = 0
    for holder in (ann, bob):
        for version, own in live_views(holder).items():
            hand = {card for zone in own.you.zones for card in zone.cards}
            assert hand <= set(re.findall(r'"(\w\w)"', str(own)))
            for other in set(readers) - {holder}:
                if hand and (view := live_views(other).get(version)):
                    assert hand.isdisjoint(re.findall(r'"(\w\w)"', str(view)))
                    compared += 1
    assert compared >= 10
    assert not any(frame.view.HasField("you") for frame in spectator.frames)


async def test_an_act_is_answered_with_a_view_only_when_no_watch_has_brought_it(room, token):
    async with connect(room.gateway, token) as ann:
        table_id, watch = await ann.sit("memory", seats=1)
        first = await ann.turn(watch)
        await ann.move(first)
        *_, shown, answer = (frame for frame in ann.frames if frame.id)
        assert (shown.id, shown.view.table.moves, answer.WhichOneof("answer")) == (watch, 1, "done")
        assert (await ann.call(get_view={"table_id": table_id})).table == shown.view.table

        await ann.send(watch, cancel={})
        ann.frames.clear()
        assert (await ann.move(shown.view)).table.moves == 2
        assert watch not in [frame.id for frame in ann.frames]


async def test_a_ticket_is_followed_until_it_is_cancelled(room, token):
    async with connect(room.gateway, token) as ann:
        ticket = {"ticket_id": (await ann.call(join={"game": "hearts"})).ticket.ticket_id}
        watch = await ann.send(watch_ticket=ticket)
        assert (await ann.answer(watch)).watch_ticket.ticket.state == lobby_pb2.TICKET_STATE_WAITING
        await ann.call(cancel_ticket=ticket)
        await ann.answer(watch, lambda frame: frame.HasField("done"))
        last = [frame for frame in ann.frames if frame.id == watch][-2]
        assert last.watch_ticket.ticket.state == lobby_pb2.TICKET_STATE_CANCELLED


async def test_a_forwarded_call_has_only_the_players_own_rights(room, token):
    async with connect(room.gateway, token) as ann:
        refused = await ann.ask(list_ledger_entries={"player_id": "someone-else"})
    assert (refused.failure.code, refused.failure.reason) == (7, "NOT_YOURS")


async def test_a_second_socket_takes_the_seats_watch_from_the_first(room, token):
    async with connect(room.gateway, token) as phone, connect(room.gateway, token) as laptop:
        table_id, watch = await phone.sit("memory", seats=1)
        await phone.turn(watch)
        await laptop.turn(await laptop.send(watch={"table_id": table_id}))
        assert (await phone.answer(watch)).closed.reason == CLOSE_REASON_REPLACED


async def test_a_watch_that_its_client_gave_up_on_does_not_take_the_seat(room, token):
    async with connect(room.gateway, token) as old, connect(room.gateway, token, JSON) as new:
        seat = (await new.call(create_table={"game": "memory", "seats": 1})).seat
        watch = {"table_id": seat.table_id, "client_id": 2**32 - 1}
        live = await new.send(watch=watch | {"attempt": 2})
        view = await new.turn(live)

        late = await old.ask(watch=watch | {"attempt": 1})

        assert late.closed.reason == CLOSE_REASON_REPLACED
        await new.move(view)
        assert await new.turn(live, after=view.you.turn)


async def test_no_token_is_logged_wherever_a_client_puts_it(room, token):
    async with connect(room.gateway, token, JSON, params={"token": token}) as ann:
        await ann.call(list_games={})
        await ann.ask(authenticate={"token": token + "x"})
        await ann.socket.send_str(json.dumps({"id": 9, token: token}))
        await ann.answer(9)
    upgrade = "Connection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Protocol:"
    for request in (
        f"GET /ws?{token} HTTP/1.1\r\nHost: hall\r\n{upgrade} {token}",
        f"GET /ws?{token} NONSENSE",
        f"GET / HTTP/1.1\r\nBearer {token}",
    ):
        reader, writer = await asyncio.open_connection(*room.gateway.split(":"))
        writer.write(f"{request}\r\n\r\n".encode())
        assert b" 400 " in await reader.readline()
        writer.close()

    logs = {path.name: path.read_text() for path in room.folder.logs.iterdir()}
    assert "Listening" in logs["gateway.log"]
    assert [name for name, text in logs.items() if token.split(".")[1][:60] in text] == []


def test_every_call_of_the_lobby_and_replay_is_forwarded_and_has_its_answer():
    forwarded = {route.method for route in ROUTES.values()}
    for module in (lobby_pb2, replay_pb2):
        for service in module.DESCRIPTOR.services_by_name.values():
            assert set(service.methods) <= forwarded
    for name, route in ROUTES.items():
        assert ServerFrame.DESCRIPTOR.fields_by_name[name].message_type is route.method.output_type
    own = {"id", "authenticate", "cancel", "watch", "watch_changes", "watch_deltas", "get_view"}
    moves = {"act", "leave", "come_back", "add_entropy", "emote"}
    assert ClientFrame.DESCRIPTOR.fields_by_name.keys() - ROUTES.keys() == own | moves


@pytest.mark.parametrize("size", [0, 120, 127, 128, 16_383, 16_384, 3_000_000])
@pytest.mark.parametrize("you", [None, SeatView(seat=0)])
def test_a_frame_made_from_bytes_is_the_frame_that_protobuf_makes(size, you):
    table = TableView(table_id="x" * size, version=1)
    seen = EncodedView(table.SerializeToString(), you.SerializeToString() if you else b"")
    for call_id in (1, 128, 2**32 - 1):
        expected = ServerFrame(id=call_id, view=seen.parsed(1_700_000_000_123))
        made = SUBPROTOCOLS[BINARY].view(call_id, "view", *seen, 1_700_000_000_123)
        assert made == expected.SerializeToString()
        printed = SUBPROTOCOLS[JSON].view(call_id, "view", *seen, 1_700_000_000_123)
        assert printed == SUBPROTOCOLS[JSON].frame(expected)
