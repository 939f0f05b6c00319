import asyncio

import pytest

from cardhall.v1 import lobby_pb2 as pb
from cardhall_domain.table.events import Ended
from cardhall_lobby import peers
from cardhall_lobby.seating import pooling
from cardhall_rpc.errors import HallError
from cardhall_table.admission import refusals
from cardhall_table.admission.load import Load
from tests.support.tables import until


class Door:
    """While it is shut, the table service takes itself to be overloaded."""

    is_shut = False
    knocks = 0

    def is_overloaded(self):
        self.knocks += 1
        return self.is_shut


@pytest.fixture
def door(monkeypatch):
    """Ask for it before `harness`."""
    door = Door()
    monkeypatch.setattr(Load, "is_overloaded", door.is_overloaded)
    monkeypatch.setattr(refusals, "_SHORTEST_DELAY_MS", 20_000)
    return door


async def told_to_come_back(call):
    with pytest.raises(HallError) as caught:
        await call
    assert (caught.value.code.name, caught.value.reason) == ("RESOURCE_EXHAUSTED", "HALL_FULL")
    assert 5_000 < (caught.value.retry_after_ms or 0) <= 30_000


@pytest.mark.parametrize("stake", [0, 100])
async def test_a_refused_table_opens_when_the_same_request_comes_again(door, harness, stake):
    await harness.start_scoring(ann=100)
    await harness.add_lobby()
    request = {"game": "oh_hell", "stake": stake, "request_id": "same"}
    door.is_shut = True

    await told_to_come_back(harness.call("CreateTable", "ann", **request))
    await harness.balance_becomes("ann", 100)
    door.is_shut = False
    created = await harness.patiently("CreateTable", "ann", **request)

    assert await harness.patiently("CreateTable", "ann", **request) == created
    assert await harness.seats_of("ann") == [created.seat]
    assert await harness.balance("ann") == 100 - stake


async def test_a_refused_rematch_opens_when_it_is_asked_for_again(door, harness):
    await harness.add_lobby()
    old = (await harness.patiently("CreateTable", "ann", game="oh_hell")).seat
    await harness.end(old)
    door.is_shut = True

    await told_to_come_back(harness.call("Rematch", "ann", table_id=old.table_id))
    door.is_shut = False
    new = (await harness.patiently("Rematch", "ann", table_id=old.table_id)).seat

    assert await harness.seats_of("ann") == [new] != [old]


async def test_a_pool_does_not_ask_again_before_the_delay_is_over(door, harness):
    await harness.add_lobby(lobby_retry_ms=100)
    door.is_shut = True
    await harness.join("ann", pool="pair")

    assert (await harness.join("bob", pool="pair")).ticket.state == pb.TICKET_STATE_MATCHED
    await asyncio.sleep(2)

    # The tickets may have been taken up once more just before the refusal was stored.
    assert door.knocks in (1, 2)


async def test_a_pools_players_are_seated_once_there_is_room(door, harness, monkeypatch):
    monkeypatch.setattr(refusals, "_SHORTEST_DELAY_MS", 1_000)
    monkeypatch.setattr(peers, "_PATIENCE_S", 1)
    await harness.start_scoring(ann=100, bob=100)
    await harness.add_lobby()
    door.is_shut = True
    await harness.join("ann", pool="pair-100")
    assert (await harness.join("bob", pool="pair-100")).ticket.state == pb.TICKET_STATE_MATCHED

    door.is_shut = False

    assert sorted(await harness.players_at(await harness.seat("ann", pool="pair-100"))) == [
        "ann",
        "bob",
    ]
    assert (await harness.ask_scoring("Audit")).open_holds == 2


@pytest.mark.parametrize("pool", ["pair", "pair-100"])
async def test_a_match_that_waits_for_room_can_be_cancelled_and_the_rest_keep_their_turn(
    door, harness, pool
):
    leavers = [f"p{n}" for n in range(6)]  # More than a ticket may be turned away.
    await harness.start_scoring(ann=100, bob=100, **dict.fromkeys(leavers, 100))
    await harness.add_lobby()
    door.is_shut = True
    hers = (await harness.join("ann", pool=pool)).ticket

    for player in leavers:
        ticket = (await harness.join(player, pool=pool)).ticket
        assert ticket.state == pb.TICKET_STATE_MATCHED
        answer = await harness.call("CancelTicket", player, ticket_id=ticket.ticket_id)
        assert answer.ticket.state == pb.TICKET_STATE_CANCELLED
        assert await harness.balance(player) == 100
        again = (await harness.join("ann", pool=pool)).ticket
        assert (again.ticket_id, again.position) == (hers.ticket_id, 1)

    door.is_shut = False
    assert sorted(await harness.players_at(await harness.seat("bob", pool=pool))) == ["ann", "bob"]


async def test_a_match_that_waits_for_room_gives_back_the_stake_of_a_player_who_has_gone(
    door, harness, monkeypatch
):
    monkeypatch.setattr(refusals, "_SHORTEST_DELAY_MS", 200)
    monkeypatch.setattr(peers, "_PATIENCE_S", 1)
    await harness.start_scoring(ann=100, bob=100)
    await harness.add_lobby(ticket_ttl_ms=2_000)
    door.is_shut = True
    hers = (await harness.join("ann", pool="pair-100")).ticket
    watch = harness.watch("ann", hers)
    await harness.join("bob", pool="pair-100")

    await harness.balance_becomes("bob", 100)

    async def is_first_in_line():
        update = await watch.read()
        assert not update.ticket.message
        return update.ticket.position == 1 and await harness.balance("ann") == 0

    await until(is_first_in_line)
    watch.cancel()


async def test_a_table_that_opens_just_as_it_is_given_up_is_ended(door, harness, monkeypatch):
    await harness.add_lobby(lobby_retry_ms=60_000)
    other = await harness.add_lobby(lobby_retry_ms=60_000)
    held_up, go_on, real_open = [], asyncio.Event(), peers.Tables.open

    async def slow_at_first(tables, table, founders):
        if not held_up:
            held_up.append(table.id)
            await go_on.wait()
        return await real_open(tables, table, founders)

    monkeypatch.setattr(peers.Tables, "open", slow_at_first)
    monkeypatch.setattr(pooling, "_PATIENCE_S", 0.5)
    ticket = (await harness.join("ann", pool="pair")).ticket
    await harness.join("bob", pool="pair")
    door.is_shut = True
    await harness.call("CancelTicket", "ann", ticket_id=ticket.ticket_id, via=other)

    door.is_shut = False
    go_on.set()

    await until(lambda: harness.tables.events(held_up[0], Ended))
    assert (await harness.join("bob", pool="pair")).ticket.position == 1
