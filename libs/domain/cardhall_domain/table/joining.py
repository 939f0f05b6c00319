"""Deciding on chips that are brought to a table: for a seat, or to top one up."""

from collections.abc import Iterator
from contextlib import contextmanager

from cardhall_domain.refusal import Reason
from cardhall_domain.table import commands as c
from cardhall_domain.table import events as e
from cardhall_domain.table import seating
from cardhall_domain.table.draft import Draft
from cardhall_domain.table.guards import Refused, active_seat, require_cash, require_unended
from cardhall_domain.table.state import Absence, Phase, Table


def sit(draft: Draft, entrant: c.Entrant) -> None:
    table = draft.table
    number = table.seat_of(entrant.player)
    taken = None if number is None else table.seats[number]
    if taken and taken.hold == entrant.hold and (taken.hold or taken.absence is not Absence.OUT):
        return  # a retry
    with _answering_for(draft, entrant.player, entrant.hold):
        require_unended(table)
        seat(draft, entrant)


def seat(draft: Draft, entrant: c.Entrant) -> None:
    table, terms = draft.table, draft.table.terms
    free = [number for number, each in enumerate(table.seats) if each.is_free]
    if table.seat_of(entrant.player) is not None:
        raise Refused(Reason.ALREADY_SEATED, "You have had a seat at this table already.")
    if not entrant.player and not terms.practice:
        raise Refused(Reason.BAD_SEATS, "A bot can only sit at a practice table.")
    _require_own_hold(table, entrant.hold)
    if not free or not seating.takes_players(table):
        raise Refused(Reason.TABLE_FULL, "This table is full.")
    if entrant.seat is not None and entrant.seat not in range(terms.seats):
        raise Refused(Reason.BAD_SEATS, f"The seats here are numbered 0 to {terms.seats - 1}.")
    if entrant.seat is not None and entrant.seat not in free:
        raise Refused(Reason.SEAT_TAKEN, "That seat is taken.")
    stake = seating.stake_due(table, entrant.player, draft.at)
    if (entrant.amount or terms.stake) != stake:
        if stake == terms.stake:
            raise _wrong_stake(table)
        sentence = f"You left this table with {stake:,} chips, so you must bring that many back."
        raise Refused(Reason.BRING_YOUR_STACK, sentence, chips=stake)
    number = free[0] if entrant.seat is None else entrant.seat
    stack = (terms.test and entrant.stack) or seating.stack_due(table, entrant.player, draft.at)
    draft.add(e.Seated(draft.at, number, entrant.player, entrant.hold, stake, stack))


def top_up(draft: Draft, command: c.TopUp) -> None:
    if command.hold and any(each.top_up == command.hold for each in draft.table.seats):
        return  # a retry
    with _answering_for(draft, command.player, command.hold):
        number = active_seat(draft, command.player)
        table = draft.table
        require_cash(table, "top up")
        _require_own_hold(table, command.hold)
        amounts = seating.top_ups(table.terms, table.seats[number])
        if not command.hold:
            if amounts:
                draft.add(e.ToppedUp(draft.at, number, "", amounts[-1]))
        elif command.amount in amounts:
            draft.add(e.ToppedUp(draft.at, number, command.hold, command.amount))
        elif amounts:
            sentence = f"You can add from {amounts[0]:,} to {amounts[-1]:,} chips."
            raise Refused(Reason.BAD_STAKE, sentence)
        else:
            sentence = f"Your stack is not below the buy-in of {table.terms.stake:,} chips."
            raise Refused(Reason.BAD_STAKE, sentence)


@contextmanager
def _answering_for(draft: Draft, player: str, hold: str) -> Iterator[None]:
    """The log takes or gives back each hold once, however often it is offered."""
    if hold and hold in draft.table.spent_holds:
        raise Refused(Reason.HOLD_SPENT, "That stake has been given back. Join again.")
    try:
        yield
    except Refused as refusal:
        is_seated = any(each.hold == hold for each in draft.table.seats)
        if hold and not is_seated and draft.table.phase is not Phase.ENDED:
            draft.add(e.TurnedAway(draft.at, player, hold, refusal.reason))
        raise


def _require_own_hold(table: Table, hold: str) -> None:
    is_shared = hold and any(each.hold == hold for each in table.seats)
    if bool(hold) != bool(table.terms.stake) or is_shared:
        raise _wrong_stake(table)


def _wrong_stake(table: Table) -> Refused:
    return Refused(Reason.BAD_STAKE, f"The stake at this table is {table.terms.stake} chips.")
