"""Reading tables back from the log, each from its latest checkpoint."""

import logging
from collections.abc import Sequence
from hashlib import sha256

from cardhall_domain.table import Phase
from cardhall_domain.value import value
from cardhall_log import TOMBSTONE, Entry, TableLog
from cardhall_table.house import House
from cardhall_wire import (
    BadRecord,
    CannotRead,
    Head,
    Replayer,
    Tip,
    ends_the_table,
    parse_record,
    starts_a_segment,
)
from cardhall_wire.checkpoints import commitment_from_proto
from cardhall_wire.sealing import key_id_of

_log = logging.getLogger(__name__)

# Reading one table by itself costs about as much as this many sequences of a partition's pass.
_SEQUENCES_PER_SOLO_READ = 5_000


@value
class Stored:
    """A table as the log has it."""

    tip: Tip
    sequence: int
    checkpoint_sequence: int
    is_damaged: bool = False
    """Its records stop making sense after `tip.table`, so all that it can do is end."""


def checkpoint_sequence_of(last: Entry) -> int:
    return parse_record(last.data).checkpoint_sequence or last.sequence


def fold(entries: Sequence[Entry], house: House) -> Stored:
    """Raises `CannotRead`, or `BadRecord` if not even an ending can be made of the entries."""
    # An ended table has revealed its secret, and the key that sealed it may have been retired.
    keyring = None if entries and _has_ended(entries[-1]) else house.keyring
    replayer, checkpoint_sequence = Replayer(house.games, keyring), 0
    try:
        for entry in entries:
            steps = replayer.feed(entry.data)
            if (steps or replayer.waiting) and starts_a_segment(parse_record(entry.data)):
                checkpoint_sequence = entry.sequence
    except BadRecord as error:
        last = parse_record(entries[-1].data)
        if replayer.tip is None or ends_the_table(last):
            raise
        # The cause could name a live card.
        _log.error(
            "A record does not replay", extra={"table_id": entry.table_id, "record": error.number}
        )
        head = Head(last.number, sha256(entries[-1].data).digest())
        tip = replayer.tip._replace(head=head)
        return Stored(tip, entries[-1].sequence, checkpoint_sequence, is_damaged=True)
    if replayer.tip is None:
        raise BadRecord(0, "the table's records are gone")
    table = replayer.tip.table
    if table.phase is not Phase.ENDED:
        # Without the coming round's key this server would take the table, and never deal again.
        house.keyring.secret_of(table.commitment, table.terms.table_id, table.round_number + 1)
    return Stored(replayer.tip, entries[-1].sequence, checkpoint_sequence)


def _has_ended(last: Entry) -> bool:
    try:
        return ends_the_table(parse_record(last.data))
    except BadRecord:
        return False


def seal_keys_needed(entries: Sequence[Entry]) -> set[str]:
    """The ids of the keys that `fold` needs for an unended table's entries."""
    record = parse_record(entries[0].data)
    first = record.events[0]
    commitments = record.checkpoint.commitment, first.opened.commitment, first.dealt.commitment
    return {key_id_of(each) for each in map(commitment_from_proto, commitments) if each.sealed}


async def load_table(table_id: str, house: House) -> Stored | None:
    """None if the table never opened, or has been trimmed away."""
    last = await house.log.last(table_id)
    if last is None or last.data == TOMBSTONE:
        return None
    since = checkpoint_sequence_of(last)
    entries = await house.log.read_table(table_id, since)
    return fold(entries, house) if entries and entries[0].sequence == since else None


async def read_unended(log: TableLog, partition: int) -> dict[str, list[Entry]]:
    """The records of each unended table in a partition, from its checkpoint on."""
    starts: dict[str, int] = {}
    tables: dict[str, list[Entry]] = {}
    for last in await log.last_of_each(partition):
        try:
            if last.data == TOMBSTONE or ends_the_table(parse_record(last.data)):
                continue
            since = checkpoint_sequence_of(last)
        except (BadRecord, CannotRead):
            since = last.sequence  # Folding it will say what is wrong.
        tables[last.table_id] = [last] if since == last.sequence else []
        if since != last.sequence:
            starts[last.table_id] = since
    for table_id in _stragglers(starts):
        tables[table_id] = await log.read_table(table_id, starts.pop(table_id))
    for entry in await log.read_partition(partition, min(starts.values())) if starts else ():
        if entry.table_id in starts and entry.sequence >= starts[entry.table_id]:
            tables[entry.table_id].append(entry)
    return tables


def _stragglers(starts: dict[str, int]) -> list[str]:
    """The tables so far behind the rest that the one pass should not go back for them."""
    oldest_first = sorted(starts, key=starts.__getitem__)
    costs = [n * _SEQUENCES_PER_SOLO_READ - starts[table] for n, table in enumerate(oldest_first)]
    return oldest_first[: costs.index(min(costs))] if costs else []
