"""The kinds of play, which beats which, and those that a hand can make."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from cardhall_domain.cards import BLACK_JOKER, RED_JOKER, WITH_JOKERS, Card
from cardhall_domain.rules import Cards, Sight

_HEIGHTS = {card: "3456789TJQKA2X".index(card.rank.value) for card in WITH_JOKERS.cards}
_HEIGHTS[RED_JOKER] += 1
height = _HEIGHTS.__getitem__

ACE, TWO = 11, 12
JOKERS = frozenset(map(height, (BLACK_JOKER, RED_JOKER)))


class Kind(NamedTuple):
    """A body of consecutive ranks, `width` cards of each, and some kickers for each of those."""

    name: str
    width: int
    lengths: range
    kickers: int = 0
    kicker_width: int = 0


_ONE, _AIRPLANE = range(1, 2), range(2, 7)
ROCKET, BOMB = Kind("rocket", 1, range(2, 3)), Kind("bomb", 4, _ONE)
KINDS = (
    ROCKET,
    BOMB,
    Kind("single", 1, _ONE),
    Kind("pair", 2, _ONE),
    Kind("trio", 3, _ONE),
    Kind("chain", 1, range(5, 13)),
    Kind("chain of pairs", 2, range(3, 11)),
    Kind("airplane", 3, _AIRPLANE),
    Kind("trio with a single", 3, _ONE, 1, 1),
    Kind("trio with a pair", 3, _ONE, 1, 2),
    Kind("airplane with singles", 3, _AIRPLANE, 1, 1),
    Kind("airplane with pairs", 3, _AIRPLANE, 1, 2),
    Kind("four with two singles", 4, _ONE, 2, 1),
    Kind("four with two pairs", 4, _ONE, 2, 2),
)


class Play(NamedTuple):
    kind: Kind
    body: range
    """Its heights."""

    @property
    def explodes(self) -> bool:
        return self.kind in (BOMB, ROCKET)

    def beats(self, other: "Play") -> bool:
        if self.kind == other.kind:
            return len(self.body) == len(other.body) and self.body.start > other.body.start
        return self.explodes and other.kind != ROCKET


def arranged(cards: Iterable[Card]) -> Cards:
    return tuple(sorted(cards, key=lambda card: (height(card), card.code)))


def reading(cards: Cards, options: Mapping[str, str], against: Play | None = None) -> Play | None:
    """What the cards are, if anything, or as what they beat `against`.

    Of several readings it takes the one without kickers, and then the highest.

    >>> from cardhall_domain.cards import parse_cards
    >>> usual = {"kickers": "distinct", "four_with_two": "yes"}
    >>> reading(parse_cards("3C 3D 3H 4C 4D 4S 9H KS"), usual).kind.name
    'airplane with singles'
    """
    fitting = (play for play in _readings(cards, options) if against is None or play.beats(against))
    return next(fitting, None)


def to_beat(sight: Sight) -> Play | None:
    named = sight.text("to beat")
    readings = _readings(sight.cards("last play"), sight.options) if named else ()
    return next((play for play in readings if play.kind.name == named), None)


def plays_in(hand: Cards, options: Mapping[str, str], against: Play | None) -> list[Cards]:
    """One way to make each play that the hand has, with the kickers that it will miss least."""
    held, found = Counter(map(height, hand)), []
    for kind in _kinds(options):
        if against and kind not in (against.kind, BOMB, ROCKET):
            continue
        for body in _bodies(kind, held):
            if against is None or Play(kind, body).beats(against):
                kickers = _cheapest_kickers(kind, body, held, options)
                if kickers is not None:
                    found.append(
                        _cards_for(Counter(dict.fromkeys(body, kind.width)) + kickers, hand)
                    )
    return list(dict.fromkeys(found))


def _kinds(options: Mapping[str, str]) -> Iterator[Kind]:
    return (kind for kind in KINDS if kind.kickers < 2 or options["four_with_two"] == "yes")


def _bodies(kind: Kind, held: Mapping[int, int]) -> Iterator[range]:
    """From the highest down. A chain stops at the ace."""
    if kind == ROCKET:
        yield from [range(min(JOKERS), max(JOKERS) + 1)] if held.keys() >= JOKERS else []
        return
    for low in sorted(held, reverse=True):
        for length in range(1, kind.lengths.stop):
            top = low + length - 1
            if held.get(top, 0) < kind.width or (length > 1 and top > ACE):
                break
            if length in kind.lengths:
                yield range(low, top + 1)


def _readings(cards: Cards, options: Mapping[str, str]) -> Iterator[Play]:
    held = Counter(map(height, cards))
    for kind in _kinds(options):
        for body in _bodies(kind, held):
            size = len(body) * (kind.width + kind.kickers * kind.kicker_width)
            if size == len(cards) and _cheapest_kickers(kind, body, held, options) is not None:
                yield Play(kind, body)


def _cheapest_kickers(
    kind: Kind, body: range, held: Mapping[int, int], options: Mapping[str, str]
) -> Counter[int] | None:
    """None of a rank in the body, and never both jokers. None if there are too few."""
    wanted, kickers = len(body) * kind.kickers * kind.kicker_width, Counter[int]()
    if not wanted:
        return kickers
    most = 3 if kind.kicker_width == 1 and options["kickers"] == "any" else kind.kicker_width
    spare = (each for each in held if each not in body and held[each] >= kind.kicker_width)
    for each in sorted(spare, key=lambda each: (each >= TWO, held[each], each)):
        if not (each in JOKERS and kickers.keys() & JOKERS):
            kickers[each] = min(most, held[each], wanted - kickers.total())
        if kickers.total() == wanted:
            return kickers
    return None


def _cards_for(wanted: Counter[int], hand: Cards) -> Cards:
    alike = (
        [card for card in hand if height(card) == each][:many] for each, many in wanted.items()
    )
    return tuple(card for cards in alike for card in cards)
