"""Holding the play that a player's views tell of against the play that the hall signed."""

from cardhall.v1.game_pb2 import Happening
from cardhall.v1.statement_pb2 import RoundStatement, SignedPlay
from cardhall.v1.view_pb2 import PHASE_PLAYING, RoundResult, Seat, TableView, View
from cardhall_domain.table.state import MOST_HAPPENINGS_SHOWN
from cardhall_wire.evidence.signatures import play_hash

MAX_CLAIMS_IN_A_ROUND = 100_000


class Fault(Exception):
    """What is wrong with the line in hand."""


class PlayCheck:
    """For one sitting. A round's views wait for its signed play, and later ones retell it."""

    def __init__(self) -> None:
        self.open_round = 0
        """The round whose play the views have told of since the last signature, if any."""
        self.retells_earlier_play = False
        self._said = RoundStatement()
        self._signed: dict[int, Happening] = {}
        self._told: set[tuple[int, bool, bytes]] = set()
        self._seats: set[tuple[int, str, int]] = set()
        self._deals: set[tuple[int, int]] = set()
        self._stacks: dict[int, int] = {}
        self._last: TableView | None = None

    def observe(self, view: View) -> None:
        table, last = view.table, self._last
        numbers = [told.number for told in table.happenings]
        if numbers and numbers != list(range(numbers[0], numbers[0] + len(numbers))):
            raise Fault("a happening is missing from it.")
        if any(told.number not in numbers for told in view.you.happenings):
            raise Fault("it tells the seat of a happening that the table does not have.")
        if last and _latest(table) < _latest(last):
            raise Fault("it forgets a happening.")
        if table.round != last.round if last else view.you.zones:
            self._forget_the_round()
            self._stacks = {n: seat.stack for n, seat in _dealt_in(table)}
        if table.phase == PHASE_PLAYING or (last and _latest(table) > _latest(last)):
            if table.round == self._said.round:
                raise Fault(f"round {table.round} goes on after the end that the hall signed.")
            self.open_round = table.round
        elif view.you.zones and table.round != self._said.round:
            self.open_round = table.round
        if self._said.round and table.last_result.round == self._said.round:
            self._check_result(table)
        if table.HasField("deal"):
            began = table.round_started_at
            self._deals.add((table.first_happening, began.seconds * 1000 + began.nanos // 10**6))
        self._seats.update((n, seat.player_id, seat.score) for n, seat in _dealt_in(table))
        for is_own, happenings in enumerate((table.happenings, view.you.happenings)):
            for told in happenings:
                if told.number in self._signed:
                    self._check_happening(told, is_own=bool(is_own))
                else:
                    self._told.add((told.number, bool(is_own), told.SerializeToString()))
        if len(self._told) + len(self._seats) + len(self._deals) > MAX_CLAIMS_IN_A_ROUND:
            raise Fault("its round is longer than any round can be.")
        self._last = table

    def conclude(self, play: SignedPlay, said: RoundStatement) -> None:
        """Take the signed play of the round that the last view ended."""
        table, first = self._last, said.first_happening
        assert table is not None  # the caller has seen a round end
        if play_hash(play.happenings) != said.play_hash:
            raise Fault(f"round {said.round}'s play is not the one that was signed.")
        self._said = said
        if _latest(table) != first + len(play.happenings) - 1:
            raise self._differs("the number of happenings")
        self._signed.update(enumerate(map(Happening.FromString, play.happenings), first))
        for number, is_own, told in sorted(self._told):
            if number >= first:
                self._check_happening(Happening.FromString(told), is_own=is_own)
            else:
                self.retells_earlier_play = True
        self._check_result(table)
        seats = list(enumerate(said.seats))
        if not self._seats <= {(n, seat.player_id, seat.score) for n, seat in seats}:
            raise self._differs("who played, or their scores")
        finals = {(n, seat.player_id): seat.score + seat.points for n, seat in seats}
        shown = [(n, seat.player_id, seat.score) for n, seat in enumerate(table.seats)]
        if not table.terms.cash:  # There a seat's player may also have sat in it before.
            shown += ((each.seat, each.player_id, each.score) for each in table.ending.standings)
        if any(who and finals.get((n, who), score) != score for n, who, score in shown):
            raise self._differs("the scores after it")
        if not self._stacks.items() <= {(n, seat.stack) for n, seat in seats}:
            raise self._differs("the stacks at the deal")
        if not self._deals <= {(first, said.started_at_ms)}:
            raise self._differs("when it began")
        if (table.terms.stake, table.version) != (said.stake, said.head.number):
            raise self._differs("the stake, or where it ended")
        self._signed = dict(list(self._signed.items())[-MOST_HAPPENINGS_SHOWN:])
        self._told.clear()
        self.open_round = 0

    def _forget_the_round(self) -> None:
        self.retells_earlier_play |= bool(self._told)
        self._told.clear()
        self._seats.clear()
        self._deals.clear()
        self.open_round = 0

    @property
    def has_unsigned_play(self) -> bool:
        return self.retells_earlier_play or bool(self._told)

    def _check_happening(self, told: Happening, *, is_own: bool) -> None:
        signed, shown = self._signed[told.number], _copy_of(told)
        shown.ClearField("number")
        # A seat sees faces that a spectator does not, and a grid's faces are turned down again.
        if shown != signed and not (
            (is_own and _face_down(shown) == signed)
            or (signed.positions and shown == _face_down(signed))
        ):
            verbs = f"{told.verb[:40]!r} here, and {signed.verb[:40]!r} in the signed play"
            where = f", which is {verbs}" if told.verb != signed.verb else ""
            raise self._differs(f"happening {told.number}{where}")

    def _check_result(self, table: TableView) -> None:
        said = self._said
        result = RoundResult(round=said.round, void=said.void)
        result.points.extend(seat.points for seat in said.seats)
        result.chips.extend(seat.chips for seat in said.seats if table.terms.cash)
        result.duration.FromMilliseconds(said.ended_at_ms - said.started_at_ms)
        if table.last_result != result or (
            not table.terms.cash and any(seat.chips for seat in said.seats)
        ):
            raise self._differs("the result")

    def _differs(self, what: str) -> Fault:
        return Fault(f"the views of round {self._said.round} are not what was signed: {what}.")


def _latest(table: TableView) -> int:
    return table.happenings[-1].number if table.happenings else 0


def _dealt_in(table: TableView) -> list[tuple[int, Seat]]:
    playing = table.deal.playing if table.phase == PHASE_PLAYING else ()
    return [(number, seat) for number, seat in enumerate(table.seats) if number in playing]


def _copy_of(told: Happening) -> Happening:
    return Happening.FromString(told.SerializeToString())


def _face_down(told: Happening) -> Happening:
    hidden = _copy_of(told)
    hidden.hidden_cards = min(told.hidden_cards + len(told.cards), 2**32 - 1)
    hidden.ClearField("cards")
    return hidden
