import asyncio

import pytest

from cardhall.v1 import lobby_pb2 as pb
from cardhall_lobby import peers, pooling
from tests.lobby.venue import refusal
from tests.support.probes import is_serving
from tests.support.tables import until


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(pooling, "_PATIENCE_S", 0.5)
    monkeypatch.setattr(peers, "_PATIENCE_S", 1)


async def test_another_replica_opens_a_table_that_was_matched_while_tables_were_down(venue):
    await venue.start_scoring(ann=100, bob=100)
    await venue.add_lobby()
    await venue.tables.remove_server(venue.tables.servers[0])
    ticket = (await venue.join("ann", pool="pair-100")).ticket
    assert (await venue.join("bob", pool="pair-100")).ticket.state == pb.TICKET_STATE_MATCHED
    too_late = venue.call("CancelTicket", "ann", ticket_id=ticket.ticket_id)
    assert (await refusal(too_late))[0] == "UNAVAILABLE"
    await venue.stop_lobby()

    await venue.tables.add_server()
    await venue.add_lobby()

    (seat,) = await until(lambda: venue.seats_of("ann"))
    assert sorted(await venue.players_at(seat)) == ["ann", "bob"]
    assert (await venue.call("CancelTicket", "ann", ticket_id=ticket.ticket_id)).seat == seat
    assert (await venue.ask_scoring("Audit")).open_holds == 2


async def test_another_replica_holds_and_releases_what_scoring_was_down_for(venue):
    await venue.start_scoring(ann=100, bob=100, cy=100)
    await venue.add_lobby()
    ticket = (await venue.join("ann", pool="trio-100")).ticket
    await venue.stop_scoring()
    cancelled = await venue.call("CancelTicket", "ann", ticket_id=ticket.ticket_id)
    assert cancelled.ticket.state == pb.TICKET_STATE_CANCELLED
    for player in ("bob", "cy"):
        assert (await refusal(venue.call("Join", player, pool="trio-100")))[0] == "UNAVAILABLE"
    await venue.seat_all("cy", "di", pool="pair")
    await venue.stop_lobby()

    await venue.start_scoring()
    await venue.add_lobby()

    await venue.balance_becomes("ann", 100)
    await venue.balance_becomes("bob", 0)
    assert (await venue.join("bob", pool="trio-100")).ticket.position == 1
    assert await venue.balance("cy") == 100


async def test_a_hold_that_lapsed_while_its_ticket_waited_is_taken_again(venue):
    await venue.start_scoring(ann=100, bob=100)
    await venue.add_lobby()
    ticket = (await venue.join("ann", pool="pair-100")).ticket
    await venue.ask_scoring("ReleaseStake", hold_id=ticket.ticket_id)

    seat, _ = await venue.seat_all("ann", "bob", pool="pair-100")

    assert sorted(await venue.players_at(seat)) == ["ann", "bob"]
    assert [await venue.balance("ann"), await venue.balance("bob")] == [0, 0]


async def test_tickets_for_an_old_stake_never_meet_those_for_the_new(venue):
    await venue.start_scoring(ann=100, bob=50)
    pool = '[[pools]]\nname = "pair"\ngame = "crazy_eights"\nseats = 2\nstake = {}'
    await venue.add_lobby(pool.format(100))
    old = (await venue.join("ann", pool="pair")).ticket
    await venue.stop_lobby()
    await venue.add_lobby(pool.format(50))

    assert (await venue.join("bob", pool="pair")).ticket.position == 1
    await venue.call("CancelTicket", "ann", ticket_id=old.ticket_id)
    await venue.balance_becomes("ann", 100)


@pytest.mark.parametrize("database_url", [pytest.param("own", marks=pytest.mark.postgres)])
async def test_tickets_outlast_a_database_outage_during_which_the_lobby_is_not_ready(
    venue, own_postgres
):
    venue.database_url = own_postgres.new_database()
    lobby = await venue.add_lobby()
    await venue.join("ann", pool="pair")

    await asyncio.to_thread(own_postgres.stop)
    down = await refusal(venue.call("Join", "bob", pool="pair"))
    assert down == ("UNAVAILABLE", "DATABASE_UNAVAILABLE")
    assert not await asyncio.to_thread(is_serving, lobby.settings.listen)
    await asyncio.to_thread(own_postgres.start)

    assert sorted(await venue.players_at(await venue.seat("bob", pool="pair"))) == ["ann", "bob"]
