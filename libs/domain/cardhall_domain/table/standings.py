"""Who came first."""

from cardhall_domain.table.state import Absence, Seat, Standing, Table, Terms

_STAYED = False, 0


def side_of(terms: Terms, seat: int) -> int:
    return seat % terms.game.teams if terms.game.teams else seat


def is_won_by_forfeit(table: Table) -> bool:
    """Whether all sides but one have left. A bot that began the match never leaves."""
    terms, seats = table.terms, table.seats
    if terms.edition == 1 or terms.game.cash or any(seat.is_free for seat in seats):
        return False
    staying = {side_of(terms, n) for n, seat in enumerate(seats) if seat.absence is not Absence.OUT}
    return len(staying) == 1 < (terms.game.teams or terms.seats)


def standings(table: Table) -> tuple[Standing, ...]:
    """The seats in order, and then those who got up from a cash table earlier."""
    sign = 1 if table.terms.game.lowest_wins else -1
    ranked = [
        (
            (_forfeit_rank(table.terms, seat), sign * seat.score),
            Standing(number, seat.player, 0, seat.score, seat.stack, seat.absence is Absence.OUT),
        )
        for number, seat in enumerate(table.seats)
        if not seat.is_free
    ]
    ranked += [
        ((_STAYED, sign * score), Standing(number, player, 0, score, stack, left=True))
        for number, player, score, stack, _ in table.departures
        if table.seat_of(player) is None
    ]
    best = 2 if table.terms.game.teams == 1 and not table.is_won_together else 1
    return tuple(
        standing._replace(place=best + sum(other < rank for other, _ in ranked))
        for rank, standing in ranked
    )


def _forfeit_rank(terms: Terms, seat: Seat) -> tuple[bool, int]:
    """Leavers come after all who stayed, the earliest last. Getting up is no forfeit."""
    if seat.absence is not Absence.OUT or terms.has_sitting_out:
        return _STAYED
    return True, -seat.absent_at if terms.edition > 1 else 0
