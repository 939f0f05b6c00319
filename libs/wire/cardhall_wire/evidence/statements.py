"""From a finished round to the hall's statement of it."""

from collections.abc import Sequence
from functools import lru_cache

from cardhall.v1.statement_pb2 import RoundStatement
from cardhall_domain import deal
from cardhall_domain.rules import Happening
from cardhall_domain.rules.sight import see_happening
from cardhall_domain.table import Table, evolve
from cardhall_domain.table.events import Event, RoundScored, RoundVoided
from cardhall_wire import values
from cardhall_wire.evidence.signatures import entropy_hash, hand_hash, hand_salt, play_hash
from cardhall_wire.records.snapshot import Head
from cardhall_wire.views.parts import SHARED_PARTS, happening


class FinishedRound:
    """The round that one record's events ended, taking the table from `before` to `after`."""

    def __init__(self, before: Table, events: Sequence[Event], after: Table) -> None:
        table = after if after.round else _before_its_end(before, events)
        assert table.round is not None  # it has not been gathered up yet
        assert after.last_result is not None  # it has just ended
        self._before, self._setup, self._result = before, table.round.setup, after.last_result
        first = table.round.first_happening
        self._first_happening = table.happenings_dropped + first + 1
        self.play = list(map(_as_everyone_saw_it, table.happenings[first:]))

    def statement(self, head: Head, *, follows_unsigned: bool) -> RoundStatement:
        terms, setup, result = self._before.terms, self._setup, self._result
        dealt = result.deal
        secret, order = dealt.secret, values.codes(dealt.order)
        said = RoundStatement(
            table_id=terms.table_id,
            round=result.round,
            game=terms.game.name,
            rules_version=terms.game.version,
            options=terms.options,
            stake=terms.stake,
            test=terms.test,
            secret_hash=deal.secret_hash(secret),
            void=result.void,
            started_at_ms=result.started_at,
            ended_at_ms=result.ended_at,
            first_happening=self._first_happening,
            play_hash=play_hash(self.play),
            follows_unsigned=follows_unsigned,
        )
        said.head.number, said.head.hash = head
        values.write_deal(said.deal, dealt)
        for number, entropy in enumerate(dealt.entropies):
            seat = said.seats.add(entropy_hash=entropy_hash(entropy))
            if number in dealt.playing:
                positions = deal.hand_positions(dealt.playing, dealt.hand_size, number)
                seat.hand_hash = hand_hash(hand_salt(secret, number), (order[p] for p in positions))
                seat.player_id = self._before.seats[number].player
                seat.score, seat.stack = setup.scores[number], setup.stacks[number]
                seat.points, seat.chips = result.points[number], result.chips[number]
        return said


def _before_its_end(table: Table, events: Sequence[Event]) -> Table:
    """Voiding or clearing a round forgets its play."""
    for event in events:
        if isinstance(event, RoundScored | RoundVoided):
            break
        table = evolve(table, event)
    return table


@lru_cache(maxsize=SHARED_PARTS)
def _as_everyone_saw_it(told: Happening) -> bytes:
    return happening(see_happening(told, None))
