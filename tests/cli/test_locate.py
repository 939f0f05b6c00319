import asyncio
import os

import pytest

from cardhall_cli.locate import locate_hall, reach_hall
from cardhall_tooling.errors import CommandError
from tests.support.probes import is_serving


@pytest.fixture(autouse=True)
def no_hall_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith("CARDHALL_") and name != "CARDHALL_NATS_SERVER":
            monkeypatch.delenv(name)


async def test_a_running_hall_is_used_and_left_running(hall):
    async with reach_hall(hall.folder.path) as reached:
        assert reached.env == hall.env
    assert is_serving(hall.lobby)


@pytest.mark.slow
async def test_commands_take_turns_to_run_what_they_need_of_a_stopped_hall(tmp_path):
    async def command():
        async with reach_hall(tmp_path / "hall", services=["scoring"], create=True) as hall:
            assert is_serving(hall.scoring)
            assert not is_serving(hall.table)
        return hall.scoring

    assert not any(map(is_serving, await asyncio.gather(command(), command())))


async def test_a_mistyped_folder_is_reported_and_not_made(tmp_path):
    with pytest.raises(CommandError, match="There is no hall in"):
        async with reach_hall(tmp_path / "hlal"):
            pass
    assert list(tmp_path.iterdir()) == []


async def test_variables_name_a_remote_hall_and_nothing_local_is_made(tmp_path, monkeypatch):
    monkeypatch.setenv("CARDHALL_LOBBY_ADDRESS", " lobby.example:443\n")
    monkeypatch.setenv("CARDHALL_TOKEN", "mine\n")
    async with reach_hall(None) as hall:
        assert (hall.lobby, hall.token("ann")) == ("lobby.example:443", "mine")
        with pytest.raises(CommandError, match="CARDHALL_TABLE_ADDRESS is needed"):
            hall.address("table")
        with pytest.raises(CommandError, match="CARDHALL_TOKEN_KEYS is needed"):
            hall.mint("ann")
    assert list(tmp_path.iterdir()) == []


def test_a_data_folder_comes_before_the_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("CARDHALL_TOKEN", "mine")
    assert locate_hall(tmp_path).token("ann") != "mine"


@pytest.mark.parametrize("damage", ["", "[]", '{"nats_token": "only"}'])
def test_damaged_secrets_are_reported_and_never_replaced(damage, tmp_path):
    (tmp_path / "secrets.json").write_text(damage)
    with pytest.raises(CommandError, match=r"secrets\.json is damaged"):
        locate_hall(tmp_path)
    assert (tmp_path / "secrets.json").read_text() == damage
