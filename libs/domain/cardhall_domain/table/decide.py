"""From a command to its events, or to a refusal."""

from typing import assert_never

from cardhall_domain.deal import ENTROPY_BYTES
from cardhall_domain.refusal import Reason
from cardhall_domain.rules import Mover
from cardhall_domain.table import commands as c
from cardhall_domain.table import emotes, joining, presence, wording
from cardhall_domain.table import events as e
from cardhall_domain.table.clock import due_at, out_of_time_at
from cardhall_domain.table.draft import Decision, Draft
from cardhall_domain.table.evolve import evolve
from cardhall_domain.table.guards import (
    Refused,
    active_seat,
    require_active,
    require_cash,
    seat_of,
)
from cardhall_domain.table.legality import objection_to
from cardhall_domain.table.state import Absence, Ending, Leaving, Phase, Table, Turn
from cardhall_domain.table.terms import (
    check_buy_in,
    check_stake,
    check_turn_timeout,
    settle_game,
    shared_options,
)
from cardhall_domain.table.tick import answer_if_due, close_windows, tick
from cardhall_domain.table.views import offer_number, offer_to


def open_table(command: c.Open) -> Decision:
    """A new table with its first entrants seated. Raises `Refusal`: there is no table to return."""
    terms = command.terms
    seats, options = settle_game(terms.game, terms.seats, terms.options)
    practice = terms.practice or any(not entrant.player for entrant in command.entrants)
    check_turn_timeout(terms.timing.turn_ms)
    check_stake(terms.stake, practice=practice)
    if not any(entrant.stack for entrant in command.entrants):
        check_buy_in(terms.game, options, terms.stake)
    terms = terms._replace(seats=seats, options=shared_options(options), practice=practice)
    opened = e.Opened(command.at, terms, command.dealer % seats, command.carry, command.commitment)
    draft = Draft(evolve(None, opened), command.at)
    draft.events.append(opened)
    # Those who chose a seat sit first, so that nobody else is put in it.
    for entrant in sorted(command.entrants, key=lambda entrant: entrant.seat is None):
        joining.seat(draft, entrant)
    return draft.decision()


def decide(table: Table, command: c.Command) -> Decision:
    """What a command does. With no events, nothing changed. A game's own errors pass through."""
    draft = Draft(table, command.at)
    try:
        match command:
            case c.Act():
                (_take_offer if command.offer else _act)(draft, command)
            case c.Sit():
                joining.sit(draft, command.entrant)
            case c.TopUp():
                joining.top_up(draft, command)
            case c.AddEntropy():
                _add_entropy(draft, command)
            case c.Leave():
                _leave(draft, command)
            case c.SitOut():
                _sit_out(draft, command)
            case c.Return():
                _return(draft, command)
            case c.Emote():
                _emote(draft, command)
            case _ if table.phase is Phase.ENDED:
                pass
            case c.Tick():
                tick(draft, command)
            case c.Connect() | c.Disconnect():
                _note_connection(draft, command)
            case c.Resume():
                _resume(draft, command)
            case c.End():
                draft.end(command.why)
            case _:
                assert_never(command)
    except Refused as refusal:
        return draft.decision(refusal.with_traceback(None))  # Its frames would make a cycle.
    return draft.decision()


def _act(draft: Draft, command: c.Act) -> None:
    number, move = seat_of(draft.table, command.player), command.move.normalised()
    seat = draft.table.seats[number]
    if seat.own_turn == command.turn and seat.own_move == move:
        return
    proxy = seat.proxy_move
    timed_out = proxy and proxy.turn == command.turn and proxy.by is Mover.TIMEOUT
    if timed_out and draft.table.ending is Ending.COMPLETED:
        raise _out_of_turn(draft, number, command.turn)  # the timeout may have ended the match
    require_active(draft, number, command.player)
    turn = draft.table.turn_of(number)
    if turn and (
        0 < turn.deadline <= draft.at or 0 < out_of_time_at(draft.table, turn) <= draft.at
    ):
        answer_if_due(draft, turn)
        turn = draft.table.turn_of(number)
    if turn is None or turn.number != command.turn:
        raise _out_of_turn(draft, number, command.turn)
    _play(draft, turn, e.Acted(draft.at, number, turn.number, move, Mover.PLAYER, turn.deadline))


def _take_offer(draft: Draft, command: c.Act) -> None:
    number, move = seat_of(draft.table, command.player), command.move.normalised()
    if draft.table.seats[number].offer_taken == (command.offer, move):
        return
    require_active(draft, number, command.player)
    if command.offer != offer_number(draft.table):
        raise Refused(Reason.TURN_OVER, "Too late: something else happened first.")
    offer = offer_to(draft.table, number)
    if offer is None:
        raise Refused(Reason.NOT_YOUR_TURN, "You have no optional move now.")
    _play(draft, offer, e.Acted(draft.at, number, 0, move, Mover.PLAYER, 0, offer.number))


def _play(draft: Draft, asked: Turn, acted: e.Acted) -> None:
    """A player's own move, in answer to a turn or an offer."""
    if refusal := objection_to(draft.table, asked, acted.move):
        raise Refused(refusal.reason, refusal.sentence, refusal.rule)
    _come_back(draft, acted.seat)
    draft.add(acted)
    draft.follow_up()


def _out_of_turn(draft: Draft, number: int, asked: int) -> Refused:
    seat, turn = draft.table.seats[number], draft.table.turn_of(number)
    if not 0 < asked <= seat.turn:
        if turn:
            return Refused(Reason.NOT_YOUR_TURN, f"Your turn is number {turn.number}, not {asked}.")
        return Refused(Reason.NOT_YOUR_TURN, "It is not your turn.")
    made = seat.proxy_move
    if made is None or made.turn != asked:
        return Refused(Reason.TURN_OVER, "That turn is over.")
    if seat.too_late != asked and draft.table.phase is not Phase.ENDED:
        draft.add(e.TooLate(draft.at, number, asked, made.due))
    # The turn's choices are gone, but the move's happening still says whether it had an amount.
    told = [h for h in draft.table.happenings if h.seat == number and h.by is made.by]
    played = wording.move(made.move, has_amount=bool(told) and told[-1].amount == 0)
    sentence = f"Your move came too late. The server made one for you: {played}."
    return Refused(Reason.TURN_OVER, sentence)


def _come_back(draft: Draft, number: int) -> None:
    if presence.is_elsewhere(draft.table.seats[number]):
        draft.add(e.Returned(draft.at, number))


def _return(draft: Draft, command: c.Return) -> None:
    number = active_seat(draft, command.player)
    _come_back(draft, number)
    if draft.table.seats[number].sitting_out:
        draft.add(e.SatIn(draft.at, number))


def _sit_out(draft: Draft, command: c.SitOut) -> None:
    number = active_seat(draft, command.player)
    require_cash(draft.table, "sit out")
    if not draft.table.seats[number].sitting_out:
        draft.add(e.SatOut(draft.at, number))


def _emote(draft: Draft, command: c.Emote) -> None:
    if emotes.is_repeat(draft.table, command):
        return
    if refusal := emotes.objection(draft.table, command):
        raise Refused(refusal.reason, refusal.sentence)
    draft.add(e.Emoted(draft.at, seat_of(draft.table, command.player), command.name))


def _add_entropy(draft: Draft, command: c.AddEntropy) -> None:
    number = active_seat(draft, command.player)
    added = draft.table.seats[number].entropy
    if len(command.entropy) != ENTROPY_BYTES:
        sentence = f"Entropy is {ENTROPY_BYTES} bytes, not {len(command.entropy)}."
        raise Refused(Reason.BAD_ENTROPY, sentence)
    if command.secret_hash != draft.table.commitment.secret_hash:
        raise Refused(
            Reason.STALE_SECRET_HASH, "That is not the hash of the coming round's secret."
        )
    if not added:
        draft.add(e.EntropyAdded(draft.at, number, command.entropy))
    elif added != command.entropy:
        raise Refused(Reason.ENTROPY_ALREADY_ADDED, "Your first entropy for this round stands.")


def _leave(draft: Draft, command: c.Leave) -> None:
    table = draft.table
    number = seat_of(table, command.player)
    how, absence = command.how, table.seats[number].absence
    if how is Leaving.FOR_NOW and table.phase is Phase.WAITING and not table.round_number:
        how = Leaving.FORFEIT  # there is no hand to keep, and others want the seat
    repeated = absence is Absence.LEFT and how is Leaving.FOR_NOW
    if table.phase is not Phase.ENDED and absence is not Absence.OUT and not repeated:
        draft.add(e.Left(draft.at, number, how))
        draft.follow_up()


def _note_connection(draft: Draft, command: c.Connect | c.Disconnect) -> None:
    close_windows(draft)
    number = draft.table.seat_of(command.player)
    if number is None or draft.table.phase is Phase.ENDED:
        return
    seat, dropping = draft.table.seats[number], isinstance(command, c.Disconnect)
    if seat.absence is not Absence.OUT and seat.dropped != dropping:
        draft.add(e.Dropped(draft.at, number) if dropping else e.Reconnected(draft.at, number))


def _resume(draft: Draft, command: c.Resume) -> None:
    overdue_ms = draft.at - (due_at(draft.table) or draft.at)
    if overdue_ms > command.outage_limit_ms:
        draft.end(Ending.OUTAGE)
    else:
        draft.add(e.Resumed(draft.at))
