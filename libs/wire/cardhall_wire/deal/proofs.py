"""What is revealed of a finished round's deal, and to whom."""

from cardhall.v1 import deal_pb2
from cardhall_domain import deal
from cardhall_domain.table.state import RoundResult
from cardhall_wire.evidence.signatures import hand_salt
from cardhall_wire.records.snapshot import Snapshot
from cardhall_wire.values import codes, write_deal


def whole_proof(result: RoundResult, snapshot: Snapshot) -> deal_pb2.DealProof:
    """Everything: for reviewers, and for the players of a game whose hands do not stay private."""
    proof = _frame(result, snapshot)
    proof.secret = result.deal.secret
    proof.entropies.extend(result.deal.entropies)
    proof.order.extend(codes(result.deal.order))
    return proof


def proof_for(snapshot: Snapshot, seat: int) -> deal_pb2.DealProof | None:
    """What a seat is given for the latest finished round, if anything."""
    result = snapshot.table.last_result
    if result is None:
        return None
    if not snapshot.table.terms.game.private_hands:
        return whole_proof(result, snapshot)
    seen, secret, order = result.seen[seat], result.deal.secret, result.deal.order
    if not seen:
        return None
    proof = _frame(result, snapshot)
    if snapshot.signed:
        proof.hand_salt = hand_salt(secret, seat)
    proof.commitments.extend(deal.card_commitments(secret, order))
    for position, salt in zip(seen, deal.salts(secret, seen), strict=True):
        proof.openings.add(position=position, card=order[position].code, salt=salt)
    return proof


def _frame(result: RoundResult, snapshot: Snapshot) -> deal_pb2.DealProof:
    proof = deal_pb2.DealProof(round=result.round)
    write_deal(proof.deal, result.deal)
    proof.head.number, proof.head.hash = snapshot.round_end
    if snapshot.signed:
        proof.signed.MergeFromString(snapshot.signed)
    return proof
