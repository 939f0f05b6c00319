"""Whatever a later release wrote is refused by name, and left as it is."""

import json
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from cardhall.v1.export_pb2 import ExportLine
from cardhall.v1.log_pb2 import Record
from cardhall_cli.main import main
from cardhall_lobby.storage.store import Store as LobbyStore
from cardhall_local.folder import DataFolder
from cardhall_log import LogRefused, connect
from cardhall_runtime.database import MigrationError, open_engine
from cardhall_scoring.store import Store as ScoringStore
from tests.log.helpers import jetstream, new_namespace, ready_log
from tests.support.exports import fault_in, file_of
from tests.support.tables import Tables, until

NEWER_RECORD = Record(format=3, number=1_000).SerializeToString()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command", ["up --port 0", "token ann", "history ann", "play", "admin audit"]
)
def test_a_data_folder(command, tmp_path):
    DataFolder(tmp_path).secrets()
    assert json.loads((tmp_path / "format.json").read_text()) == {"format": 1}
    (tmp_path / "format.json").write_text('{"format": 2, "more": true}')
    before = contents(tmp_path)

    refused = CliRunner().invoke(main, [*command.split(), "--data", str(tmp_path)])

    assert refused.exit_code == 1
    assert "has format 2, and this release of cardhall reads 1" in refused.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("damage", ["", "[]", "{}", '{"format": "one"}', '{"format": Infinity}'])
def test_a_data_folder_whose_format_cannot_be_read(damage, tmp_path):
    (tmp_path / "format.json").write_text(damage)

    refused = CliRunner().invoke(main, ["token", "ann", "--data", str(tmp_path)])

    assert "format.json is damaged" in refused.stderr


@pytest.mark.parametrize(
    ("stored", "complaint"),
    [
        (b'{"format": 2}', "has format 2, and this release of cardhall reads 1"),
        (b'{"format": 1, "streams": [0]}', "is damaged"),
        (b"[]", "is damaged"),
    ],
)
async def test_the_logs_layout(stored, complaint, nats_url):
    namespace = new_namespace()
    async with ready_log(nats_url, namespace=namespace, streams=1), jetstream(nats_url) as js:
        await js.publish(f"$KV.{namespace}.partitions", stored)

    async with connect(nats_url, namespace=namespace) as log:
        with pytest.raises(LogRefused, match=complaint):
            await log.wait_ready()


async def test_a_live_tables_record(nats_url, caplog):
    async with Tables(nats_url) as tables:
        table = await tables.open(seats=4)
        await tables.remove_server(tables.servers[0])
        await tables.log.append(table, NEWER_RECORD, (await tables.log.last(table)).sequence)

        await tables.add_server()

        async def causes():
            return [each.cause for each in caplog.records if "can read it" in each.message]

        assert (await until(causes))[0] == "the log has format 3, and this release reads 2"
        assert (await tables.log.last(table)).data == NEWER_RECORD


def test_an_exported_record():
    newer = file_of("t", [ExportLine(record=NEWER_RECORD)])

    assert "the log has format 3, and this release reads 2" in fault_in(newer)


@pytest.mark.parametrize("migrating", [True, False])
@pytest.mark.parametrize(("service", "store"), [("lobby", LobbyStore), ("scoring", ScoringStore)])
async def test_a_database(service, store, migrating, tmp_path):
    with closing(sqlite3.connect(tmp_path / "hall.db")) as database, database:
        database.execute(f"CREATE TABLE {service}_version AS SELECT 'later' AS version_num")
    engine = open_engine(f"sqlite:///{tmp_path}/hall.db")

    with pytest.raises(MigrationError, match=r"newer than this release.*'later'"):
        await store(engine).set_up(migrating=migrating)
    await engine.dispose()
