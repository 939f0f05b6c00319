"""A card, its parts, and how they are written."""

from __future__ import annotations

import re
from collections.abc import Callable
from enum import Enum
from threading import Lock
from typing import Final, NoReturn, final
from weakref import WeakValueDictionary

MAX_CODE_CHARACTERS = 24
_MAX_QUOTED_CHARACTERS = 16
# The hyphen tells a game's own card from a suit, a verb or a slip of the finger.
_OWN_CODE = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)+")
# Keyboards add a variation selector to a suit symbol, and editors a byte-order mark to a file.
_PLAIN_SPELLING = str.maketrans("♧♢♡♤", "♣♦♥♠", "\ufe0e\ufe0f\ufeff")


class CardError(ValueError):
    """The text, or the rank and suit, name no card."""


class Colour(Enum):
    RED = "R"
    BLACK = "B"


class Suit(Enum):
    """The four suits, in the order in which hands are sorted.

    >>> Suit.parse("hearts").symbol, Suit.parse("♠").colour.name
    ('♥', 'BLACK')
    """

    CLUBS = "C"
    DIAMONDS = "D"
    HEARTS = "H"
    SPADES = "S"

    # Enum hashes a member's name in Python code, which is slow for a dictionary key.
    __hash__ = object.__hash__

    @property
    def symbol(self) -> str:
        return _SYMBOLS[self]

    @property
    def colour(self) -> Colour:
        return Colour.RED if self in (Suit.DIAMONDS, Suit.HEARTS) else Colour.BLACK

    @staticmethod
    def parse(text: str) -> Suit:
        """Read a suit's letter, name or symbol, in either case."""
        suit = _SUITS_BY_SPELLING.get(_plain(text))
        if suit is None:
            raise CardError(
                f"{_quoted(text)} is not a suit. Write clubs, diamonds, hearts or spades."
            )
        return suit


class Rank(Enum):
    """What a card is called. How strong it is depends on the game's `Ordering`."""

    TWO = "2"
    THREE = "3"
    FOUR = "4"
    FIVE = "5"
    SIX = "6"
    SEVEN = "7"
    EIGHT = "8"
    NINE = "9"
    TEN = "T"
    JACK = "J"
    QUEEN = "Q"
    KING = "K"
    ACE = "A"
    JOKER = "X"

    __hash__ = object.__hash__


@final
class Card:
    """An immutable playing card. Each exists once, so equal cards are the same object.

    >>> queen = Card(Rank.QUEEN, Suit.SPADES)
    >>> queen is Card.parse("qs") is Card.parse("Q♠")
    True
    >>> queen.code, queen.pretty, queen.colour.name
    ('QS', 'Q♠', 'BLACK')

    A game's own card is only its code, and has no `rank` or `colour`:

    >>> own = Card.parse("Red-3")
    >>> own.code, own.suit, own.is_standard
    ('red-3', None, False)
    """

    __slots__ = ("__weakref__", "code", "colour", "is_standard", "pretty", "rank", "suit")

    rank: Rank
    suit: Suit | None
    colour: Colour
    code: str
    pretty: str
    is_standard: bool

    def __new__(cls, rank: Rank, suit: Suit) -> Card:
        card = _CARDS_BY_PARTS.get((rank, suit))
        if card is None:
            raise CardError(
                "A card needs a Rank from TWO to ACE and a Suit. "
                "The jokers are RED_JOKER and BLACK_JOKER."
            )
        return card

    @staticmethod
    def parse(text: str) -> Card:
        """Read a rank and then a suit, or the code of a game's own card, in either case.

        >>> Card.parse("10h")
        Card.parse('TH')
        """
        card = _CARDS_BY_SPELLING.get(text) or _own_cards.get(text) or _spelled_loosely(text)
        if card is None:
            raise CardError(
                f"{_quoted(text)} is not a card. Write a rank (2-10, J, Q, K, A) "
                "and then a suit (C, D, H, S), like QS or 10H."
            )
        return card

    def __str__(self) -> str:
        return self.code

    def __repr__(self) -> str:
        return f"Card.parse({self.code!r})"

    def __reduce__(self) -> tuple[Callable[[str], Card], tuple[str]]:
        return Card.parse, (self.code,)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A card cannot be changed.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("A card cannot be changed.")


def parse_cards(text: str) -> tuple[Card, ...]:
    """Read cards that are separated by white space or commas.

    >>> [card.pretty for card in parse_cards("5D, 10c")]
    ['5♦', '10♣']
    """
    return tuple(map(Card.parse, re.findall(r"[^\s,]+", text.translate(_PLAIN_SPELLING))))


def _spelled_loosely(text: str) -> Card | None:
    code = text.translate(_PLAIN_SPELLING).strip().lower()
    if len(code) > MAX_CODE_CHARACTERS or not _OWN_CODE.fullmatch(code):
        return _CARDS_BY_SPELLING.get(_plain(text))
    with _minting:
        return _own_cards.setdefault(
            code, _made_of(suit=None, code=code, pretty=code, is_standard=False)
        )


def _plain(text: str) -> str:
    return "".join(text.translate(_PLAIN_SPELLING).split()).upper()


def _quoted(text: str) -> str:
    """Quote a stranger's text so that it is short, and harmless in a log or a terminal."""
    ellipsis = "..." if len(text) > _MAX_QUOTED_CHARACTERS else ""
    return repr(text[:_MAX_QUOTED_CHARACTERS]) + ellipsis


def _printed(rank: Rank) -> str:
    return "10" if rank is Rank.TEN else rank.value


def _mint(rank: Rank, suit: Suit | None, colour: Colour, pretty: str) -> Card:
    code = rank.value + (suit or colour).value
    return _made_of(rank=rank, suit=suit, colour=colour, code=code, pretty=pretty, is_standard=True)


def _made_of(**parts: object) -> Card:
    card = object.__new__(Card)
    for name, value in parts.items():
        object.__setattr__(card, name, value)
    return card


SUITED_RANKS: Final[tuple[Rank, ...]] = tuple(rank for rank in Rank if rank is not Rank.JOKER)
RED_JOKER: Final = _mint(Rank.JOKER, None, Colour.RED, "Red joker")
BLACK_JOKER: Final = _mint(Rank.JOKER, None, Colour.BLACK, "Black joker")

# Weak, because a client may send any number of codes that no game has.
_own_cards: WeakValueDictionary[str, Card] = WeakValueDictionary()
_minting = Lock()

_SYMBOLS = {Suit.CLUBS: "♣", Suit.DIAMONDS: "♦", Suit.HEARTS: "♥", Suit.SPADES: "♠"}
_SUITS_BY_SPELLING = {
    spelling: suit
    for suit in Suit
    for spelling in (suit.value, suit.symbol, suit.name, suit.name.removesuffix("S"))
}
_CARDS_BY_PARTS = {
    (rank, suit): _mint(rank, suit, suit.colour, _printed(rank) + suit.symbol)
    for suit in Suit
    for rank in SUITED_RANKS
}
_CARDS_BY_SPELLING = {
    rank_spelling + suit_spelling: card
    for (rank, suit), card in _CARDS_BY_PARTS.items()
    for rank_spelling in (rank.value, _printed(rank))
    for suit_spelling in (suit.value, suit.symbol)
} | {
    spelling: joker
    for joker in (RED_JOKER, BLACK_JOKER)
    for spelling in (joker.code, _plain(joker.pretty))
}
