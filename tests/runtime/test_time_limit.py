import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from cardhall_runtime.telemetry import troubles
from cardhall_runtime.time_limit import Overran, enforcing_time_limit, report_overrun, time_limit
from tests.support.slow_games import dawdle

# The usual method needs SIGALRM too.
pytestmark = pytest.mark.timeout(method="thread")


@pytest.fixture
def enforced():
    with enforcing_time_limit(300):
        yield


@pytest.mark.parametrize("how", ["loop", "spin", "sleep"])
def test_code_that_runs_too_long_is_stopped(enforced, how):
    finished = []

    with pytest.raises(Overran), time_limit("slow"):
        finished.append(dawdle(how, 60))

    assert finished == []


def test_a_game_cannot_hide_an_overrun_by_catching_it(enforced):
    with pytest.raises(Overran), time_limit("slow"), suppress(BaseException):
        dawdle("loop", 0)


def test_one_long_call_into_c_counts_in_full():
    with enforcing_time_limit(100), pytest.raises(Overran), time_limit("slow"):
        sum(range(50_000_000))


def test_short_blocks_do_not_add_up_and_nothing_between_them_is_stopped(enforced):
    for _ in range(400):
        with time_limit("quick"):
            dawdle("spin", 0.001)
    time.sleep(0.4)

    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)


def test_a_game_that_has_overrun_gets_less_time_and_other_games_do_not(enforced):
    with pytest.raises(Overran), time_limit("slow"):
        dawdle("loop", 0)

    with time_limit("other"):
        dawdle("sleep", 0.2)
    with pytest.raises(Overran), time_limit("slow"):
        dawdle("spin", 0.2)


def test_a_process_that_is_frozen_in_a_games_code_blames_nobody():
    code = """
import os, signal
from cardhall_runtime.time_limit import enforcing_time_limit, time_limit
with enforcing_time_limit(200), time_limit("quick"):
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
    sum(x for x in range(1000))
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        while process.poll() is None:
            time.sleep(0.6)
            process.send_signal(signal.SIGCONT)

    assert process.returncode == 0


def test_an_overrun_is_named_in_the_log_and_as_a_trouble(caplog):
    report_overrun("t-1", "slow")

    assert (caplog.records[0].table_id, caplog.records[0].game) == ("t-1", "slow")
    assert "slow ran too long at table t-1" in troubles.current()[troubles.Kind.SLOW_GAME]
    troubles.clear(troubles.Kind.SLOW_GAME)
