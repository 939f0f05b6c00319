"""Which of a file's rounds were signed, and whether by the hall."""

from collections.abc import Collection

from cardhall.v1.deal_pb2 import SignedRound
from cardhall.v1.statement_pb2 import RoundStatement
from cardhall_wire.evidence.signatures import BadSignature, statement_in
from cardhall_wire.export.file import BadExport
from cardhall_wire.export.verification.report import Assurance, Report, rounds_named


class Signatures:
    """With no `keys`, a signature shows only damage, since a forger can sign with their own."""

    def __init__(self, keys: Collection[bytes], what: str) -> None:
        self.keys = keys
        self.signed: list[int] = []
        self._what = what
        self._unsigned: list[int] = []
        self._unexplained: list[int] = []
        self._signers: set[bytes] = set()

    def take(self, round: int, signed: SignedRound) -> RoundStatement:
        said = self.vouch_for(round, signed)
        if said.follows_unsigned:
            self._unexplained.clear()
        self.signed.append(round)
        self._signers.add(signed.public_key)
        return said

    def vouch_for(self, round: int, signed: SignedRound) -> RoundStatement:
        whose = f"round {round} of the {self._what}"
        try:
            said = statement_in(signed)
        except BadSignature:
            raise BadExport(f"The signature on {whose} does not hold: it was changed.") from None
        if self.keys and signed.public_key not in self.keys:
            raise BadExport(
                f"The key {signed.public_key.hex()} signed {whose}, and is not among those given. "
                "Unless the hall has published it, the hall did not sign this."
            )
        return said

    def lack(self, round: int, *, is_excused: bool = False) -> None:
        """Unless excused, a later statement must say that the hall had not begun to sign."""
        self._unsigned.append(round)
        if not is_excused:
            self._unexplained.append(round)

    def finish(self, report: Report) -> None:
        if self.keys and not self.signed:
            raise BadExport(
                f"The {self._what} has no signature, so no key can show that it is the hall's. If "
                "it has no finished round, or is from before signing, verify it without a key."
            )
        if self.keys and self._unexplained:
            raise BadExport(f"The signature on {rounds_named(self._unexplained)} is missing.")
        report.signed_by = sorted(key.hex() for key in self._signers)
        if not self.signed:
            sentence = f"That the hall wrote this: the {self._what} has no signature."
            report.leave_unchecked("that the hall wrote it (it is not signed)", sentence)
            return
        if self.keys:
            report.verdict = Assurance.PARTLY_VERIFIED if self._unsigned else Assurance.VERIFIED
            report.checked.append(f"The hall's signature on {rounds_named(self.signed)}.")
        else:
            report.leave_unchecked(
                "that the hall wrote it (no key was given)",
                "That the signatures are the hall's. Anyone can sign with a key of their own, so "
                "give the hall's published keys with --key.",
            )
        if self._unsigned:
            which = rounds_named(self._unsigned)
            sentence = f"What the hall said of {which} at the time: there is no signature on it."
            report.leave_unchecked(f"{which} (not signed)", sentence)
