"""A decision in the making: events so far, and the table that they lead to."""

from typing import NamedTuple

from cardhall_domain.refusal import Refusal
from cardhall_domain.table import events as e
from cardhall_domain.table import play, seating
from cardhall_domain.table.evolve import evolve
from cardhall_domain.table.standings import is_won_by_forfeit, standings
from cardhall_domain.table.state import Ending, Phase, Table


class Decision(NamedTuple):
    table: Table
    events: tuple[e.Event, ...]
    refusal: Refusal | None = None
    """A refusal can come with events: a late move is refused, and logged as late."""


class Draft:
    __slots__ = ("at", "events", "table")

    def __init__(self, table: Table, at: int) -> None:
        self.table = table
        self.at = max(at, table.at)  # a new owner's clock may be behind the old one's
        self.events: list[e.Event] = []

    def add(self, event: e.Event) -> None:
        self.table = evolve(self.table, event)
        self.events.append(event)

    def end(self, why: Ending) -> None:
        if self.table.phase is Phase.PLAYING:
            self.add(e.RoundVoided(self.at, self.table.round_number))
        self.add(e.Ended(self.at, why, standings(self.table)))

    def follow_up(self) -> None:
        """Add what follows at once from the events so far: a score, a departure, the end."""
        if play.is_played_out(self.table):
            outcome = play.outcome_of(self.table)
            self.add(e.RoundScored(self.at, self.table.round_number, outcome.points, outcome.chips))
            if play.is_match_over(self.table):
                self.end(Ending.COMPLETED)
        table = self.table
        if table.phase is Phase.ENDED:
            return
        # Staked chips in a pot are played out, or the last to leave could void a pot they had lost.
        has_pot = table.phase is Phase.PLAYING and table.terms.game.cash and table.terms.stake
        if is_won_by_forfeit(table):
            self.end(Ending.FORFEIT)
        elif seating.is_deserted(table) and not has_pot:
            self.end(Ending.ABANDONED)
        elif table.phase is Phase.PLAYING:
            if play.has_too_many_moves(table):
                self.cut_round_short()
        elif table.phase is not Phase.SCORING:
            self._see_leavers_off()

    def cut_round_short(self) -> None:
        """Playing it out comes first, or a player who was losing could stall until it was void."""
        if play.can_go_to_overtime(self.table):
            self.add(e.OvertimeBegan(self.at))
        else:
            self.end(Ending.ROUND_TOO_LONG)

    def _see_leavers_off(self) -> None:
        seats = self.table.seats
        going = [n for n, seat in enumerate(seats) if seating.must_go(self.table, seat)]
        staying = [seat for n, seat in enumerate(seats) if n not in going and seat.stack]
        had_players = any(seat.player for seat in seats)
        nobody_to_play_for = had_players and not any(seat.player for seat in staying)
        # Nobody is sent to fill a practice table, so it is over when one stack is left.
        won = self.table.terms.practice and self.table.round_number and len(staying) < 2
        if self.table.terms.game.cash and (nobody_to_play_for or won):
            self.end(Ending.NOBODY_TO_PLAY)
            return
        for number in going:
            seat = seats[number]
            if seating.takes_players(self.table):
                self.add(e.Vacated(self.at, number, seat.player, seat.hold, seat.stack))
            else:
                self.add(e.Replaced(self.at, number))

    def decision(self, refusal: Refusal | None = None) -> Decision:
        return Decision(self.table, tuple(self.events), refusal)
