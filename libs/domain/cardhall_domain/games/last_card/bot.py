"""A Last Card bot: it stays in its longest colour, saves its wilds, and can forget to call."""

from cardhall_domain.cards import Card, RandomSource
from cardhall_domain.games.last_card.cards import COLOURS, colour_of, is_wild, points_in
from cardhall_domain.rules import Move, Sight

_FORGETS_ONE_IN = 5


def move(sight: Sight) -> Move:
    colours = [colour_of(card) for card in sight.cards("hand", sight.seat)]
    playable = [card for choice in sight.choices for card in choice.cards]
    if not playable:
        return sight.choices[0].first()

    def appeal(card: Card) -> tuple[bool, int, int]:
        return not is_wild(card), colours.count(colour_of(card)), points_in(card)

    card = max(playable, key=appeal)
    return Move("play", (card,), word=max(COLOURS, key=colours.count) if is_wild(card) else "")


def optional_move(sight: Sight, chance: RandomSource) -> Move | None:
    return sight.offers[0].first() if chance.below(_FORGETS_ONE_IN) else None
