"""Reading tables back from the log, each from its latest checkpoint."""

import asyncio
import logging
from collections import deque
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

from cardhall.v1.view_pb2 import END_REASON_RULES_FAILED
from cardhall_domain.table import Ending, Phase, decide
from cardhall_domain.table.commands import End
from cardhall_log import TOMBSTONE, Entry, LogUnavailable, TableLog
from cardhall_log.planning import start_of_pass
from cardhall_runtime.time_limit import Overran, report_overrun, time_limit
from cardhall_table.context import ServerContext
from cardhall_wire import (
    BadRecord,
    CannotRead,
    Replayer,
    Snapshot,
    ends_the_table,
    parse_record,
    starts_a_segment,
)
from cardhall_wire.records.checkpoints import checkpoint_from_proto, commitment_from_proto
from cardhall_wire.records.reading import head_of, secret_among
from cardhall_wire.records.sealing import key_id_of
from cardhall_wire.records.snapshot import NO_HEAD

_log = logging.getLogger(__name__)

# Reading one round by itself costs about as much as a partition's pass over this much of a stream.
_SOLO_READ_COST_BYTES = 1_000_000
_SLICE_MS = 10


class Stored(NamedTuple):
    """A table as the log has it."""

    snapshot: Snapshot
    sequence: int
    checkpoint_sequence: int
    is_damaged: bool = False
    """Its records stop making sense after `snapshot.table`, so all that it can do is end."""

    def ends_with(self, last: Entry) -> bool:
        """The sequence alone cannot tell, because a log that has gone back gives it out again."""
        with suppress(BadRecord, CannotRead):
            is_alike = head_of(parse_record(last.data), last.data) == self.snapshot.head
            return is_alike and last.sequence == self.sequence
        return False


def checkpoint_sequence_of(last: Entry) -> int:
    return parse_record(last.data).checkpoint_sequence or last.sequence


async def fold(
    entries: Sequence[Entry], context: ServerContext, turns: asyncio.Lock | None = None
) -> Stored:
    """Raises `CannotRead`, or `BadRecord` if not even an ending can be made of the entries.

    It gives the loop a turn now and then. Folds that share `turns` take one slice a turn in all.
    """
    if not entries:
        raise BadRecord(0, "the table's records are gone")
    # An ended table has revealed its secret, and the key that sealed it may have been retired.
    has_ended = is_over(entries[-1])
    secret = secret_among(entry.data for entry in entries) if has_ended else None
    keyring = None if has_ended else context.keyring
    replayer = Replayer(context.games, keyring, secret=secret, timed=time_limit)
    checkpoint_sequence, left = 0, deque(entries)
    try:
        while left:
            async with turns or nullcontext():
                slice_ends = context.now() + _SLICE_MS
                while left and context.now() < slice_ends:
                    entry = left.popleft()
                    if replayer.feed(entry.data) and starts_a_segment(parse_record(entry.data)):
                        checkpoint_sequence = entry.sequence
                await asyncio.sleep(0)
    except Overran:
        report_overrun(entry.table_id, replayer.game)
        return _damaged(entries, replayer.snapshot, context)
    except BadRecord as error:
        # The cause could name a live card.
        details = {"table_id": entry.table_id, "game": replayer.game, "record": error.number}
        _log.error("A record does not replay", extra=details)
        return _damaged(entries, replayer.snapshot, context)
    if replayer.snapshot is None:
        return _damaged(entries, None, context)
    table = replayer.snapshot.table
    if table.phase is not Phase.ENDED:
        # Without the coming round's key this server would take the table, and never deal again.
        context.keyring.secret_of(table.commitment, table.terms.table_id, table.round_number + 1)
    return Stored(replayer.snapshot, entries[-1].sequence, checkpoint_sequence)


def _damaged(entries: Sequence[Entry], reached: Snapshot | None, context: ServerContext) -> Stored:
    """The table as far as it made sense, with the last record's place. It runs no game's code."""
    first, last = parse_record(entries[0].data), parse_record(entries[-1].data)
    if reached is None:
        if not first.HasField("checkpoint"):
            raise BadRecord(first.number, "its opening does not replay")
        try:
            reached = checkpoint_from_proto(first.checkpoint, NO_HEAD, context.games)
        except (ValueError, KeyError) as error:
            raise BadRecord(first.number, "its checkpoint is damaged") from error
    snapshot = reached._replace(head=head_of(last, entries[-1].data))
    if ends_the_table(last):
        if last.events[-1].ended.reason != END_REASON_RULES_FAILED:
            raise BadRecord(last.number, "the table ended in a way that does not replay")
        snapshot = snapshot._replace(
            table=decide(snapshot.table, End(last.at_ms, Ending.RULES_FAILED)).table, signed=b""
        )
    return Stored(snapshot, entries[-1].sequence, entries[0].sequence, is_damaged=True)


def seal_keys_needed(entries: Sequence[Entry]) -> set[str]:
    """The ids of the keys that `fold` needs for an unended table's entries."""
    record = parse_record(entries[0].data)
    first = record.events[0]
    commitments = record.checkpoint.commitment, first.opened.commitment, first.dealt.commitment
    return {key_id_of(each) for each in map(commitment_from_proto, commitments) if each.sealed}


async def load_table(table_id: str, context: ServerContext) -> Stored | None:
    """None if the table never opened, or has been trimmed away."""
    last = await context.log.last(table_id)
    if last is None or last.data == TOMBSTONE:
        return None
    since = checkpoint_sequence_of(last)
    entries = await context.log.read_table(table_id, min(since, last.sequence))
    if last not in entries:
        raise LogUnavailable("a NATS node that is behind has answered")
    return await fold(entries, context) if entries[0].sequence == since else None


def is_over(last: Entry) -> bool:
    """False of a record that cannot be read, since folding it will say what is wrong."""
    try:
        return last.data == TOMBSTONE or ends_the_table(parse_record(last.data))
    except (BadRecord, CannotRead):
        return False


async def read_rounds(
    log: TableLog, partition: int, lasts: Sequence[Entry]
) -> dict[str, list[Entry]]:
    """For each of these last records, its table's records from the latest checkpoint on."""
    tables: dict[str, list[Entry]] = {}
    starts: dict[str, int] = {}
    for last in lasts:
        with suppress(BadRecord, CannotRead):
            if (since := checkpoint_sequence_of(last)) != last.sequence:
                starts[last.table_id] = since
        tables[last.table_id] = [] if last.table_id in starts else [last]
    if not starts:
        return tables
    since = start_of_pass(starts.values(), await log.size_around(partition), _SOLO_READ_COST_BYTES)
    for table_id in [table_id for table_id, start in starts.items() if start < since]:
        tables[table_id] = await log.read_table(table_id, starts.pop(table_id))
    if starts:
        until = max(last.sequence for last in lasts if last.table_id in starts)
        for entry in await log.read_partition(partition, since, until):
            if entry.sequence >= starts.get(entry.table_id, until + 1):
                tables[entry.table_id].append(entry)
    return tables


async def read_unended(log: TableLog, partition: int) -> dict[str, list[Entry]]:
    """The same for every unended table that the index has in a partition."""
    listing = await log.index.tables(partition)
    lasts = await asyncio.gather(*map(log.last, listing.table_ids))
    return await read_rounds(log, partition, [x for x in lasts if x and not is_over(x)])
