"""The fifty cards of Fireworks."""

from cardhall_domain.cards import Card
from cardhall_domain.rules import Face

_INKS = {
    "red": "#c62828",
    "yellow": "#f9a825",
    "green": "#2e7d32",
    "white": "#eceff1",
    "blue": "#1565c0",
}
_COPIES = {1: 3, 2: 2, 3: 2, 4: 2, 5: 1}

COLOURS = tuple(_INKS)
HIGHEST = max(_COPIES)
MOST_HINTS = 8
FUSES = 3
FACES = tuple(
    Face(f"{colour}-{number}", f"{colour.capitalize()} {number}", str(number), ink)
    for colour, ink in _INKS.items()
    for number in _COPIES
)
DECK = tuple(face.card for face in FACES for _ in range(_COPIES[int(face.text)]))
HINTS = (*COLOURS, *map(str, _COPIES))


def colour_of(card: Card) -> str:
    return card.code[:-2]


def number_of(card: Card) -> int:
    return int(card.code[-1])


def is_touched(card: Card, hint: str) -> bool:
    return hint in (card.code[:-2], card.code[-1])
