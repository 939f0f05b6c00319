import pytest

from cardhall.v1 import lobby_pb2 as pb
from cardhall.v1 import table_admin_pb2 as admin
from cardhall.v1.view_pb2 import END_REASON_COMPLETED, END_REASON_OPERATOR, PHASE_PLAYING
from cardhall_lobby.closure import Closure
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.telemetry import troubles
from cardhall_table.ownership import sweep
from tests.lobby.harness import refusal
from tests.support.tables import until

BACK_SOON = "Back at <b>two</b>, 100% {sure} \U0001f469\u200d\U0001f527"
CLOSED = "FAILED_PRECONDITION", "HALL_CLOSED"


async def operate(harness, name, **fields):
    request = getattr(admin, f"{name}Request")(**fields)
    return await harness.tables.call(name, request, "olga", role=Role.OPERATOR)


async def close(harness):
    await operate(harness, "CloseHall", message=BACK_SOON)

    async def is_known():
        return (await harness.patiently("GetHall", "ann")).closed_message == BACK_SOON

    await until(is_known)


async def ending_of(harness, seat):
    async def reason():
        return (await harness.view(seat)).ending.reason

    return await until(reason)


async def test_a_closed_hall_begins_nothing_keeps_no_stake_and_lets_a_match_finish(
    harness, monkeypatch
):
    monkeypatch.setattr(sweep, "_STEPS", 1)
    await harness.start_scoring(**dict.fromkeys(["wanda", "host", "c1", "c2", "new"], 100))
    await harness.add_lobby()
    match, *_ = await harness.seat_all("ann", "bob", "cy", pool="trio")
    cash, _ = await harness.seat_all("c1", "c2", pool="cash")
    await harness.tables.on_turn(cash.table_id)
    waiting = (await harness.join("wanda", pool="trio-100")).ticket
    private = await harness.patiently("CreateTable", "host", game="oh_hell", stake=100)
    arranged = await harness.match("first", "m1", "m2")

    await close(harness)

    await harness.balance_becomes("wanda", 100)  # She is not watching.
    ticket = (await harness.call("WatchTicket", "wanda", ticket_id=waiting.ticket_id)).ticket
    assert (ticket.state, ticket.reason) == (pb.TICKET_STATE_CLOSED, "HALL_CLOSED")
    assert ticket.message == BACK_SOON
    assert await refusal(harness.join("new", pool="cash")) == CLOSED
    assert await refusal(harness.join("new", pool="solo")) == CLOSED
    assert await refusal(harness.patiently("CreateTable", "new", game="oh_hell")) == CLOSED
    assert await refusal(harness.match("second", "new", None)) == CLOSED
    assert await refusal(harness.tables.open()) == CLOSED
    assert (await harness.join("ann", pool="trio")).seat == match
    assert await harness.match("first", "m1", "m2") == arranged

    assert await ending_of(harness, private.seat) == END_REASON_OPERATOR
    await harness.balance_becomes("host", 100)
    assert (await harness.view(cash)).phase == PHASE_PLAYING
    last = (await harness.tables.play(cash.table_id)).table
    assert (last.round, last.ending.reason) == (1, END_REASON_OPERATOR)
    stacks = {seat.player_id: seat.stack for seat in last.seats if seat.player_id}
    assert sum(stacks.values()) == 200 and stacks["c1"] != 100, "the round counted"
    for player, stack in stacks.items():
        await harness.balance_becomes(player, stack)
    assert (await harness.tables.play(match.table_id)).table.ending.reason == END_REASON_COMPLETED
    assert await refusal(harness.patiently("Rematch", "ann", table_id=match.table_id)) == CLOSED
    assert await refusal(harness.join("ann", pool="trio")) == CLOSED
    assert await harness.balance("new") == 100

    await operate(harness, "OpenHall")
    await harness.patiently("Rematch", "ann", table_id=match.table_id)
    await harness.match("second", "new", None)
    listed = (await harness.ask_scoring("ListOperations", subject="hall")).operations
    assert [(x.operator_id, x.action) for x in listed] == [
        ("olga", "OpenHall"),
        ("olga", "CloseHall"),
    ]


async def test_a_lobby_that_has_not_heard_is_stopped_by_the_table_service(harness, monkeypatch):
    async def hears_nothing(self):
        return None

    monkeypatch.setattr(Closure, "check", hears_nothing)
    troubles.clear(troubles.Kind.TABLE_REFUSED)
    await harness.start_scoring(ann=100, bob=100)
    await harness.add_lobby()
    await harness.join("ann", pool="pair-100")
    await operate(harness, "CloseHall")
    private = {"game": "oh_hell", "stake": 100, "request_id": "same"}

    async def both_are_refunded():
        for player in ("ann", "bob"):
            await harness.balance_becomes(player, 100)

    assert await refusal(harness.join("bob", pool="pair-100")) == CLOSED
    await both_are_refunded()
    assert await refusal(harness.patiently("CreateTable", "ann", **private)) == CLOSED
    await both_are_refunded()
    assert await refusal(harness.match("same", "ann", "bob", stake=100)) == CLOSED
    await both_are_refunded()
    assert troubles.Kind.TABLE_REFUSED not in troubles.current()

    await operate(harness, "OpenHall")
    await harness.patiently("CreateTable", "ann", **private)


@pytest.mark.slow
async def test_it_holds_at_new_servers_and_a_stale_replica_ends_no_ticket_afterwards(harness):
    await harness.add_lobby()
    await close(harness)
    second = await harness.add_lobby()
    newcomer = await harness.tables.add_server(listen="127.0.0.1:0")

    assert await refusal(harness.join("ann", pool="trio", via=second)) == CLOSED
    asked = admin.ListServersRequest()
    listed = await harness.tables.call("ListServers", asked, "x", role=Role.OPERATOR, via=newcomer)
    assert (listed.closure.message, listed.closure.operator_id) == (BACK_SOON, "olga")

    await operate(harness, "OpenHall")
    ticket = (await harness.join("ann", pool="trio")).ticket
    seen = await harness.call("WatchTicket", "ann", ticket_id=ticket.ticket_id, via=second)
    assert seen.ticket.state == pb.TICKET_STATE_WAITING


async def test_the_message_is_one_line_of_limited_length(harness):
    async def told(message):
        return (await operate(harness, "CloseHall", message=message)).closure.message

    assert await told("\ufeff Back\r\n\tsoon. ") == "Back soon."
    assert await told(" ") == "The hall is closed for now. Please come back later."
    longest = await told("\U0001f0a1" * 200)
    for bad, named in [("x" * 201, "may have 200"), ("a\x1b[2J", "001B"), ("a\u202eb", "202E")]:
        with pytest.raises(HallError, match=named):
            await told(bad)
    with pytest.raises(HallError) as refused:
        await harness.tables.open()
    assert refused.value.message == longest
