"""Keeping a receipt from a seat's views, and saving it. `deal_checks` holds a proof against it."""

import json
from collections import Counter
from operator import attrgetter

from google.protobuf import json_format

from cardhall.v1 import receipt_pb2
from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.game_pb2 import ZONE_KIND_HAND, Zone
from cardhall.v1.receipt_pb2 import Receipt, RoundReceipt
from cardhall.v1.view_pb2 import PHASE_PLAYING, SeatView, TableView
from cardhall_domain.cards import CardError
from cardhall_domain.deal_checks import looks_as_dealt
from cardhall_wire.evidence.claims import salt_of_hand
from cardhall_wire.values import cards_from, codes
from cardhall_wire.views.parts import FACE_DOWN
from cardhall_wire.views.sights import happenings_after

FORMAT = 2
"""The highest that is read. A receipt has format 1 until it holds a signature."""
MAX_RECEIPT_BYTES = 16 << 20


class BadReceipt(ValueError):
    """The text is not a receipt that this release can read."""


class ReceiptKeeper:
    """Writes down what a seat is shown. Views may be skipped, but must come in order."""

    def __init__(self, receipt: Receipt | None = None) -> None:
        self.receipt = receipt or Receipt()
        self.receipt.rounds.sort(key=attrgetter("round"))
        self.rounds = {kept.round: kept for kept in self.receipt.rounds}
        self._last_told = 0
        self._seen_in_round = 0
        self._seen: Counter[str] = Counter()

    def observe(self, table: TableView, you: SeatView) -> None:
        receipt = self.receipt
        if not receipt.format:
            self._begin(table, you)
        if you.seat != receipt.seat or table.table_id != receipt.table_id:
            _contradict(self.round(table.round or 1), receipt_pb2.CONTRADICTION_SEAT)
        if secret_hash := table.next_secret_hash:
            coming = self.round(table.round + 1)
            if not coming.secret_hash:
                coming.secret_hash = secret_hash
            elif coming.secret_hash != secret_hash:
                _contradict(coming, receipt_pb2.CONTRADICTION_SECRET_HASH)
            if coming.entropy and you.entropy == coming.entropy:
                coming.entropy_acknowledged = True
        if table.HasField("deal"):
            self._observe_round(table, you)

    def note_proof(self, proof: DealProof) -> None:
        """Keep the log's head and its signature, which tie the hall to the table's history."""
        if kept := self.rounds.get(proof.round):
            if not kept.HasField("head"):
                kept.head.CopyFrom(proof.head)
            elif kept.head != proof.head:
                _contradict(kept, receipt_pb2.CONTRADICTION_HEAD)
            if proof.HasField("signed") and not kept.HasField("signed"):
                kept.signed.CopyFrom(proof.signed)
                kept.hand_salt = salt_of_hand(proof, self.receipt.seat)
                self.receipt.format = FORMAT

    def round(self, number: int) -> RoundReceipt:
        """The round's record, which is put in its place if it is new."""
        if number not in self.rounds:
            rounds = self.receipt.rounds
            self.rounds[number] = rounds.add(round=number)
            if len(rounds) > 1 and rounds[-2].round > number:
                rounds.sort(key=attrgetter("round"))
        return self.rounds[number]

    def forget(self, number: int) -> None:
        self.receipt.rounds.remove(self.rounds.pop(number))

    def _begin(self, table: TableView, you: SeatView) -> None:
        terms = table.terms
        self.receipt.MergeFrom(
            Receipt(
                format=1,
                table_id=table.table_id,
                seat=you.seat,
                seats=len(table.seats),
                game=terms.game,
                rules_version=terms.rules_version,
                options=terms.options,
                test=terms.test,
            )
        )

    def _observe_round(self, table: TableView, you: SeatView) -> None:
        kept = self.round(table.round)
        if kept.HasField("deal"):
            if kept.deal != table.deal:
                _contradict(kept, receipt_pb2.CONTRADICTION_DEAL)
        elif table.phase == PHASE_PLAYING:
            kept.deal.CopyFrom(table.deal)
            seats = enumerate(table.seats)
            kept.seats_without_players.extend(n for n, seat in seats if not seat.player_id)
            _note_hands(kept, table, you)
        self._note_cards(kept, table, you)

    def _note_cards(self, kept: RoundReceipt, table: TableView, you: SeatView) -> None:
        if self._seen_in_round != kept.round:
            self._seen_in_round, self._seen = kept.round, Counter(kept.seen)
        faces = {(z.name, z.seat, z.HasField("seat")): z.cards for z in table.zones if z.cards}
        faces.update({(z.name, z.seat, z.HasField("seat")): z.cards for z in you.zones})
        at_once = [card for cards in faces.values() for card in cards if card != FACE_DOWN]
        distinct = set(at_once)
        has_twins = len(distinct) < len(at_once)
        for told in happenings_after(max(self._last_told, table.first_happening - 1), table, you):
            distinct.update(told.cards)
            self._last_told = told.number
        if has_twins or not self._seen.keys() >= distinct:
            new = (Counter(at_once) | Counter(distinct)) - self._seen
            self._seen += new
            kept.seen.extend(sorted(new.elements()))


def _contradict(kept: RoundReceipt, what: receipt_pb2.Contradiction.ValueType) -> None:
    if what not in kept.contradictions:
        kept.contradictions.append(what)


def _cards_told(table: TableView, you: SeatView) -> list[str]:
    """A view also retells the end of the round before, whose cards are not this deal's."""
    this_round = happenings_after(table.first_happening - 1, table, you)
    return [card for told in this_round for card in told.cards]


def _note_hands(kept: RoundReceipt, table: TableView, you: SeatView) -> None:
    """The seat's own hand or, where it sees only the others', theirs."""
    hands = [
        z for z in (*you.zones, *table.zones) if z.kind == ZONE_KIND_HAND and z.HasField("seat")
    ]
    shown = [zone for zone in hands if zone.cards and FACE_DOWN not in zone.cards]
    if any(zone.seat == you.seat for zone in shown):
        kept.hand.extend(_hand_as_dealt(table, you, you.seat, shown))
        return
    for seat in table.deal.playing if you.seat in table.deal.playing else ():
        if cards := _hand_as_dealt(table, you, seat, shown):
            kept.other_hands.add(seat=seat, cards=cards)


def _hand_as_dealt(table: TableView, you: SeatView, seat: int, shown: list[Zone]) -> list[str]:
    """Nothing if a card may have come into it since the deal."""
    deal, first = table.deal, table.first_happening
    size = dict(zip(deal.playing, deal.hand_sizes, strict=False)).get(seat, deal.hand_size)
    hand = next((list(z.cards) for z in shown if z.seat == seat and len(z.cards) == size), [])
    tells_all = not table.happenings or table.happenings[0].number <= first
    told = _cards_told(table, you) if tells_all else None
    is_untouched = not table.moves and all(each.number < first for each in you.happenings)
    return hand if looks_as_dealt(hand, size, told, is_untouched=is_untouched) else []


def receipt_to_json(receipt: Receipt) -> str:
    return json_format.MessageToJson(receipt, preserving_proto_field_name=True) + "\n"


def receipt_from_json(data: bytes | str) -> Receipt:
    """Read a saved receipt, whatever its line ends or byte-order mark. Raises `BadReceipt`."""
    if len(data) > MAX_RECEIPT_BYTES:
        raise BadReceipt(f"A receipt is at most {MAX_RECEIPT_BYTES >> 20} MiB.")
    try:
        fields = json.loads(data.removeprefix("\ufeff") if isinstance(data, str) else data)
    except (ValueError, RecursionError):
        raise BadReceipt("The receipt is not JSON.") from None
    if not isinstance(fields, dict) or "format" not in fields:
        raise BadReceipt("That is not a receipt: it has no format.")
    if fields["format"] not in (1, FORMAT):
        found = f"{fields['format']!r:.20}"
        raise BadReceipt(f"The receipt has format {found}, and this release reads {FORMAT}.")
    try:
        receipt = json_format.ParseDict(fields, Receipt())
    except (json_format.ParseError, ValueError, TypeError) as error:
        raise BadReceipt(f"That is not a receipt: {str(error).splitlines()[0][:200]!r}") from None
    if len({kept.round for kept in receipt.rounds}) < len(receipt.rounds):
        raise BadReceipt("The receipt lists a round twice.")
    try:  # A card spelled another way must not read as one that the hall never dealt.
        for kept in receipt.rounds:
            kept.hand[:], kept.seen[:] = codes(cards_from(kept.hand)), codes(cards_from(kept.seen))
            for other in kept.other_hands:
                other.cards[:] = codes(cards_from(other.cards))
    except CardError as error:
        raise BadReceipt(f"The receipt names something that is not a card: {error}") from None
    return receipt
