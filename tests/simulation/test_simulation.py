import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.simulation.run import simulate

QUICK_SEEDS = range(200)

FAULTS = (
    "append lost",
    "append unacknowledged",
    "append acknowledged late",
    "append delayed",
    "append landed after its sender died",
    "append landed after its sender gave up",
    "append refused by a full log",
    "append stopped by the fence",
    "record repeated",
    "read lost",
    "roster call unacknowledged",
    "log outage",
    "server cut off",
    "server crashed",
    "server frozen",
    "server left",
    "clock skewed",
    "request dropped",
    "request repeated",
    "reply dropped",
    "message delayed",
    "player connects twice",
    "player vanishes",
)
OUTCOMES = (
    "table adopted",
    "move acknowledged",
    "move by timeout",
    "move by policy",
    "move by bot",
    "watcher told of a pause",
    "player told of the end",
    "event TooLate",
    "event Dropped",
    "event Reconnected",
    "event WentAway",
    "event Left",
    "event Returned",
    "event Replaced",
    "event Vacated",
    "event TurnedAway",
    "ending completed",
    "ending abandoned",
    "ending outage",
    "ending rules_failed",
    "game all_at_once",
    "game holdem",
    "game memory",
    "game oh_hell",
    "refusal HALL_FULL",
    "refusal TABLE_UNAVAILABLE",
)


@pytest.mark.slow
def test_the_promises_hold_through_every_kind_of_fault():
    totals = Counter()
    for seed in QUICK_SEEDS:
        totals.update(simulate(seed).counts)

    assert [name for name in FAULTS + OUTCOMES if not totals[name]] == []
    assert totals["event Ended"] == totals["event Opened"] >= len(QUICK_SEEDS)


def test_a_seed_gives_the_same_run_twice_and_another_seed_does_not():
    first = [simulate(seed) for seed in range(10)]

    assert [simulate(seed) for seed in reversed(range(10))] == first[::-1]
    assert len({outcome.log_digest for outcome in first}) == 10


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_a_seed_gives_the_same_log_in_another_process(hash_seed):
    seed = next(seed for seed in QUICK_SEEDS if simulate(seed).counts["table adopted"] > 1)

    run = subprocess.run(
        [sys.executable, "-m", "tests.simulation", "--seed", str(seed)],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": hash_seed},
        capture_output=True,
        text=True,
        check=True,
    )

    assert simulate(seed).log_digest in run.stdout
