"""What a seat may do, and what it does."""

from collections.abc import Sequence
from enum import Enum, StrEnum
from operator import attrgetter
from typing import NamedTuple, TypeVar

from cardhall_domain.cards import Card, RandomSource, Suit, shuffled

MAX_PICKS = 64
"""Cards, or positions, in one move."""
MAX_WORD_CHARACTERS = 32
"""In a verb too."""
MAX_SUGGESTIONS = 16

_Item = TypeVar("_Item")
_code = attrgetter("code")


class Mover(StrEnum):
    """Who really made a move."""

    PLAYER = "player"
    TIMEOUT = "timeout"
    POLICY = "policy"
    BOT = "bot"


class Foul(Enum):
    """The base of a game's rules: each member's name is stable, and its value is a sentence."""


class Move(NamedTuple):
    """One answer to a turn. The order of its cards, positions and groups means nothing."""

    verb: str
    cards: tuple[Card, ...] = ()
    positions: tuple[int, ...] = ()
    amount: int = 0
    suit: Suit | None = None
    target: int | None = None
    """A seat."""
    word: str = ""
    groups: tuple[tuple[Card, ...], ...] = ()
    """More cards besides `cards`, such as melds."""

    @property
    def all_cards(self) -> tuple[Card, ...]:
        return sum(self.groups, self.cards)

    def normalised(self) -> "Move":
        """The same move in the one spelling that the table stores and compares."""
        verb, cards, positions, amount, suit, target, word, groups = self
        if groups:
            filled = (tuple(sorted(group, key=_code)) for group in groups if group)
            groups = tuple(sorted(filled, key=lambda group: [*map(_code, group)]))
        cards, positions = tuple(sorted(cards, key=_code)), tuple(sorted(positions))
        return Move(verb, cards, positions, amount, suit, target, word, groups)


class Choice(NamedTuple):
    """A family of legal moves: some of the cards or positions, and one of each other list.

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
    most: int = 0
    """If above `count`, any number of the cards or positions from `count` to this."""
    targets: tuple[int, ...] = ()
    """Seats."""
    words: tuple[str, ...] = ()
    zone: str = ""
    """The zone whose places `positions` are. Empty for the grid."""
    zone_seat: int | None = None
    groups: int = 0
    """Up to how many groups a judged move may make of the cards that it has not picked."""
    group_label: str = ""
    """What one of them is called: "Meld"."""
    judged: bool = False
    """A move that fits this is legal only if `Game.judge` finds no foul in it."""
    suggestions: tuple[Move, ...] = ()
    """Legal moves that a client can offer whole, the best first. A judged choice needs one."""

    @property
    def counts(self) -> range:
        return range(self.count, max(self.count, self.most) + 1)

    def allows(self, move: Move) -> bool:
        """Whether the move fits. If the choice is judged, the game has the last word."""
        verb, cards, positions, amount, suit, target, word, groups = move
        return (
            verb == self.verb
            and (self._is_pick(cards, self.cards) if self.cards else not cards)
            and (self._is_pick(positions, self.positions) if self.positions else not positions)
            and (amount == 0 if self.amounts is None else amount in self.amounts)
            and (suit in self.suits if self.suits else suit is None)
            and (target in self.targets if self.targets else target is None)
            and (word in self.words if self.words else not word)
            and (
                not groups or (len(groups) <= self.groups and is_among(move.all_cards, self.cards))
            )
        )

    def first(self) -> Move:
        """The first suggestion, or else the move made of the first of everything."""
        if self.suggestions:
            return self.suggestions[0].normalised()
        return Move(
            self.verb,
            self.cards[: self.count],
            self.positions[: self.count],
            self.amounts[0] if self.amounts else 0,
            self.suits[0] if self.suits else None,
            self.targets[0] if self.targets else None,
            self.words[0] if self.words else "",
        ).normalised()

    def at_random(self, chance: RandomSource) -> Move:
        """A legal move, which for a judged choice is one of its suggestions."""
        if self.judged and self.suggestions:
            return _one_of(self.suggestions, chance).normalised()
        count = _one_of(self.counts, chance) if self.most else self.count
        return Move(
            self.verb,
            shuffled(self.cards, chance)[:count],
            shuffled(self.positions, chance)[:count],
            _one_of(self.amounts, chance) if self.amounts else 0,
            _one_of(self.suits, chance) if self.suits else None,
            _one_of(self.targets, chance) if self.targets else None,
            _one_of(self.words, chance) if self.words else "",
        ).normalised()

    def _is_pick(self, picked: tuple[object, ...], offered: tuple[object, ...]) -> bool:
        if len(picked) == 1 == self.count:
            return picked[0] in offered
        return len(picked) in self.counts and is_among(picked, offered)


def has_gaps(amounts: range | None) -> bool:
    """Whether its two ends would not tell a client exactly these amounts."""
    return amounts is not None and len(amounts) > 1 and amounts.step != 1


def is_optional(move: Move, choices: Sequence[Choice], offers: Sequence[Choice]) -> bool:
    """Whether a move is meant for a seat's offers, and not for its turn's choices."""
    if any(offer.allows(move) for offer in offers):
        return not any(choice.allows(move) for choice in choices)
    return move.verb in {offer.verb for offer in offers} - {choice.verb for choice in choices}


def is_among(picked: tuple[object, ...], offered: tuple[object, ...]) -> bool:
    """Counted, because a shoe holds the same card twice."""
    return all(picked.count(each) <= offered.count(each) for each in picked)


def _one_of(items: Sequence[_Item], chance: RandomSource) -> _Item:
    return items[chance.below(len(items))]
