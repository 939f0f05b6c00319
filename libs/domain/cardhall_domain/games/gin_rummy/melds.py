"""Melds, deadwood and lay-offs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple, TypeAlias

from cardhall_domain.cards import ACE_LOW, Card
from cardhall_domain.rules import Cards

Melds: TypeAlias = tuple[Cards, ...]

SHORTEST_MELD = 3
MOST_DEADWOOD_TO_KNOCK = 10


class Split(NamedTuple):
    """A hand as melds and the cards left over."""

    melds: Melds
    loose: Cards


def value(card: Card) -> int:
    return min(10, ACE_LOW.strength(card))


def deadwood(cards: Iterable[Card]) -> int:
    return sum(map(value, cards))


def less(cards: Cards, taken: Cards) -> Cards:
    return tuple([card for card in cards if card not in taken])


def is_set(cards: Cards) -> bool:
    return len({card.rank for card in cards}) == 1


def is_run(cards: Cards) -> bool:
    ranks = [*map(ACE_LOW.strength, cards)]
    return len({card.suit for card in cards}) == 1 and max(ranks) - min(ranks) == len(cards) - 1


def is_meld(cards: Cards) -> bool:
    """
    >>> from cardhall_domain.cards import parse_cards
    >>> [is_meld(parse_cards(cards)) for cards in ("7C 7D 7S", "AH 2H 3H", "QS KS AS", "4D 5D")]
    [True, True, False, False]
    """
    return len(cards) >= SHORTEST_MELD and (is_set(cards) or is_run(cards))


@lru_cache(maxsize=64)
def splits(hand: Cards) -> tuple[Split, ...]:
    """Every way to meld some of a hand, from the least deadwood to the most."""
    hand = ACE_LOW.sort(hand)
    found = [Split((), hand)]
    for meld in _melds_in(hand):
        found += [
            Split((*melds, meld), less(loose, meld))
            for melds, loose in found
            if all(card in loose for card in meld)
        ]
    return tuple(sorted(found, key=lambda split: (deadwood(split.loose), len(split.melds))))


def arranged(hand: Cards) -> Cards:
    """The best melds, and then the rest by rank."""
    melds, loose = splits(hand)[0]
    return (*sum(melds, ()), *sorted(loose, key=ACE_LOW.strength))


def best_discard(hand: Cards, allowed: Cards) -> tuple[Card, Split]:
    """The discard that leaves the least deadwood, and the hand without it."""
    ways = (
        (max(spare, key=ACE_LOW.strength), split)
        for split in splits(hand)
        if (spare := [card for card in split.loose if card in allowed])
    )
    card, split = min(ways, key=lambda way: deadwood(way[1].loose) - value(way[0]))
    return card, Split(split.melds, less(split.loose, (card,)))


def laid_off(cards: Cards, melds: Sequence[Cards]) -> tuple[Melds, Cards]:
    """The melds with every card added that fits, and those that do not. Runs come first."""
    grown, left = list(melds), list(cards)
    for fits in (is_run, is_set):
        while spot := _spot_for(left, grown, fits):
            card, number = spot
            grown[number] = ACE_LOW.sort((*grown[number], card))
            left.remove(card)
    return tuple(grown), tuple(left)


def best_answer(hand: Cards, open_melds: Melds) -> tuple[Cards, Melds]:
    """The lay-offs and melds that leave a defender the least deadwood."""
    ways = ((split, laid_off(split.loose, open_melds)[1]) for split in splits(hand))
    split, left = min(ways, key=lambda way: deadwood(way[1]))
    return less(split.loose, left), split.melds


def _spot_for(
    cards: list[Card], melds: list[Cards], fits: Callable[[Cards], bool]
) -> tuple[Card, int] | None:
    spots = ((card, n) for card in cards for n, meld in enumerate(melds) if fits((*meld, card)))
    return next(spots, None)


def _melds_in(hand: Cards) -> Iterator[Cards]:
    """`hand` is sorted by suit, so a run's cards are next to each other."""
    for start in range(len(hand)):
        for end in range(start + SHORTEST_MELD, len(hand) + 1):
            if not is_run(hand[start:end]):
                break
            yield hand[start:end]
    for rank in dict.fromkeys(card.rank for card in hand):
        alike = [card for card in hand if card.rank is rank]
        for size in range(SHORTEST_MELD, len(alike) + 1):
            yield from combinations(alike, size)
