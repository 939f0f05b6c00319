"""What trick-taking games share. By default aces are high. Play goes to the left."""

from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple, TypeAlias, TypeVar

from cardhall_domain.cards import ACE_HIGH, Card, Suit
from cardhall_domain.rules.game import Cards
from cardhall_domain.rules.layout import EVERYONE, Zone, ZoneKind

__all__ = ["Trick", "following", "hand_zones", "winning_card", "with_entry", "without"]

T = TypeVar("T")

# Every move makes a trick and some zones, and their own constructors are twice as slow.
_make, _HAND, _TRICK = tuple.__new__, ZoneKind.HAND, ZoneKind.TRICK


SuitOf: TypeAlias = Callable[[Card], Suit | None]
Strength: TypeAlias = Callable[[Card], int]

_printed_suit: SuitOf = attrgetter("suit")


class Trick(NamedTuple):
    """The cards played so far, in order from the leader."""

    leader: int
    seats: int
    cards: Cards = ()
    skipping: tuple[int, ...] = ()
    """Seats that sit out. If the leader is one, the next seat in play leads."""

    @property
    def order(self) -> tuple[int, ...]:
        """The seats in the order in which they play."""
        return _from_the_left(self.leader, self.seats, self.skipping)

    @property
    def suit_led(self) -> Suit | None:
        return self.cards[0].suit if self.cards else None

    @property
    def next_seat(self) -> int:
        leader, seats, cards, skipping = self
        if not skipping:
            return (leader + len(cards)) % seats
        return self.order[len(cards) % len(self.order)]

    @property
    def is_complete(self) -> bool:
        return len(self.cards) == (len(self.order) if self.skipping else self.seats)

    def plus(self, card: Card) -> "Trick":
        leader, seats, cards, skipping = self
        return _make(Trick, (leader, seats, (*cards, card), skipping))

    def winner(
        self,
        trump: Suit | None = None,
        suit_of: SuitOf = _printed_suit,
        strength: Strength = ACE_HIGH.strength,
    ) -> int:
        return self.order[self.cards.index(winning_card(self.cards, trump, suit_of, strength))]

    def zone(self, name: str = "trick") -> Zone:
        leader, seats, cards, skipping = self
        played_by = _from_the_left(leader, seats, skipping)[: len(cards)]
        return _make(Zone, (name, _TRICK, cards, EVERYONE, None, played_by, 0, False, 0, ()))


@lru_cache(maxsize=1_024)
def _from_the_left(first: int, seats: int, skipping: tuple[int, ...]) -> tuple[int, ...]:
    clockwise = ((first + step) % seats for step in range(seats))
    return tuple(seat for seat in clockwise if seat not in skipping)


def winning_card(
    cards: Cards,
    trump: Suit | None = None,
    suit_of: SuitOf = _printed_suit,
    strength: Strength = ACE_HIGH.strength,
) -> Card:
    """The highest trump, or else the highest card of the suit led.

    >>> from cardhall_domain.cards import parse_cards
    >>> trick = parse_cards("9H AS QH 2C")
    >>> winning_card(trick).code, winning_card(trick, Suit.CLUBS).code
    ('QH', '2C')
    """
    led = suit_of(cards[0])
    trumps = [card for card in cards if suit_of(card) is trump]
    return max(trumps or [card for card in cards if suit_of(card) is led], key=strength)


def following(hand: Cards, trick: Trick, suit_of: SuitOf | None = None) -> Cards:
    """The cards that following suit allows: those of the suit led, or any if there are none."""
    if suit_of is None:
        led = trick.suit_led
        return tuple([card for card in hand if card.suit is led]) or hand
    if not trick.cards:
        return hand
    return tuple([card for card in hand if suit_of(card) is suit_of(trick.cards[0])]) or hand


def hand_zones(hands: tuple[Cards, ...], *, ordered: bool = False) -> list[Zone]:
    """Each seat's hand, which only that seat sees."""
    return [
        _make(Zone, ("hand", _HAND, hand, 1 << n, n, (), 0, ordered, 0, ()))
        for n, hand in enumerate(hands)
    ]


def without(cards: Cards, card: Card) -> Cards:
    """The cards less one copy of this one."""
    index = cards.index(card)
    return cards[:index] + cards[index + 1 :]


def with_entry(values: tuple[T, ...], seat: int, value: T) -> tuple[T, ...]:
    """A per-seat tuple with one seat's entry replaced."""
    entries = list(values)
    entries[seat] = value
    return tuple(entries)
