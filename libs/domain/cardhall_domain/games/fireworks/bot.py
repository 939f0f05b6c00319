"""A Fireworks bot.

It reads a hint as "play the newest card that this touches for the first time", unless that card
cannot be playable, and gives hints that mean the same. It discards its oldest card with no hint.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from cardhall_domain.cards import Card
from cardhall_domain.games.fireworks.cards import (
    COLOURS,
    DECK,
    HIGHEST,
    MOST_HINTS,
    colour_of,
    is_touched,
    number_of,
)
from cardhall_domain.rules import Move, Sight

_KINDS = frozenset(DECK)


@dataclass
class _Belief:
    """What everyone knows that a card's holder has been told."""

    could_be: frozenset[Card] = _KINDS
    is_hinted: bool = False
    meant: frozenset[Card] = frozenset()
    """The playable cards that a hint pointed it out as."""


def move(sight: Sight) -> Move:
    beliefs = _beliefs(sight)
    heights = {colour: sight.zone(colour).size for colour in COLOURS}
    playable = _playable(heights)
    seen = Counter(card for zone in sight.zones for card in zone.cards if card)
    unseen = set(Counter(DECK) - seen)
    own = list(enumerate(beliefs[sight.seat]))
    for place, belief in own:
        can_guess = sight.number("fuses") > 1 and belief.meant & unseen
        if (belief.meant if can_guess else belief.could_be) & unseen <= playable:
            return Move("play", positions=(place,))
    if sight.number("hints") and (hint := _useful_hint(sight, beliefs, playable)):
        return hint
    if sight.number("hints") == MOST_HINTS:
        return min(_hints(sight), key=lambda hint: _misleads(sight, beliefs, playable, hint))
    spent = {card for card in _KINDS if number_of(card) <= heights[colour_of(card)]}
    place, _ = min(
        own, key=lambda each: (not each[1].could_be & unseen <= spent, each[1].is_hinted)
    )
    return Move("discard", positions=(place,))


def _playable(heights: dict[str, int]) -> frozenset[Card]:
    return frozenset(card for card in _KINDS if number_of(card) == heights[colour_of(card)] + 1)


def _beliefs(sight: Sight) -> list[list[_Belief]]:
    size = max(sight.zone("hand", seat).places for seat in range(sight.seats))
    beliefs = [[_Belief() for _ in range(size)] for _ in range(sight.seats)]
    heights = dict.fromkeys(COLOURS, 0)
    for told in sight.history:
        if told.target is not None:
            hand = beliefs[told.target]
            focus, touched = _focus(hand, told.positions), _touched_by(told.word)
            for place, belief in enumerate(hand):
                is_in = place in told.positions
                belief.could_be = belief.could_be & touched if is_in else belief.could_be - touched
                belief.meant &= belief.could_be
                belief.is_hinted |= is_in
            hand[focus].meant = hand[focus].could_be & _playable(heights)
        elif told.seat is not None and told.positions:
            del beliefs[told.seat][told.positions[0]]
            heights[colour_of(told.cards[0])] += told.verb == "played"
        elif told.seat is not None and told.verb == "drew":
            beliefs[told.seat].append(_Belief())
    return beliefs


def _touched_by(hint: str) -> frozenset[Card]:
    return frozenset(card for card in _KINDS if is_touched(card, hint))


def _focus(hand: list[_Belief], places: tuple[int, ...]) -> int:
    return max(places, key=lambda place: (not hand[place].is_hinted, place))


def _hints(sight: Sight) -> Iterator[Move]:
    """Those for the next seat first."""
    for choice in sight.choices:
        yield from (Move("hint", target=choice.targets[0], word=word) for word in choice.words)


def _pointed_out(
    sight: Sight, beliefs: list[list[_Belief]], hint: Move
) -> tuple[Card, frozenset[Card]]:
    """The card that a hint is about, and what its holder would then know it to be among."""
    cards, hand = sight.cards("hand", hint.target), beliefs[hint.target or 0]
    focus = _focus(hand, tuple(n for n, card in enumerate(cards) if is_touched(card, hint.word)))
    return cards[focus], hand[focus].could_be & _touched_by(hint.word)


def _misleads(
    sight: Sight, beliefs: list[list[_Belief]], playable: frozenset[Card], hint: Move
) -> bool:
    card, could_be = _pointed_out(sight, beliefs, hint)
    return card not in playable and bool(could_be & playable)


def _useful_hint(
    sight: Sight, beliefs: list[list[_Belief]], playable: frozenset[Card]
) -> Move | None:
    """One that gets a card played or, failing that, saves a five from being discarded."""
    others = [seat for seat in range(sight.seats) if seat != sight.seat]
    held = (zip(sight.cards("hand", seat), beliefs[seat], strict=True) for seat in others)
    coming = {
        card
        for hand in held
        for card, belief in hand
        if (belief.meant or belief.could_be) <= playable
    }
    for hint in _hints(sight):
        card, _ = _pointed_out(sight, beliefs, hint)
        if card in playable - coming:
            return hint
    for hint in _hints(sight):
        hand = zip(sight.cards("hand", hint.target), beliefs[hint.target or 0], strict=True)
        at_risk = [card for card, belief in hand if not belief.is_hinted][:1]
        saves = hint.word == str(HIGHEST) and HIGHEST in map(number_of, at_risk)
        if saves and not _misleads(sight, beliefs, playable, hint):
            return hint
    return None
