"""The checks that many commands begin with."""

from cardhall_domain.refusal import Reason, Refusal
from cardhall_domain.table import wording
from cardhall_domain.table.draft import Draft
from cardhall_domain.table.state import Absence, Phase, Table
from cardhall_domain.table.tick import close_windows


class Refused(Refusal):
    """The table's own. Any other comes out of a game's code, and is a failure like the rest."""


def seat_of(table: Table, player: str) -> int:
    number = table.seat_of(player)
    if number is None:
        raise Refused(Reason.NOT_SEATED, "You have no seat at this table.")
    return number


def active_seat(draft: Draft, player: str) -> int:
    """The seat of a player who may still play."""
    number = seat_of(draft.table, player)
    require_active(draft, number, player)
    return number


def require_active(draft: Draft, number: int, player: str) -> None:
    require_unended(draft.table)
    if draft.table.seats[number].return_by:
        close_windows(draft)
        require_unended(draft.table)
    seat = draft.table.seats[number]
    if seat.player != player or seat.absence is Absence.OUT:
        raise Refused(Reason.SEAT_FORFEITED, "You have left this table for good.")


def require_unended(table: Table) -> None:
    if table.phase is Phase.ENDED:
        raise Refused(Reason.TABLE_ENDED, wording.ending(table))


def require_cash(table: Table, wish: str) -> None:
    if not table.terms.has_sitting_out:
        why = "it opened before that was possible" if table.terms.game.cash else "it has no stacks"
        raise Refused(Reason.NOT_A_CASH_TABLE, f"You cannot {wish} at this table, because {why}.")
