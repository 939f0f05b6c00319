"""A local hall's log is on the disk before it acknowledges, unless that is turned off."""

import pytest
from sqlalchemy import text

from cardhall_local.hall import LocalHall
from cardhall_local.nats_binary import find_nats_server
from cardhall_local.ports import HOST, free_port
from cardhall_runtime.database import open_engine, writing
from cardhall_tooling.errors import CommandError
from tests.support.cluster import report_of


@pytest.fixture
def monitor(tmp_path, monkeypatch):
    """Where the next local hall's nats-server reports on itself."""
    port, program = free_port(), tmp_path / "monitored-nats-server"
    program.write_text(f'#!/bin/sh\nexec "{find_nats_server()}" "$@" --http_port {port}\n')
    program.chmod(0o755)
    monkeypatch.setenv("CARDHALL_NATS_SERVER", str(program))
    monkeypatch.delenv("CARDHALL_LOG_SYNC")
    return f"{HOST}:{port}"


@pytest.mark.parametrize(
    ("setting", "syncs"), [(None, True), (" ", True), ("True", True), (" FALSE ", False)]
)
async def test_the_server_syncs_every_write_unless_the_setting_is_false(
    setting, syncs, tmp_path, monitor, monkeypatch
):
    if setting is not None:
        monkeypatch.setenv("CARDHALL_LOG_SYNC", setting)

    async with LocalHall(tmp_path / "hall", services=()):
        config = (await report_of(monitor))["config"]

    assert config.get("sync_always", False) is syncs


async def test_a_setting_that_is_neither_true_nor_false_is_refused_by_name(tmp_path):
    with pytest.raises(CommandError, match="CARDHALL_LOG_SYNC is true or false, not 'seldom'"):
        async with LocalHall(tmp_path, services=(), env={"CARDHALL_LOG_SYNC": "seldom"}):
            pass


async def test_either_database_is_asked_to_sync_each_commit(database_url):
    engine = open_engine(database_url)
    question, full = "PRAGMA synchronous", 2
    if engine.dialect.name == "postgresql":
        question, full = "SHOW synchronous_commit", "on"

    async with writing(engine) as connection:
        answer = await connection.scalar(text(question))
    await engine.dispose()

    assert answer == full
