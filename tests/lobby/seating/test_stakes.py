"""Stakes of tickets that a table refused, or whose table never opened."""

import asyncio
from contextlib import suppress

import pytest
from sqlalchemy import select

from cardhall.v1 import lobby_pb2 as pb
from cardhall.v1.table_admin_pb2 import Entrant, SeatPlayerRequest
from cardhall_domain.games import installed_games
from cardhall_domain.rules import Catalog
from cardhall_lobby import peers
from cardhall_lobby.seating import pooling
from cardhall_lobby.storage.restored import end_stale_tickets
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.database import open_engine, reading, writing
from cardhall_runtime.telemetry import troubles
from cardhall_scoring.fold.stream import StreamFold
from cardhall_scoring.schema import holds
from tests.lobby.harness import refusal
from tests.support.tables import until

OLDER_GAMES = Catalog([game for game in installed_games() if game.name != "crazy_eights"])


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(pooling, "_PATIENCE_S", 0.5)


@pytest.fixture
def no_troubles():
    troubles.clear(troubles.Kind.TABLE_REFUSED)
    yield
    troubles.clear(troubles.Kind.TABLE_REFUSED)


@pytest.fixture
def scoring_lags(monkeypatch):
    """Records reach scoring as late as at a busy hall."""
    digest = StreamFold._digest

    async def later(*arguments):
        await asyncio.sleep(0.3)
        return await digest(*arguments)

    monkeypatch.setattr(StreamFold, "_digest", later)


async def stop_tables(harness):
    await harness.tables.remove_server(harness.tables.servers[0])


async def bound_holds_become(harness, count):
    engine = open_engine(harness.scoring.settings.database_url)

    async def is_so():
        async with reading(engine) as connection:
            bound = await connection.scalars(select(holds.c.hold_id).filter_by(state="bound"))
            return len(bound.all()) == count

    await until(is_so)
    await engine.dispose()


async def closed(harness, player, ticket):
    async for update in harness.watch(player, ticket):
        last = update.ticket
    assert last.state == pb.TICKET_STATE_CLOSED
    return last


async def stakes_come_back(harness, *players):
    for player in players:
        await harness.balance_becomes(player, 100)
    audit = await harness.ask_scoring("Audit")
    assert (audit.open_holds, audit.problems) == (0, [])


async def test_stakes_come_back_when_the_table_servers_lack_the_lobbys_game(
    harness, no_troubles, caplog
):
    await stop_tables(harness)
    await harness.tables.add_server(OLDER_GAMES)
    await harness.start_scoring(ann=100, bob=100)
    await harness.add_lobby()
    ticket = (await harness.join("ann", pool="pair-100")).ticket

    with suppress(HallError):  # He is told too, unless the answer outlasts his call.
        await harness.join("bob", pool="pair-100")

    assert "crazy_eights" in (await closed(harness, "ann", ticket)).message
    await stakes_come_back(harness, "ann", "bob")
    told = troubles.current()[troubles.Kind.TABLE_REFUSED]
    assert "a table of crazy_eights with UNKNOWN_GAME" in told
    private = harness.patiently("CreateTable", "ann", game="crazy_eights", stake=100)
    assert await refusal(private) == ("NOT_FOUND", "UNKNOWN_GAME")
    await stakes_come_back(harness, "ann")
    caplog.clear()


async def test_stakes_of_a_refused_table_outlast_the_lobby_and_an_outage_of_scoring(
    harness, no_troubles, caplog, monkeypatch
):
    monkeypatch.setattr(peers, "_PATIENCE_S", 60)
    await stop_tables(harness)
    await harness.start_scoring(ann=100, bob=100)
    await harness.add_lobby()
    ticket = (await harness.join("ann", pool="pair-100")).ticket
    await harness.join("bob", pool="pair-100")
    await bound_holds_become(harness, 2)
    await harness.stop_scoring()
    await harness.tables.add_server(OLDER_GAMES)
    await closed(harness, "ann", ticket)
    await harness.stop_lobby()

    await harness.start_scoring()
    await harness.add_lobby()

    await stakes_come_back(harness, "ann", "bob")
    caplog.clear()


@pytest.mark.slow
async def test_stakes_come_back_when_a_restore_ends_tickets_whose_table_had_not_opened(harness):
    await stop_tables(harness)
    await harness.start_scoring(ann=100, bob=100, cy=100, di=100)
    await harness.add_lobby()
    for player in ("ann", "bob"):
        await harness.join(player, pool="cash")
    await bound_holds_become(harness, 2)
    await harness.stop_lobby()
    engine = open_engine(harness.database_url)
    async with writing(engine) as connection:
        await end_stale_tickets(connection)
    await engine.dispose()

    await harness.tables.add_server()
    await harness.add_lobby()

    await stakes_come_back(harness, "ann", "bob")
    seat, _ = await harness.seat_all("cy", "di", pool="cash")
    assert sorted(await harness.players_at(seat)) == ["", "cy", "di"]


@pytest.mark.slow
async def test_a_cash_ticket_is_queued_again_though_an_earlier_attempt_had_bound_its_stake(harness):
    await harness.start_scoring(ann=100, bob=100, cy=100, di=100)
    await harness.add_lobby()
    first, _ = await harness.seat_all("ann", "bob", pool="cash")
    await bound_holds_become(harness, 0)
    await stop_tables(harness)
    ticket = (await harness.join("cy", pool="cash")).ticket
    await bound_holds_become(harness, 1)
    await harness.stop_lobby()
    await harness.tables.add_server()
    await harness.end(first)
    await harness.balance_becomes("cy", 100)

    await harness.add_lobby()

    await waits_first_in_line(harness, "cy", ticket)
    assert await harness.balance("cy") == 0
    seat = await harness.seat("di", pool="cash")
    assert sorted(await harness.players_at(seat)) == ["", "cy", "di"]


async def waits_first_in_line(harness, player, ticket):
    async for update in harness.watch(player, ticket):
        assert not update.ticket.message
        if update.ticket.position == 1:
            return
    raise AssertionError(f"The ticket ended with {update}")


@pytest.mark.slow
@pytest.mark.parametrize("waits_for_scoring", [True, False])
async def test_a_player_with_one_stake_who_is_turned_away_waits_for_it_to_come_back(
    harness, scoring_lags, monkeypatch, waits_for_scoring
):
    if not waits_for_scoring:
        monkeypatch.setattr(peers, "_RELEASE_DELAYS_S", ())
    await harness.start_scoring(ann=100, bob=100, cy=100, di=100)
    await harness.add_lobby()
    table_id = (await harness.seat_all("ann", "bob", pool="cash"))[0].table_id
    # The last seat goes behind the lobby's back.
    await harness.ask_scoring("HoldStake", hold_id="own", player_id="di", amount=100)
    await harness.ask_scoring("BindStakes", table_id=table_id, hold_ids=["own"])
    seating = SeatPlayerRequest(table_id=table_id, entrant=Entrant(player_id="di", hold_id="own"))
    await harness.tables.call("SeatPlayer", seating, "operator", role=Role.OPERATOR)

    ticket = (await harness.join("cy", pool="cash")).ticket

    await waits_first_in_line(harness, "cy", ticket)
    assert await harness.balance("cy") == 0
    await harness.call("CancelTicket", "cy", ticket_id=ticket.ticket_id)
    await harness.balance_becomes("cy", 100)


@pytest.mark.slow
async def test_a_player_with_one_stake_gets_another_seat_at_a_rematch_if_theirs_is_taken(
    harness, scoring_lags
):
    await harness.start_scoring(ann=100, bob=100, cy=100)
    await harness.add_lobby()
    old = await harness.patiently("CreateTable", "ann", game="oh_hell", seats=3, stake=100)
    bobs = (await harness.join("bob", invite_code=old.invite_code)).seat
    await harness.end(bobs)
    await stakes_come_back(harness, "ann", "bob")
    new = await harness.patiently("Rematch", "ann", table_id=bobs.table_id)
    await harness.join("cy", invite_code=new.invite_code, seat=bobs.seat)

    seat = (await harness.patiently("Rematch", "bob", table_id=bobs.table_id)).seat

    assert await harness.players_at(seat) == ["ann", "cy", "bob"]


async def test_a_lapsed_hold_frees_the_stakes_that_were_bound_beside_it(harness):
    await stop_tables(harness)
    await harness.start_scoring(ann=100, bob=100)
    await harness.add_lobby()
    ticket = (await harness.join("ann", pool="pair-100")).ticket
    await harness.join("bob", pool="pair-100")
    await bound_holds_become(harness, 2)
    await harness.stop_lobby()
    engine = open_engine(harness.scoring.settings.database_url)
    async with writing(engine) as connection:
        expired = holds.update().filter_by(hold_id=ticket.ticket_id)
        await connection.execute(expired.values(state="held", table_id=None, due_at=0))
    await engine.dispose()

    await harness.tables.add_server()
    await harness.add_lobby()

    (seat,) = await until(lambda: harness.seats_of("bob"))
    assert sorted(await harness.players_at(seat)) == ["ann", "bob"]
    assert (await harness.ask_scoring("Audit")).open_holds == 2
