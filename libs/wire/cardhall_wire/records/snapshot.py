"""A table together with its place in the log."""

from typing import NamedTuple

from cardhall_domain.table import Table
from cardhall_domain.table.state import HAPPENINGS_SHOWN, MOST_HAPPENINGS_SHOWN


class Head(NamedTuple):
    """A record's number and the SHA-256 of its stored bytes."""

    number: int
    hash: bytes


NO_HEAD = Head(0, b"")
_NO_MOVE = range(0)


class Snapshot(NamedTuple):
    """A table as of one record. Views are made from this and nothing else."""

    table: Table
    head: Head
    round_end: Head
    """The last record of the latest finished round."""
    long_move: range = _NO_MOVE
    """Where in `table.happenings` lies the latest record that had more than views show."""

    @property
    def happenings_shown(self) -> int:
        """A long move stays whole for as long as its end is on show."""
        told = len(self.table.happenings)
        if not self.long_move or self.long_move.stop <= told - HAPPENINGS_SHOWN:
            return HAPPENINGS_SHOWN
        return min(told - self.long_move.start, MOST_HAPPENINGS_SHOWN)


def advanced(snapshot: Snapshot | None, table: Table, head: Head) -> Snapshot:
    """The snapshot after the record `head`, which led to `table`."""
    if snapshot is None:
        return Snapshot(table, head, NO_HEAD)
    before, after = snapshot.table.last_result, table.last_result
    ended_a_round = after is not None and (before is None or before.round != after.round)
    long_move = snapshot.long_move if table.round else _NO_MOVE
    known, told = len(snapshot.table.happenings), len(table.happenings)
    if told - known > HAPPENINGS_SHOWN:
        long_move = range(known, told)
    return Snapshot(table, head, head if ended_a_round else snapshot.round_end, long_move)
