"""When a table next does something by itself."""

from cardhall_domain.rules import Mover
from cardhall_domain.table.state import (
    MAX_MOVES_IN_A_ROUND,
    Absence,
    Phase,
    Seat,
    Table,
    Timing,
    Turn,
)

# Replay checks the deadlines that this leads to, so it is part of the log's format.
RECONNECT_MS = 10_000
"""The least that a resumed turn or window lasts: a client can take this long to come back."""
TURN_LENGTHS_IN_A_TURN = 3


def proxy_for(table: Table, turn: Turn) -> tuple[Mover, int]:
    """Who will answer a turn if its player does not, and when (0 for never)."""
    proxy, due = _usual_proxy(table, turn)
    if 0 < (out_of_time := out_of_time_at(table, turn)) <= due:
        return Mover.POLICY, out_of_time
    return proxy, due


def out_of_time_at(table: Table, turn: Turn) -> int:
    """In overtime, when a seat has used up its share of the round's time. Otherwise 0.

    Were every seat played for at once, a staller could bet at the limit and have the rest fold.
    """
    round = table.round
    if round is None or not round.is_overtime:
        return 0
    if round.moves >= MAX_MOVES_IN_A_ROUND:
        return turn.opened_at
    share_ms = table.terms.timing.round_limit_ms // len(round.deal.playing)
    return turn.opened_at + max(0, share_ms - round.used_ms[turn.seat])


def _usual_proxy(table: Table, turn: Turn) -> tuple[Mover, int]:
    seat, timing = table.seats[turn.seat], table.terms.timing
    if seat.bot:
        return Mover.BOT, turn.opened_at + timing.bot_delay_ms
    if seat.absence is Absence.NONE or not turn.deadline:
        return Mover.TIMEOUT, turn.deadline
    delay = min(timing.policy_delay_ms, timing.turn_ms // 2)
    return Mover.POLICY, min(turn.deadline, max(turn.opened_at, seat.absent_at) + delay)


def deadline_from(table: Table, at: int) -> int:
    """A player who is alone keeps nobody waiting, and has no deadline."""
    return at + table.terms.timing.turn_ms if table.terms.seats > 1 else 0


def extended_deadline(timing: Timing, seat: Seat, answered: Turn, at: int) -> int:
    """For a turn that goes on after one of its moves. Only the player's own move buys time."""
    if seat.proxy_move:
        return answered.deadline
    latest = answered.began_at + TURN_LENGTHS_IN_A_TURN * timing.turn_ms
    return max(answered.deadline, min(at + timing.turn_ms, latest))


def phase_due(table: Table) -> int:
    """The deal waits for entropy only while some player has added none."""
    if table.phase is Phase.DEALING and all(seat.entropy for seat in table.seats if seat.player):
        return min(table.at, table.phase_until)
    return table.phase_until


def due_at(table: Table) -> int | None:
    """The time of the next `Tick` that does anything. Every table has one until it ends."""
    if table.phase is Phase.ENDED:
        return None
    due = phase_due(table)
    for turn in table.turns:
        due = min(due, proxy_for(table, turn)[1] or due)
    for seat in table.seats:
        if seat.return_by:
            due = min(due, seat.return_by)
    if table.round and table.round.paused_until:
        due = min(due, table.round.paused_until)
    if table.round and table.round.intention:
        due = min(due, table.round.intention.due)
    return due


def restarted(table: Table, at: int) -> Table:
    """The table with its clocks started afresh, so that an outage costs nobody a turn or seat."""
    timing = table.terms.timing
    until = {
        Phase.WAITING: max(table.phase_until, at + timing.turn_ms),
        Phase.DEALING: at + timing.entropy_wait_ms,
        Phase.PLAYING: max(table.phase_until, at + timing.round_limit_ms // 2),
    }.get(table.phase, table.phase_until)
    deadline = deadline_from(table, at + max(0, RECONNECT_MS - timing.turn_ms))
    return_by = at + max(RECONNECT_MS, timing.return_window_ms)
    return table._replace(
        phase_until=until,
        turns=tuple(
            turn._replace(opened_at=at, began_at=at, deadline=deadline) for turn in table.turns
        ),
        seats=tuple(
            seat._replace(return_by=return_by) if seat.return_by else seat for seat in table.seats
        ),
    )
