import asyncio

import pytest

from cardhall.v1 import lobby_pb2 as pb
from cardhall_lobby import peers
from cardhall_lobby.seating import pooling
from tests.lobby.harness import refusal
from tests.support.probes import is_serving
from tests.support.tables import until


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(pooling, "_PATIENCE_S", 0.5)
    monkeypatch.setattr(peers, "_PATIENCE_S", 1)


async def test_another_replica_opens_a_table_that_was_matched_while_tables_were_down(harness):
    await harness.start_scoring(ann=100, bob=100)
    await harness.add_lobby()
    await harness.tables.remove_server(harness.tables.servers[0])
    ticket = (await harness.join("ann", pool="pair-100")).ticket
    assert (await harness.join("bob", pool="pair-100")).ticket.state == pb.TICKET_STATE_MATCHED
    too_late = harness.call("CancelTicket", "ann", ticket_id=ticket.ticket_id)
    assert (await refusal(too_late))[0] == "UNAVAILABLE"
    await harness.stop_lobby()

    await harness.tables.add_server()
    await harness.add_lobby()

    (seat,) = await until(lambda: harness.seats_of("ann"))
    assert sorted(await harness.players_at(seat)) == ["ann", "bob"]
    assert (await harness.call("CancelTicket", "ann", ticket_id=ticket.ticket_id)).seat == seat
    assert (await harness.ask_scoring("Audit")).open_holds == 2


@pytest.mark.slow
async def test_another_replica_holds_and_releases_what_scoring_was_down_for(harness):
    await harness.start_scoring(ann=100, bob=100, cy=100)
    await harness.add_lobby()
    ticket = (await harness.join("ann", pool="trio-100")).ticket
    await harness.stop_scoring()
    cancelled = await harness.call("CancelTicket", "ann", ticket_id=ticket.ticket_id)
    assert cancelled.ticket.state == pb.TICKET_STATE_CANCELLED
    for player in ("bob", "cy"):
        assert (await refusal(harness.call("Join", player, pool="trio-100")))[0] == "UNAVAILABLE"
    await harness.seat_all("cy", "di", pool="pair")
    await harness.stop_lobby()

    await harness.start_scoring()
    await harness.add_lobby()

    await harness.balance_becomes("ann", 100)
    await harness.balance_becomes("bob", 0)
    assert (await harness.join("bob", pool="trio-100")).ticket.position == 1
    assert await harness.balance("cy") == 100


async def test_a_hold_that_lapsed_while_its_ticket_waited_is_taken_again(harness):
    await harness.start_scoring(ann=100, bob=100)
    await harness.add_lobby()
    ticket = (await harness.join("ann", pool="pair-100")).ticket
    await harness.ask_scoring("ReleaseStake", hold_id=ticket.ticket_id)

    seat, _ = await harness.seat_all("ann", "bob", pool="pair-100")

    assert sorted(await harness.players_at(seat)) == ["ann", "bob"]
    assert [await harness.balance("ann"), await harness.balance("bob")] == [0, 0]


async def test_tickets_for_an_old_stake_never_meet_those_for_the_new(harness):
    await harness.start_scoring(ann=100, bob=50)
    pool = '[[pools]]\nname = "pair"\ngame = "crazy_eights"\nseats = 2\nstake = {}'
    await harness.add_lobby(pool.format(100))
    old = (await harness.join("ann", pool="pair")).ticket
    await harness.stop_lobby()
    await harness.add_lobby(pool.format(50))

    assert (await harness.join("bob", pool="pair")).ticket.position == 1
    await harness.call("CancelTicket", "ann", ticket_id=old.ticket_id)
    await harness.balance_becomes("ann", 100)


@pytest.mark.parametrize("database_url", [pytest.param("own", marks=pytest.mark.postgres)])
async def test_tickets_outlast_a_database_outage_during_which_the_lobby_is_not_ready(
    harness, own_postgres
):
    harness.database_url = own_postgres.new_database()
    lobby = await harness.add_lobby()
    await harness.join("ann", pool="pair")

    await asyncio.to_thread(own_postgres.stop)
    down = await refusal(harness.call("Join", "bob", pool="pair"))
    assert down == ("UNAVAILABLE", "DATABASE_UNAVAILABLE")
    assert not await asyncio.to_thread(is_serving, lobby.settings.listen)
    await asyncio.to_thread(own_postgres.start)

    assert sorted(await harness.players_at(await harness.seat("bob", pool="pair"))) == [
        "ann",
        "bob",
    ]
