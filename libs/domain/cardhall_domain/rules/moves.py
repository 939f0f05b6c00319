"""What a seat may do, and what it does."""

from enum import Enum, StrEnum
from typing import NamedTuple

from cardhall_domain.cards import Card, RandomSource, Suit, shuffled


class Mover(StrEnum):
    """Who really made a move."""

    PLAYER = "player"
    TIMEOUT = "timeout"
    POLICY = "policy"
    BOT = "bot"


class Foul(Enum):
    """The base of a game's rules: each member's name is stable, and its value is a sentence."""


class Move(NamedTuple):
    """One answer to a turn. The order of its cards and positions means nothing."""

    verb: str
    cards: tuple[Card, ...] = ()
    positions: tuple[int, ...] = ()
    amount: int = 0
    suit: Suit | None = None

    def normalised(self) -> "Move":
        """The same move in the one spelling that the table stores and compares."""
        cards = tuple(sorted(self.cards, key=lambda card: card.code))
        return Move(self.verb, cards, tuple(sorted(self.positions)), self.amount, self.suit)


class Choice(NamedTuple):
    """A family of legal moves: `count` of the cards or positions, an amount, and a suit.

    >>> from cardhall_domain.cards import parse_cards
    >>> follow = Choice("play", cards=parse_cards("2H QH"))
    >>> [follow.allows(Move("play", (card,))) for card in parse_cards("QH QS")]
    [True, False]
    """

    verb: str
    cards: tuple[Card, ...] = ()
    positions: tuple[int, ...] = ()
    count: int = 1  # type: ignore[assignment]  # hides tuple.count
    amounts: range | None = None
    """Rising by 1, since clients are told only the two ends."""
    suits: tuple[Suit, ...] = ()
    label: str = ""
    """Wording for a button or prompt, where the verb alone says too little."""
    barred: str = ""
    """A sentence on why the cards or amounts that it leaves out may not be chosen."""

    def allows(self, move: Move) -> bool:
        verb, cards, positions, count, amounts, suits = self[:6]
        return (
            move.verb == verb
            and (_is_pick(move.cards, cards, count) if cards else not move.cards)
            and (_is_pick(move.positions, positions, count) if positions else not move.positions)
            and (move.amount == 0 if amounts is None else move.amount in amounts)
            and (move.suit in suits if suits else move.suit is None)
        )

    def first(self) -> Move:
        """The move made of the first cards, the lowest amount and the first suit."""
        return Move(
            self.verb,
            self.cards[: self.count],
            self.positions[: self.count],
            self.amounts[0] if self.amounts else 0,
            self.suits[0] if self.suits else None,
        ).normalised()

    def at_random(self, chance: RandomSource) -> Move:
        return Move(
            self.verb,
            shuffled(self.cards, chance)[: self.count],
            shuffled(self.positions, chance)[: self.count],
            self.amounts[chance.below(len(self.amounts))] if self.amounts else 0,
            self.suits[chance.below(len(self.suits))] if self.suits else None,
        ).normalised()


def has_gaps(amounts: range | None) -> bool:
    """Whether its two ends would not tell a client exactly these amounts."""
    return amounts is not None and len(amounts) > 1 and amounts.step != 1


def _is_pick(picked: tuple[object, ...], offered: tuple[object, ...], count: int) -> bool:
    if count == 1:
        return len(picked) == 1 and picked[0] in offered
    # Counted, because a shoe holds the same card twice.
    return len(picked) == count and all(picked.count(x) <= offered.count(x) for x in picked)
