"""A game of Last Card at the moment when its optional moves begin."""

from cardhall_domain.games.last_card import LastCard
from cardhall_domain.kit import Scene

HANDS = [
    "red-1 red-2 red-3 red-4 red-6 red-draw2 wild-card",
    "blue-skip blue-skip yellow-skip yellow-skip green-skip green-skip green-1",
]
STOCK = "blue-5"
SKIPS = [f"play {card}" for card in HANDS[1].split()[:5]]


def down_to_two(**setting):
    """Seat 1 is to act, and can play either of green-skip and green-1."""
    scene = Scene(LastCard(), hands=HANDS, stock=STOCK, **setting)
    scene.plays(*SKIPS)
    return scene
