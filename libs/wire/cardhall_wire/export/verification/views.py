"""Checking a player's own views against the proofs that come with them."""

from google.protobuf.message import DecodeError

from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.export_pb2 import ExportLine
from cardhall.v1.receipt_pb2 import Receipt
from cardhall.v1.view_pb2 import PHASE_ENDED, PHASE_PLAYING, SeatView, TableView, View
from cardhall_domain.rules import Catalog
from cardhall_wire.deal.checks import MAX_CARDS, MAX_SEATS, Verdict, check_deal
from cardhall_wire.export.file import BadExport
from cardhall_wire.export.verification.report import CONSISTENT, Report, RoundReport
from cardhall_wire.export.verification.witness import ReceiptAudit, Witness

MAX_VIEW_BYTES = 64 << 10


class _Fault(Exception):
    """What is wrong with the line in hand."""


class ViewsCheck:
    def __init__(self, report: Report, games: Catalog, receipt: Receipt | None) -> None:
        self._report = report
        self._games = games
        self._audit = None if receipt is None else ReceiptAudit(receipt, games)
        self._witness = Witness()
        self._last = TableView()
        self._seat: int | None = None
        """The player's seat in the last view, if they still had one."""
        self._proved = 0

    def take(self, number: int, line: ExportLine) -> None:
        try:
            if line.HasField("proof"):
                self._take_proof(DealProof.FromString(line.proof))
            elif line.HasField("view") and len(line.view) <= MAX_VIEW_BYTES:
                self._take_view(View.FromString(line.view))
            else:
                raise _Fault("it is neither a view nor a proof.")
        except DecodeError:
            raise BadExport(f"Line {number}: its bytes are damaged.") from None
        except _Fault as fault:
            raise BadExport(f"Line {number}: {fault}") from None

    def finish(self) -> None:
        report = self._report
        if self._owes_proof():
            raise BadExport(f"The file is cut off: round {self._last.round} has no proof.")
        report.checked.append(
            "That no view is missing, and that the hand and every other card seen were fixed "
            "by the deck's hash before play."
        )
        report.unchecked.append(
            "The hash chain, the cards that the player did not see, which card came off the stock, "
            "the moves and the scores. They take the records, which a reviewer can export."
        )
        if self._audit:
            self._audit.finish(report)

    def _take_view(self, view: View) -> None:
        table = view.table
        self._check_place(table)
        players = [seat.player_id for seat in table.seats]
        player = self._report.player_id
        seat = players.index(player) if player in players else None
        if self._seat is None:
            self._witness = Witness()
        own = self._seat if seat is None else seat
        if own is None or (view.HasField("you") and view.you.seat != seat):
            raise _Fault("it is not a view of the player that the header names.")
        self._witness.observe(table, view.you if view.HasField("you") else SeatView(seat=own))
        seen = self._witness.kept.seen
        if len(seen) > MAX_CARDS or any(len(card) != 2 for card in seen):
            raise _Fault("it shows cards that no deck has.")
        self._last, self._seat = table, None if table.seats[own].bot else seat
        self._report.game, self._report.ended = table.terms.game, table.phase == PHASE_ENDED
        if self._audit:
            self._audit.observe(table, self._witness)

    def _check_place(self, table: TableView) -> None:
        last = self._last
        if table.table_id != self._report.table_id or len(table.seats) > MAX_SEATS:
            raise _Fault("it is of another table than the header names.")
        if last.version and (table.terms != last.terms or len(table.seats) != len(last.seats)):
            raise _Fault("the table's terms have changed.")
        if table.version <= last.version or self._report.ended or table.round < last.round:
            raise _Fault(f"version {table.version} cannot follow version {last.version}.")
        if self._seat is not None and table.version != last.version + 1:
            raise _Fault(f"version {last.version + 1} is missing.")
        if not table.last_result.round <= table.round <= table.version:
            raise _Fault(f"version {table.version} cannot be of round {table.round}.")
        goes_on = last.phase == PHASE_PLAYING and table.round == last.round
        if self._owes_proof() and not goes_on:
            raise _Fault(f"the proof of round {last.round} is missing.")

    def _owes_proof(self) -> bool:
        return self._seat in self._witness.kept.deal.playing and self._proved < self._last.round

    def _take_proof(self, proof: DealProof) -> None:
        last, witness = self._last, self._witness
        if not self._proved < proof.round == last.round == last.last_result.round:
            raise _Fault(f"round {proof.round} has not just ended.")
        if proof.head.number != last.version:
            raise _Fault(f"round {proof.round} did not end at version {proof.head.number}.")
        self._proved = proof.round
        check = check_deal(witness.receipt, witness.kept, proof, self._games)
        if check.verdict is Verdict.MISMATCH:
            raise _Fault(" ".join((f"round {proof.round}'s proof fails.", *check.notes)))
        verdict = CONSISTENT if check.verdict is Verdict.PROVED else check.verdict
        if self._audit and (own := self._audit.conclude(proof, witness)):
            check, verdict = own, own.verdict
        void = last.last_result.void
        self._report.rounds.append(RoundReport(proof.round, void, verdict, check.notes))
