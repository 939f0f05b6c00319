"""Whose eyes a table's history is read with."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.view_pb2 import View
from cardhall_domain.table import Absence, Table, viewing_seat
from cardhall_wire.deal.proofs import proof_for
from cardhall_wire.records.replay import Step
from cardhall_wire.views.encoding import encode_views


class Viewer(NamedTuple):
    """A player, a seat, or a player only while in that seat. With neither, a spectator."""

    player: str = ""
    seat: int | None = None
    sees_all: bool = False
    """In a timeline, has the eyes of every seat."""

    def was_there(self, step: Step) -> bool:
        """Whether the step is theirs to read. A player's last is the one that takes their seat."""
        if not self.player:
            return True
        seats = (self._held_seat(table) for table in (step.snapshot.table, step.before) if table)
        return any(seat is not None and self.seat in (None, seat) for seat in seats)

    def eyes(self, table: Table) -> Sequence[int]:
        """The seats whose cards they see."""
        if self.sees_all:
            return range(len(table.seats))
        seat = self._viewing_seat(table)
        return () if seat is None else (seat,)

    def view(self, step: Step) -> View:
        return encode_views(step.snapshot).of(self._viewing_seat(step.snapshot.table))

    def views(self, steps: Iterable[Step]) -> Iterator[tuple[Step, View]]:
        """Each step that is theirs, with its view. The seats' proofs are made once a round."""
        cache = None
        for step in filter(self.was_there, steps):
            views = encode_views(step.snapshot, cache)
            cache = views.cache
            yield step, views.of(self._viewing_seat(step.snapshot.table))

    def proof(self, step: Step) -> DealProof | None:
        """A player's proof of the round that this step ends, even if they walked out of it."""
        seat = self._held_seat(step.snapshot.table)
        return None if seat is None else proof_for(step.snapshot, seat)

    def _held_seat(self, table: Table) -> int | None:
        seat = table.seat_of(self.player)
        return None if seat is None or table.seats[seat].bot else seat

    def _viewing_seat(self, table: Table) -> int | None:
        if self.player:
            return viewing_seat(table, self.player)
        if self.seat is None:
            return None
        seat = table.seats[self.seat]
        return None if seat.is_free or seat.absence is Absence.OUT else self.seat


def ends_a_round(step: Step) -> bool:
    return step.snapshot.round_end == step.snapshot.head
