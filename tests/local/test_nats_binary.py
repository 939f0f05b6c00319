import platform

import pytest

from cardhall_local import debian, nats_binary
from cardhall_local.nats_binary import find_nats_server
from cardhall_tooling.errors import CommandError


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    """No nats-server anywhere, and no apt to fetch one."""
    monkeypatch.delenv("CARDHALL_NATS_SERVER", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}/first:{tmp_path}/second")
    monkeypatch.setattr(nats_binary, "_OFTEN_OFF_PATH", ["~/.local/bin"])


def server_of_version(version, folder):
    program = folder / "nats-server"
    folder.mkdir(parents=True)
    program.write_text(f"#!/bin/sh\necho 'nats-server: v{version}'\n")
    program.chmod(0o755)
    return program


def test_the_setting_comes_before_the_path(tmp_path, monkeypatch):
    server_of_version("2.12.0", tmp_path / "first")
    named = server_of_version("2.10.27", tmp_path / "my servers")
    monkeypatch.setenv("CARDHALL_NATS_SERVER", " ~/my servers/nats-server ")
    assert find_nats_server() == named


@pytest.mark.parametrize("old", ["2.9.10", "2.10.26"])
def test_an_old_server_on_the_path_is_passed_over(old, tmp_path):
    server_of_version(old, tmp_path / "first")
    newer = server_of_version("2.11.0-RC.1", tmp_path / "second")
    assert find_nats_server() == newer


@pytest.mark.parametrize("folder", [".local/bin", ".cache/cardhall"])
def test_a_server_installed_as_advised_or_fetched_earlier_is_found(folder, tmp_path):
    installed = server_of_version("2.10.27", tmp_path / folder)
    assert find_nats_server() == installed


def test_a_setting_that_names_an_old_server_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("CARDHALL_NATS_SERVER", str(server_of_version("2.9.10", tmp_path / "old")))
    with pytest.raises(CommandError, match=r"CARDHALL_NATS_SERVER names version 2\.9\.10"):
        find_nats_server()


@pytest.mark.parametrize("name", ["nowhere", "/bin/echo", "~nobody-at-all/nats-server"])
def test_a_setting_that_names_something_else_is_refused(name, monkeypatch):
    monkeypatch.setenv("CARDHALL_NATS_SERVER", name)
    with pytest.raises(CommandError, match=r"CARDHALL_NATS_SERVER is .* not a nats-server"):
        find_nats_server()


@pytest.mark.parametrize(("system", "command"), [("Darwin", "brew install"), ("Linux", "curl")])
def test_with_no_server_the_message_gives_the_command_to_install_one(system, command, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: system)
    with pytest.raises(CommandError, match=f"Install it with: .*{command}"):
        find_nats_server()


def test_a_failed_fetch_says_why_and_leaves_nothing_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(debian, "mirror", tmp_path.as_uri)
    with pytest.raises(CommandError, match=r"build failed: .*apt-get.*\nInstall it with"):
        find_nats_server()
    assert list((tmp_path / ".cache/cardhall").iterdir()) == []
