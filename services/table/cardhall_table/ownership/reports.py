"""The troubles that other services' replicas have reported to this server."""

import time

from cardhall.v1 import table_admin_pb2 as pb
from cardhall_runtime.refusals import bad_request

MAX_REPORTERS = 1_000
MAX_REPORT_BYTES = 16 * 1024
_STANDS_S = 5


class Reports:
    def __init__(self) -> None:
        self._latest: dict[tuple[str, str], tuple[list[pb.Trouble], float]] = {}

    def take(self, report: pb.ReportTroublesRequest) -> None:
        if report.ByteSize() > MAX_REPORT_BYTES:
            raise bad_request(f"A report has at most {MAX_REPORT_BYTES:,} bytes.")
        reporter = report.service, report.address
        self._latest.pop(reporter, None)
        self._latest[reporter] = list(report.troubles), time.monotonic() + _STANDS_S
        if len(self._latest) > MAX_REPORTERS:
            del self._latest[next(iter(self._latest))]

    def standing(self) -> list[pb.Trouble]:
        now = time.monotonic()
        return [each for told, until in self._latest.values() if now < until for each in told]
