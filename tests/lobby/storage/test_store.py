import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from cardhall_lobby.pools.queues import EXACT_PLACES
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import Store, insert_new
from cardhall_lobby.tables import Table
from cardhall_lobby.tickets import Ticket
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database import open_engine, reading
from tests.support.tables import until


@pytest.fixture
async def engine(database_url):
    engine = open_engine(database_url)
    yield engine
    await engine.dispose()


@pytest.fixture
async def store(engine):
    store = Store(engine)
    await store.set_up()
    return store


async def test_the_migrations_equal_the_models(engine, store):
    def differences(connection):
        options = {"version_table": schema.VERSION_TABLE, "compare_type": True}
        return compare_metadata(
            MigrationContext.configure(connection, opts=options), schema.metadata
        )

    async with reading(engine) as connection:
        assert await connection.run_sync(differences) == []
    assert tuple(schema.tickets.c.keys()) == Ticket._fields
    assert tuple(schema.tables.c.keys()) == Table._fields


async def test_the_sweep_notices_an_ended_table_and_everything_is_forgotten_in_time(
    harness, store, monkeypatch
):
    for module in ("tickets", "seating.bookings"):
        monkeypatch.setattr(f"cardhall_lobby.{module}.RETENTION_MS", 0)
    await harness.add_lobby(lobby_sweep_ms=100)
    ended, _ = await harness.seat_all("ann", "bob", pool="pair")
    live = await harness.seat("cy", pool="solo")
    await harness.end(ended)

    async def only_the_live_one_is_left():
        tickets = await store.tickets()
        tables = await store.rows(sql.select(schema.tables.c.id))
        return [each.table_id for each in tickets] == [row.id for row in tables] == [live.table_id]

    await until(only_the_live_one_is_left)


async def test_a_seat_at_a_table_that_has_left_the_log_is_over(harness, store):
    await harness.add_lobby()
    seat = await harness.seat("ann", pool="solo")
    gone = seat.table_id[:-4] + "0000"
    await store.execute(schema.tables.update().values(id=gone))
    await store.execute(schema.tickets.update().values(table_id=gone))
    assert (await harness.seat("ann", pool="solo")).table_id not in (gone, seat.table_id)


async def test_places_are_exact_near_the_front_and_never_too_low_behind_it(harness, store):
    crowd, far = EXACT_PLACES + 20, now_ms() + 600_000
    queue = {"queue": "level:hearts:0", "waiting_in": "level:hearts:0", "state": "waiting"}
    tickets = [
        Ticket(f"{n:032x}", f"p{n}", "pools", None, "hearts", 0, 0, far, far)._replace(
            number=n, rating=100.0 + n, **queue
        )
        for n in range(1, crowd + 1)
    ]
    async with store.writing() as connection:
        await insert_new(connection, schema.tickets, tickets)
    pool = 'name = "level"\ngame = "hearts"\nby_level = true\nlevel_range = 0'
    await harness.add_lobby(f"[[pools]]\n{pool}\nlevel_widening_per_s = 0")

    async def place(n):
        return (await harness.join(f"p{n}", pool="level")).ticket.position

    await harness.call("CancelTicket", "p3", ticket_id=tickets[2].id)
    assert [await place(n) for n in (2, 4, 101, crowd)] == [2, 3, 100, crowd - 1]
    await harness.call("CancelTicket", "p110", ticket_id=tickets[109].id)
    assert await place(crowd) >= crowd - 2
