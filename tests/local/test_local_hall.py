import asyncio
import os
import signal
import sys
from pathlib import Path

import pytest

from cardhall_local.hall import LocalHall
from tests.support.probes import is_serving


def environment_of(pid):
    entries = Path(f"/proc/{pid}/environ").read_text().split("\0")
    return dict(entry.split("=", 1) for entry in entries if entry.startswith("CARDHALL_"))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the children's settings from /proc")
async def test_each_service_gets_its_own_settings_and_outside_servers(
    tmp_path, own_nats, monkeypatch
):
    monkeypatch.setenv("CARDHALL_LOG_LEVEL", "warning")
    monkeypatch.setenv("CARDHALL_LISTEN", "meant for another hall")
    monkeypatch.setenv("CARDHALL_SEAL_KEYS", "meant for another hall")
    overrides = {"CARDHALL_GUEST_CHIPS": "5"}

    async with LocalHall(tmp_path, nats_url=own_nats.url, env=overrides) as hall:
        given = {name: environment_of(pid) for name, (pid,) in hall.pids.items()}

    assert "nats" not in given
    assert [name for name in given if "CARDHALL_SEAL_KEYS" in given[name]] == ["table"]
    assert given["table"]["CARDHALL_SEAL_KEYS"] == hall.folder.secrets().seal_keys
    assert given["lobby"]["CARDHALL_DATABASE_URL"] != given["scoring"]["CARDHALL_DATABASE_URL"]
    for name, env in given.items():
        assert env["CARDHALL_LISTEN"] == hall.address(name)
        uses_nats = name in ("table", "scoring")
        assert env.get("CARDHALL_NATS_URL") == (own_nats.url if uses_nats else None)
        assert ("CARDHALL_TOKEN_KEYS" in env) == (name != "gateway")
        assert env["CARDHALL_LOG_LEVEL"] == "warning"
        assert "CARDHALL_LOG_STREAMS" not in env
        assert (env["CARDHALL_GUESTS"], env["CARDHALL_GUEST_CHIPS"]) == ("true", "5")
    assert hall.pids == {name: [] for name in given}


@pytest.mark.slow
async def test_a_killed_nats_server_is_replaced_and_the_hall_is_ready_again(tmp_path):
    async with LocalHall(tmp_path, services=["scoring"]) as hall:
        assert len(list(hall.folder.nats.glob("**/streams/cardhall_log_*"))) == 1
        (killed,) = hall.pids["nats"]
        os.kill(killed, signal.SIGKILL)
        while killed in hall.pids["nats"]:
            await asyncio.sleep(0.01)

        await hall.ready()

        assert len(hall.pids["nats"]) == 1
        assert is_serving(hall.scoring)
