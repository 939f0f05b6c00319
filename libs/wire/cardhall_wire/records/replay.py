"""Rebuilding a table from its records, and checking them on the way."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import zip_longest
from typing import NamedTuple

from cardhall.v1.deal_pb2 import SignedRound
from cardhall.v1.log_pb2 import Record
from cardhall_domain.rules import Catalog
from cardhall_domain.table import Impossible, Table, evolve
from cardhall_domain.table.events import Dealt, Event, RoundScored, RoundVoided, require
from cardhall_wire.records.checkpoints import checkpoint_from_proto, commitment_from_proto
from cardhall_wire.records.errors import BadRecord, CannotRead
from cardhall_wire.records.reading import (
    event_from_proto,
    head_of,
    parse_record,
    revealed_secret,
    starts_a_segment,
)
from cardhall_wire.records.sealing import Keyring, RoundSeal
from cardhall_wire.records.snapshot import NO_HEAD, Head, Snapshot, advanced

_ROUND_BOUNDS = frozenset({Dealt, RoundScored, RoundVoided})


class Step(NamedTuple):
    """One record, and what it did."""

    data: bytes
    before: Table | None
    events: tuple[Event, ...]
    snapshot: Snapshot


class Replayer:
    """Folds one table's records in order, from its opening or from any deal.

    Without a keyring, a round's records wait until its last one reveals the secret, so nothing
    that comes out of here is live. Raises `BadRecord` or `CannotRead`, and is then of no more use.
    A finished round can be folded without that wait: set `secret` to the one that it reveals.

    One `feed` may fold a whole round, so a service passes its time limit as `timed`. Each record is
    folded inside `timed(game)`.
    """

    def __init__(
        self,
        games: Catalog,
        keyring: Keyring | None = None,
        *,
        secret: bytes | None = None,
        timed: Callable[[str], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self.game = ""
        """Its name, once a record has given it."""
        self._timed = timed
        self.secret = secret
        self._games = games
        self._keyring = keyring
        self._last = NO_HEAD
        self._waiting: list[tuple[Record, bytes, Head]] = []
        self._seal = RoundSeal(b"", "", 0)
        self.snapshot: Snapshot | None = None

    @property
    def waiting(self) -> int:
        """How many records of a live round have been taken, and not yet folded."""
        return len(self._waiting)

    def feed(self, data: bytes) -> list[Step]:
        """Take the next record, or skip a repeated one, and fold what can now be folded."""
        record = parse_record(data, self._last.number + 1)
        if record.number <= self._last.number:
            return []
        self._check_link(record)
        if not self.game:
            self.game = record.checkpoint.terms.game or record.events[0].opened.terms.game
        self._last = head_of(record, data)
        if not self._waiting and not record.HasField("checkpoint"):
            return self._fold([(record, data, self._last)])
        self._waiting.append((record, data, self._last))
        first = self._waiting[0][0]
        secret = self.secret or revealed_secret(record)
        if self._keyring:
            secret = self._unsealed_secret(first, self._keyring)
        if secret is None:
            return []
        dealing = first.checkpoint
        self._seal = RoundSeal(secret, dealing.terms.table_id, dealing.rounds + 1)
        ready, self._waiting = self._waiting, []
        return self._fold(ready)

    def _check_link(self, record: Record) -> None:
        last = self._last
        if last is NO_HEAD:
            if not starts_a_segment(record):
                raise BadRecord(record.number, "the records before it are missing")
            if not record.HasField("checkpoint") and (record.number != 1 or record.previous_hash):
                raise BadRecord(record.number, "a table opens with record 1")
        elif record.number != last.number + 1:
            raise BadRecord(last.number + 1, f"it is missing; record {record.number} comes next")
        elif record.previous_hash != last.hash:
            raise BadRecord(last.number, f"its hash is not the one in record {record.number}")

    def _unsealed_secret(self, record: Record, keyring: Keyring) -> bytes:
        dealing = record.checkpoint
        commitment = commitment_from_proto(dealing.commitment)
        return keyring.secret_of(commitment, dealing.terms.table_id, dealing.rounds + 1)

    def _fold(self, ready: list[tuple[Record, bytes, Head]]) -> list[Step]:
        """Reading every record before folding any is quicker than taking them by turns."""
        seal, games, steps, number = self._seal, self._games, [], 0
        read: list[tuple[Event, ...]] = []

        def events_in(record: Record) -> tuple[Event, ...]:
            at = record.at_ms
            return tuple([event_from_proto(each, at, seal, games) for each in record.events[:]])

        with suppress(Exception):  # It is raised again below, if no earlier record is at fault.
            read.extend(events_in(record) for record, _, _ in ready)
        try:
            for (record, data, head), events in zip_longest(ready, read):
                number = head.number
                with self._timed(self.game):
                    steps.append(self._folded(record, data, head, events or events_in(record)))
        except CannotRead:
            raise
        except Impossible as error:
            raise BadRecord(number, str(error)) from None
        except Exception as error:  # A damaged record can upset any line of the rules.
            cause = f"it cannot be replayed ({type(error).__name__}: {str(error)[:200]})"
            raise BadRecord(number, cause) from error
        return steps

    def _folded(self, record: Record, data: bytes, head: Head, events: tuple[Event, ...]) -> Step:
        snapshot, deals = self.snapshot, record.HasField("checkpoint")
        if deals:
            require(isinstance(events[0], Dealt), "a misplaced deal")
            previous = Head(record.number - 1, record.previous_hash)
            stored = checkpoint_from_proto(record.checkpoint, previous, self._games)
            require(snapshot in (None, stored), "its checkpoint is not the table that led to it")
            snapshot = stored
        before = table = snapshot.table if snapshot else None
        for event in events:
            if type(event) in _ROUND_BOUNDS:
                self._check_bound(event, record, is_first=deals and event is events[0])
            table = evolve(table, event)
        assert table is not None  # a record has at least one event
        if signed := record.signed:
            SignedRound.FromString(signed)  # Or the views that carry it could not be read.
            require(revealed_secret(record), "it is signed, and ends no round")
        self.snapshot = advanced(snapshot, table, head, signed)
        return Step(data, before, events, self.snapshot)

    def _check_bound(self, event: Event, record: Record, *, is_first: bool) -> None:
        if isinstance(event, Dealt):
            require(is_first, "a misplaced deal")
        else:
            require(revealed_secret(record) == self._seal.secret, "it reveals the wrong secret")


def replay(records: Iterable[bytes], games: Catalog) -> Iterator[Step]:
    """Every step of a table's history, up to the deal of a round that is still live."""
    replayer = Replayer(games)
    for data in records:
        yield from replayer.feed(data)
