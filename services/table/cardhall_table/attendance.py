"""When a table last heard from its players. A client may poll, and never open a watch."""

from collections.abc import Container

from cardhall_domain.table import Phase, Table
from cardhall_domain.table.state import Absence

SILENCE_MS = 30_000
"""A seat with no watch and no call for this long has dropped."""


class Attendance:
    __slots__ = ("_have_called", "_heard_at", "_silent", "played_at")

    def __init__(self) -> None:
        self.played_at = 0
        """When a person last moved or sat down."""
        self._heard_at: list[int] = []
        self._have_called = self._silent = 0  # Sets of seats, as bits.

    def restart(self, table: Table, now: int) -> None:
        """Count from now: the table has been opened, adopted or taken up after a stall."""
        self.played_at, self._heard_at = now, [now] * len(table.seats)
        # Why a seat dropped is not in the log, so it may have been silence.
        self._silent |= sum(seat.dropped << number for number, seat in enumerate(table.seats))

    def note_seated(self, seat: int, at: int) -> None:
        self.played_at = at
        self.note_watch(seat, at)

    def note_watch(self, seat: int, at: int) -> None:
        """Its watch has opened or closed."""
        self._heard_at[seat] = at
        self._have_called &= ~(1 << seat)
        self._silent &= ~(1 << seat)

    def note_call(self, seat: int, at: int) -> bool:
        """True if this ends a silence that was taken for a drop."""
        was_silent = self._silent >> seat & 1
        self._heard_at[seat] = at
        self._have_called |= 1 << seat
        self._silent &= ~(1 << seat)
        return bool(was_silent)

    def heard_at(self, seat: int) -> int:
        return self._heard_at[seat]

    def newly_silent(self, table: Table, watching: Container[str], now: int) -> list[str]:
        """The players who have now dropped."""
        # One who polls may think for the whole of a turn. If they have gone, deadlines will tell.
        has_deadlines = table.terms.seats > 1 and table.phase is not Phase.WAITING
        excused, players = self._have_called if has_deadlines else 0, []
        for number, seat in enumerate(table.seats):
            if (
                not seat.player
                or seat.player in watching
                or seat.dropped
                or seat.absence is Absence.OUT
            ):
                continue
            if now - self._heard_at[number] >= SILENCE_MS and not excused >> number & 1:
                self._silent |= 1 << number
                players.append(seat.player)
        return players
