"""The tests' own means of stepping a clock does step it."""

import subprocess
import sys
import time

import pytest

from tests.support.clocks import HOUR_S, WallClock

TELL_THE_TIME = "import sys, time\nfor _ in sys.stdin: print(time.time(), time.monotonic())"


def test_a_running_process_sees_each_step_on_its_wall_clock_and_none_on_its_monotonic(tmp_path):
    clock = WallClock(tmp_path / "clock")
    command, pipe = [sys.executable, "-uc", TELL_THE_TIME], subprocess.PIPE
    with subprocess.Popen(command, env=clock.env, stdin=pipe, stdout=pipe, bufsize=0) as process:
        for off_by_s in (0, HOUR_S, -HOUR_S, 0):
            clock.set_off_by(off_by_s)
            process.stdin.write(b"\n")
            wall, monotonic = map(float, process.stdout.readline().split())

            assert wall - time.time() == pytest.approx(off_by_s, abs=60)
            assert monotonic == pytest.approx(time.monotonic(), abs=60)
