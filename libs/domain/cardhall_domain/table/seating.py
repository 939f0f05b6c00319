"""Who sits where, and the chips that they bring and take away."""

from cardhall_domain.table.events import (
    Replaced,
    Seated,
    SeatingEvent,
    ToppedUp,
    TurnedAway,
    Vacated,
    require,
)
from cardhall_domain.table.presence import is_willing, seat_named, with_windows
from cardhall_domain.table.state import (
    DEPARTURES_KEPT,
    SPENT_HOLDS_KEPT,
    STACK_REMEMBERED_MS,
    Absence,
    Departure,
    Phase,
    Seat,
    Table,
    Terms,
)


def usual_stack(terms: Terms) -> int:
    return (terms.stake or terms.game.buy_in(terms.options)) if terms.game.cash else 0


def stack_due(table: Table, player: str, at: int) -> int:
    """What a player sits down with. Winnings cannot be taken off the table by getting up."""
    gone = _departure_of(table, player)
    left_with = gone.stack if gone and at < gone.at + STACK_REMEMBERED_MS else 0
    return max(usual_stack(table.terms), left_with)


def stake_due(table: Table, player: str, at: int) -> int:
    stake = table.terms.stake
    return stake and max(stake, stack_due(table, player, at))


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
    may_buy_in = table.terms.has_sitting_out and not seat.bot
    if table.terms.game.cash and not seat.is_free and not seat.stack and not may_buy_in:
        return True
    return seat.absence is Absence.OUT and not seat.bot


def rephased(table: Table) -> Table:
    """Between rounds, a table is dealing exactly while enough seats are willing to play."""
    timing = table.terms.timing
    if table.phase is Phase.WAITING and _is_ready(table):
        return table._replace(phase=Phase.DEALING, phase_until=table.at + timing.entropy_wait_ms)
    if table.phase is Phase.DEALING and not _is_ready(table):
        return table._replace(phase=Phase.WAITING, phase_until=table.at + timing.wait_limit_ms)
    return table


def _is_ready(table: Table) -> bool:
    terms = table.terms
    willing = [seat for seat in table.seats if is_willing(terms, seat)]
    if any(seat.player for seat in table.seats) and not any(seat.player for seat in willing):
        return False  # Bots do not play on by themselves.
    return len(willing) >= (terms.game.seats[0] if terms.game.cash else terms.seats)


def evolve_seating(table: Table, event: SeatingEvent) -> Table:
    match event:
        case Seated():
            return _seated(table, event)
        case ToppedUp():
            return _topped_up(table, event)
        case TurnedAway():
            _require_unused(table, event.hold)
            return _spend(table, event.hold)
        case Vacated():
            return _vacated(table, event)
        case Replaced():
            seat = seat_named(table, event.seat)
            require(table.phase is Phase.DEALING and must_go(table, seat), "nobody had left")
            return table.with_seat(event.seat, seat._replace(bot=True))


def _seated(table: Table, event: Seated) -> Table:
    terms, seat = table.terms, seat_named(table, event.seat)
    require(takes_players(table) and seat.is_free, "the seat is not free")
    require(table.seat_of(event.player) is None, "the player is seated already")
    is_due = event.stake == stake_due(table, event.player, event.at)
    require(is_due and bool(event.hold) == bool(terms.stake), "wrong stake")
    require(event.stack == stack_due(table, event.player, event.at) or terms.test, "wrong stack")
    _require_unused(table, event.hold)
    require(event.player or terms.practice, "only a practice table seats a bot")
    gone = _departure_of(table, event.player)
    newcomer = Seat(event.player, not event.player, event.hold, event.stack, turn=seat.turn)
    return table.with_seat(event.seat, newcomer._replace(score=gone.score if gone else 0))


def _topped_up(table: Table, event: ToppedUp) -> Table:
    terms, seat = table.terms, seat_named(table, event.seat)
    is_there = seat.player and seat.absence is not Absence.OUT
    require(terms.has_sitting_out and is_there, "the seat cannot be topped up")
    require(bool(event.hold) == bool(terms.stake), "wrong stake")
    require(event.amount in top_ups(terms, seat), "wrong amount")
    _require_unused(table, event.hold)
    seat = seat._replace(stack=seat.stack + event.amount, top_up=event.hold)
    return with_windows(_spend(table, event.hold).with_seat(event.seat, seat))


def top_ups(terms: Terms, seat: Seat) -> range:
    """The amounts that leave a stack between the game's least buy-in and the table's own."""
    most = usual_stack(terms)
    least = min(terms.game.least_buy_in(terms.options), most)
    return range(max(1, least - seat.stack), most - seat.stack + 1)


def _vacated(table: Table, event: Vacated) -> Table:
    seat = seat_named(table, event.seat)
    between_rounds = table.phase in (Phase.WAITING, Phase.DEALING)
    require(between_rounds and takes_players(table) and must_go(table, seat), "nobody had left")
    taken = event.player, event.hold, event.stack
    require(taken == (seat.player, seat.hold, seat.stack), "that is not what the seat held")
    table = _spend(table, seat.hold).with_seat(event.seat, Seat(turn=seat.turn))
    if seat.has_played or (seat.score and table.terms.has_sitting_out):
        gone = Departure(event.seat, seat.player, seat.score, seat.stack, event.at)
        table = table._replace(departures=_remembering(table, gone))
    if result := table.last_result:
        # Whoever sits here next may not learn the leaver's cards.
        seen = tuple(() if n == event.seat else saw for n, saw in enumerate(result.seen))
        table = table._replace(last_result=result._replace(seen=seen))
    return table


def _remembering(table: Table, gone: Departure) -> tuple[Departure, ...]:
    kept = [each for each in table.departures if not gone.player or each.player != gone.player]
    if len(kept) == DEPARTURES_KEPT:
        # The biggest winner is never forgotten, since they may come first in the end.
        best = (min if table.terms.game.lowest_wins else max)(kept, key=lambda each: each.score)
        kept.remove(next(each for each in kept if each is not best))
    return *kept, gone


def _departure_of(table: Table, player: str) -> Departure | None:
    return next((each for each in table.departures if player and each.player == player), None)


def _require_unused(table: Table, hold: str) -> None:
    require(not hold or all(seat.hold != hold for seat in table.seats), "that hold is seated")
    require(hold not in table.spent_holds, "the hold was given back")


def _spend(table: Table, hold: str) -> Table:
    if not hold:
        return table
    return table._replace(spent_holds=(*table.spent_holds, hold)[-SPENT_HOLDS_KEPT:])
