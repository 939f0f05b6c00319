"""Who is present, and how long an absent player keeps their seat."""

from cardhall_domain.table import events as e
from cardhall_domain.table.events import require
from cardhall_domain.table.state import (
    MISSES_BEFORE_AWAY,
    Absence,
    Leaving,
    Phase,
    Seat,
    Table,
    Terms,
    Turn,
)

# Replay checks this too. Without it, sitting in for an instant would keep a seat for ever.
WINDOWS_WITHOUT_PLAYING = 3


def is_willing(terms: Terms, seat: Seat) -> bool:
    """Whether a seat can be dealt into the coming round."""
    if not terms.has_sitting_out:
        return not seat.is_free
    is_absent = seat.return_by or seat.absence is Absence.OUT
    return bool(seat.stack) and not is_absent and not seat.sitting_out


def evolve_presence(table: Table, event: e.PresenceEvent) -> Table:
    seat, at = seat_named(table, event.seat), event.at
    require(seat.player and seat.absence is not Absence.OUT, "the seat has no player")
    is_missing = seat.dropped and bool(seat.return_by)
    match event:
        case e.Dropped():
            require(not seat.dropped, "the seat had dropped already")
            seat = seat._replace(dropped=True)
            is_missing = _is_missed_at_once(table.terms, seat)
        case e.Reconnected():
            require(seat.dropped, "the seat had not dropped")
            seat, is_missing = seat._replace(dropped=False), False
        case e.WentAway():
            require(seat.misses >= MISSES_BEFORE_AWAY, "the seat had not missed enough turns")
            require(seat.absence is Absence.NONE, "the seat was absent already")
            seat = seat._replace(absence=Absence.AWAY, absent_at=at)
        case e.Returned():
            require(is_elsewhere(seat), "the seat was not absent")
            seat = seat._replace(dropped=False, absence=Absence.NONE, absent_at=0)
            is_missing = False
        case e.SatOut() | e.SatIn():
            sits_out = isinstance(event, e.SatOut)
            require(table.terms.has_sitting_out, "nobody sits out at this table")
            require(seat.sitting_out != sits_out, "the player had done that already")
            seat = seat._replace(sitting_out=sits_out)
        case e.Left(how=Leaving.FOR_NOW):
            require(seat.absence is not Absence.LEFT, "the player had left already")
            seat = seat._replace(absence=Absence.LEFT, absent_at=seat.absent_at or at)
        case e.Left():
            in_window = not seat.return_by or at < seat.return_by
            require(not (event.how is Leaving.WINDOW_PASSED and in_window), "the window was open")
            went_at = at if table.terms.edition > 1 else seat.absent_at or at
            seat = seat._replace(absence=Absence.OUT, absent_at=went_at)
    return table.with_seat(event.seat, _with_window(table, event.seat, seat, is_missing))


def is_elsewhere(seat: Seat) -> bool:
    """Whether a move or `Return` has anything to undo."""
    return seat.dropped or seat.absence is not Absence.NONE


def missed(table: Table, turn: Turn) -> Table:
    """The table once a turn has timed out. What is left of a late turn is no second miss."""
    seat = table.seats[turn.seat]
    seat = seat._replace(misses=seat.misses + (turn.opened_at < turn.deadline))
    return table.with_seat(turn.seat, _with_window(table, turn.seat, seat, seat.dropped))


def with_windows(table: Table) -> Table:
    """The table after its stacks have changed, or its round has ended."""
    seats = (
        _with_window(table, number, seat, seat.dropped and bool(seat.return_by))
        for number, seat in enumerate(table.seats)
    )
    return table._replace(seats=tuple(seats))


def _is_missed_at_once(terms: Terms, seat: Seat) -> bool:
    """Elsewhere a drop matters from the first missed turn, but a solo game has no turn to miss."""
    return terms.edition == 1 or (terms.seats == 1 and not seat.own_turn)


def _with_window(table: Table, number: int, seat: Seat, is_missing: bool) -> Seat:
    """A second absence never lengthens the window that the first one opened."""
    is_absent = is_missing or seat.absence is not Absence.NONE or _is_benched(table, number, seat)
    if not is_absent or not seat.player or seat.absence is Absence.OUT:
        return seat._replace(return_by=0)
    window_ms = table.terms.timing.return_window_ms
    latest = (seat.skipped_since or table.at) + WINDOWS_WITHOUT_PLAYING * window_ms
    return seat._replace(return_by=seat.return_by or min(table.at + window_ms, latest))


def _is_benched(table: Table, number: int, seat: Seat) -> bool:
    """Whether the player is there, but sits out by choice or for want of chips."""
    if table.phase is Phase.PLAYING and table.round and number in table.round.deal.playing:
        return False
    return table.terms.has_sitting_out and (seat.sitting_out or not seat.stack)


def seat_named(table: Table, number: int) -> Seat:
    require(0 <= number < len(table.seats), f"there is no seat {number}")
    return table.seats[number]
