"""What trick-taking games share. Aces are high, and play goes to the left."""

from functools import cache
from typing import NamedTuple, TypeVar

from cardhall_domain.cards import ACE_HIGH, Card, Suit
from cardhall_domain.rules.game import Cards
from cardhall_domain.rules.layout import EVERYONE, Zone, ZoneKind

__all__ = ["Trick", "following", "hand_zones", "winning_card", "with_entry", "without"]

T = TypeVar("T")

# Every move makes a trick and some zones, and their own constructors are twice as slow.
_make, _HAND, _TRICK = tuple.__new__, ZoneKind.HAND, ZoneKind.TRICK


class Trick(NamedTuple):
    """The cards played so far, in order from the leader."""

    leader: int
    seats: int
    cards: Cards = ()

    @property
    def suit_led(self) -> Suit | None:
        return self.cards[0].suit if self.cards else None

    @property
    def next_seat(self) -> int:
        return (self.leader + len(self.cards)) % self.seats

    @property
    def is_complete(self) -> bool:
        return len(self.cards) == self.seats

    def plus(self, card: Card) -> "Trick":
        leader, seats, cards = self
        return _make(Trick, (leader, seats, (*cards, card)))

    def winner(self, trump: Suit | None = None) -> int:
        return (self.leader + self.cards.index(winning_card(self.cards, trump))) % self.seats

    def zone(self, name: str = "trick") -> Zone:
        leader, seats, cards = self
        played_by = _from_the_left(leader, seats, len(cards))
        return _make(Zone, (name, _TRICK, cards, EVERYONE, None, played_by, 0))


@cache
def _from_the_left(first: int, seats: int, many: int) -> tuple[int, ...]:
    return tuple((first + step) % seats for step in range(many))


def winning_card(cards: Cards, trump: Suit | None = None) -> Card:
    """The highest trump, or else the highest card of the suit led.

    >>> from cardhall_domain.cards import parse_cards
    >>> trick = parse_cards("9H AS QH 2C")
    >>> winning_card(trick).code, winning_card(trick, Suit.CLUBS).code
    ('QH', '2C')
    """
    led = cards[0].suit
    contenders = [c for c in cards if c.suit is trump] or [c for c in cards if c.suit is led]
    return max(contenders, key=ACE_HIGH.strength)


def following(hand: Cards, trick: Trick) -> Cards:
    """The cards that following suit allows: those of the suit led, or any if there are none."""
    led = trick.suit_led
    return tuple([card for card in hand if card.suit is led]) or hand


def hand_zones(hands: tuple[Cards, ...]) -> list[Zone]:
    """Each seat's hand, which only that seat sees."""
    return [_make(Zone, ("hand", _HAND, hand, 1 << n, n, (), 0)) for n, hand in enumerate(hands)]


def without(cards: Cards, card: Card) -> Cards:
    """The cards less one copy of this one."""
    index = cards.index(card)
    return cards[:index] + cards[index + 1 :]


def with_entry(values: tuple[T, ...], seat: int, value: T) -> tuple[T, ...]:
    """A per-seat tuple with one seat's entry replaced."""
    entries = list(values)
    entries[seat] = value
    return tuple(entries)
