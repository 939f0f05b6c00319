"""What a file says that a seat was shown, held against what its receipt says."""

from collections import Counter

from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.receipt_pb2 import Receipt, RoundReceipt
from cardhall.v1.view_pb2 import SeatView, TableView
from cardhall_domain.cards.card import MAX_CODE_CHARACTERS
from cardhall_domain.rules import Catalog
from cardhall_wire.deal.checks import DealCheck, Verdict, check_deal
from cardhall_wire.deal.receipts import ReceiptKeeper
from cardhall_wire.export.file import BadExport
from cardhall_wire.export.verification.report import Report

_TERMS = ("table_id", "game", "rules_version", "seats", "options", "test")


class Witness:
    """Keeps the receipt that a file's views would give, for one round at a time."""

    def __init__(self) -> None:
        self._keeper = ReceiptKeeper()
        self._round = 0

    @property
    def receipt(self) -> Receipt:
        return self._keeper.receipt

    @property
    def kept(self) -> RoundReceipt:
        return self._keeper.rounds.get(self._round) or RoundReceipt(round=self._round)

    def observe(self, table: TableView, you: SeatView) -> None:
        if table.round != self._round:
            self._round = table.round
            self._keeper = ReceiptKeeper(Receipt(rounds=[self.kept]))
        self._keeper.observe(table, you)
        if you.entropy and (coming := self._keeper.rounds.get(table.round + 1)):
            coming.entropy = you.entropy


class ReceiptAudit:
    """Raises `BadExport` where the file and the receipt differ."""

    def __init__(self, receipt: Receipt, games: Catalog, *, has_keys: bool) -> None:
        """With `has_keys`, every signature that it is given has been found to be the hall's."""
        self._has_keys = has_keys
        self.seat = receipt.seat
        self._receipt = receipt
        self._games = games
        self._unmet = {kept.round: kept for kept in receipt.rounds}
        self._last_finished = 0
        self._has_overlap = False

    def observe(self, table: TableView, witness: Witness) -> None:
        """Take a view that the witness has just taken."""
        for name in _TERMS:
            if getattr(self._receipt, name) != getattr(witness.receipt, name):
                raise BadExport(f"The receipt is of another table: its {name} is not the file's.")
        self._last_finished = table.last_result.round
        coming = self._unmet.get(table.round + 1)
        if coming and coming.secret_hash and table.next_secret_hash:
            self._has_overlap = True
            # With a signature, the round's end has more to say of who is at fault.
            if coming.secret_hash != table.next_secret_hash and not self._is_signed(coming):
                raise _differs(coming.round, "The hash of its secret is not the one that you kept.")

    def conclude(self, proof: DealProof, witness: Witness) -> DealCheck | None:
        """Check a finished round, unless the receipt's keeper had gone before its deal."""
        kept = self._unmet.get(proof.round)
        if kept is None or not (kept.HasField("deal") or kept.HasField("head")):
            return None
        del self._unmet[proof.round]
        self._has_overlap = True
        is_signed = self._has_keys and proof.HasField("signed")
        if is_signed and self._is_signed(kept) and kept.signed.statement != proof.signed.statement:
            raise BadExport(
                f"The hall signed two accounts of round {kept.round}: one is in the receipt, and "
                "another in the file. Its history has changed since the player was shown it."
            )
        try:
            return self._compare(kept, proof, witness)
        except BadExport as error:
            if not is_signed:
                raise
            raise BadExport(f"{error} The file's round is signed, and this claim is not.") from None

    def _is_signed(self, kept: RoundReceipt) -> bool:
        return self._has_keys and kept.HasField("signed")

    def _compare(self, kept: RoundReceipt, proof: DealProof, witness: Witness) -> DealCheck | None:
        shown = witness.kept
        if witness.receipt.seat != self.seat:
            if not kept.HasField("deal") and kept.head == proof.head:
                return None  # Its keeper missed the round, and had another seat by then.
            seats = f"seat {self.seat + 1}, and the file of seat {witness.receipt.seat + 1}"
            raise BadExport(f"In round {proof.round} the receipt is of {seats}.")
        check = check_deal(self._receipt, kept, proof, self._games)
        if check.verdict is Verdict.MISMATCH:
            raise _differs(kept.round, *check.notes)
        if kept.entropy_acknowledged and kept.entropy != shown.entropy:
            raise _differs(kept.round, "The hall took your entropy, and the file does not have it.")
        if unseen := Counter(kept.seen) - Counter(shown.seen):
            card = min(unseen)[:MAX_CODE_CHARACTERS]
            raise _differs(kept.round, f"You saw {card}, which your seat's views here never show.")
        if not kept.HasField("head"):
            note = "The receipt lacks this round's last record; only a later one vouches for it."
            return check._replace(notes=(*check.notes, note))
        return check

    def finish(self, report: Report) -> None:
        for number, kept in sorted(self._unmet.items()):
            if kept.contradictions:
                raise _differs(number, *check_deal(self._receipt, kept, None, self._games).notes)
            is_later = number > self._last_finished
            if kept.HasField("head") or (self.seat in kept.deal.playing and not is_later):
                cause = "was cut short, or exported before then" if is_later else "leaves it out"
                raise _differs(number, f"You played it to its end, and the file {cause}.")
            if kept.HasField("deal") and is_later:
                if report.ended:
                    raise _differs(number, "You saw it dealt, and in the file the table had ended.")
                sentence = f"The receipt's round {number}, which is not in the file."
                report.leave_unchecked(f"the receipt's round {number}", sentence)
        if not self._has_overlap:
            raise BadExport("The receipt has nothing to compare with this file.")
        report.checked.append(
            f"Seat {self.seat + 1}'s receipt: the hashes that it was shown, its entropy, "
            "the log's heads and the cards that it saw."
        )


def _differs(round: int, *sentences: str) -> BadExport:
    return BadExport(" ".join((f"Round {round} is not the one in the receipt.", *sentences)))
