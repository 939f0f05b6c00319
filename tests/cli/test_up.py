import json
import os
import signal
import socket
import stat
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import nats
import pytest

from cardhall_cli.locate import locate_hall
from cardhall_local.ports import HOST, free_port
from cardhall_local.supervisor import is_serving_http
from cardhall_tooling.services import SERVICE_NAMES
from tests.support.cli import CARDHALL, cardhall, clean_env, complaint
from tests.support.probes import is_serving


@contextmanager
def up(data, *arguments):
    with subprocess.Popen(
        [*CARDHALL, "up", "--data", data, *arguments],
        env=clean_env(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as supervisor:
        try:
            yield supervisor
        finally:
            supervisor.kill()


def press_ctrl_c(supervisor):
    os.killpg(supervisor.pid, signal.SIGINT)


def first_line(supervisor):
    line = supervisor.stdout.readline()
    assert line, supervisor.stderr.read()
    return json.loads(line)


def every_pid(opened):
    return [pid for pids in opened["pids"].values() for pid in pids]


def is_running(pid):
    """A zombie has ended, and only waits for whoever inherited it."""
    try:
        os.kill(pid, 0)
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except ProcessLookupError:
        return False
    except FileNotFoundError:
        return True


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.slow
def test_a_hall_opens_restarts_what_dies_and_leaves_nothing_after_ctrl_c(tmp_path):
    data = tmp_path / "Zoë's 100% hall?"
    with up(data, "--port", "0", "--table-servers", "2", "--json") as supervisor:
        opened = first_line(supervisor)
        counts = {name: len(pids) for name, pids in opened["pids"].items()}
        assert counts == {"nats": 1, "lobby": 1, "table": 2, "scoring": 1, "gateway": 1}
        assert opened["table"] == opened["table_servers"][0] != opened["table_servers"][1]
        logged = "".join(log.read_text() for log in (data / "logs").iterdir())
        assert "connected to NATS" in logged and "not connected to NATS yet" not in logged
        addresses = [opened["lobby"], opened["scoring"], *opened["table_servers"]]
        assert all(map(is_serving, addresses))
        assert is_serving_http(opened["gateway"])
        assert (data / "sql" / "scoring.db").exists()

        (killed,) = opened["pids"]["scoring"]
        group = os.getpgid(killed)
        os.kill(killed, signal.SIGKILL)
        assert "scoring stopped; restarting it" in supervisor.stderr.readline()
        wait_until(lambda: is_serving(opened["scoring"]))

        press_ctrl_c(supervisor)
        assert supervisor.wait() == 0
        assert supervisor.stderr.read() == ""
    with pytest.raises(ProcessLookupError):
        os.killpg(group, 0)


@pytest.mark.slow
def test_kill_9_leaves_no_process_and_the_hall_opens_again_until_sigterm(tmp_path):
    with up(tmp_path, "--port", "0", "--json") as supervisor:
        opened = first_line(supervisor)
        keys = locate_hall(tmp_path).env["CARDHALL_TOKEN_KEYS"]
        assert all(map(is_running, every_pid(opened)))
        os.kill(opened["pids"]["lobby"][0], signal.SIGSTOP)
        supervisor.kill()
    wait_until(lambda: not any(map(is_running, every_pid(opened))))
    assert locate_hall(tmp_path).env == {"CARDHALL_TOKEN_KEYS": keys}

    with up(tmp_path, "--port", "0") as supervisor:
        greeting = supervisor.stdout.readline()
        hall = locate_hall(tmp_path)
        assert greeting == f"The hall is open. Play at http://{hall.gateway}/\n"
        supervisor.terminate()
        assert supervisor.wait() == 0
        welcome = supervisor.stdout.read()
    assert hall.env["CARDHALL_TOKEN_KEYS"] == keys
    assert f"token ann --data {tmp_path}" in welcome
    for address in map(hall.address, SERVICE_NAMES):
        assert address in welcome
        assert not (is_serving(address) or is_serving_http(address))


def test_ctrl_c_while_the_hall_is_starting_stops_it_quietly(tmp_path):
    with up(tmp_path, "--port", "0") as supervisor:
        wait_until((tmp_path / "logs" / "scoring.log").exists)
        press_ctrl_c(supervisor)
        assert supervisor.wait() == 0
        assert supervisor.stderr.read() == ""
    assert "Server Exiting" in (tmp_path / "logs" / "nats.log").read_text()


def test_a_port_in_use_is_named(tmp_path):
    port = free_port()
    with socket.create_server((HOST, port)):
        refused = cardhall("up", "--data", tmp_path, "--port", port)
    assert f"Port {port} is in use." in complaint(refused)


def test_a_data_folder_in_use_is_named_and_its_hall_plays_on(hall):
    refused = cardhall("up", "--data", hall.folder.path, "--port", 0)
    assert f"{hall.folder.path} is in use by another hall" in complaint(refused)
    assert locate_hall(hall.folder.path).lobby == hall.lobby


def test_a_data_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    refused = cardhall("up", "--data", tmp_path / "file" / "hall", "--port", 0)
    assert "cannot be used: Not a directory" in complaint(refused)


@pytest.mark.slow
def test_a_service_that_cannot_start_says_why(tmp_path):
    refused = cardhall("up", "--data", tmp_path, "--port", 0, env={"CARDHALL_LOG_LEVEL": "loud"})
    assert "stopped as it started: CARDHALL_LOG_LEVEL" in complaint(refused)


def test_other_users_can_read_none_of_a_halls_files(hall):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in hall.folder.path.iterdir()}
    assert modes["secrets.json"] == 0o600
    assert set(modes.values()) == {0o600, 0o700}


async def test_the_halls_nats_refuses_a_client_without_its_token(hall):
    url = hall.env["CARDHALL_NATS_URL"]
    assert url.startswith("nats://127.0.0.1:")
    stranger = nats.NATS()
    with pytest.raises(nats.errors.Error, match="Authorization Violation"):
        await stranger.connect(url, allow_reconnect=False)
    await stranger.close()  # nats-py leaves the socket of a refused connection open.
    client = await nats.connect(url, token=hall.env["CARDHALL_NATS_TOKEN"])
    await client.close()
