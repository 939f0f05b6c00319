"""One table's records on their way from the log to a transaction. No I/O."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cardhall.v1.log_pb2 import Record
from cardhall_domain.rules import Catalog
from cardhall_runtime.database.statements import Values
from cardhall_runtime.time_limit import Overran, report_overrun, time_limit
from cardhall_scoring.archive import readable
from cardhall_scoring.chips.ledger import is_hold_id
from cardhall_scoring.fold.effects import Effect, effect_of
from cardhall_scoring.pacing import Pacer
from cardhall_scoring.packing import pack
from cardhall_wire import (
    BadRecord,
    CannotRead,
    Replayer,
    Step,
    ends_the_table,
    parse_record,
    starts_a_segment,
)
from cardhall_wire.records.reading import revealed_secret

_ROUND_ENDS = frozenset({"round_scored", "round_voided", "ended"})


class Progress(NamedTuple):
    """How far a table's stored rows have come. The schema explains the fields."""

    anchor: int | None = 0
    archived: int = 0
    believed: int = 0
    frozen_reason: str | None = None


@dataclass(slots=True)
class Changes:
    """What a table has to save."""

    table_id: str
    anchor: int | None = None
    archived: int = 0
    frozen_reason: str | None = None
    chunks: list[Values] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    turned_away: list[str] = field(default_factory=list)


class TableFold:
    """Takes a table's records in the stream's order, starting anywhere at or before its anchor.

    The anchor is the deal of the latest finished round, not of the live one. So a fold that starts
    again still reaches the live round's checkpoint by replaying, and can check it.
    """

    __slots__ = (
        "_anchor",
        "_archived",
        "_changes",
        "_dealt_at",
        "_frozen_reason",
        "_live_round",
        "_number",
        "_pacer",
        "_replayer",
        "_table_id",
        "_taken",
        "_unarchived",
    )

    def __init__(self, table_id: str, games: Catalog, progress: Progress, pacer: Pacer) -> None:
        self._pacer = pacer
        self._table_id = table_id
        self._anchor, self._archived, believed, self._frozen_reason = progress
        self._replayer = Replayer(games, timed=time_limit)
        self._number = believed if self._anchor is None else 0
        self._taken = self._dealt_at = 0
        self._unarchived: list[bytes] = []
        # Kept from the replayer until the round is over, as it would hold each of them parsed.
        self._live_round: list[bytes] = []
        self._changes: Changes | None = None

    @property
    def is_live(self) -> bool:
        """Whether it remembers anything that its stored rows do not."""
        return self._anchor is not None and self._frozen_reason is None

    async def take(self, sequence: int, data: bytes) -> bool:
        """Whether there are changes to collect. Raises `CannotRead`, and then takes no more."""
        if self._frozen_reason is not None:
            self._keep_unread(sequence, data)
        elif sequence >= (self._archived + 1 if self._anchor is None else self._anchor):
            try:
                await self._follow(sequence, data)
            except CannotRead:
                raise
            except Exception as error:  # Whatever one table's records do, the others go on.
                self.freeze(str(error) if isinstance(error, BadRecord) else repr(error))
                if sequence > self._taken:
                    self._keep_unread(sequence, data)
        return self._changes is not None

    def freeze(self, reason: str) -> None:
        """Believe nothing more. Records are still archived."""
        self._frozen_reason = ascii(reason)[1:-1] if not reason.isprintable() else reason
        self._changing()
        last = readable(self._unarchived[-1]) if self._unarchived else None
        if last and ends_the_table(last):
            self._anchor = None

    def collect(self) -> Changes | None:
        if self._frozen_reason is not None and self._unarchived:
            self._archive(None)
        changes, self._changes = self._changes, None
        if changes:
            changes.anchor, changes.archived = self._anchor, self._archived
            changes.frozen_reason = self._frozen_reason
        return changes

    async def _follow(self, sequence: int, data: bytes) -> None:
        record = parse_record(data, self._number + 1)
        if record.number <= self._number:
            return
        self._check_place(sequence, record)
        self._number = record.number
        is_new = sequence > self._archived
        if is_new:
            self._unarchived.append(data)
            self._taken = sequence

        ends_round = False
        for event in record.events[:]:
            kind = event.WhichOneof("kind")
            if kind in _ROUND_ENDS:
                ends_round = True
            elif kind == "turned_away" and is_new and is_hold_id(event.turned_away.hold):
                # Not left to the round's end: the player wants those chips for another table.
                self._changing().turned_away.append(event.turned_away.hold)
        if not self._live_round and record.HasField("checkpoint"):
            self._dealt_at = sequence
        elif not self._live_round:
            await self._replay([data], is_new)
            return
        self._live_round.append(data)
        if ends_round:
            records, self._live_round = self._live_round, []
            await self._replay(records, is_new)

    def _check_place(self, sequence: int, record: Record) -> None:
        if self._anchor is None:
            raise BadRecord(record.number, "the table had ended")
        if self._number:
            if record.number != self._number + 1:
                cause = f"it is missing; record {record.number} comes next"
                raise BadRecord(self._number + 1, cause)
        elif self._anchor == 0 and record.number == 1:
            self._anchor = self._dealt_at = sequence
        elif sequence == self._anchor:
            self._dealt_at = sequence
        else:
            raise BadRecord(record.number, "the records before it are missing")

    async def _replay(self, records: list[bytes], is_new: bool) -> None:
        """A round is accepted whole or not at all."""
        steps: list[Step] = []
        self._replayer.secret = revealed_secret(parse_record(records[-1]))
        try:
            for data in records:
                steps += self._replayer.feed(data)
                if self._pacer.is_due():
                    await self._pacer.give_way()
        except Overran:
            report_overrun(self._table_id, self._replayer.game)
            raise BadRecord(self._number, "the game's code ran too long over its round") from None
        if self._replayer.waiting:
            raise BadRecord(self._number, "it ends a round without revealing its secret")
        table = steps[-1].snapshot.table
        if table.terms.table_id != self._table_id:
            raise BadRecord(self._number, "it belongs to another table")
        if is_new and (effects := [each for each in map(effect_of, steps) if each]):
            self._changing().effects += effects
            self._archive(table.round_number)
            self._anchor = None if table.ending else self._dealt_at

    def _keep_unread(self, sequence: int, data: bytes) -> None:
        """A frozen table may still be in play, and its server needs its latest checkpoint."""
        if sequence <= self._archived:
            return
        self._unarchived.append(data)
        self._taken = sequence
        self._changing()
        record = readable(data)
        if self._anchor is not None:
            if record and ends_the_table(record):
                self._anchor = None
            elif not self._anchor or (record and starts_a_segment(record)):
                self._anchor = sequence

    def _archive(self, round: int | None) -> None:
        chunk = {"table_id": self._table_id, "sequence": self._taken, "round": round}
        self._changing().chunks.append({**chunk, "records": pack(self._unarchived)})
        self._archived, self._unarchived = self._taken, []

    def _changing(self) -> Changes:
        if self._changes is None:
            self._changes = Changes(self._table_id)
        return self._changes
