"""Crazy Eights: be the first out of cards by matching the suit or the rank. Eights are wild."""

from types import MappingProxyType
from typing import NamedTuple

from cardhall_domain.cards import ACE_LOW, STANDARD, Card, RandomSource, Suit, shuffled
from cardhall_domain.games import crazy_eights_bot, target
from cardhall_domain.games.crazy_eights_cards import is_wild, points_in
from cardhall_domain.rules import (
    EVERYONE,
    NOBODY,
    Cards,
    Choice,
    Fact,
    Foul,
    Game,
    Happening,
    Layout,
    Move,
    Option,
    Outcome,
    Setup,
    Sight,
    Step,
    Zone,
    ZoneKind,
    only,
)
from cardhall_domain.rules.tricks import hand_zones, with_entry, without

TWO_DECKS_FROM_SEATS = 6
MOST_RESHUFFLES = 3
"""Few enough that no way of playing reaches the engine's cap on a round's moves."""


class Rule(Foul):
    CARD_NOT_HELD = "You do not hold that card."
    MUST_PLAY_ONE = "You must play one card."
    MUST_MATCH = "You must match the suit or the rank, or play an eight."
    MUST_PLAY_THE_NAMED_SUIT = "You must play the suit that was named, or another eight."
    MUST_NAME_A_SUIT = "You must name a suit when you play an eight."
    ONLY_AN_EIGHT_NAMES_A_SUIT = "You may name a suit only when you play an eight."


class Round(NamedTuple):
    max_draws: int | None
    passes_freely: bool
    reshuffles_left: int
    hands: tuple[Cards, ...]
    stock: Cards
    """Top first. It is refilled as it runs out, so it is empty only if it cannot be."""
    discards: Cards
    """Top last."""
    seat: int
    named_suit: Suit | None = None
    draws: int = 0
    """By the seat to act, in this turn."""
    idle_passes: int = 0
    """Passes in a row with nothing to draw."""

    @property
    def suit(self) -> Suit | None:
        return self.named_suit or self.discards[-1].suit

    @property
    def may_draw(self) -> bool:
        return bool(self.stock) and self.draws != self.max_draws

    @property
    def is_blocked(self) -> bool:
        # Whoever passed first by choice gets one more chance to play.
        return self.idle_passes == len(self.hands) + self.passes_freely

    @property
    def is_finished(self) -> bool:
        return self.is_blocked or not all(self.hands)

    def is_matched_by(self, card: Card) -> bool:
        return card.suit is self.suit or card.rank is self.discards[-1].rank

    def next_turn(self) -> "Round":
        return self._replace(seat=(self.seat + 1) % len(self.hands), draws=0)


class CrazyEights(Game[Round]):
    name = "crazy_eights"
    title = "Crazy Eights"
    how_to_play = """
        Be the first to get rid of your cards.

        Play a card of the top discard's suit or rank. An eight is wild: play it on anything, and
        name the suit to follow. You may draw first. If you can neither play nor draw, you pass.

        When someone goes out, the cards left in your hand count against you: an eight 50, a court
        card 10, an ace 1, and the others their number. The match ends when someone reaches the
        target, usually 100. The lowest total wins.
    """
    seats = range(2, 9)
    usual_seats = 4
    lowest_wins = True
    open_verbs = frozenset({"play", "draw", "pass"})
    options = (
        Option(
            "max_draws",
            "unlimited",
            "The most cards that a player may draw in one turn.",
            words=("unlimited",),
            numbers=range(1, 11),
        ),
        Option(
            "passing",
            "stuck",
            "Who may pass when they may not draw: only a player who is stuck, or anyone.",
            words=("stuck", "anyone"),
        ),
        Option(
            "reshuffles",
            str(MOST_RESHUFFLES),
            "How many times in a round the discards are shuffled into a new stock.",
            numbers=range(MOST_RESHUFFLES + 1),
        ),
        *target.options(100),
    )
    recorded = MappingProxyType({"passing": "anyone", "reshuffles": "0"})

    def deck(self, setup: Setup) -> Cards:
        return STANDARD.cards * (2 if setup.seats >= TWO_DECKS_FROM_SEATS else 1)

    def hand_size(self, setup: Setup) -> int:
        return 7 if setup.seats == 2 else 5

    def start(self, setup: Setup, hands: tuple[Cards, ...], stock: Cards) -> Step[Round]:
        told = []
        while is_wild(stock[0]):
            told.append(Happening("turned up and buried", setup.dealer, stock[:1], EVERYONE))
            middle = len(stock) // 2
            stock = stock[1:middle] + stock[:1] + stock[middle:]
        max_draws = setup.options["max_draws"]
        state = Round(
            max_draws=None if max_draws == "unlimited" else int(max_draws),
            passes_freely=setup.options["passing"] == "anyone",
            reshuffles_left=int(setup.options["reshuffles"]),
            hands=tuple(ACE_LOW.sort(hand) for hand in hands),
            stock=stock[1:],
            discards=stock[:1],
            seat=setup.playing[0],
        )
        return state, (*told, Happening("turned up", setup.dealer, stock[:1], EVERYONE))

    def to_act(self, state: Round) -> tuple[int, ...]:
        return () if state.is_finished else (state.seat,)

    def choices(self, state: Round, seat: int) -> tuple[Choice, ...]:
        faces = dict.fromkeys(state.hands[seat])  # with two decks, a hand may hold a card twice
        choices = []
        if matching := tuple(c for c in faces if state.is_matched_by(c) and not is_wild(c)):
            choices.append(Choice("play", matching))
        if eights := tuple(filter(is_wild, faces)):
            label = "Play an eight and name a suit"
            choices.append(Choice("play", eights, suits=tuple(Suit), label=label))
        if state.may_draw:
            choices.append(Choice("draw", label="Draw a card"))
        elif state.passes_freely or not choices:
            choices.append(Choice("pass"))
        if len(matching) + len(eights) < len(faces):
            rule = Rule.MUST_PLAY_THE_NAMED_SUIT if state.named_suit else Rule.MUST_MATCH
            choices[0] = choices[0]._replace(barred=rule.value)
        return tuple(choices)

    def objection(self, state: Round, seat: int, move: Move) -> Foul | None:
        if move.verb != "play":
            return None
        if len(move.cards) != 1:
            return Rule.MUST_PLAY_ONE
        (card,) = move.cards
        if card not in state.hands[seat]:
            return Rule.CARD_NOT_HELD
        if is_wild(card):
            return None if move.suit else Rule.MUST_NAME_A_SUIT
        if not state.is_matched_by(card):
            return Rule.MUST_PLAY_THE_NAMED_SUIT if state.named_suit else Rule.MUST_MATCH
        return Rule.ONLY_AN_EIGHT_NAMES_A_SUIT if move.suit else None

    def play(self, state: Round, seat: int, move: Move, chance: RandomSource) -> Step[Round]:
        if move.verb == "pass":
            return _pass(state)
        state, told = _draw(state) if move.verb == "draw" else _discard(state, move)
        spent = state.discards[:-1]
        if state.stock or not spent or not state.reshuffles_left or state.is_finished:
            return state, told
        state = state._replace(
            stock=shuffled(spent, chance),
            discards=state.discards[-1:],
            reshuffles_left=state.reshuffles_left - 1,
        )
        return state, (*told, Happening("reshuffled the discards", seat))

    def outcome(self, state: Round) -> Outcome | None:
        if not state.is_finished:
            return None
        return Outcome(tuple(sum(map(points_in, hand)) for hand in state.hands))

    def is_over(self, setup: Setup) -> bool:
        return target.is_over(setup)

    def layout(self, state: Round) -> Layout:
        top_only = (NOBODY,) * (len(state.discards) - 1) + (EVERYONE,)
        zones = (
            *hand_zones(state.hands),
            Zone("stock", ZoneKind.PILE, state.stock[::-1]),
            Zone("discards", ZoneKind.PILE, state.discards, top_only),
        )
        facts = [Fact("suit", state.suit.name.lower())] if state.suit else []
        if state.max_draws and not state.is_finished:
            draws_left = state.max_draws - state.draws if state.stock else 0
            facts.append(Fact("draws left", draws_left))
        facts.append(Fact("reshuffles left", state.reshuffles_left))
        return Layout(zones, tuple(facts))

    def bot_move(self, sight: Sight, chance: RandomSource) -> Move:
        return crazy_eights_bot.move(sight)


def _draw(state: Round) -> Step[Round]:
    seat, drawn = state.seat, state.stock[:1]
    state = state._replace(
        hands=with_entry(state.hands, seat, ACE_LOW.sort(state.hands[seat] + drawn)),
        stock=state.stock[1:],
        draws=state.draws + 1,
    )
    return state, (Happening("drew", seat, drawn, only(seat)),)


def _discard(state: Round, move: Move) -> Step[Round]:
    seat = state.seat
    hand = without(state.hands[seat], move.cards[0])
    state = state._replace(
        hands=with_entry(state.hands, seat, hand),
        discards=state.discards + move.cards,
        named_suit=move.suit,
        idle_passes=0,
    )
    played = Happening("played", seat, move.cards, EVERYONE, suit=move.suit)
    return state.next_turn(), (played,) if hand else (played, Happening("went out", seat))


def _pass(state: Round) -> Step[Round]:
    passed = Happening("passed", state.seat)
    state = state._replace(idle_passes=0 if state.stock else state.idle_passes + 1).next_turn()
    if state.is_blocked:
        return state, (passed, Happening("ended the round as blocked", passed.seat))
    return state, (passed,)
