import json
import subprocess
import sys
from datetime import datetime

from cardhall_runtime.clock import now_ms

PROGRAM = r"""
import logging
from cardhall_runtime.telemetry.logs import configure_logging

configure_logging("table", "DEBUG")
configure_logging("table", "DEBUG")
logging.getLogger("aiosqlite").debug("executing with a secret")
log = logging.getLogger("hall")
log.debug("Seated %s", "ann\n\x1b[2J\u202e", extra={"table_id": "t1", "level": "x", "raw": b"a"})
try:
    1 / 0
except ZeroDivisionError:
    log.exception("Failed")
"""


def test_each_event_is_one_line_of_plain_json_with_its_extra_fields():
    started_ms = now_ms()
    run = subprocess.run(
        [sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True
    )

    assert all(line.isprintable() for line in run.stderr.splitlines())
    seated, failed = map(json.loads, run.stderr.splitlines())
    logged_ms = round(datetime.fromisoformat(seated.pop("time")).timestamp() * 1000)
    assert started_ms <= logged_ms <= now_ms()
    assert seated == {
        "level": "DEBUG",
        "service": "table",
        "logger": "hall",
        "message": "Seated ann\n\x1b[2J\u202e",
        "table_id": "t1",
        "raw": "b'a'",
    }
    assert "ZeroDivisionError" in failed["exception"]
