import subprocess
import sys

import pytest
from click.testing import CliRunner

from cardhall_cli.main import COMMANDS, main


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_loads_and_explains_itself(name):
    explained = CliRunner().invoke(main, [name, "--help"], prog_name="cardhall")
    assert explained.exit_code == 0
    assert explained.stdout.startswith(f"Usage: cardhall {name}")


def test_a_mistyped_command_is_named():
    refused = CliRunner().invoke(main, ["tokn"])
    assert refused.exit_code == 2
    assert "No such command 'tokn'" in refused.stderr


def test_help_lists_the_commands_without_loading_any():
    script = (
        "import sys; from cardhall_cli.main import main; main(['--help'], standalone_mode=False);"
        "print([m for m in sys.modules if m.startswith(('grpc', 'cardhall_cli.commands'))])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert all(f"\n  {name} " in printed for name in COMMANDS)
    assert printed.endswith("\n[]\n")


def test_the_lobby_and_the_everyday_commands_start_without_the_nats_client():
    commands = (f"cardhall_cli.commands.{name}" for name in ("play", "token", "up"))
    script = f"import sys, cardhall_lobby.main, {', '.join(commands)}; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert "cardhall_log" in loaded
    assert {"nats", "aiohttp"}.isdisjoint(loaded)
