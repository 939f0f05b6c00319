"""What a table does by itself when its time comes."""

from cardhall_domain import deal
from cardhall_domain.cards import SeededRandom
from cardhall_domain.rules import Mover
from cardhall_domain.table import events as e
from cardhall_domain.table import play
from cardhall_domain.table.clock import phase_due, proxy_for
from cardhall_domain.table.commands import Pack, Tick
from cardhall_domain.table.draft import Draft
from cardhall_domain.table.state import MISSES_BEFORE_AWAY, Ending, Leaving, Phase, Turn
from cardhall_domain.table.views import offer_number, sight_of


def tick(draft: Draft, command: Tick) -> None:
    """Take one step, so that a deal always begins a record of its own."""
    close_windows(draft)
    if draft.events:
        return
    table = draft.table
    if phase_due(table) <= draft.at:
        _leave_phase(draft, command.pack)
    elif table.round and (intended := table.round.intention) and intended.due <= draft.at:
        offer = offer_number(table)
        draft.add(e.Acted(draft.at, intended.seat, 0, intended.move, Mover.BOT, 0, offer))
        draft.follow_up()
    elif table.round and 0 < table.round.paused_until <= draft.at:
        draft.add(e.PauseEnded(draft.at))
        draft.follow_up()
    else:
        for overdue in table.turns:
            # One seat's move may take away another's turn, or change its choices.
            turn = draft.table.turn_of(overdue.seat)
            if turn and turn.number == overdue.number:
                answer_if_due(draft, turn, command.seed)


def close_windows(draft: Draft) -> None:
    """Count out the players whose return window has passed, the earliest first."""
    for due in sorted({seat.return_by for seat in draft.table.seats}):
        if 0 < due <= draft.at and draft.table.phase is not Phase.ENDED:
            for number, seat in enumerate(draft.table.seats):
                if seat.return_by == due:
                    draft.add(e.Left(draft.at, number, Leaving.WINDOW_PASSED))
            draft.follow_up()


def answer_if_due(draft: Draft, turn: Turn, seed: int = 0) -> None:
    proxy, due = proxy_for(draft.table, turn)
    if not 0 < due <= draft.at:
        return
    if proxy is Mover.BOT:
        sight = sight_of(draft.table, turn.seat)
        move = draft.table.terms.game.bot_move(sight, SeededRandom(seed + turn.seat)).normalised()
    else:
        move = play.default_move(draft.table, turn)
    if proxy is Mover.TIMEOUT:
        draft.add(e.TimedOut(draft.at, turn.seat, turn.number, turn.deadline))
    draft.add(e.Acted(draft.at, turn.seat, turn.number, move, proxy, turn.deadline))
    if proxy is Mover.TIMEOUT and draft.table.seats[turn.seat].misses >= MISSES_BEFORE_AWAY:
        draft.add(e.WentAway(draft.at, turn.seat))
    draft.follow_up()


def _leave_phase(draft: Draft, pack: Pack | None) -> None:
    match draft.table.phase:
        case Phase.WAITING:
            draft.end(Ending.WAITED_TOO_LONG)
        case Phase.PLAYING:
            draft.cut_round_short()
        case Phase.SCORING:
            draft.add(e.Cleared(draft.at))
            draft.follow_up()
        case Phase.DEALING if pack:
            order = pack.stacked or play.fair_shuffle(draft.table, pack.secret)[1]
            deck_hash = deal.deck_hash(pack.secret, order)
            round = draft.table.round_number + 1
            draft.add(e.Dealt(draft.at, round, pack.secret, order, deck_hash, pack.commitment))
            draft.follow_up()
