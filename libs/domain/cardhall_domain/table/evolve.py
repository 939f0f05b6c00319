"""The fold: the only way that a table changes.

    waiting --Seated--> dealing --Dealt--> playing --RoundScored--> scoring --Cleared--> dealing

Any phase can end; an open round is voided first. Live play, adoption, scoring and replay all run
this fold, and it checks as it goes: an event that the rules would not have given is `Impossible`.
"""

from typing import assert_never

from cardhall_domain.deal import ENTROPY_BYTES
from cardhall_domain.rules import NO_CARRY, Mover
from cardhall_domain.table import emotes, play, presence, seating
from cardhall_domain.table import events as e
from cardhall_domain.table.clock import proxy_for, restarted
from cardhall_domain.table.events import Impossible, require
from cardhall_domain.table.standings import is_won_by_forfeit, standings
from cardhall_domain.table.state import Ending, Phase, Seat, Table


def evolve(table: Table | None, event: e.Event) -> Table:
    """The table after an event. None is the table before it opens."""
    if table is None:
        if not isinstance(event, e.Opened):
            raise Impossible("the table has not opened")
        return _opened(event)
    if table.phase is Phase.ENDED:
        raise Impossible("the table had ended")
    if event.at < table.at:
        raise Impossible("time ran backwards")
    if isinstance(event, e.Acted):
        return play.acted(table, event)  # It sets the time itself, which saves a copy.
    if event.at != table.at:
        table = table._replace(at=event.at)
    match event:
        case e.EntropyAdded():
            return _entropy_added(table, event)
        case e.Emoted():
            return emotes.emoted(table, event)
        case e.Dealt():
            return play.dealt(table, event)
        case e.PauseEnded():
            return play.pause_ended(table, event)
        case e.OvertimeBegan():
            return play.overtime_began(table, event)
        case e.RoundScored():
            return play.round_scored(table, event)
        case e.RoundVoided():
            return play.round_voided(table, event)
        case e.Cleared():
            return seating.rephased(_cleared(table, event))
        case e.TimedOut():
            return _timed_out(table, event)
        case e.TooLate():
            return _too_late(table, event)
        case e.Seated() | e.ToppedUp() | e.TurnedAway() | e.Vacated() | e.Replaced():
            return seating.rephased(seating.evolve_seating(table, event))
        case (
            e.Dropped()
            | e.Reconnected()
            | e.WentAway()
            | e.Returned()
            | e.SatOut()
            | e.SatIn()
            | e.Left()
        ):
            return seating.rephased(presence.evolve_presence(table, event))
        case e.Resumed():
            return restarted(table, event.at)
        case e.Ended():
            return _ended(table, event)
        case e.Opened():
            raise Impossible("the table had opened already")
        case _:
            assert_never(event)


def _opened(event: e.Opened) -> Table:
    terms = event.terms
    require(terms.seats in terms.game.seats, "the game is not for that many seats")
    require(terms.test or not event.carry, "only a test table starts with anything carried over")
    return Table(
        terms=terms,
        opened_at=event.at,
        at=event.at,
        phase=Phase.WAITING,
        phase_until=event.at + terms.timing.wait_limit_ms,
        seats=(Seat(),) * terms.seats,
        dealer=(event.dealer - 1) % terms.seats,
        carry=dict(event.carry) or NO_CARRY,
        commitment=event.commitment,
    )


def _entropy_added(table: Table, event: e.EntropyAdded) -> Table:
    seat = presence.seat_named(table, event.seat)
    require(seat.player and not seat.bot and not seat.entropy, "the seat may add no entropy")
    require(len(event.entropy) == ENTROPY_BYTES, "the entropy has the wrong length")
    return table.with_seat(event.seat, seat._replace(entropy=event.entropy))


def _cleared(table: Table, event: e.Cleared) -> Table:
    require(table.phase is Phase.SCORING, "no round had been scored")
    require(table.last_result and not table.last_result.void, "a void round ends the table")
    require(not play.is_match_over(table), "the match was over")
    require(table.phase_until <= event.at, "the scores were cleared too soon")
    return play.gathered(table)._replace(phase=Phase.DEALING, phase_until=event.at)


def _timed_out(table: Table, event: e.TimedOut) -> Table:
    turn = table.turn_of(event.seat)
    if turn is None or turn.number != event.turn:
        raise Impossible(f"seat {event.seat} did not have turn {event.turn}")
    missed = proxy_for(table, turn) == (Mover.TIMEOUT, event.deadline)
    require(missed and 0 < event.deadline <= event.at, "the deadline had not passed")
    require(not turn.is_missed, "the turn had timed out already")
    turns = tuple(each._replace(is_missed=True) if each is turn else each for each in table.turns)
    return presence.missed(table, turn)._replace(turns=turns)


def _too_late(table: Table, event: e.TooLate) -> Table:
    seat = presence.seat_named(table, event.seat)
    made = seat.proxy_move
    require(made and (made.turn, made.due) == (event.turn, event.due), "the server had not moved")
    require(seat.too_late != event.turn, "the move had been logged as late already")
    return table.with_seat(event.seat, seat._replace(too_late=event.turn))


def _ended(table: Table, event: e.Ended) -> Table:
    require(table.phase is not Phase.PLAYING, "a round was still open")
    require(
        event.why is not Ending.COMPLETED or play.is_match_over(table), "the match was not over"
    )
    require(event.why is not Ending.FORFEIT or is_won_by_forfeit(table), "a rival was still there")
    require(event.standings == standings(table), "the scores give other standings")
    return table._replace(
        phase=Phase.ENDED, phase_until=0, ending=event.why, standings=event.standings
    )
