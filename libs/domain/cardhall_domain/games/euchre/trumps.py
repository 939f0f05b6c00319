"""How trumps change the cards: the jack of trumps and the other jack of its colour lead them."""

from functools import partial

from cardhall_domain.cards import ACE_HIGH, Card, Rank, Suit, Variant
from cardhall_domain.rules import Cards
from cardhall_domain.rules.tricks import winning_card

DECK = Variant(ranks=tuple(map(Rank, "9TJQKA"))).cards
LEFT_BOWER, RIGHT_BOWER = 15, 16


def suit_of(trump: Suit | None, card: Card) -> Suit | None:
    is_bower = trump and card.rank is Rank.JACK and card.colour is trump.colour
    return trump if is_bower else card.suit


def strength(trump: Suit | None, card: Card) -> int:
    if card.rank is Rank.JACK and suit_of(trump, card) is trump:
        return RIGHT_BOWER if card.suit is trump else LEFT_BOWER
    return ACE_HIGH.strength(card)


def power(trump: Suit | None, card: Card) -> tuple[bool, int]:
    return suit_of(trump, card) is trump, strength(trump, card)


def best_of(trump: Suit | None, cards: Cards) -> Card:
    return winning_card(cards, trump, partial(suit_of, trump), partial(strength, trump))


def arranged(trump: Suit | None, hand: Cards) -> Cards:
    """By suit, with the trumps last.

    >>> from cardhall_domain.cards import parse_cards
    >>> print(*arranged(Suit.HEARTS, parse_cards("JH JD AH 9S QD")))
    QD 9S AH JD JH
    """
    plain = [card for card in ACE_HIGH.sort(hand) if suit_of(trump, card) is not trump]
    trumps = [card for card in hand if suit_of(trump, card) is trump]
    return (*plain, *sorted(trumps, key=partial(strength, trump)))
