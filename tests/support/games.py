"""Tiny games that stretch the engine. Every hand is two cards, and a round is over in moments."""

from typing import NamedTuple

from cardhall_domain.cards import ACE_HIGH
from cardhall_domain.refusal import Reason, Refusal
from cardhall_domain.rules import (
    EVERYONE,
    Choice,
    Game,
    Happening,
    Layout,
    Option,
    Outcome,
    Zone,
    ZoneKind,
    only,
)
from cardhall_domain.rules.tricks import hand_zones, with_entry, without


class Round(NamedTuple):
    setup: object
    hands: tuple
    stock: tuple
    played: tuple

    @property
    def moves(self):
        return sum(map(len, self.played))


class InTurn(Game):
    """From the dealer's left, each seat plays a card face up, twice round.

    A seat scores the strength of the first card that it played. The default is the first held.
    """

    name = "in_turn"
    title = "In Turn"
    seats = range(1, 5)
    usual_seats = 2
    open_verbs = frozenset({"play"})
    options = (Option("rounds", "3", "Rounds in the match.", numbers=range(1, 10_001)),)

    def hand_size(self, setup):
        return 2

    def start(self, setup, hands, stock):
        return Round(setup, hands, stock, ((),) * setup.seats), ()

    def to_act(self, state):
        seat = state.setup.playing[state.moves % state.setup.seats]
        return (seat,) if state.hands[seat] else ()

    def choices(self, state, seat):
        return (Choice("play", state.hands[seat]),)

    def audience(self, seat):
        return EVERYONE

    def play(self, state, seat, move, chance):
        state = state._replace(
            hands=with_entry(state.hands, seat, without(state.hands[seat], move.cards[0])),
            played=with_entry(state.played, seat, state.played[seat] + move.cards),
        )
        return state, (Happening("played", seat, move.cards, self.audience(seat)),)

    def outcome(self, state):
        if any(state.hands):
            return None
        return Outcome(tuple(ACE_HIGH.strength(cards[0]) for cards in state.played))

    def is_over(self, setup):
        return setup.round >= int(setup.options["rounds"])

    def layout(self, state):
        played = (
            Zone("played", ZoneKind.ROW, cards, self.audience(seat), seat)
            for seat, cards in enumerate(state.played)
        )
        stock = Zone("stock", ZoneKind.PILE, state.stock)
        return Layout((*hand_zones(state.hands), *played, stock))


class AllAtOnce(InTurn):
    """Every seat plays a card face down at the same time, and then the other."""

    name = "all_at_once"
    title = "All at Once"
    usual_seats = 4
    open_verbs = frozenset()

    def to_act(self, state):
        most = max(map(len, state.hands))
        return tuple(seat for seat, hand in enumerate(state.hands) if hand and len(hand) == most)

    def audience(self, seat):
        return only(seat)


class Snap(InTurn):
    """Seats 0 and 1 may snap at any time, to no effect. Play pauses at the second card."""

    def optional_choices(self, state, seat):
        return (Choice("snap"),) if seat < 2 else ()

    def play(self, state, seat, move, chance):
        if move.verb == "snap":
            return state, (Happening("snapped", seat),)
        return super().play(state, seat, move, chance)

    def pause_ms(self, state):
        return 1_000 if state.moves == 2 else 0


class PlantedFault(Exception):
    pass


class Faulty(InTurn):
    """In Turn, with rules that raise in one place, from one round on."""

    name = "faulty"
    title = "Faulty"
    options = (
        *InTurn.options,
        Option(
            "fails_in",
            "move",
            "What raises: the round's first move, the layout after that move, or the deal.",
            words=("move", "layout", "deal"),
        ),
        Option("fails_with", "error", "What it raises.", words=("error", "refusal")),
        Option("fails_from", "2", "The first round that fails.", numbers=range(1, 10_001)),
    )

    def start(self, setup, hands, stock):
        _fail_in("deal", setup)
        return super().start(setup, hands, stock)

    def play(self, state, seat, move, chance):
        _fail_in("move", state.setup)
        return super().play(state, seat, move, chance)

    def layout(self, state):
        if state.moves:
            _fail_in("layout", state.setup)
        return super().layout(state)


def _fail_in(place, setup):
    if setup.options["fails_in"] == place and setup.round >= int(setup.options["fails_from"]):
        sentence = f"a fault planted in the {place}"
        if setup.options["fails_with"] == "refusal":
            raise Refusal(Reason.BAD_OPTION, sentence)
        raise PlantedFault(sentence)


TINY_GAMES = (InTurn(), AllAtOnce(), Faulty())
