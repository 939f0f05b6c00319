"""A Euchre bot: it calls trumps on about two tricks of its own, and never beats its partner."""

from functools import partial

from cardhall_domain.cards import Card, Rank, Suit
from cardhall_domain.games.euchre.trumps import (
    LEFT_BOWER,
    RIGHT_BOWER,
    best_of,
    power,
    strength,
    suit_of,
)
from cardhall_domain.rules import Cards, Move, Sight

_ENOUGH_TO_CALL, _ENOUGH_ALONE = 2.2, 3.7
_TRUMP_TRICKS = {RIGHT_BOWER: 1.0, LEFT_BOWER: 0.85, 14: 0.75, 13: 0.6}
_LOW_TRUMP_TRICKS = _SIDE_ACE_TRICKS = 0.5
_TURNED_CARD_TRICKS = 0.35


def move(sight: Sight) -> Move:
    choices = {choice.verb: choice for choice in sight.choices}
    hand, trump = sight.cards("hand", sight.seat), trump_in(sight)
    if "order" in choices:
        (turned,) = sight.cards("turned")
        dealer = next(told.seat or 0 for told in sight.history if told.verb == "turned up")
        gift = _TURNED_CARD_TRICKS * (-1 if (dealer - sight.seat) % 2 else 1)
        is_enough = _tricks(turned.suit, hand) + gift >= _ENOUGH_TO_CALL
        return Move("order" if is_enough else "pass")
    if "name" in choices:
        suit = max(choices["name"].suits, key=lambda suit: _tricks(suit, hand))
        is_weak = _tricks(suit, hand) < _ENOUGH_TO_CALL
        return Move("pass") if is_weak and "pass" in choices else Move("name", suit=suit)
    if "alone" in choices:
        return Move("alone" if _tricks(trump, hand) >= _ENOUGH_ALONE else "partner")
    if "discard" in choices:
        return Move("discard", (min(choices["discard"].cards, key=partial(power, trump)),))
    return Move("play", (_card(sight, trump, choices["play"].cards),))


def trump_in(sight: Sight) -> Suit | None:
    return Suit.parse(named) if (named := sight.text("trump")) else None


def _tricks(trump: Suit | None, hand: Cards) -> float:
    return sum(
        _TRUMP_TRICKS.get(strength(trump, card), _LOW_TRUMP_TRICKS)
        if suit_of(trump, card) is trump
        else _SIDE_ACE_TRICKS * (card.rank is Rank.ACE)
        for card in hand
    )


def _card(sight: Sight, trump: Suit | None, legal: Cards) -> Card:
    rising, trick = sorted(legal, key=partial(power, trump)), sight.cards("trick")
    if not trick:
        is_maker = any(sight.text("maker", seat) for seat in range(sight.seat % 2, 4, 2))
        if is_maker and strength(trump, rising[-1]) >= LEFT_BOWER:
            return rising[-1]
        plain = [card for card in rising if suit_of(trump, card) is not trump] or rising
        return plain[-1] if plain[-1].rank is Rank.ACE else plain[0]
    winner = sight.zone("trick").played_by[trick.index(best_of(trump, trick))]
    winning = [card for card in rising if best_of(trump, (*trick, card)) is card]
    return winning[0] if winning and (winner - sight.seat) % 2 else rising[0]
