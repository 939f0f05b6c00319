import asyncio
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cardhall_cli import pytest_plugin
from cardhall_cli.commands.serve import serve
from cardhall_client import Verdict
from cardhall_domain.games import installed_games
from cardhall_domain.kit import Scene
from cardhall_local.hall import LocalHall
from cardhall_local.seeded import SeededRig
from tests.support.cli import clean_env
from tests.support.halls import client_of

PAGE = Path(__file__).parents[2] / "docs" / "clients.md"

# The plugin's own, but stopped with this file, so that it does not idle through the whole run.
seeded_hall = pytest.fixture(scope="module")(pytest_plugin.seeded_hall.__wrapped__)


async def story_of(table, choose=lambda turn: turn.choices[0].first(), turns=None):
    """What a player saw at each turn."""
    story = []
    async for turn in table.turns():
        story.append((turn.seat, turn.table.dealer, turn.zones, turn.facts))
        if len(story) == turns:
            break
        await turn.play(choose(turn))
    return story


async def two_tables(client, game, **terms):
    return [await (await client.guest()).create_table(game, **terms) for _ in range(2)]


def test_another_seed_deals_other_cards():
    table = Scene(installed_games().find("hearts"), dealt=False).table

    assert SeededRig(1).order(table) == SeededRig(1).order(table) != SeededRig(2).order(table)


def test_serve_has_no_flag_for_a_seed():
    assert [parameter.name for parameter in serve.params] == ["service"]


@pytest.mark.slow
async def test_serve_ignores_a_seed_in_its_environment(tmp_path):
    async with (
        LocalHall(tmp_path, env={"CARDHALL_SEED": "7"}, services=["lobby", "table"]) as hall,
        client_of(hall) as client,
    ):
        table = await client.player(hall.token("ann")).create_table("hearts", bots=3)

    assert not table.view.table.terms.test


@pytest.mark.slow
async def test_matches_repeat_and_raise_no_alarm(seeded_hall):
    async with client_of(seeded_hall) as client:
        tables = await two_tables(client, "oh_hell", seats=3, bots=2, options={"rounds": 2})
        one, other = await asyncio.gather(*map(story_of, tables))

    assert one == other
    assert one[0][2] != one[3][2]
    for table in tables:
        assert table.view.table.terms.test
        assert [check.verdict for check in table.checks] == [Verdict.UNPROVED] * 2


@pytest.mark.slow
async def test_a_shuffle_in_mid_round_repeats(seeded_hall):
    def draw_if_allowed(turn):
        return next((c for c in turn.choices if c.verb == "draw"), turn.choices[0]).first()

    options = {"max_draws": 10, "rounds": 1}
    async with client_of(seeded_hall) as client:
        tables = await two_tables(client, "crazy_eights", seats=5, bots=4, options=options)
        one, other = await asyncio.gather(*(story_of(t, draw_if_allowed, 40) for t in tables))

    stocks = [z.size for _, _, zones, _ in one for z in zones if z.name == "stock"]
    assert one == other
    assert stocks != sorted(stocks, reverse=True)


@pytest.mark.slow
async def test_a_bot_that_plays_by_chance_repeats(seeded_hall):
    async with client_of(seeded_hall) as client:
        tables = await two_tables(client, "memory", seats=2, bots=1)
        await asyncio.gather(*(story_of(table, turns=5) for table in tables))

    one, other = ([(h.seat, h.positions) for h in t.view.table.happenings] for t in tables)
    assert one == other
    assert any(seat == 1 and positions for seat, positions in one)


@pytest.mark.slow
async def test_a_pool_seats_players_in_the_order_that_they_came(seeded_hall):
    async with client_of(seeded_hall) as client:
        joining = []
        for _ in range(6):
            waiting, guest = asyncio.Event(), await client.guest()
            join = guest.join("oh_hell", on_wait=lambda _, waiting=waiting: waiting.set())
            joining.append(asyncio.create_task(join))
            joining[-1].add_done_callback(lambda _, waiting=waiting: waiting.set())
            await waiting.wait()

        assert [table.view.seat for table in await asyncio.gather(*joining)] == list(range(6))


def run_pytest(folder, *arguments):
    (example,) = re.findall(r"```python\n([^`]*seeded_hall[^`]*)```", PAGE.read_text())
    (folder / "test_mine.py").write_text(example)
    command = [sys.executable, "-m", "pytest", *arguments]
    return subprocess.run(
        command, cwd=folder, env=clean_env(), capture_output=True, text=True, check=False
    )


@pytest.mark.slow
def test_the_example_in_the_manual_passes_in_a_project_of_its_own(tmp_path):
    assert "1 passed" in run_pytest(tmp_path, "-o", "cardhall_seed=7").stdout


@pytest.mark.slow
def test_a_hall_that_does_not_start_says_why(tmp_path):
    printed = run_pytest(tmp_path, "-o", "cardhall_seed=lucky").stdout

    assert "The hall did not start." in printed
    assert "'lucky' is not a valid integer" in printed
