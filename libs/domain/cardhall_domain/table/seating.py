"""Who sits where, who is present, and who came first."""

from cardhall_domain.table.events import (
    Dropped,
    Left,
    PresenceEvent,
    Reconnected,
    Replaced,
    Returned,
    Seated,
    SeatingEvent,
    TurnedAway,
    Vacated,
    WentAway,
    require,
)
from cardhall_domain.table.state import (
    MISSES_BEFORE_AWAY,
    SPENT_HOLDS_KEPT,
    Absence,
    Leaving,
    Phase,
    Seat,
    Standing,
    Table,
    Terms,
)


def usual_stack(terms: Terms) -> int:
    return (terms.stake or terms.game.buy_in(terms.options)) if terms.game.cash else 0


def is_ready(table: Table) -> bool:
    """Whether enough seats are taken for a deal."""
    game = table.terms.game
    taken = sum(not seat.is_free for seat in table.seats)
    return taken >= (game.seats[0] if game.cash else table.terms.seats)


def takes_players(table: Table) -> bool:
    return table.terms.game.cash or table.phase is Phase.WAITING


def is_deserted(table: Table) -> bool:
    """Whether players are seated, and every one of them is out for good."""
    has_players = False
    for seat in table.seats:
        if seat.player and seat.absence is not Absence.OUT:
            return False
        has_players = has_players or bool(seat.player)
    return has_players


def must_go(table: Table, seat: Seat) -> bool:
    """Whether a seat's occupant may not be dealt to again."""
    if table.terms.game.cash and not seat.is_free and not seat.stack:
        return True
    return seat.absence is Absence.OUT and not seat.bot


def standings(table: Table) -> tuple[Standing, ...]:
    sign = 1 if table.terms.game.lowest_wins else -1
    taken = [(number, seat) for number, seat in enumerate(table.seats) if not seat.is_free]
    ranks = {number: (seat.absence is Absence.OUT, sign * seat.score) for number, seat in taken}
    return tuple(
        Standing(
            seat=number,
            player=seat.player,
            place=1 + sum(rank < ranks[number] for rank in ranks.values()),
            score=seat.score,
            stack=seat.stack,
            left=seat.absence is Absence.OUT,
        )
        for number, seat in taken
    )


def evolve_seating(table: Table, event: SeatingEvent) -> Table:
    match event:
        case Seated():
            return _seated(table, event)
        case TurnedAway():
            require(all(seat.hold != event.hold for seat in table.seats), "that hold is seated")
            require(event.hold not in table.spent_holds, "the hold was given back")
            return _spend(table, event.hold)
        case Vacated():
            return _vacated(table, event)
        case Replaced():
            seat = _seat(table, event.seat)
            require(table.phase is Phase.DEALING and must_go(table, seat), "nobody had left")
            return table.with_seat(event.seat, seat._replace(bot=True))


def _seated(table: Table, event: Seated) -> Table:
    terms, seat = table.terms, _seat(table, event.seat)
    require(takes_players(table) and seat.is_free, "the seat is not free")
    require(table.seat_of(event.player) is None, "the player is seated already")
    require(event.stake == terms.stake and bool(event.hold) == bool(terms.stake), "wrong stake")
    require(event.stack == usual_stack(terms) or terms.test, "wrong stack")
    require(event.hold not in table.spent_holds, "the hold was given back")
    require(not event.hold or all(s.hold != event.hold for s in table.seats), "that hold is seated")
    require(event.player or terms.practice, "only a practice table seats a bot")
    newcomer = Seat(event.player, not event.player, event.hold, event.stack, turn=seat.turn)
    table = table.with_seat(event.seat, newcomer)
    if table.phase is Phase.WAITING and is_ready(table):
        deal_by = event.at + terms.timing.entropy_wait_ms
        return table._replace(phase=Phase.DEALING, phase_until=deal_by)
    return table


def _vacated(table: Table, event: Vacated) -> Table:
    seat = _seat(table, event.seat)
    between_rounds = table.phase in (Phase.WAITING, Phase.DEALING)
    require(between_rounds and takes_players(table) and must_go(table, seat), "nobody had left")
    taken = event.player, event.hold, event.stack
    require(taken == (seat.player, seat.hold, seat.stack), "that is not what the seat held")
    table = _spend(table, seat.hold).with_seat(event.seat, Seat(turn=seat.turn))
    if result := table.last_result:
        # Whoever sits here next may not learn the leaver's cards.
        seen = tuple(() if n == event.seat else saw for n, saw in enumerate(result.seen))
        table = table._replace(last_result=result._replace(seen=seen))
    if table.phase is Phase.DEALING and not is_ready(table):
        give_up_at = event.at + table.terms.timing.wait_limit_ms
        return table._replace(phase=Phase.WAITING, phase_until=give_up_at)
    return table


def _spend(table: Table, hold: str) -> Table:
    if not hold:
        return table
    return table._replace(spent_holds=(*table.spent_holds, hold)[-SPENT_HOLDS_KEPT:])


def evolve_presence(table: Table, event: PresenceEvent) -> Table:
    seat = _seat(table, event.seat)
    require(seat.player and seat.absence is not Absence.OUT, "the seat has no player")
    # A second absence never lengthens the window that the first one opened.
    return_by = seat.return_by or event.at + table.terms.timing.return_window_ms
    match event:
        case Dropped():
            require(not seat.dropped, "the seat had dropped already")
            seat = seat._replace(dropped=True, return_by=return_by)
        case Reconnected():
            require(seat.dropped, "the seat had not dropped")
            still_absent = seat.absence is not Absence.NONE
            seat = seat._replace(dropped=False, return_by=return_by if still_absent else 0)
        case WentAway():
            require(seat.misses >= MISSES_BEFORE_AWAY, "the seat had not missed enough turns")
            require(seat.absence is Absence.NONE, "the seat was absent already")
            seat = seat._replace(absence=Absence.AWAY, absent_at=event.at, return_by=return_by)
        case Returned():
            require(seat.return_by, "the seat was not absent")
            seat = seat._replace(dropped=False, absence=Absence.NONE, absent_at=0, return_by=0)
        case Left(how=Leaving.FOR_NOW):
            require(seat.absence is not Absence.LEFT, "the player had left already")
            absent_at = seat.absent_at or event.at
            seat = seat._replace(absence=Absence.LEFT, absent_at=absent_at, return_by=return_by)
        case Left():
            in_window = not seat.return_by or event.at < seat.return_by
            require(not (event.how is Leaving.WINDOW_PASSED and in_window), "the window was open")
            absent_at = seat.absent_at or event.at
            seat = seat._replace(absence=Absence.OUT, absent_at=absent_at, return_by=0)
    return table.with_seat(event.seat, seat)


def _seat(table: Table, number: int) -> Seat:
    require(0 <= number < len(table.seats), f"there is no seat {number}")
    return table.seats[number]
