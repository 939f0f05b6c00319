"""One stay in one seat, and its receipt: "Sittings" in docs/deal.md."""

from collections.abc import Callable

from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.receipt_pb2 import Receipt, RoundReceipt
from cardhall.v1.view_pb2 import PHASE_DEALING, PHASE_PLAYING, PHASE_SCORING, SeatView, TableView
from cardhall_wire.deal.receipts import ReceiptKeeper

MAX_MISSED_ROUNDS = 100
_BETWEEN_ROUNDS = (PHASE_SCORING, PHASE_DEALING)


class Sitting:
    def __init__(self, earlier: Receipt | None = None) -> None:
        self.keeper = ReceiptKeeper(earlier)
        self.receipt = self.keeper.receipt
        rounds = self.receipt.rounds
        # While a sitting lasts, its last round is the one to come.
        self.is_over = bool(rounds) and (rounds[-1].HasField("deal") or rounds[-1].HasField("head"))
        self.contradicted: set[int] = set()
        self._taken_up = {kept.round for kept in rounds if kept.HasField("head")}
        self._finished = 0
        self._known = rounds[-1].round if rounds else 0
        self._phase = 0

    def continues_in(self, table: TableView, you: SeatView) -> bool:
        """Whether the view is of this sitting, as far as can be told."""
        if self.is_over or not you.HasField("seat"):
            return False
        rounds, is_cash = self.keeper.rounds, table.terms.cash
        if self.receipt.format and you.seat != self.receipt.seat:
            # A move that no player can make is noted against the hall.
            if is_cash:
                return table.phase == PHASE_PLAYING and self._is_in(rounds.get(table.round))
            return any(kept.HasField("deal") for kept in rounds.values())
        if (table.round and not is_cash) or table.HasField("ending"):
            return True
        # A seat that is given up loses its entropy.
        coming = rounds.get(table.round + 1)
        return not (coming and coming.entropy_acknowledged and coming.entropy != you.entropy)

    def observe(self, table: TableView, you: SeatView) -> None:
        if self.is_over:
            return
        self.is_over = not self.continues_in(table, you)
        if 0 < self._known <= table.round:
            self._catch_up(table)
        if self.is_over:
            moved_before_the_start = you.HasField("seat") and not table.terms.cash
            self._forget(lambda kept: kept.round > table.round or moved_before_the_start)
        else:
            self.keeper.observe(table, you)
            self._known, self._phase = table.round + 1, table.phase

    def take_up(self, finished: int) -> list[RoundReceipt]:
        """The finished rounds that the player may have been dealt into. Each is given once."""
        if finished <= self._finished:
            return []
        self._finished, rounds = finished, self.keeper.rounds
        due = [rounds[n] for n in sorted(rounds.keys() - self._taken_up) if n <= finished]
        self._taken_up.update(kept.round for kept in due)
        first = next((kept.round for kept in self.receipt.rounds if kept.secret_hash), finished + 1)
        return [k for k in due if (self._is_in(k) if k.HasField("deal") else k.round >= first)]

    def played(self, kept: RoundReceipt, proof: DealProof | None) -> bool:
        """Whether the round was this sitting's. Of one that was not seen, the proof tells."""
        if kept.HasField("deal"):
            return True
        if proof is None or self.receipt.seat not in proof.deal.playing:
            return False
        if proof.secret or not proof.deal.hand_size:
            return True
        first_card = list(proof.deal.playing).index(self.receipt.seat)
        return any(opening.position == first_card for opening in proof.openings)

    def forget(self, round: int) -> None:
        self._forget(lambda kept: kept.round == round)

    def _catch_up(self, table: TableView) -> None:
        """Note the rounds that have been dealt since the last view."""
        # Unseen, the player may have got up and sat down again, which entropy does not outlast.
        kept, saw_it_seated = self.keeper.round(self._known), self._phase in _BETWEEN_ROUNDS
        if table.terms.cash and not (saw_it_seated or kept.HasField("deal")):
            kept.entropy_acknowledged = False
        for number in range(self._known + 1, table.round + 1)[-MAX_MISSED_ROUNDS:]:
            self.keeper.round(number)

    def _forget(self, is_unplayed: Callable[[RoundReceipt], bool]) -> None:
        for kept in list(self.receipt.rounds):
            if is_unplayed(kept) and not kept.contradictions:
                self.keeper.forget(kept.round)

    def _is_in(self, kept: RoundReceipt | None) -> bool:
        return kept is not None and self.receipt.seat in kept.deal.playing
