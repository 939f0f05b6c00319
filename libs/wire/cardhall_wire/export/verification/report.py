"""What a file that verifies shows."""

from dataclasses import dataclass, field
from typing import NamedTuple

CONSISTENT = "consistent"
"""The verdict on a deal that follows from its secret and entropies, with no receipt to ask."""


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
    """Whose views the file holds. Empty when it holds records."""
    game: str = ""
    entries: int = 0
    ended: bool = False
    rounds: list[RoundReport] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
