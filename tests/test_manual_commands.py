"""The manual's commands and snippets that no other test takes from their page."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from cardhall_client import Client
from cardhall_domain.cards import Suit, parse_cards
from cardhall_domain.rules import Move
from tests.support.cli import clean_env

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def line_of(page, start):
    blocks = re.findall(r"```(?:sh|python)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return next(line for line in "".join(blocks).splitlines() if line.startswith(start))


def shell(line, folder, env, typed=""):
    path = f"{Path(sys.executable).parent}:{clean_env()['PATH']}"
    done = subprocess.run(
        ["sh", "-c", line],
        cwd=folder,
        env=clean_env(PATH=path, **env),
        input=typed,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_make_run_starts_a_hall_with_a_link_to_play_at_and_ctrl_c_stops_it(tmp_path):
    command = line_of("README.md", "make run").partition("#")[0].split()
    settings = f"VENV={Path(sys.executable).parents[1]}", f"ARGS=--port 0 --data {tmp_path}"
    with subprocess.Popen(
        [*command, "--old-file=protos", *settings],  # It must not install over this run.
        cwd=ROOT,
        env=clean_env(),
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as make:
        try:
            links = (re.search(r"http://127\.0\.0\.1:\S+", line) for line in make.stdout)
            link = next(filter(None, links))[0]
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(link) as page:
                assert b"<title>" in page.read()
        finally:
            os.killpg(make.pid, signal.SIGINT)
        make.communicate(timeout=60)


def test_the_contributors_commands_reach_their_tools():
    def planned(start):
        line = line_of("CONTRIBUTING.md", start).replace("make", "make --dry-run", 1)
        return shell(line, ROOT, {})

    assert re.search(r"pytest .* -k hearts", planned("make test"))
    assert re.search(r"ruff format.*mypy.*lint-imports.*buf", planned("make format"), re.DOTALL)


def test_the_readmes_commands_show_play_and_replay_a_match(brisk_hall, tmp_path):
    env = brisk_hall.env

    assert "it matches" in shell(line_of("README.md", "cardhall demo"), tmp_path, env)
    played = shell(line_of("README.md", "cardhall play"), tmp_path, env, typed="auto\n" * 100)
    table_id = re.search(r"\d\d-[0-9a-v]{22}", played)[0]
    told = shell(line_of("README.md", "cardhall replay").replace("TABLE", table_id), tmp_path, env)

    assert "took the trick" in told


@pytest.mark.parametrize("start", ["cardhall bench", "cardhall bench --tables 500 --seconds 10 --"])
def test_the_benchmark_pages_commands_measure_a_smaller_hall(start, tmp_path):
    line = line_of("bench/README.md", start)
    smaller = line.replace("500 --seconds 10", "8 --seconds 2 --warm-up-seconds 0")

    assert re.search("(?i)cpu", shell(smaller, tmp_path, {}))


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_metrics_pages_command_reads_a_services_metrics(brisk_hall, tmp_path):
    port = brisk_hall.metrics["table"][0].rpartition(":")[2]
    line = line_of("docs/metrics.md", "curl").replace("PORT", port)

    assert "cardhall_table_tables" in shell(line, tmp_path, {"no_proxy": "127.0.0.1"})


def test_the_guides_commands_test_a_game_and_check_its_recorded_rounds(tmp_path):
    def plain(start):
        return re.sub(r"[\[\]]", "", line_of("docs/writing-a-game.md", start))

    testing = plain("cardhall rules test").replace("GAME", "oh_hell").replace("20", "1")
    shutil.copy(ROOT / "tests/rounds/oh_hell.jsonl.gz", tmp_path)
    checking = plain("cardhall rules check").replace("FILE", "oh_hell.jsonl.gz")

    for line in (testing, checking):
        assert json.loads(shell(line, tmp_path, {}).splitlines()[-1])


async def test_the_clients_pages_ways_to_play_are_each_read_as_a_move(brisk_hall):
    starts = ("await turn.play(turn", "await turn.play(Move", 'await turn.play("')
    first, bid, eight = (line_of("docs/clients.md", each).removeprefix("await ") for each in starts)
    async with Client(brisk_hall.lobby, brisk_hall.table, brisk_hall.scoring) as client:
        player = client.player(brisk_hall.token("reader"))

        async def turn_at(game, wanted):
            """Deals are random, so tables are opened until one offers the move."""
            while True:
                table = await player.create_table(game, seats=3, bots=2)
                turn = await anext(table.turns())
                if any(choice.allows(wanted) for choice in turn.choices):
                    return table, turn
                await table.leave(forfeit=True)

        two = Move("bid", amount=2)
        eight_of_clubs = Move("play", parse_cards("8C"), suit=Suit.HEARTS)
        for code, game, wanted in (
            (first, "oh_hell", two),
            (bid, "oh_hell", two),
            (eight, "crazy_eights", eight_of_clubs),
        ):
            table, turn = await turn_at(game, wanted)
            await eval(code, {"turn": turn, "Move": Move})
            assert table.view.you.turn != turn.you.turn
            await table.leave(forfeit=True)
