"""Checking a file of records, by replaying them."""

from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.export_pb2 import ExportLine
from cardhall.v1.log_pb2 import Record
from cardhall_domain.refusal import Refusal
from cardhall_domain.rules import Catalog
from cardhall_domain.table import Phase
from cardhall_domain.table.state import MAX_MOVES_IN_A_ROUND, RoundResult
from cardhall_domain.table.terms import settle_game
from cardhall_wire.deal.checks import MAX_SEATS, Verdict
from cardhall_wire.deal.proofs import whole_proof
from cardhall_wire.evidence.statements import FinishedRound
from cardhall_wire.export.file import BadExport
from cardhall_wire.export.verification.report import CONSISTENT, Report, RoundReport
from cardhall_wire.export.verification.signing import Signatures
from cardhall_wire.export.verification.witness import ReceiptAudit, Witness
from cardhall_wire.records.checkpoints import terms_from_proto
from cardhall_wire.records.errors import BadRecord, CannotRead
from cardhall_wire.records.reading import parse_record
from cardhall_wire.records.replay import Replayer, Step
from cardhall_wire.views.encoding import Views, encode_views
from cardhall_wire.views.viewer import ends_a_round

# A round is held whole until its last record opens it, so these bound the memory.
MAX_EVENTS_IN_A_ROUND = 100_000
MAX_ROUND_BYTES = 16 << 20
_LAST_MS = 253_370_000_000_000  # in the year 9998, so that any deadline is still a Timestamp


class RecordsCheck:
    def __init__(
        self, report: Report, games: Catalog, audit: ReceiptAudit | None, signatures: Signatures
    ) -> None:
        self._report = report
        self._games = games
        self._replayer = Replayer(games)
        self._audit = audit
        self._signatures = signatures
        self._signed_through = 0
        self._witness = Witness()
        self._views: Views | None = None
        self._lines: dict[int, int] = {}
        """The line of each record that may yet be found at fault."""
        self._events = self._moves = self._bytes = 0

    def take(self, number: int, line: ExportLine) -> None:
        if not line.HasField("record"):
            raise BadExport(f"Line {number} is not a record, in a file of records.")
        expected = self._report.entries
        self._lines[expected] = number
        try:
            self._admit(parse_record(line.record, expected), expected, len(line.record))
            steps = self._replayer.feed(line.record)
        except BadRecord as error:
            place = f"Line {self._lines.get(error.number, number)} (record {error.number})"
            raise BadExport(f"{place}: {error.cause}.") from None
        except CannotRead as error:
            raise BadExport(f"Line {number} cannot be read here: {error}") from None
        for step in steps:
            self._note(step)
        if steps:
            self._lines = {expected: number}
            self._events = self._moves = self._bytes = 0

    def finish(self) -> None:
        report = self._report
        if waiting := self._replayer.waiting:
            deal = report.entries - waiting + 1
            place = f"line {self._lines[deal]} (record {deal})"
            raise BadExport(f"The file is cut off: the round dealt at {place} has no end.")
        report.checked.append(
            "The hash chain, each round's commitment and shuffle, every move and every score."
        )
        self._signatures.finish(report)
        if 0 < (last := self._signed_through) < report.entries:
            report.leave_unchecked(
                f"what follows record {last} (not signed)",
                f"That the hall wrote what follows record {last}, which ends the last signed "
                "round. It keeps to the rules.",
            )

    def _admit(self, record: Record, expected: int, size: int) -> None:
        """Refuse what the fold would skip, trust or labour over."""
        if record.number != expected:
            raise BadRecord(expected, f"it is missing; record {record.number} is in its place")
        if not 0 < record.at_ms < _LAST_MS:
            raise BadRecord(expected, "its time is no date")
        if expected == 1:
            self._admit_opening(record)
        self._bytes += size
        self._events += len(record.events)
        self._moves += sum(e.HasField("acted") or e.HasField("pause_ended") for e in record.events)
        if (
            self._bytes > MAX_ROUND_BYTES
            or self._events > MAX_EVENTS_IN_A_ROUND
            or self._moves > 2 * MAX_MOVES_IN_A_ROUND + MAX_SEATS  # With its overtime.
        ):
            raise BadRecord(expected, "its round is longer than any round can be")

    def _admit_opening(self, record: Record) -> None:
        if record.HasField("checkpoint") or not record.events[0].HasField("opened"):
            raise BadRecord(1, "it does not open a table")
        logged = record.events[0].opened.terms
        terms = terms_from_proto(logged, self._games)
        try:
            settled = settle_game(terms.game, terms.seats, terms.options)
        except Refusal as refusal:
            raise BadRecord(1, refusal.sentence.removesuffix(".")) from None
        named = terms.game.name, terms.game.version, *settled
        if named != (logged.game, logged.rules_version, terms.seats, terms.options):
            raise BadRecord(1, "no table opens with those terms")
        if terms.table_id != self._report.table_id:
            raise BadRecord(1, "it is of another table than the header names")
        self._report.game = terms.game.name

    def _note(self, step: Step) -> None:
        table, audit = step.snapshot.table, self._audit
        self._report.ended = table.phase is Phase.ENDED
        if audit:
            self._show(step, audit)
        if ends_a_round(step) and (result := table.last_result):
            proof = whole_proof(result, step.snapshot)
            self._check_signature(step, proof)
            check = audit.conclude(proof, self._witness) if audit else None
            self._report.rounds.append(
                RoundReport(result.round, result.void, check.verdict, check.notes)
                if check
                else _without_receipt(result, is_test=table.terms.test)
            )

    def _check_signature(self, step: Step, proof: DealProof) -> None:
        if not (step.before and proof.HasField("signed")):
            self._signatures.lack(proof.round)
            return
        said, head = self._signatures.take(proof.round, proof.signed), step.snapshot.head
        finished = FinishedRound(step.before, step.events, step.snapshot.table)
        if said != finished.statement(head, follows_unsigned=said.follows_unsigned):
            raise BadExport(
                f"Line {self._lines[head.number]} (record {head.number}): round {proof.round} is "
                f"not what was signed. Something after record {self._signed_through} was changed."
            )
        self._signed_through = head.number

    def _show(self, step: Step, audit: ReceiptAudit) -> None:
        if audit.seat >= step.snapshot.table.terms.seats:
            raise BadExport(f"The receipt is of another table: this has no seat {audit.seat + 1}.")
        cache = self._views.cache if self._views else None
        try:
            views = self._views = encode_views(step.snapshot, cache)
        except ValueError:  # A forged stake can grow past what a view's numbers hold.
            raise BadExport(f"Record {step.snapshot.head.number} leads to no view.") from None
        view = views.of(audit.seat)
        self._witness.observe(view.table, view.you)
        audit.observe(view.table, self._witness)


def _without_receipt(result: RoundResult, *, is_test: bool) -> RoundReport:
    if is_test:
        note = "This is a test table, whose decks may be stacked."
    elif not any(result.deal.entropies):
        note = "No player added entropy, so the hall alone chose the order."
    else:
        return RoundReport(result.round, result.void, CONSISTENT)
    return RoundReport(result.round, result.void, Verdict.UNPROVED, (note,))
