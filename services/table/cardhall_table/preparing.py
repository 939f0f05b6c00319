"""Everything that a command leads to, worked out before anything is stored or told."""

from collections.abc import Generator, Sequence

from cardhall_domain.refusal import Refusal
from cardhall_domain.rules import Layout
from cardhall_domain.table import Decision, Ending, Phase, Table, decide
from cardhall_domain.table import commands as c
from cardhall_domain.table.views import layout_of
from cardhall_domain.value import value
from cardhall_log import MAX_RECORD_BYTES
from cardhall_runtime.time_limit import Overran, report_fault, time_limit
from cardhall_table.context import ServerContext
from cardhall_table.ownership.loading import Stored
from cardhall_wire import (
    Snapshot,
    ViewCache,
    Views,
    encode_views,
    is_checkpoint,
    views_in_stages,
    write_record,
)


@value
class Change:
    """A record to append, and what holds once it has been."""

    data: bytes
    is_checkpoint: bool
    snapshot: Snapshot
    views: Views
    events: Sequence[object]

    def stored_at(self, sequence: int, checkpoint_sequence: int) -> Stored:
        return Stored(
            self.snapshot, sequence, sequence if self.is_checkpoint else checkpoint_sequence
        )


def change_for(decision: Decision, stored: Stored | None, context: ServerContext) -> Change:
    data, snapshot = _record(decision, stored, context)
    return Change(data, is_checkpoint(decision), snapshot, encode_views(snapshot), decision.events)


def _record(
    decision: Decision, stored: Stored | None, context: ServerContext
) -> tuple[bytes, Snapshot]:
    before, checkpoint_sequence = (
        (stored.snapshot, stored.checkpoint_sequence) if stored else (None, 0)
    )
    data, snapshot = write_record(
        before, decision, checkpoint_sequence, context.keyring.random_bytes
    )
    if len(data) > MAX_RECORD_BYTES:
        raise ValueError("the record is too large for the log")
    return data, snapshot


def draft(
    stored: Stored, kept: ViewCache | None, commands: Sequence[c.Command], context: ServerContext
) -> Generator[bool, None, tuple[Change | None, list[Refusal | None]]]:
    """One change for some commands of the same moment, and each one's refusal.

    It works in stages. If the game's code raises or runs too long, the change ends the table.
    """
    table = stored.snapshot.table
    game = table.terms.game.name
    try:
        with time_limit(game):
            decision = decide(table, commands[0])
            refusals = [decision.refusal]
            for command in commands[1:]:
                after, events, refusal = decide(decision.table, command)
                decision = Decision(after, decision.events + events)
                refusals.append(refusal)
        if not decision.events:
            return None, refusals
        yield True
        data, snapshot = _record(decision, stored, context)
        yield True
        views = yield from views_in_stages(snapshot, kept, _timed_layout)
        yield True
        return Change(data, is_checkpoint(decision), snapshot, views, decision.events), refusals
    except (Exception, Overran) as error:
        report_fault(table.terms.table_id, game, error)
    ending = decide(table, c.End(commands[0].at, Ending.RULES_FAILED))
    refusals = [decide(ending.table, command).refusal for command in commands]
    return change_for(ending, stored, context), refusals


def _timed_layout(table: Table) -> Layout:
    with time_limit(table.terms.game.name):
        return layout_of(table)


def final_views(snapshot: Snapshot) -> Views:
    """An ended table's views. If its game can no longer lay the cards out, they show none."""
    terms = snapshot.table.terms
    try:
        with time_limit(terms.game.name):
            return encode_views(snapshot)
    except (Exception, Overran) as error:
        report_fault(terms.table_id, terms.game.name, error)
    return encode_views(snapshot._replace(table=snapshot.table._replace(round=None)))


def tick_for(table: Table, at: int, context: ServerContext) -> c.Tick:
    """A tick with the randomness that it may need. Raises `CannotRead` if the key is missing."""
    keyring, pack = context.keyring, None
    rig = context.rig if table.terms.test else None
    if table.phase is Phase.DEALING:
        table_id, round = table.terms.table_id, table.round_number + 1
        secret = keyring.secret_of(table.commitment, table_id, round)
        commitment = keyring.commit(table_id, round + 1, rig.secret(round + 1) if rig else None)
        pack = c.Pack(secret, commitment, rig.order(table) if rig else None)
    return c.Tick(at, rig.bot_seed(table) if rig else int.from_bytes(keyring.random_bytes(8)), pack)
