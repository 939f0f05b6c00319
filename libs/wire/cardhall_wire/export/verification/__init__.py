"""Checking an export file with no network, key or database."""

import io

from cardhall.v1.receipt_pb2 import Receipt
from cardhall_domain.rules import Catalog
from cardhall_wire.export.file import BadExport, read_lines
from cardhall_wire.export.verification.records import RecordsCheck
from cardhall_wire.export.verification.report import CONSISTENT, Report, RoundReport
from cardhall_wire.export.verification.views import ViewsCheck

__all__ = ["CONSISTENT", "BadExport", "Report", "RoundReport", "verify"]


def verify(file: io.BufferedReader, games: Catalog, receipt: Receipt | None = None) -> Report:
    """What the file shows, if it holds together. Otherwise raises `BadExport`."""
    lines = read_lines(file)
    header = next(lines)[1].header
    report = Report(header.table_id, header.player_id)
    check = (ViewsCheck if header.player_id else RecordsCheck)(report, games, receipt)
    for number, line in lines:
        report.entries += 1
        check.take(number, line)
    if not report.entries:
        raise BadExport("The file has nothing between its header and its end.")
    check.finish()
    if not report.ended:
        report.unchecked.append("Whatever followed: the file stops before the table's end.")
    if receipt is None:
        report.unchecked.append(
            "That this history is the one that was played. It agrees with itself, and only a "
            "player's receipt can show more."
        )
    return report
