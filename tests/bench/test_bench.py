import asyncio
import json
import os
import re
import signal
from contextlib import aclosing
from pathlib import Path

import pytest
import pytest_asyncio
from click.testing import CliRunner

from cardhall_bench import links
from cardhall_bench.accounts import Accounts, Unaccounted
from cardhall_bench.crowd import MOVES_IN_A_ROUND, Crowd, until
from cardhall_bench.framing import Framing
from cardhall_bench.measuring import measure
from cardhall_bench.probe import Scrape, own_hall, scrape
from cardhall_bench.report import report
from cardhall_bench.run import Load, run
from cardhall_cli.commands.bench import bench
from cardhall_client import Client
from cardhall_runtime.telemetry.troubles import Kind
from cardhall_tooling.hall import Hall
from tests.support.cli import cardhall

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow
in_the_halls_loop = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def bench_hall(tmp_path_factory):
    pools = tmp_path_factory.mktemp("bench") / "pools.toml"
    pools.write_text('pools = [{ name = "memory", game = "memory", seats = 1 }]')
    async with own_hall(settings={"CARDHALL_POOLS_FILE": str(pools)}) as hall:
        yield hall


async def metric(hall, service, name):
    return (await scrape(hall, service)).total(f"cardhall_{name}")


async def until_metric(hall, service, name, holds):
    async with asyncio.timeout(60):
        while not holds(await metric(hall, service, name)):
            await asyncio.sleep(0.1)


def rivals_keys():
    last_line = (ROOT / "bench/peers/run.mjs").read_text().rpartition("JSON.stringify({")[2]
    return set(re.findall(r"^  (\w+)[,:]", last_line, re.MULTILINE))


def test_the_command_starts_a_hall_and_prints_the_rivals_keys_with_cpu_by_process():
    done = cardhall("bench", "--tables", 3, "--seconds", 2, "--warm-up-seconds", 0, "--json")
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout.splitlines()[-1])
    assert len(rivals_keys()) == 10 and rivals_keys() < figures.keys()
    by_process = figures["cpu_us_per_action"]
    assert by_process.keys() == {"table", "log", "scoring", "gateway", "lobby"}
    assert by_process["table"] > 0
    assert sum(by_process.values()) == pytest.approx(figures["server_cpu_us_per_action"], abs=0.5)
    assert figures["accounted_by"] == ["log", "scoring"]
    assert "Measuring" in done.stderr
    assert re.search(r"CPU an action +[\d.]+ µs \(log", report(figures))


@in_the_halls_loop
async def test_a_remote_hall_is_measured_without_what_needs_its_processes(bench_hall):
    env = {name: value for name, value in bench_hall.env.items() if "NATS" not in name}
    load = Load(tables=2, seconds=1.5, think_ms=50, via="websocket", warm_up_s=0)
    figures = await run(Hall(env), load, lambda _: None)
    assert figures["accounted_by"] == ["scoring"]
    assert figures["pace_kept_pct"] == pytest.approx(figures["actions_per_s"] / 0.4, abs=0.3)
    assert not any("rss" in key or "cpu_us" in key for key in figures)
    assert "Pace kept" in report(figures) and "CPU an action" not in report(figures)


@in_the_halls_loop
async def test_a_table_that_comes_during_the_window_does_not_flatter_the_pace(bench_hall):
    async with aclosing(Crowd(bench_hall)) as crowd:
        await crowd.open(moves=0)
        late = crowd.parties.pop((await crowd.open()).table_id)
        crowd.play(10)

        def arrive():
            crowd.parties[late.table_id] = late
            crowd.play(10)

        asyncio.get_running_loop().call_soon(arrive)
        figures = await measure(crowd, None, 1.5, None, lambda _: None)
        await crowd.finish()
    assert figures["actions"] > 0
    assert (figures["tables"], figures["stalled_tables"], figures["pace_kept_pct"]) == (1, 1, 0)


@in_the_halls_loop
async def test_the_framing_shows_in_the_bytes_and_sockets_in_the_metrics(bench_hall):
    per_action = []
    for framing in (
        Framing(),
        Framing("watch_changes"),
        Framing("watch"),
        Framing("watch_changes", is_json=True),
        Framing("watch_changes", is_json=True, compression=True),
    ):
        async with aclosing(Crowd(bench_hall, "websocket", framing)) as crowd:
            await crowd.seat(1)
            await until_metric(bench_hall, "gateway", "gateway_sockets", lambda n: n == 6)
            before = crowd.bytes_down()
            crowd.play(0)
            await until(lambda: crowd.pace.actions >= 30, "some moves")
            per_action.append((crowd.bytes_down() - before) / crowd.pace.actions)
            await crowd.finish()
    deltas, changes, whole, as_json, compressed = per_action
    assert 0 < deltas < changes / 2 < whole / 4
    assert changes < as_json > 2 * compressed
    await until_metric(bench_hall, "gateway", "gateway_sockets", lambda n: n == 0)


@in_the_halls_loop
@pytest.mark.parametrize("via", ["grpc", "websocket"])
async def test_a_bot_that_drops_comes_back_and_no_move_is_counted_twice(bench_hall, via):
    async with aclosing(Crowd(bench_hall, via)) as crowd:
        accounts = Accounts(bench_hall, crowd.token)
        await accounts.begin()
        party = await crowd.open(rounds=2)
        crowd.play(0)
        await until(lambda: party.actions, "a move")
        for bot in party.bots:
            bot.line.redial()
        await until(lambda: party.over.done() and not crowd.pace.attached, "the match")
        assert party.actions == 2 * MOVES_IN_A_ROUND and not party.trouble
        assert await accounts.check(await crowd.finish()) == ["log", "scoring"]


@in_the_halls_loop
async def test_seats_spread_over_links_and_wait_their_turn_to_watch(bench_hall, monkeypatch):
    monkeypatch.setattr(links, "_SEATS_ON_A_LINK", 8)
    monkeypatch.setattr(links, "_WATCHES_IN_FLIGHT", 2)
    monkeypatch.setattr(links, "_CALLS_IN_A_BATCH", 1)
    async with aclosing(Crowd(bench_hall)) as crowd:
        await crowd.seat(3)
        crowd.play(0)
        await until(lambda: all(each.actions > 6 for each in crowd.parties.values()), "every seat")
        assert sum((await crowd.finish()).values()) == crowd.pace.actions


@in_the_halls_loop
async def test_even_a_few_tables_are_spread_over_a_whole_round(bench_hall):
    async with aclosing(Crowd(bench_hall)) as crowd:
        await crowd.spread(5)
        made = sorted((await crowd.finish()).values())
    # A bot may move on seeing its turn before the move that gave it has been counted.
    assert made == pytest.approx([0, 15, 23, 38, 46], abs=1)


@in_the_halls_loop
async def test_the_accounts_fail_on_actions_that_the_hall_never_took(bench_hall):
    async with aclosing(Crowd(bench_hall)) as crowd:
        accounts = Accounts(bench_hall, crowd.token)
        await accounts.begin()
        party = await crowd.open(rounds=1)
        crowd.play(0)
        await until(party.over.done, "the match")
        await accounts.check(await crowd.finish())
    for wrong in (MOVES_IN_A_ROUND - 1, MOVES_IN_A_ROUND + 1):
        with pytest.raises(Unaccounted, match=f"counted {wrong} actions .* the log holds 54"):
            await accounts.check({party.table_id: wrong})
    remote = Accounts(Hall(bench_hall.env), crowd.token, patience_s=0.3)
    with pytest.raises(Unaccounted, match="2 rounds, and scoring has 1"):
        await remote.check_scoring({party.table_id: MOVES_IN_A_ROUND + 1})
    with pytest.raises(Unaccounted, match="scoring replayed"):
        await Accounts(bench_hall, crowd.token, 0.3).check_scoring({party.table_id: 10**6})


@in_the_halls_loop
async def test_the_accounts_fail_while_scoring_has_no_final_result(bench_hall):
    async with aclosing(Crowd(bench_hall)) as crowd:
        party = await crowd.open()
        remote = Accounts(Hall(bench_hall.env), crowd.token, patience_s=0.3)
        with pytest.raises(Unaccounted, match="no final result"):
            await remote.check_scoring({party.table_id: 0})
        await crowd.finish()


@in_the_halls_loop
async def test_the_metrics_follow_a_match_and_name_nobody(bench_hall):
    before = await scrape(bench_hall, "table")
    async with aclosing(Crowd(bench_hall)) as crowd:
        party = await crowd.open(rounds=1, turn_s=1)
        seated = await scrape(bench_hall, "table")
        timeouts = before["cardhall_table_timeouts_total"]
        await until_metric(bench_hall, "table", "table_timeouts_total", lambda n: n > timeouts)
        crowd.play(0)
        await until(lambda: party.over.done() and not crowd.pace.attached, "the match")
    after = await scrape(bench_hall, "table")

    def gain(name, by=after):
        return by[f"cardhall_table_{name}"] - before[f"cardhall_table_{name}"]

    assert (gain("tables", seated), gain("seats", seated)) == (1, 6)
    assert (gain("tables"), gain("seats")) == (0, 0)
    assert gain("actions_total") == gain("act_seconds_count") == party.actions
    assert gain("proxy_moves_total") == MOVES_IN_A_ROUND - party.actions >= gain("timeouts_total")
    assert gain("append_seconds_count") > MOVES_IN_A_ROUND
    await until_metric(bench_hall, "scoring", "scoring_rounds_total", lambda n: n > 0)
    await until_metric(bench_hall, "scoring", "log_bytes", lambda n: n > 0)
    await until_metric(bench_hall, "scoring", "scoring_lag_records", lambda n: n == 0)
    for service in bench_hall.metrics:
        ours = [key for key in await scrape(bench_hall, service) if key.startswith("cardhall_")]
        assert "cardhall_event_loop_lag_seconds_count" in ours
        label = rf'\w+(\{{(le|stream|kind)="([\d.]+|\+Inf|{"|".join(Kind)})"\}})?'
        assert all(re.fullmatch(label, key) for key in ours)


@in_the_halls_loop
async def test_a_wait_in_a_pool_is_counted(bench_hall):
    async with Client(bench_hall.lobby, bench_hall.table, bench_hall.scoring) as client:
        await client.player(bench_hall.mint("ann")).join("memory")
    await until_metric(bench_hall, "lobby", "lobby_pool_wait_seconds_count", lambda n: n == 1)


async def test_bots_play_on_and_tables_are_counted_as_adopted_after_a_kill():
    async with own_hall() as hall, aclosing(Crowd(hall)) as crowd:
        accounts = Accounts(hall, crowd.token)
        await accounts.begin()
        await crowd.seat(3)
        crowd.play(0)
        await until(lambda: crowd.pace.actions > 20, "some moves")
        os.kill(hall.pids["table"][0], signal.SIGKILL)
        await until_metric(hall, "table", "table_adoptions_total", lambda n: n == 3)
        await until_metric(hall, "table", "table_actions_total", lambda n: n > 20)
        assert await accounts.check(await crowd.finish()) == ["log", "scoring"]


def test_the_longest_pause_is_the_highest_bucket_that_filled_in_the_window():
    def buckets(*counts):
        bounds = zip(("0.001", "0.01", "+Inf"), counts, strict=True)
        return Scrape({f'pause_bucket{{le="{bound}"}}': count for bound, count in bounds})

    before = buckets(5, 6, 7)
    assert buckets(5, 6, 7).longest_ms("pause", before) == 0
    assert buckets(8, 9, 10).longest_ms("pause", before) == 1
    assert buckets(8, 10, 11).longest_ms("pause", before) == 10
    assert buckets(8, 10, 12).longest_ms("pause", before) is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--tables 0", "--tables"),
        ("--tables 100001", "--tables"),
        ("--seconds 601", "--seconds"),
        ("--think-ms -1", "--think-ms"),
        ("--via pigeon", "--via"),
        ("--compression", "--via websocket"),
        ("--via websocket --changes --whole-views", "not both"),
    ],
)
def test_a_load_out_of_bounds_is_refused_before_anything_starts(arguments, cause):
    done = CliRunner().invoke(bench, arguments)
    assert done.exit_code == 2 and cause in done.output


def test_the_page_names_every_option():
    page = (ROOT / "bench/README.md").read_text()
    assert [each.opts[0] for each in bench.params if f"| `{each.opts[0]}" not in page] == []
