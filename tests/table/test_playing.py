import asyncio

import pytest
from grpc import StatusCode

from cardhall.v1 import table_admin_pb2 as admin
from cardhall.v1 import table_pb2 as pb
from cardhall.v1 import view_pb2
from cardhall.v1.game_pb2 import MOVER_BOT, Move
from cardhall_domain.table import events as e
from cardhall_log import new_table_id
from cardhall_rpc.channels import bearer
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import retrying
from cardhall_runtime.auth.invites import invite_digest, new_invite_code
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_runtime.clock import now_ms
from cardhall_wire import encode_views
from tests.support.tables import Tables, first_move

SIX = ("ann", "bob", "cy", "di", "ed", "flo")


async def refusal(call):
    with pytest.raises(HallError) as caught:
        await call
    return caught.value.code, caught.value.reason


async def test_a_match_is_played_out_and_every_view_sent_is_the_one_that_replay_gives(tables):
    table = await tables.open("oh_hell", SIX, options={"rounds": "2", "tricks": "2"})
    await tables.on_turn(table)

    async def record(player):
        return [r async for r in tables.watch(table, player) if not r.HasField("heartbeat")]

    watching = [asyncio.create_task(record(player)) for player in SIX]
    last = await tables.play(table)

    assert last.table.ending.reason == view_pb2.END_REASON_COMPLETED
    replayed = {
        step.snapshot.head.number: encode_views(step.snapshot) for step in await tables.steps(table)
    }
    for seat, (*updates, closing) in enumerate(await asyncio.gather(*watching)):
        assert closing.closed.reason == pb.CLOSE_REASON_TABLE_ENDED
        assert len(updates) > 20
        assert updates[-1].view.table == last.table
        for update in updates:
            update.view.ClearField("server_time")
            assert update.view == replayed[update.view.table.version].of(seat)


async def test_each_bad_call_gets_its_status_and_reason_and_changes_nothing(tables):
    table = await tables.open("oh_hell", SIX[:3], options={"tricks": "2"})
    player, view = await tables.on_turn(table)
    waiting = next(other for other in SIX if other != player)
    good, turn = first_move(view), view.you.turn
    request = pb.ActRequest(table_id=table, turn=turn, move=good)
    foreign = Tokens(KeyList.generate()).mint(player, Role.PLAYER, 60)

    def with_metadata(metadata):
        act = tables.servers[0].play.Act
        return retrying(lambda: act(request, metadata=metadata), give_up_after_s=30)

    failed, invalid = StatusCode.FAILED_PRECONDITION, StatusCode.INVALID_ARGUMENT
    denied, unknown = StatusCode.PERMISSION_DENIED, (StatusCode.NOT_FOUND, "UNKNOWN_TABLE")
    nobody = StatusCode.UNAUTHENTICATED
    for call, expected in [
        (tables.act(table, player, turn, Move(verb="play", cards=["1X"])), (invalid, "BAD_CARD")),
        (tables.act(table, player, turn, Move()), (invalid, "BAD_MOVE")),
        (tables.act(table, player, turn, Move(verb="bid", amount=3)), (failed, "ILLEGAL_MOVE")),
        (tables.act(table, waiting, 0, good), (failed, "NOT_YOUR_TURN")),
        (tables.act(table, waiting, turn, good), (failed, "NOT_YOUR_TURN")),
        (tables.act(table, "stranger", turn, good), (denied, "NOT_SEATED")),
        (tables.act(table, player, turn, good, role=Role.OPERATOR), (denied, "ROLE_NOT_ALLOWED")),
        (tables.act("cardhall.>", player, turn, good), unknown),
        (tables.act(new_table_id(now_ms(), bytes(16)), player, turn, good), unknown),
        (tables.open("snap"), (StatusCode.NOT_FOUND, "UNKNOWN_GAME")),
        (tables.open("oh_hell", options={"tricks": "30"}), (invalid, "BAD_OPTION")),
        (tables.open(turn_s=0.5), (invalid, "BAD_TIMING")),
        (tables.open(table_id="x"), (invalid, "BAD_TABLE_ID")),
        (tables.open(table_id=new_table_id(1, bytes(16))), (failed, "TABLE_ID_EXPIRED")),
        (with_metadata(()), (nobody, "TOKEN_MISSING")),
        (with_metadata(bearer(tables.token(player, ttl_s=-1))), (nobody, "TOKEN_EXPIRED")),
        (with_metadata(bearer(foreign)), (nobody, "TOKEN_INVALID")),
    ]:
        assert await refusal(call) == expected

    after = await tables.view(table, player)
    assert (after.table, after.you) == (view.table, view.you)
    assert len(await tables.log.read_table(table)) == view.table.version


async def test_an_illegal_move_names_its_rule_and_a_sloppy_legal_one_counts(tables):
    table = await tables.open("oh_hell", SIX[:3], options={"tricks": "1"})
    await tables.play(table, moves=3)
    player, view = await tables.on_turn(table)
    (held,) = view.you.choices[0].cards

    wrong = Move(verb="play", cards=["2C" if held != "2C" else "3C"])
    with pytest.raises(HallError) as caught:
        await tables.act(table, player, view.you.turn, wrong)
    after = await tables.act(table, player, view.you.turn, Move(verb=" Play", cards=[held.lower()]))

    assert caught.value.metadata == {"rule": "CARD_NOT_HELD"}
    assert caught.value.message == "You do not hold that card."
    assert after.table.happenings[-1].cards == [held]


async def test_a_move_sent_many_times_at_once_is_made_once_even_the_last_of_the_match(tables):
    table = await tables.open(options={"rounds": "1"})
    await tables.play(table, moves=5)
    player, view = await tables.on_turn(table)

    def send():
        return tables.act(table, player, view.you.turn, first_move(view))

    answers = [*await asyncio.gather(*(send() for _ in range(5))), await send()]

    assert {answer.table.version for answer in answers} == {view.table.version + 1}
    assert len(await tables.events(table, e.Acted)) == 6
    assert tables.servers[0].host.table_count == 0


async def test_four_simultaneous_moves_all_count(tables):
    table = await tables.open("all_at_once", SIX[:4])
    await tables.on_turn(table)
    views = {player: await tables.view(table, player) for player in SIX[:4]}

    await asyncio.gather(
        *(tables.act(table, p, v.you.turn, first_move(v)) for p, v in views.items())
    )

    assert sorted(event.seat for event in await tables.events(table, e.Acted)) == [0, 1, 2, 3]


async def test_opening_twice_at_once_or_after_the_end_gives_the_one_table(tables):
    table = new_table_id(now_ms(), bytes(range(16)))

    await asyncio.gather(*(tables.open(table_id=table, options={"rounds": "1"}) for _ in range(3)))
    await tables.play(table)
    await tables.open(table_id=table)

    assert len(await tables.events(table, e.Opened)) == 1


async def test_bots_are_marked_and_play_by_themselves(tables):
    table = await tables.open(players=("ann", "", ""), options={"rounds": "1"})

    last = await tables.play(table)

    assert [seat.bot for seat in last.table.seats] == [False, True, True]
    assert last.table.terms.practice
    assert {h.by for h in last.table.happenings if h.seat} == {MOVER_BOT}


async def test_only_a_seats_own_player_sees_a_hand_and_a_private_table_needs_its_code(tables):
    code = new_invite_code()
    table = await tables.open(invite_digest=invite_digest(code))
    await tables.on_turn(table)

    def look(invite_code):
        request = pb.GetViewRequest(table_id=table, invite_code=invite_code)
        return tables.call("GetView", request, "stranger")

    needed = StatusCode.PERMISSION_DENIED, "INVITE_CODE_NEEDED"
    assert await refusal(look("")) == await refusal(look(new_invite_code())) == needed
    await tables.call("Leave", pb.LeaveRequest(table_id=table, forfeit=True), "bob")
    outsiders = [
        (await look(code.lower().replace("-", " "))).view,
        await tables.view(table, "bob"),
        (await tables.watch(table, "ann", spectate=True).read()).view,
        *[await tables.view(table, "ann", role=role) for role in set(Role) - {Role.PLAYER}],
    ]
    for view in outsiders:
        assert not view.HasField("you")
        # The server may have played face up for Bob by now.
        unplayed = (zone for zone in view.table.zones if zone.name != "played")
        assert [list(zone.cards) for zone in unplayed] == [[]] * 4
    assert len((await tables.view(table, "ann")).you.zones[0].cards) == 2


@pytest.mark.parametrize("place", ["move", "layout", "deal"])
@pytest.mark.parametrize("raised", ["error", "refusal"])
async def test_rules_that_raise_end_that_table_alone(tables, place, raised, caplog):
    options = {"fails_in": place, "fails_with": raised}
    table, other = await tables.open("faulty", options=options), await tables.open()

    if place == "deal":
        await tables.play(table)
    else:
        assert await refusal(tables.play(table)) == (StatusCode.FAILED_PRECONDITION, "TABLE_ENDED")

    ending = (await tables.view(table, "ann")).table.ending
    (scored,) = await tables.events(table, e.RoundScored)
    assert ending.reason == view_pb2.END_REASON_RULES_FAILED
    assert "a fault in the game's rules" in ending.message
    assert tuple(standing.score for standing in ending.standings) == scored.points
    assert "a fault planted in the " + place not in str([vars(r) for r in caplog.records])
    assert (await tables.play(other)).table.ending.reason == view_pb2.END_REASON_COMPLETED


async def test_an_operator_removes_a_player_and_ends_a_table(tables):
    table = await tables.open()
    await tables.play(table, moves=7)
    operator = {"who": "olga", "role": Role.OPERATOR}
    removal = admin.RemovePlayerRequest(table_id=table, player_id="bob")

    assert await refusal(tables.call("RemovePlayer", removal, "ann")) == (
        StatusCode.PERMISSION_DENIED,
        "ROLE_NOT_ALLOWED",
    )
    await tables.call("RemovePlayer", removal, **operator)
    ended = await tables.call("EndTable", admin.EndTableRequest(table_id=table), **operator)

    assert ended.table.ending.message.endswith("Round 2 is void; the scores after round 1 stand.")
    assert (ended.table.ending.standings[1].place, ended.table.ending.standings[1].left) == (
        3,
        True,
    )


async def test_a_full_server_refuses_new_tables_with_a_delay(nats_url):
    async with Tables(nats_url, max_tables=1) as tables:
        table = await tables.open(table_id=new_table_id(now_ms(), bytes(16)))
        another = admin.OpenTableRequest(
            table_id=new_table_id(now_ms() + 5_000, bytes(16)), game="in_turn"
        )

        with pytest.raises(HallError) as caught:
            await tables.call("OpenTable", another, "lobby", role=Role.SERVICE, patient=False)

        assert (caught.value.reason, caught.value.retry_after_ms) == ("HALL_FULL", 2_000)
        assert (await tables.play(table)).table.ending.reason == view_pb2.END_REASON_COMPLETED
