"""Holding what a receipt claims of a round against the hall's statement of it."""

from collections.abc import Iterator

from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.receipt_pb2 import Receipt, RoundReceipt
from cardhall.v1.statement_pb2 import RoundStatement
from cardhall_wire.evidence.signatures import entropy_hash, hand_hash, hand_salt

_TERMS = ("table_id", "game", "rules_version", "options", "test")


def salt_of_hand(proof: DealProof, seat: int) -> bytes:
    return hand_salt(proof.secret, seat) if proof.secret else proof.hand_salt


def unsigned_claims(
    receipt: Receipt, kept: RoundReceipt, salt: bytes, said: RoundStatement
) -> Iterator[str]:
    """Names each value in the receipt that is not the statement's."""
    if kept.round != said.round:
        yield "the round's number"
    if any(getattr(receipt, name) != getattr(said, name) for name in _TERMS):
        yield "the table's terms"
    if not receipt.seat < receipt.seats == len(said.seats):
        yield "the seats"
        return
    own = said.seats[receipt.seat]
    if kept.secret_hash and kept.secret_hash != said.secret_hash:
        yield "the hash of the secret"
    if kept.entropy_acknowledged and entropy_hash(kept.entropy) != own.entropy_hash:
        yield "the entropy"
    if kept.HasField("deal") and kept.deal != said.deal:
        yield "the deal"
    if kept.hand and hand_hash(salt, kept.hand) != own.hand_hash:
        yield "the hand"
    if kept.HasField("head") and kept.head != said.head:
        yield "the round's last record"
