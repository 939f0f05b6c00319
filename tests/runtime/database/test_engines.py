import asyncio

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError, IntegrityError

from cardhall_local.ports import HOST, free_port
from cardhall_rpc.errors import HallError
from cardhall_runtime.database import engines, open_engine, reading, writing
from cardhall_runtime.settings import SettingsError

UNAVAILABLE = "DATABASE_UNAVAILABLE"


async def write(engine, *statements):
    async with writing(engine) as connection:
        for statement in statements:
            await connection.execute(text(statement))


async def read(engine, query="SELECT chips FROM purse"):
    async with reading(engine) as connection:
        return await connection.scalar(text(query))


async def make_purse(engine):
    await write(
        engine,
        "CREATE TABLE purse (id INTEGER PRIMARY KEY, chips INTEGER)",
        "INSERT INTO purse VALUES (1, 0)",
    )


async def test_writers_that_read_and_then_write_lose_no_update(engine):
    await make_purse(engine)
    lock = "" if engine.dialect.name == "sqlite" else "FOR UPDATE"

    async def add_a_chip():
        async with writing(engine) as connection:
            chips = await connection.scalar(text(f"SELECT chips FROM purse {lock}"))
            await connection.execute(text(f"UPDATE purse SET chips = {chips + 1}"))

    await asyncio.gather(*(add_a_chip() for _ in range(40)))
    assert await read(engine) == 40


async def test_a_reader_keeps_its_snapshot_and_neither_waits_for_the_other(engine):
    await make_purse(engine)
    async with reading(engine) as reader:
        async with writing(engine) as writer:
            await writer.execute(text("UPDATE purse SET chips = 5"))
            assert await reader.scalar(text("SELECT chips FROM purse")) == 0
            assert await read(engine) == 0
        assert await reader.scalar(text("SELECT chips FROM purse")) == 0
    assert await read(engine) == 5


async def test_a_broken_foreign_key_undoes_the_transaction_and_is_no_outage(engine):
    await make_purse(engine)
    with pytest.raises(IntegrityError):
        await write(
            engine,
            "UPDATE purse SET chips = 5",
            "CREATE TABLE hold (purse INTEGER REFERENCES purse (id))",
            "INSERT INTO hold VALUES (2)",
        )
    assert await read(engine) == 0
    with pytest.raises(DBAPIError, match="hold"):
        await read(engine, "SELECT * FROM hold")


async def test_an_error_does_not_show_the_values_of_its_statement(engine):
    with pytest.raises(DBAPIError) as raised:
        async with reading(engine) as connection:
            await connection.execute(text("SELECT 1 FROM nowhere WHERE a = :a"), {"a": "hush"})
    assert "hush" not in str(raised.value)


async def test_a_lock_that_does_not_come_is_an_outage_that_passes(
    database_url, engine, monkeypatch
):
    await make_purse(engine)
    monkeypatch.setattr(engines, "_WAIT_TIMEOUT_S", 0.2)
    monkeypatch.setattr(engines, "_STATEMENT_TIMEOUT_S", 1)
    impatient = open_engine(database_url)
    async with writing(engine) as holder:
        await holder.execute(text("UPDATE purse SET chips = 1"))
        with pytest.raises(HallError, match=UNAVAILABLE):
            await write(impatient, "UPDATE purse SET chips = 2")
    await write(impatient, "UPDATE purse SET chips = chips + 2")
    await impatient.dispose()
    assert await read(engine) == 3


async def test_a_cancelled_writer_leaves_no_lock_behind(engine):
    await make_purse(engine)
    for turns in range(0, 60, 3):
        task = asyncio.create_task(write(engine, "UPDATE purse SET chips = 1"))
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        await write(engine, "UPDATE purse SET chips = 2")
    assert await read(engine) == 2


async def test_sqlite_makes_its_folder_and_uses_a_write_ahead_log(tmp_path):
    engine = open_engine(f" SQLite:///{tmp_path}/new folder/hall.db\n")
    assert await read(engine, "PRAGMA journal_mode") == "wal"
    await engine.dispose()


def test_a_path_that_cannot_be_a_file_is_named_with_its_cause(tmp_path):
    with pytest.raises(SettingsError, match=r"CARDHALL_DATABASE_URL: cannot make .*Is a directory"):
        open_engine(f"sqlite:///{tmp_path}")


@pytest.mark.parametrize(
    "url",
    [
        "hush",
        "mysql://a:hush@db/x",
        "postgresql://a:hush@db:x/y",
        "postgresql://a:hush@db/y?sslrootcert=ca.pem",
        "sqlite:///:memory:",
    ],
)
def test_a_url_that_cannot_work_names_the_setting_and_not_the_password(url):
    with pytest.raises(SettingsError, match="CARDHALL_DATABASE_URL") as raised:
        open_engine(url)
    assert "hush" not in str(raised.value)


async def test_a_server_that_is_not_there_is_a_retryable_outage(caplog):
    engine = open_engine(f"postgres://hall:hush@{HOST}:{free_port()}/hall?sslmode=disable")
    with pytest.raises(HallError, match=UNAVAILABLE) as raised:
        await read(engine)
    assert raised.value.retryable
    assert "ConnectionRefusedError" in caplog.records[-1].cause


@pytest.mark.postgres
async def test_one_engine_rides_out_restarts_and_outages_of_postgres(own_postgres):
    engine = open_engine(own_postgres.new_database())
    await make_purse(engine)

    own_postgres.restart()
    assert await read(engine) == 0

    async def write_as_the_server_stops():
        async with writing(engine) as connection:
            await connection.execute(text("UPDATE purse SET chips = 5"))
            own_postgres.stop()

    with pytest.raises(HallError, match=UNAVAILABLE):
        await write_as_the_server_stops()
    with pytest.raises(HallError, match=UNAVAILABLE):
        await read(engine)

    own_postgres.start()
    assert await read(engine) == 0
    await engine.dispose()


@pytest.mark.postgres
@pytest.mark.parametrize("in_a_transaction", [False, True])
async def test_a_frozen_postgres_is_an_outage_and_not_a_hang(
    own_postgres, monkeypatch, in_a_transaction
):
    monkeypatch.setattr(engines, "_STATEMENT_TIMEOUT_S", 1)
    monkeypatch.setattr(engines, "_CONNECT_TIMEOUT_S", 2)
    engine = open_engine(own_postgres.new_database())
    await make_purse(engine)

    async def write_as_the_server_freezes():
        if not in_a_transaction:
            own_postgres.freeze()
        async with writing(engine) as connection:
            await connection.execute(text("SELECT 1"))
            own_postgres.freeze()
            await connection.execute(text("UPDATE purse SET chips = 5"))

    task = asyncio.create_task(write_as_the_server_freezes())
    done, _ = await asyncio.wait([task], timeout=30)
    own_postgres.thaw()
    assert done
    with pytest.raises(HallError, match=UNAVAILABLE):
        await task
    assert await read(engine) == 0
    await engine.dispose()
