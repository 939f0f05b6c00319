"""Everything that a command leads to, worked out before anything is stored or told."""

from collections.abc import Sequence
from typing import NamedTuple

from cardhall_domain.refusal import Refusal
from cardhall_domain.table import Decision, Ending, Phase, Table, decide
from cardhall_domain.table import commands as c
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
    write_record,
)


class Change(NamedTuple):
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


class Preparation:
    """Some commands of the same moment, on their way to one change: decide, write, encode.

    If the game's code raises or runs too long, the change ends the table.
    """

    def __init__(
        self,
        stored: Stored,
        cache: ViewCache | None,
        commands: Sequence[c.Command],
        context: ServerContext,
    ) -> None:
        self.game = stored.snapshot.table.terms.game.name
        self.change: Change | None = None
        """None if the commands change nothing."""
        self.refusals: list[Refusal | None] = []
        self._stored, self._cache, self._commands, self._context = stored, cache, commands, context
        self._decision: Decision | None = None
        self._record: tuple[bytes, Snapshot] | None = None

    def step(self) -> bool:
        """Take the next of the three steps. True when there are no more."""
        table = self._stored.snapshot.table
        try:
            with time_limit(self.game):
                if self._decision is None:
                    self._decision, self.refusals = _decide_all(table, self._commands)
                    return not self._decision.events
                if self._record is None:
                    self._record = _record(self._decision, self._stored, self._context)
                    return False
                decision, (data, snapshot) = self._decision, self._record
                views = encode_views(snapshot, self._cache)
                self.change = Change(
                    data, is_checkpoint(decision), snapshot, views, decision.events
                )
        except (Exception, Overran) as error:
            report_fault(table.terms.table_id, self.game, error)
            ending = decide(table, c.End(self._commands[0].at, Ending.RULES_FAILED))
            self.change = change_for(ending, self._stored, self._context)
            _, self.refusals = _decide_all(ending.table, self._commands)
        return True


def _record(
    decision: Decision, stored: Stored | None, context: ServerContext
) -> tuple[bytes, Snapshot]:
    before, checkpoint = (stored.snapshot, stored.checkpoint_sequence) if stored else (None, 0)
    keys = context.keyring
    data, snapshot = write_record(before, decision, checkpoint, keys.random_bytes, keys.signer)
    if len(data) > MAX_RECORD_BYTES:
        raise ValueError("the record is too large for the log")
    return data, snapshot


def _decide_all(
    table: Table, commands: Sequence[c.Command]
) -> tuple[Decision, list[Refusal | None]]:
    whole, refusals = Decision(table, ()), []
    for command in commands:
        after, events, refusal = decide(whole.table, command)
        whole = Decision(after, whole.events + events)
        refusals.append(refusal)
    return whole, refusals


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
