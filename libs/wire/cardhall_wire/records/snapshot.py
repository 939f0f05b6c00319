"""A table together with its place in the log."""

from typing import NamedTuple

from cardhall_domain.table import Table


class Head(NamedTuple):
    """A record's number and the SHA-256 of its stored bytes."""

    number: int
    hash: bytes


NO_HEAD = Head(0, b"")


class Snapshot(NamedTuple):
    """A table as of one record. Views are made from this and nothing else."""

    table: Table
    head: Head
    round_end: Head
    """The last record of the latest finished round."""


def advanced(snapshot: Snapshot | None, table: Table, head: Head) -> Snapshot:
    """The snapshot after the record `head`, which led to `table`."""
    if snapshot is None:
        return Snapshot(table, head, NO_HEAD)
    before, after = snapshot.table.last_result, table.last_result
    ended_a_round = after is not None and (before is None or before.round != after.round)
    return Snapshot(table, head, head if ended_a_round else snapshot.round_end)
