import json
import subprocess
import sys
from pathlib import Path

import pytest

from bench.compare import judged
from bench.soak import thirds
from tests.support.cli import clean_env

SMALL_TURNS = "--tables=5", "--seconds=2"


def run_script(name, *arguments):
    return subprocess.run(
        [sys.executable, "-m", f"bench.{name}", *arguments],
        cwd=Path(__file__).parents[2],
        env=clean_env(),
        capture_output=True,
        text=True,
        check=False,
    )


def verdicts(runs, words):
    return [row[1:] for row in judged(runs) if words in row[0]]


def test_a_ratio_is_of_medians_and_can_be_met_or_missed():
    ours = [{"cpu_us_per_action": {"table": table, "log": 20}} for table in (900, 160, 100)]
    for theirs, ratio, result in ((150, "1.20", "met"), (140, "1.29", "MISSED")):
        runs = {"grpc": ours, "colyseus": [{"server_cpu_us_per_action": theirs}]}
        assert verdicts(runs, "Table service and log") == [
            ("180", str(theirs), ratio, "at most 1.25", result)
        ]


def test_the_pace_is_a_floor_and_a_pause_off_the_scale_is_a_miss():
    run = {"pace_kept_pct": 97.9, "longest_collector_pause_ms": {"table": None}}
    runs = {"grpc-large-paced": [run]}
    assert verdicts(runs, "Pace kept")[0][-1] == verdicts(runs, "collector")[0][-1] == "MISSED"
    run["pace_kept_pct"] = 98
    assert verdicts(runs, "Pace kept")[0][-1] == "met"


def test_a_target_without_its_runs_is_not_called_met():
    assert {row[-1] for row in judged({"grpc": []})} == {"not measured"}


def test_a_soak_is_judged_without_its_first_third():
    assert thirds([1, 2, 3, 10, 11, 99, 20, 21, 22]) == (11, 21)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "key"),
    [
        ("peak --tables 20 --actions-per-s 50 --seconds 2", "after_kill"),
        ("soak --minutes 0.2 --tables 4 --think-ms 20 --trim-margin-s 1", "records_kept"),
        ("overload --capacity 20 --think-ms 200 --seconds 4", "recovery_s"),
        ("spectators --spectators 5 --tables 2 --think-ms 50 --rounds 1 --seconds 2", "p99_ratio"),
        ("feed --matches 2 --rounds 1 --sqlite", "catching_up_events_per_s"),
        ("idle --seconds 1 --settle-seconds 0", "all"),
    ],
)
def test_each_long_run_works_at_a_small_size(script, key):
    done = run_script(*script.split())
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1])[key]


@pytest.mark.slow
def test_two_checkouts_are_measured_by_turns():
    done = run_script("turns", Path(sys.executable).with_name("cardhall"), *SMALL_TURNS)
    assert done.returncode == 0, done.stderr
    costs = json.loads(done.stdout.splitlines()[-1])
    assert all(0 < costs[side]["table"] < costs[side]["all"] for side in ("other", "this"))


@pytest.mark.slow
def test_when_the_other_checkout_fails_its_last_words_are_given(tmp_path):
    broken = tmp_path / "cardhall"
    broken.write_text("#!/bin/sh\necho No such command. >&2\nexit 2\n")
    broken.chmod(0o700)
    done = run_script("turns", broken, *SMALL_TURNS)
    assert done.returncode == 1
    assert done.stderr.endswith("Error: The bench of the other failed. No such command.\n")
