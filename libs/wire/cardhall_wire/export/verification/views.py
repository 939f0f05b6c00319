"""Checking a player's own views against the proofs and signed plays that come with them."""

from google.protobuf.message import DecodeError

from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.export_pb2 import ExportLine
from cardhall.v1.statement_pb2 import SignedPlay
from cardhall.v1.view_pb2 import PHASE_ENDED, PHASE_PLAYING, SeatView, TableView, View
from cardhall_domain.cards import Card, CardError
from cardhall_domain.rules import Catalog
from cardhall_wire.deal.checks import MAX_CARDS, MAX_SEATS, Verdict, check_deal
from cardhall_wire.evidence.claims import salt_of_hand, unsigned_claims
from cardhall_wire.export.file import BadExport
from cardhall_wire.export.verification.play import Fault, PlayCheck
from cardhall_wire.export.verification.report import CONSISTENT, Report, RoundReport
from cardhall_wire.export.verification.signing import Signatures
from cardhall_wire.export.verification.witness import ReceiptAudit, Witness

MAX_VIEW_BYTES = 64 << 10


class ViewsCheck:
    def __init__(
        self, report: Report, games: Catalog, audit: ReceiptAudit | None, signatures: Signatures
    ) -> None:
        self._report = report
        self._games = games
        self._audit = audit
        self._signatures = signatures
        self._play = PlayCheck()
        self._retells_earlier_play = False
        self._witness = Witness()
        self._last = TableView()
        self._seat: int | None = None
        """The player's seat in the last view, if they still had one."""
        self._proved = 0
        self._unplayed: DealProof | None = None
        """A signed proof whose round's play has yet to come."""

    def take(self, number: int, line: ExportLine) -> None:
        try:
            if line.HasField("proof"):
                self._take_proof(DealProof.FromString(line.proof))
            elif line.HasField("play"):
                self._take_play(SignedPlay.FromString(line.play))
            elif line.HasField("view") and len(line.view) <= MAX_VIEW_BYTES:
                self._take_view(View.FromString(line.view))
            else:
                raise Fault("it is not a view, a proof or a play.")
        except DecodeError:
            raise BadExport(f"Line {number}: its bytes are damaged.") from None
        except Fault as fault:
            raise BadExport(f"Line {number}: {fault}") from None

    def finish(self) -> None:
        report = self._report
        if self._owes_proof():
            raise BadExport(f"The file is cut off: round {self._last.round} has no proof.")
        if self._unplayed:
            raise BadExport(f"The file is cut off: round {self._last.round} has no signed play.")
        self._end_the_sitting()
        report.checked.append(
            "That no view is missing, and that the hand and every other card seen were fixed "
            "by the deck's hash before play."
        )
        self._signatures.finish(report)
        self._tell_of_the_play(report)

    def _tell_of_the_play(self, report: Report) -> None:
        if not self._signatures.signed:
            report.leave_unchecked(
                "the play and the scores",
                "The hash chain, the cards that the player did not see, which card came off the "
                "stock, the moves and the scores. They take a reviewer's export of the records.",
            )
            return
        if self._signatures.keys:
            report.checked.append(
                "That who played, every move and card that the happenings tell of, the stacks at "
                "each deal and each result are those that the hall signed."
            )
        else:
            report.gaps.append("the play and the scores")
        if self._retells_earlier_play:
            report.leave_unchecked(
                "play retold from outside the signed rounds",
                "What the views retell of rounds that have no signature in this file.",
            )
        report.leave_unchecked(
            "the shuffle, unseen cards, and the views' clocks, layout and running totals",
            "The shuffle and the cards that the player did not see, and in each view the clocks, "
            "who was connected, the seat's choices and `played_for_you`, where cards lay, and "
            "totals such as the pot and the standings. They take the records, which a "
            "reviewer can export.",
        )

    def _end_the_round(self) -> None:
        if round := self._play.open_round:
            # Only one who was not dealt in can get up before the end.
            has_ended = self._last.last_result.round == round
            self._signatures.lack(round, is_excused=not has_ended)

    def _end_the_sitting(self) -> None:
        self._end_the_round()
        self._retells_earlier_play |= self._play.has_unsigned_play
        self._play, self._witness = PlayCheck(), Witness()

    def _take_view(self, view: View) -> None:
        table = view.table
        self._check_place(table)
        players = [seat.player_id for seat in table.seats]
        player = self._report.player_id
        seat = players.index(player) if player in players else None
        if self._seat is None:
            self._end_the_sitting()
        elif table.round != self._last.round:
            self._end_the_round()
        own = self._seat if seat is None else seat
        if own is None or (view.HasField("you") and view.you.seat != seat):
            raise Fault("it is not a view of the player that the header names.")
        self._witness.observe(table, view.you if view.HasField("you") else SeatView(seat=own))
        seen = self._witness.kept.seen
        if len(seen) > MAX_CARDS or not all(map(_is_code, seen)):
            raise Fault("it shows cards that no deck has.")
        self._play.observe(view)
        self._last, self._seat = table, None if table.seats[own].bot else seat
        self._report.game, self._report.ended = table.terms.game, table.phase == PHASE_ENDED
        if self._audit:
            self._audit.observe(table, self._witness)

    def _check_place(self, table: TableView) -> None:
        last = self._last
        if table.table_id != self._report.table_id or len(table.seats) > MAX_SEATS:
            raise Fault("it is of another table than the header names.")
        if last.version and (table.terms != last.terms or len(table.seats) != len(last.seats)):
            raise Fault("the table's terms have changed.")
        if table.version <= last.version or self._report.ended or table.round < last.round:
            raise Fault(f"version {table.version} cannot follow version {last.version}.")
        if self._seat is not None and table.version != last.version + 1:
            raise Fault(f"version {last.version + 1} is missing.")
        if not table.last_result.round <= table.round <= table.version:
            raise Fault(f"version {table.version} cannot be of round {table.round}.")
        if self._unplayed:
            raise Fault(f"the signed play of round {last.round} is missing.")
        goes_on = last.phase == PHASE_PLAYING and table.round == last.round
        if self._owes_proof() and not goes_on:
            raise Fault(f"the proof of round {last.round} is missing.")

    def _owes_proof(self) -> bool:
        return self._seat in self._witness.kept.deal.playing and self._proved < self._last.round

    def _take_proof(self, proof: DealProof) -> None:
        last, witness = self._last, self._witness
        if not self._proved < proof.round == last.round == last.last_result.round:
            raise Fault(f"round {proof.round} has not just ended.")
        if proof.head.number != last.version:
            raise Fault(f"round {proof.round} did not end at version {proof.head.number}.")
        self._proved = proof.round
        check = check_deal(witness.receipt, witness.kept, proof, self._games)
        if check.verdict is Verdict.MISMATCH:
            raise Fault(" ".join((f"round {proof.round}'s proof fails.", *check.notes)))
        if proof.HasField("signed"):
            self._signatures.vouch_for(proof.round, proof.signed)
            self._unplayed = proof
        verdict = CONSISTENT if check.verdict is Verdict.PROVED else check.verdict
        if self._audit and (own := self._audit.conclude(proof, witness)):
            check, verdict = own, own.verdict
        void = last.last_result.void
        self._report.rounds.append(RoundReport(proof.round, void, verdict, check.notes))

    def _take_play(self, play: SignedPlay) -> None:
        last, witness, signed = self._last, self._witness, self._signatures.signed
        if not last.round == last.last_result.round > max(signed[-1:], default=0):
            raise Fault("its round has not just ended.")
        if self._owes_proof():
            raise Fault(f"the proof of round {last.round} is missing.")
        proof, self._unplayed = self._unplayed, None
        if (proof and proof.signed != play.signed) or (not proof and self._proved == last.round):
            raise Fault(f"round {last.round}'s proof has another signature.")
        said = self._signatures.take(last.round, play.signed)
        salt = salt_of_hand(proof, witness.receipt.seat) if proof else b""
        claims = list(unsigned_claims(witness.receipt, witness.kept, salt, said))
        if not proof and witness.receipt.seat in said.deal.playing and self._seat is not None:
            claims.append("that the player was not dealt in")
        if claims:
            what = ", ".join(claims)
            raise Fault(f"the views of round {last.round} are not what was signed: {what}.")
        self._play.conclude(play, said)


def _is_code(text: str) -> bool:
    try:
        return len(text) == 2 or Card.parse(text).code == text
    except CardError:
        return False
