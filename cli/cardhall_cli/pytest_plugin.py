"""The `seeded_hall` fixture. Every pytest beside cardhall loads this, so it imports little."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pytest

_CARDHALL = (sys.executable, "-P", "-m", "cardhall_cli")
_BRISK = {
    "CARDHALL_BOT_DELAY_MS": "0",
    "CARDHALL_ROUND_PAUSE_MS": "0",
    "CARDHALL_LOG_SYNC": "false",
}


@dataclass(frozen=True)
class SeededHall:
    """Each address is host:port."""

    lobby: str
    table: str
    scoring: str
    gateway: str
    token: Callable[[str], str]
    """Makes a token for the player with this id."""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("cardhall_seed", "The seed of the seeded_hall fixture's deals.", default="0")


@pytest.fixture(scope="session")
def seeded_hall(
    pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[SeededHall]:
    """A running hall on free ports whose deals repeat, and whose bots do not pause."""
    from cardhall_cli.locate import locate_hall  # noqa: PLC0415

    folder, seed = tmp_path_factory.mktemp("cardhall"), pytestconfig.getini("cardhall_seed")
    command = [*_CARDHALL, "up", "--json", "--port=0", f"--seed={seed}", f"--data={folder}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=_BRISK | os.environ) as up:
        try:
            if not (up.stdout and up.stdout.readline()):
                pytest.fail("The hall did not start. See the captured stderr.", pytrace=False)
            hall = locate_hall(folder)
            yield SeededHall(hall.lobby, hall.table, hall.scoring, hall.gateway, hall.mint)
        finally:
            up.terminate()
