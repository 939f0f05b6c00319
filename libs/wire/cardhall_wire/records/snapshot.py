"""A table together with its place in the log."""

from typing import NamedTuple

from cardhall_domain.table import Table
from cardhall_domain.table.state import HAPPENINGS_SHOWN, MOST_HAPPENINGS_SHOWN


class Head(NamedTuple):
    """A record's number and the SHA-256 of its stored bytes, up to any signature."""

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
    signed: bytes = b""
    """That record's serialized `SignedRound`, if it has one."""
    long_move: range = _NO_MOVE
    """Where in `table.happenings` lies the latest record that had more than views show."""

    @property
    def happenings_shown(self) -> int:
        """A long move stays whole for as long as its end is on show."""
        told = len(self.table.happenings)
        if not self.long_move or self.long_move.stop <= told - HAPPENINGS_SHOWN:
            return HAPPENINGS_SHOWN
        return min(told - self.long_move.start, MOST_HAPPENINGS_SHOWN)


def has_ended_a_round(before: Table, after: Table) -> bool:
    was, now = before.last_result, after.last_result
    return now is not None and (was is None or was.round != now.round)


def advanced(snapshot: Snapshot | None, table: Table, head: Head, signed: bytes = b"") -> Snapshot:
    """The snapshot after the record `head`, which led to `table`."""
    if snapshot is None:
        return Snapshot(table, head, NO_HEAD)
    long_move = snapshot.long_move if table.round else _NO_MOVE
    known, told = len(snapshot.table.happenings), len(table.happenings)
    if told - known > HAPPENINGS_SHOWN:
        long_move = range(known, told)
    if has_ended_a_round(snapshot.table, table):
        return Snapshot(table, head, head, signed, long_move)
    return Snapshot(table, head, snapshot.round_end, snapshot.signed, long_move)
