"""What a file that verifies shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

CONSISTENT = "consistent"
"""The verdict on a deal that follows from its secret and entropies, with no receipt to ask."""


class Assurance(StrEnum):
    """How far a file with no fault is the hall's own word."""

    VERIFIED = "verified"
    """A published key signed every round in it."""
    PARTLY_VERIFIED = "partly verified"
    """A published key signed some of them."""
    CONSISTENT = "consistent"
    """It agrees with itself. No key was given."""


class RoundReport(NamedTuple):
    round: int
    void: bool
    deal: str
    """`CONSISTENT`, or a `Verdict` short of a mismatch."""
    notes: tuple[str, ...] = ()


@dataclass
class Report:
    table_id: str
    player_id: str
    """Whose views or receipt the file holds. Empty when it holds records."""
    game: str = ""
    entries: int = 0
    ended: bool = False
    verdict: Assurance = Assurance.CONSISTENT
    signed_by: list[str] = field(default_factory=list)
    """Public keys in hex. They are the hall's only if the verdict says so."""
    gaps: list[str] = field(default_factory=list)
    """A phrase for each thing that was not checked, the gravest first."""
    rounds: list[RoundReport] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    def leave_unchecked(self, phrase: str, sentence: str) -> None:
        self.gaps.append(phrase)
        self.unchecked.append(sentence)


def rounds_named(numbers: Sequence[int]) -> str:
    """As "round 2", "rounds 1 to 5" or "rounds 1, 4"."""
    first, *rest = numbers
    if not rest:
        return f"round {first}"
    if rest[-1] - first == len(rest):
        return f"rounds {first} to {rest[-1]}"
    return f"rounds {', '.join(map(str, numbers))}"
