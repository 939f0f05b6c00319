"""Checking an export file or a receipt, with no network, secret or database."""

import io
from collections.abc import Collection

from cardhall.v1.receipt_pb2 import Receipt
from cardhall_domain.rules import Catalog
from cardhall_wire.export.file import BadExport, read_lines
from cardhall_wire.export.verification.receipt import check_receipt, verify_receipt
from cardhall_wire.export.verification.records import RecordsCheck
from cardhall_wire.export.verification.report import CONSISTENT, Report, RoundReport
from cardhall_wire.export.verification.signing import Signatures
from cardhall_wire.export.verification.views import ViewsCheck
from cardhall_wire.export.verification.witness import ReceiptAudit

__all__ = [
    "CONSISTENT",
    "BadExport",
    "Report",
    "RoundReport",
    "verify",
    "verify_receipt",
]


def verify(
    file: io.BufferedReader,
    games: Catalog,
    receipt: Receipt | None = None,
    keys: Collection[bytes] = (),
) -> Report:
    """What the file shows, if it holds together. Otherwise raises `BadExport`.

    `keys` are the hall's public keys. With any, a round that none of them signed is a fault.
    """
    lines = read_lines(file)
    header = next(lines)[1].header
    report, signatures = Report(header.table_id, header.player_id), Signatures(keys, "file")
    audit = None
    if receipt is not None:
        if keys:  # First, so that a made-up receipt is not reported as a fault of the file's.
            check_receipt(receipt, Signatures(keys, "receipt"))
        audit = ReceiptAudit(receipt, games, has_keys=bool(keys))
    check = (ViewsCheck if header.player_id else RecordsCheck)(report, games, audit, signatures)
    for number, line in lines:
        report.entries += 1
        check.take(number, line)
    if not report.entries:
        raise BadExport("The file has nothing between its header and its end.")
    check.finish()
    if audit:
        audit.finish(report)
    if not report.ended:
        sentence = "Whatever followed: the file stops before the table's end."
        report.leave_unchecked("what followed", sentence)
    return report
