"""The 108 cards of Last Card."""

from collections.abc import Iterable

from cardhall_domain.cards import Card
from cardhall_domain.rules import Cards, Face

_INKS = {"red": "#c62828", "yellow": "#f9a825", "green": "#2e7d32", "blue": "#1565c0"}
_SYMBOLS = {str(number): (str(number), str(number)) for number in range(10)} | {
    "skip": ("skip", "Skip"),
    "reverse": ("reverse", "Rev"),
    "draw2": ("draw two", "+2"),
}
_WILDS = (
    Face("wild-card", "Wild", "Wild", "#212121"),
    Face("wild-draw4", "Wild draw four", "+4", "#212121"),
)
_COLOURED = tuple(
    Face(f"{colour}-{symbol}", f"{colour.capitalize()} {name}", text, ink)
    for colour, ink in _INKS.items()
    for symbol, (name, text) in _SYMBOLS.items()
)

COLOURS = tuple(_INKS)
FACES = _COLOURED + _WILDS
DECK = (
    *(face.card for face in _COLOURED for _ in range(1 if face.text == "0" else 2)),
    *(face.card for face in _WILDS for _ in range(4)),
)
CARDS_DRAWN = {"draw2": 2, "draw4": 4}

_PLACES = {face.card: place for place, face in enumerate(FACES)}


def colour_of(card: Card) -> str:
    return card.code.partition("-")[0]


def symbol_of(card: Card) -> str:
    return card.code.partition("-")[2]


def is_wild(card: Card) -> bool:
    return colour_of(card) == "wild"


def points_in(card: Card) -> int:
    return 50 if is_wild(card) else int(symbol) if (symbol := symbol_of(card)).isdigit() else 20


def arranged(hand: Iterable[Card]) -> Cards:
    return tuple(sorted(hand, key=_PLACES.__getitem__))
