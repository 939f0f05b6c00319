"""A real table on a virtual clock, driven in the players' notation."""

import copy
from collections.abc import Collection, Mapping, Sequence
from hashlib import sha256

from cardhall_domain.deal import secret_hash
from cardhall_domain.kit.stacking import stacked_order
from cardhall_domain.notation import legal_moves, parse_move, write_move
from cardhall_domain.refusal import Refusal
from cardhall_domain.rules import NO_CARRY, AnyGame, Cards, Carry, Foul, Move, Sight
from cardhall_domain.rules.moves import is_optional
from cardhall_domain.table import (
    Commitment,
    Decision,
    Phase,
    Table,
    Terms,
    Timing,
    decide,
    due_at,
    open_table,
    sight_of,
)
from cardhall_domain.table.commands import Act, Command, Entrant, Open, Pack, Tick
from cardhall_domain.table.events import Event
from cardhall_domain.table.play import next_setup
from cardhall_domain.table.state import RoundResult
from cardhall_domain.table.views import offer_to

OPENING_TIME = 1_800_000_000_000
_USUAL_TIMING = Timing()


class Scene:
    """A table with its seats taken and its first round dealt. Seat 0's player is "p0".

    With `hands` or `stock` the deck is stacked; without, it is shuffled from `seed`. In a cash
    game, a 0 in `stacks` leaves that seat free. `test=False` opens an ordinary table, which
    takes no stacked deck, and `dealt=False` stops before the first deal.

    >>> from cardhall_domain.games import installed_games
    >>> oh_hell = installed_games().find("oh_hell")
    >>> scene = Scene(oh_hell, options={"tricks": 1}, hands=["7C", "9S", "TH"], stock="QH")
    >>> scene.plays("bid 0", "bid 1")
    >>> scene.refused(0, "bid 0").sentence
    'The dealer may not make the bids add up to the tricks.'
    >>> scene.plays("bid 1", "play 9S", "play TH", "play 7C")
    >>> scene.result.points
    (0, 10, 11)
    """

    def __init__(
        self,
        game: AnyGame,
        *,
        seats: int = 0,
        options: Mapping[str, str | int] | None = None,
        dealer: int = 0,
        hands: Sequence[str | Cards] = (),
        stock: str | Cards = "",
        stacks: Sequence[int] = (),
        carry: Carry = NO_CARRY,
        timing: Timing = _USUAL_TIMING,
        bots: Collection[int] = (),
        seed: int = 0,
        test: bool = True,
        dealt: bool = True,
    ) -> None:
        self.game, self.seed, self.now = game, seed, OPENING_TIME
        seats = seats or len(hands) or len(stacks) or game.usual_seats
        if stacks and len(stacks) != seats:
            raise ValueError(f"There are {len(stacks)} stacks for {seats} seats.")
        chosen = {name: str(value) for name, value in (options or {}).items()}
        terms = Terms("scene", game, seats, chosen, timing, test=test)
        entrants = tuple(
            Entrant("" if seat in bots else self.player(seat), seat, stack=stack)
            for seat, stack in enumerate(stacks or [0] * min(seats, game.seats[-1]))
            if stack or not stacks
        )
        opening = Open(self.now, terms, self._commitment(1), entrants, dealer, carry)
        self.decisions: list[Decision] = [open_table(opening)]
        """Each decision that had events: on a hall, one record of the log."""
        if dealt:
            self.deal(hands, stock)

    @staticmethod
    def player(seat: int) -> str:
        return f"p{seat}"

    @property
    def table(self) -> Table:
        return self.decisions[-1].table

    @property
    def events(self) -> list[Event]:
        return [event for decision in self.decisions for event in decision.events]

    @property
    def to_act(self) -> tuple[int, ...]:
        return tuple(turn.seat for turn in self.table.turns)

    @property
    def scores(self) -> tuple[int, ...]:
        return tuple(seat.score for seat in self.table.seats)

    @property
    def stacks(self) -> tuple[int, ...]:
        return tuple(seat.stack for seat in self.table.seats)

    @property
    def result(self) -> RoundResult:
        """The result of the round that has just ended."""
        result = self.table.last_result
        if result is None or result.round != self.table.round_number:
            raise AssertionError(f"The round is not over. To act: {list(self.to_act)}.")
        return result

    def sight(self, seat: int) -> Sight:
        return sight_of(self.table, seat)

    def legal(self, seat: int) -> set[str]:
        """A seat's legal moves, with a run of amounts as one range: {"bid 0..2", "bid 4"}.

        Of a judged choice it has only the suggestions.
        """
        turn = self.table.turn_of(seat)
        return legal_moves(turn.choices if turn else ())

    def offers(self, seat: int) -> set[str]:
        """A seat's optional moves, written as `legal` writes them."""
        offer = offer_to(self.table, seat)
        return legal_moves(offer.choices if offer else ())

    def play(self, seat: int, move: str | Move) -> None:
        """Make a seat's move, which may be an optional one, or raise its `Refusal`."""
        if refusal := self.run(self.act(seat, move)).refusal:
            raise refusal

    def plays(self, *moves: str | Move) -> None:
        """Make each move for the first seat that is to act, waiting out any pause before it."""
        for move in moves:
            self.wait_out_pauses()
            if not self.to_act:
                raise AssertionError(f"Nobody is to act, so nobody can {_written(move)}.")
            self.play(self.to_act[0], move)

    def refused(self, seat: int, move: str | Move, rule: Foul | str = "") -> Refusal:
        """Expect a refusal, and if given, this rule or reason: "NOT_YOUR_TURN"."""
        refusal = self.run(self.act(seat, move)).refusal
        if refusal is None:
            raise AssertionError(f"Seat {seat} was allowed to {_written(move)}.")
        expected = rule.name if isinstance(rule, Foul) else rule
        if expected and expected not in (refusal.rule, refusal.reason):
            given = refusal.rule or refusal.reason
            raise AssertionError(f"Refused for {given}, not {expected}: {refusal.sentence}")
        return refusal

    def act(self, seat: int, move: str | Move) -> Act:
        """The command that takes a seat's offer, or answers its open turn, or else its next."""
        occupant, turn = self.table.seats[seat], self.table.turn_of(seat)
        made = parse_move(move) if isinstance(move, str) else move
        offer = offer_to(self.table, seat)
        if offer and is_optional(made, turn.choices if turn else (), offer.choices):
            return Act(self.now, occupant.player, 0, made, offer.number)
        return Act(self.now, occupant.player, turn.number if turn else occupant.turn + 1, made)

    def run(self, command: Command) -> Decision:
        """Decide any command, and move the clock on to its time. A refusal is not raised."""
        decision = decide(self.table, command)
        self.now = max(self.now, command.at)
        if decision.events:
            self.decisions.append(decision)
        return decision

    def wait(self, duration_ms: int) -> None:
        """Let time pass, and with it every timeout, bot's move, pause and deal that falls due."""
        until = self.now + duration_ms
        while (due := due_at(self.table)) is not None and due <= until:
            self.tick()
        self.now = until

    def wait_out_pauses(self) -> None:
        while self.table.round and self.table.round.paused_until:
            self.tick()

    def tick(self) -> Decision:
        """Skip to the next thing that the table does by itself."""
        return self._tick(self.pack())

    def deal(self, hands: Sequence[str | Cards] = (), stock: str | Cards = "") -> None:
        """Skip to the next round's deal, which is stacked if any cards are given."""
        while self.table.phase is Phase.SCORING:
            self.tick()
        if self.table.phase is not Phase.DEALING:
            raise AssertionError(f"No deal is due: the table's phase is {self.table.phase}.")
        setup = next_setup(self.table)
        order = stacked_order(self.game, setup, hands, stock) if hands or stock else None
        while self.table.round_number < setup.round and self.table.phase is Phase.DEALING:
            self._tick(self.pack(order))

    def pack(self, stacked: Cards | None = None) -> Pack:
        """What a `Tick` needs to deal the coming round."""
        round = self.table.round_number + 1
        return Pack(self._secret(round), self._commitment(round + 1), stacked)

    def fork(self, decisions: int | None = None) -> "Scene":
        """A separate scene that goes on from here, or from after the first so many decisions."""
        other = copy.copy(self)
        other.decisions = self.decisions[:decisions]
        if decisions is not None:
            other.now = other.table.at
        return other

    def _tick(self, pack: Pack) -> Decision:
        decision = self.run(Tick(self._due(), (self.seed << 32) + self.now, pack))
        if not decision.events:
            raise AssertionError(f"Nothing fell due: the table's phase is {self.table.phase}.")
        return decision

    def _due(self) -> int:
        return max(self.now, due_at(self.table) or 0)

    def _secret(self, round: int) -> bytes:
        return sha256(f"scene {self.seed}, round {round}".encode()).digest()

    def _commitment(self, round: int) -> Commitment:
        return Commitment(secret_hash(self._secret(round)), sealed=b"")


def _written(move: str | Move) -> str:
    return move if isinstance(move, str) else write_move(move)
