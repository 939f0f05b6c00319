"""Holding a round's proof against what a seat's receipt says that it was shown."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from cardhall.v1 import receipt_pb2
from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.receipt_pb2 import Receipt, RoundReceipt
from cardhall_domain import deal
from cardhall_domain.cards import Card, CardError
from cardhall_domain.deal_checks import expected_deck
from cardhall_domain.refusal import Refusal
from cardhall_domain.rules import AnyGame, Cards, Catalog
from cardhall_domain.table.terms import settle_game
from cardhall_wire.evidence.claims import salt_of_hand, unsigned_claims
from cardhall_wire.evidence.signatures import BadSignature, statement_in
from cardhall_wire.values import cards_from, codes, hand_size_in

MAX_SEATS = 64
MAX_CARDS = 4_096


class Verdict(StrEnum):
    """From the best to the worst."""

    PROVED = "proved"
    """The seat's entropy went into the shuffle, and its cards are the ones that came out."""
    PARTLY_PROVED = "partly proved"
    """All that could be checked holds, and the notes say what could not."""
    UNPROVED = "unproved"
    """Nothing is amiss, but nothing shows that the hall did not choose the order."""
    MISMATCH = "mismatch"
    """The proof is not of the deal that the seat was shown."""


class DealCheck(NamedTuple):
    round: int
    verdict: Verdict
    notes: tuple[str, ...] = ()
    """Sentences: in a mismatch what is wrong, and otherwise what was not checked."""

    def __str__(self) -> str:
        state = "a MISMATCH" if self.verdict is Verdict.MISMATCH else self.verdict
        return " ".join((f"The deal of round {self.round} is {state}.", *self.notes))


_Findings = Iterator[tuple[Verdict, str]]
_PARTLY, _UNPROVED, _MISMATCH = Verdict.PARTLY_PROVED, Verdict.UNPROVED, Verdict.MISMATCH
_CHANGED = {
    receipt_pb2.CONTRADICTION_SECRET_HASH: "the hash of the round's secret",
    receipt_pb2.CONTRADICTION_DEAL: "the deal",
    receipt_pb2.CONTRADICTION_HEAD: "the round's last record",
    receipt_pb2.CONTRADICTION_SEAT: "your table or seat",
}


def check_deal(
    receipt: Receipt, kept: RoundReceipt, proof: DealProof | None, games: Catalog
) -> DealCheck:
    """Check `kept`, one of the receipt's rounds. None is a proof that the hall did not give.

    No rule of the game is run. If `games` has it, it says what the deck is and whether the
    hall may keep the secret.
    """
    try:
        game = games.find(receipt.game, receipt.rules_version)
    except Refusal:
        game = None
    findings = list(_findings(receipt, kept, proof, game))
    if proof and proof.HasField("signed") and _MISMATCH not in dict(findings):
        findings += _of_the_signature(receipt, kept, proof)
    worst = max((found for found, _ in findings), key=list(Verdict).index, default=Verdict.PROVED)
    notes = (note for found, note in findings if worst is not _MISMATCH or found is _MISMATCH)
    return DealCheck(kept.round, worst, tuple(notes))


def _findings(
    receipt: Receipt, kept: RoundReceipt, proof: DealProof | None, game: AnyGame | None
) -> _Findings:
    for what in kept.contradictions:
        yield _MISMATCH, f"The hall changed {_CHANGED.get(what, 'a value')} after showing it."
    if receipt.test:
        yield _UNPROVED, "This is a test table, whose decks may be stacked."
    if proof is None:
        yield _UNPROVED, "The hall did not give its proof."
        return
    if proof.round != kept.round:
        yield _MISMATCH, f"The proof is of round {proof.round}."
        return
    if not _is_well_formed(receipt, proof):
        yield _MISMATCH, "The proof is not of a deal that this table could have."
        return
    if not kept.HasField("deal"):
        yield _PARTLY, "You saw nothing of the round while it was played."
    elif kept.deal != proof.deal:
        yield _MISMATCH, "The proof's deal is not the one shown before play."
    if kept.HasField("head") and kept.head != proof.head:
        yield _MISMATCH, "The round's last record is not the one that you were shown."
    try:
        if proof.secret:
            yield from _of_the_whole_deck(receipt, kept, proof, game)
        else:
            yield from _of_openings(receipt, kept, proof, game)
    except CardError:
        yield _MISMATCH, "The proof names something that is not a card."


def _of_the_signature(receipt: Receipt, kept: RoundReceipt, proof: DealProof) -> _Findings:
    """A signature that fails later would make an honest receipt look made up."""
    try:
        said = statement_in(proof.signed)
    except BadSignature:
        yield _MISMATCH, "The hall's signature does not hold."
        return
    is_of_the_proof = (said.head, said.deal) == (proof.head, proof.deal)
    salt = salt_of_hand(proof, receipt.seat)
    if not is_of_the_proof or any(unsigned_claims(receipt, kept, salt, said)):
        yield _MISMATCH, "The hall signed another round than the one that it showed."


def _is_well_formed(receipt: Receipt, proof: DealProof) -> bool:
    playing, size = proof.deal.playing, len(proof.order if proof.secret else proof.commitments)
    sizes = proof.deal.hand_sizes
    return (
        (not sizes or (len(sizes) == len(playing) and max(sizes) == proof.deal.hand_size))
        and 0 < len(playing) == len(set(playing))
        and max(playing) < receipt.seats <= MAX_SEATS
        and deal.cards_dealt(playing, hand_size_in(proof.deal)) <= size <= MAX_CARDS
    )


def _of_the_whole_deck(
    receipt: Receipt, kept: RoundReceipt, proof: DealProof, game: AnyGame | None
) -> _Findings:
    order = cards_from(proof.order)
    if not kept.secret_hash:
        yield _UNPROVED, "You came too late to see the hash of its secret."
    elif deal.secret_hash(proof.secret) != kept.secret_hash:
        yield _MISMATCH, "The secret is not the one whose hash was shown."
    yield from _of_entropies(receipt, kept, proof.entropies)
    seed = deal.shuffle_seed(proof.secret, receipt.table_id, kept.round, proof.entropies)
    if not receipt.test and deal.shuffle(seed, order)[0] != order:
        yield _MISMATCH, "The order is not the one that the shuffle gives."
    if deal.deck_hash(proof.secret, order) != proof.deal.deck_hash:
        yield _MISMATCH, "The order does not give the deck's hash."
    if (deck := _deck(receipt, proof, game)) is None:
        yield _PARTLY, "The game is not installed here, so the deck's make-up was not checked."
    elif Counter(deck) != Counter(order):
        yield _MISMATCH, "The deck is not the game's deck."
    yield from _of_cards(receipt, kept, proof, dict(enumerate(codes(order))))


def _of_entropies(receipt: Receipt, kept: RoundReceipt, entropies: Sequence[bytes]) -> _Findings:
    sizes = {len(entropy) for entropy in entropies}
    if len(entropies) != receipt.seats or not sizes <= {0, deal.ENTROPY_BYTES}:
        yield _MISMATCH, "The proof does not have one entropy, or none, for each seat."
        return
    by_seat = dict(enumerate(entropies))
    if any(by_seat.get(seat) for seat in kept.seats_without_players):
        yield _MISMATCH, "The shuffle took entropy from a seat that had no player."
    if kept.entropy and by_seat.get(receipt.seat) == kept.entropy:
        return
    if kept.entropy_acknowledged:
        yield _MISMATCH, "The hall took your entropy, and left it out of the shuffle."
    else:
        yield _UNPROVED, "No entropy of yours went into the shuffle."


def _of_openings(
    receipt: Receipt, kept: RoundReceipt, proof: DealProof, game: AnyGame | None
) -> _Findings:
    if game and not game.private_hands:
        yield _MISMATCH, "The hall kept the secret, though this game keeps no hands private."
    yield _PARTLY, "Hands stay private, so the shuffle was not checked."
    commitments = dict(enumerate(proof.commitments))
    if deal.hash_of_commitments(proof.commitments) != proof.deal.deck_hash:
        yield _MISMATCH, "The commitments do not give the deck's hash."
    if (deck := _deck(receipt, proof, game)) is not None and len(deck) != len(commitments):
        yield _MISMATCH, "The deck is not the game's deck."
    opened = {}
    for opening in proof.openings:
        card = Card.parse(opening.card)
        if commitments.get(opening.position) != deal.card_commitment(opening.salt, card):
            yield _MISMATCH, f"Position {opening.position} was not committed to {card.pretty}."
            return
        opened[opening.position] = card.code
    if len(set(opened.values())) < len(opened):
        yield _MISMATCH, "The deck holds a card twice."
    yield from _of_cards(receipt, kept, proof, opened)


def _of_cards(
    receipt: Receipt, kept: RoundReceipt, proof: DealProof, faces: dict[int, str]
) -> _Findings:
    def dealt_to(seat: int) -> list[str]:
        positions = deal.hand_positions(list(proof.deal.playing), hand_size_in(proof.deal), seat)
        return sorted(faces.get(position, "") for position in positions)

    dealt = dealt_to(receipt.seat)
    if not all(dealt):
        yield _MISMATCH, "The proof does not open your hand."
    elif kept.hand and sorted(kept.hand) != dealt:
        yield _MISMATCH, f"The order gives you {' '.join(dealt)}, which is not the hand you got."
    elif dealt and not kept.hand and not kept.other_hands and kept.HasField("deal"):
        yield _PARTLY, "You did not see your hand as it was dealt."
    for other in kept.other_hands[:MAX_SEATS]:
        if sorted(other.cards) != dealt_to(other.seat):
            seat = other.seat + 1
            yield _MISMATCH, f"The order does not give seat {seat} the hand that you saw."
    if Counter(kept.seen) - Counter(faces.values()):
        yield _MISMATCH, "You were shown a card that the proof does not have."


def _deck(receipt: Receipt, proof: DealProof, game: AnyGame | None) -> Cards | None:
    if game is None:
        return None
    return deck_of(game, receipt.seats, receipt.options, proof.round, proof.deal.playing)


def deck_of(
    game: AnyGame, seats: int, options: Mapping[str, str], round: int, playing: Sequence[int]
) -> Cards:
    """A round's deck, from no more than a player knows of the table."""
    try:
        seats, settled = settle_game(game, seats, options)
    except Refusal:  # No table can have these terms, so no deck is theirs.
        return ()
    return expected_deck(game, settled, seats, round, tuple(playing))
