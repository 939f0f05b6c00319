"""A Gin Rummy bot: it takes a discard that melds, keeps cards that might, and knocks at once."""

from cardhall_domain.cards import ACE_LOW, Card
from cardhall_domain.games.gin_rummy.melds import best_discard, deadwood, splits, value
from cardhall_domain.rules import Cards, Move, Sight

_POINTS_FOR_A_NEIGHBOUR = 3


def move(sight: Sight) -> Move:
    choices = {choice.verb: choice for choice in sight.choices}
    hand = sight.cards("hand", sight.seat)
    if finishing := choices.get("knock") or choices.get("show"):
        return finishing.first()
    if "discard" in choices:
        card, rest = best_discard(hand, choices["discard"].cards)
        spare = [each for each in (card, *rest.loose) if each in choices["discard"].cards]
        return Move("discard", (max(spare, key=lambda each: _burden(each, spare)),))
    if "take" in choices and (sight.text("last turn") or _helps(sight.cards("discards")[-1], hand)):
        return Move("take")
    return sight.choices[0].first()


def _helps(card: Card, hand: Cards) -> bool:
    _, after = best_discard((*hand, card), hand)
    return card not in after.loose and deadwood(after.loose) < deadwood(splits(hand)[0].loose)


def _burden(card: Card, loose: list[Card]) -> int:
    neighbours = sum(
        abs(ACE_LOW.strength(other) - ACE_LOW.strength(card))
        <= (2 if other.suit is card.suit else 0)
        for other in loose
    )
    return value(card) - _POINTS_FOR_A_NEIGHBOUR * neighbours
