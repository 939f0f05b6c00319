"""No call or job of the lobby costs more because more is stored."""

import inspect

import pytest

from cardhall.v1 import lobby_pb2 as pb
from cardhall_lobby.seating.background import BackgroundJobs
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import Store, insert_new
from cardhall_lobby.tables import Stage, Table
from cardhall_lobby.tickets import State, Ticket
from cardhall_log import BadTableId, new_table_id, parse_table_id
from cardhall_rpc.channels import bearer
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database import open_engine
from tests.lobby.harness import POOLS, refusal
from tests.support.query_plans import heavy_statements, plan_faults, recording
from tests.support.tables import until

pytestmark = pytest.mark.slow

LEVEL_POOL = '[[pools]]\nname = "level"\ngame = "hearts"\nby_level = true\nrival_parties = true\n'
STORED = 2_000
"""Of each kind of row."""
JOBS = [
    "seating.pooling.wake_watchers",
    "seating.announcing.announce_matches",
    "guests.catch_up",
    *(
        f"seating.background.{name}"
        for name, _ in inspect.getmembers(BackgroundJobs, inspect.iscoroutinefunction)
        if not name.startswith("_")
    ),
]


async def use_every_rpc(harness):
    """Returns the names of those that it called."""
    called = set()

    async def call(name, player, **fields):
        called.add(name)
        return await harness.patiently(name, player, **fields)

    await call("SignInAsGuest", "", display_name="Guest", request_id="sixteen characters")
    await call("RenewGuest", "guest-1")
    await call("ListGames", "ann")
    await call("GetHall", "ann")

    ticket = (await call("Join", "ann", pool="level", request_id="again")).ticket
    await call("Join", "ann", pool="level", request_id="again")
    await call("ListSeats", "ann")
    await call("CancelTicket", "ann", ticket_id=ticket.ticket_id)
    await call("Join", "ivy", pool="level")

    await harness.seat_all("ann", "bob", pool="cash")
    full = await harness.seat("cy", pool="cash")
    await refusal(call("TopUp", "cy", table_id=full.table_id, amount=1_000, request_id="more"))
    waiting = (await call("Join", "di", pool="cash")).ticket
    await call("WatchTicket", "di", ticket_id=waiting.ticket_id)
    ticket = (await call("Join", "ed", pool="pair-100")).ticket
    await call("CancelTicket", "ed", ticket_id=ticket.ticket_id)
    await harness.seat_all("ed", "flo", pool="pair")
    await harness.seat_all("gus", "hal", pool="pair")
    for game in ("", "crazy_eights"):
        page = await call("ListTables", "ann", game=game, page_size=1)
        await call("ListTables", "ann", game=game, page_size=1, page_token=page.next_page_token)

    old = await call("CreateTable", "ann", game="oh_hell", stake=100, request_id="private")
    await call("Join", "bob", invite_code=old.invite_code, request_id="invited")
    await call("GetInvite", "cy", invite_code=old.invite_code)
    await call("ListSeats", "bob")
    await harness.end(old.seat)
    for player in ("ann", "bob"):
        await call("GetRematch", player, table_id=old.seat.table_id)
        await call("Rematch", player, table_id=old.seat.table_id)

    await harness.match("match", "jo", "ivy", stake=100)
    called.add("CreateMatch")
    await call("WatchMatches", "ivy")

    await call("AvoidPlayer", "kim", player_id="ann")
    await call("ListAvoided", "kim")
    code = (await call("CreateParty", "kim", pool="level")).party.party_code
    for player in ("kim", "lee"):
        await call("Join", player, party_code=code)
    await call("GetParty", "kim", party_code=code)
    await call("AvoidPlayer", "kim", player_id="ann", undo=True)
    return called


def is_table_id(value):
    try:
        return bool(parse_table_id(str(value)))
    except BadTableId:
        return False


async def fill(store, statements):
    """Long queues, many tables, a backlog for each job, and tables that have refused many."""
    now, later = now_ms(), now_ms() + 3_600_000
    queues = [row.name for row in await store.rows(schema.queues.select())]
    cash = next(name for name in queues if name.startswith("cash"))
    in_use = {value for each in statements for value in each.parameters if is_table_id(value)}
    tables, tickets, guests = [], [], []
    for n in range(STORED):
        ids = [new_table_id(now - n, bytes([kind]) + n.to_bytes(8)) for kind in range(3)]
        table = Table(ids[0], "holdem", 3, {}, None, 100, [], now - n, n, checked_at=n)
        live = table._replace(stage=Stage.OPEN, listed_at=now - n, fills_from=cash)
        tables += [
            live._replace(free_seats=n % 2),
            table._replace(id=ids[1], stage=Stage.ENDED, due_at=None, forget_at=n),
            table._replace(id=ids[2], invite_digest=n.to_bytes(32), rematch_of=ids[1])._replace(
                request_key=f"key{n}", announced_at=n
            ),
        ]
        ticket = Ticket(f"seated{n}", f"p{n}", "pools", f"key{n}", "holdem", 100, now, later, later)
        others = ticket._replace(request_key=None, slot=None)
        tickets += [
            ticket._replace(state=State.SEATED, table_id=ids[0], due_at=None),
            *(
                others._replace(id=f"{table_id}{n}", state=State.OVER, table_id=table_id)._replace(
                    player_id="ann", due_at=n
                )
                for table_id in in_use
            ),
            *(
                others._replace(id=f"{name}{n}", state=State.WAITING, waiting_in=name)._replace(
                    number=n + 10, rating=25 + n % 2, party=f"party{n}"
                )
                for name in queues
            ),
        ]
        guests.append(
            {"id": f"g{n}", "request_key": f"key{n}", "display_name": b"", "chips": 0}
            | {"due_at": n}
        )
    async with store.writing() as connection:
        await insert_new(connection, schema.tables, tables)
        await insert_new(connection, schema.tickets, tickets)
        await connection.execute(schema.guests.insert(), guests)
        ids = [{"id": f"p{n}", "digest": f"party{n}", "due_at": n} for n in range(STORED)]
        await connection.execute(schema.parties.insert().values(queue=cash, size=2), ids)
        lists = [{"id": each["id"], "named_at": {"ann": 0}} for each in ids]
        await connection.execute(schema.avoided.insert(), lists)
        links = [{"guest_id": f"g{n}", "player_id": f"p{n}"} for n in range(STORED)]
        await connection.execute(schema.links.insert(), links)
        if connection.dialect.name == "postgresql":  # It would do so by itself, and SQLite never.
            await connection.exec_driver_sql("ANALYZE")


async def test_every_statement_of_the_lobby_reads_only_the_rows_that_it_needs(harness, monkeypatch):
    await harness.start_scoring(
        **dict.fromkeys(["ann", "bob", "cy", "di", "ed", "ivy", "jo"], 1_000)
    )
    monkeypatch.setattr("cardhall_lobby.guests.RETRY_WINDOW_MS", 0)

    with recording("cardhall_lobby") as statements:
        await harness.add_lobby(POOLS + LEVEL_POOL, guests=True, guest_chips=5, lobby_sweep_ms=100)
        called = await use_every_rpc(harness)
        # Only now, because a rematch needs its old table.
        for module in ("tickets", "seating.bookings"):
            monkeypatch.setattr(f"cardhall_lobby.{module}.RETENTION_MS", 0)
        await harness.end((await harness.patiently("CreateTable", "max", game="oh_hell")).seat)

        async def has_run_every_job():
            ran = all(any(each.comes_from(job) for each in statements) for job in JOBS)
            deleted = {each.sql.split()[2] for each in statements if each.sql.startswith("DELETE")}
            return ran and deleted >= {"lobby_tickets", "lobby_tables", "lobby_guests"}

        watch = harness.watch("di", (await harness.join("di", pool="cash")).ticket)
        token = bearer(harness.tables.token("di"))
        matches = harness.lobbies[0].stub.WatchMatches(pb.WatchMatchesRequest(), metadata=token)
        await until(has_run_every_job)
        watch.cancel()
        matches.cancel()
        await harness.stop_lobby()

    assert called == set(pb.DESCRIPTOR.services_by_name["LobbyService"].methods_by_name)
    url, engine = harness.database_url, open_engine(harness.database_url)
    store = Store(engine)
    await store.set_up()
    await fill(store, statements)
    await engine.dispose()
    faults = await plan_faults(url, statements, small_tables=["lobby_queues", "lobby_feed"])
    faults += await heavy_statements(url, statements, most_rows=STORED // 2)
    assert not faults, "\n".join(faults)
