"""Checking that a receipt says only what the hall signed."""

from collections.abc import Collection

from cardhall.v1.receipt_pb2 import Receipt
from cardhall_wire.evidence.claims import unsigned_claims
from cardhall_wire.export.file import BadExport
from cardhall_wire.export.verification.report import Report
from cardhall_wire.export.verification.signing import Signatures

_EITHER = "Either the receipt was changed, or the hall showed one thing and signed another."


def verify_receipt(receipt: Receipt, keys: Collection[bytes] = ()) -> Report:
    """What a receipt shows with no export beside it. Raises `BadExport`."""
    report, signatures = Report(receipt.table_id, "", receipt.game), Signatures(keys, "receipt")
    players = check_receipt(receipt, signatures)
    report.player_id = ", ".join(dict.fromkeys(players))
    signatures.finish(report)
    report.entries = len(signatures.signed)
    if signatures.signed:
        report.checked.append(
            f"That seat {receipt.seat + 1}'s hands, its entropy, the deals and the log's heads are "
            "those in the signed statements."
        )
    report.leave_unchecked(
        "the play, the shuffle and the other cards seen",
        "The play, the shuffle and the cards seen outside the hand. They take an export.",
    )
    return report


def check_receipt(receipt: Receipt, signatures: Signatures) -> list[str]:
    """Gives the player that each signed round was dealt to."""
    players = []
    for kept in sorted(receipt.rounds, key=lambda kept: kept.round):
        if kept.contradictions:
            raise BadExport(
                f"The receipt says that the hall showed round {kept.round} in two ways, which no "
                "signature bears out."
            )
        if kept.HasField("signed"):
            said = signatures.take(kept.round, kept.signed)
            if claims := ", ".join(unsigned_claims(receipt, kept, kept.hand_salt, said)):
                differs = f"Round {kept.round} of the receipt is not what was signed: {claims}."
                raise BadExport(f"{differs} {_EITHER}")
            players.append(said.seats[receipt.seat].player_id)
        elif receipt.seat in kept.deal.playing or kept.HasField("head") or kept.hand:
            signatures.lack(kept.round, is_excused=True)  # Its keeper may have missed the proof.
    return list(filter(None, players))
