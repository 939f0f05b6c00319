"""A Dou Dizhu bot: it makes the play that leaves it the fewest turns from going out."""

from collections import Counter
from collections.abc import Mapping

from cardhall_domain.games.dou_dizhu.plays import ACE, JOKERS, TWO, Play, height, plays_in, to_beat
from cardhall_domain.rules import Cards, Move, Sight

_FEW_CARDS = 4
_STRENGTH_FOR_BIDS = (6, 8, 10)
_CHAINS = ((1, 5), (2, 3), (3, 2))
"""The width of each kind of chain, and its least length."""


def move(sight: Sight) -> Move:
    hand, against = sight.cards("hand", sight.seat), to_beat(sight)
    choice = sight.choices[-1]
    if choice.amounts:
        worth = sum(_strength(hand) >= needed for needed in _STRENGTH_FOR_BIDS)
        return Move("bid", amount=worth) if worth in choice.amounts else Move("pass")
    if choice.verb == "pass":
        return Move("pass")
    plays = best_first(hand, sight.options, against)
    landlord = next(seat for seat in range(sight.seats) if sight.text("role", seat) == "landlord")
    rivals = [n for n in range(sight.seats) if (n == landlord) != (sight.seat == landlord)]
    fewest = min(sight.zone("hand", seat).size for seat in rivals)
    if against is None:
        # A rival on their last card would go out on a low single.
        safe = [cards for cards in plays if len(cards) > 1] or [hand[-1:]]
        return Move("play", (safe if fewest == 1 else plays)[0])
    rest = _turns(hand, plays[0])
    is_urgent = fewest <= _FEW_CARDS or rest <= 1
    is_cheap = rest <= _turns(hand, ()) and not _explodes(plays[0])
    is_rivals = sight.zone("last play").played_by[0] in rivals
    is_low = height(plays[0][0]) < ACE and rest < _turns(hand, ())
    wants_to = not rest or ((is_urgent or is_cheap) if is_rivals else (is_cheap and is_low))
    return Move("play", plays[0]) if wants_to else Move("pass")


def best_first(hand: Cards, options: Mapping[str, str], against: Play | None) -> list[Cards]:
    def cost(cards: Cards) -> tuple[bool, int, int]:
        turns = _turns(hand, cards)
        return turns > 1 and _explodes(cards), turns, height(cards[0])

    return sorted(plays_in(hand, options, against), key=cost)


def _explodes(cards: Cards) -> bool:
    heights = set(map(height, cards))
    return heights == JOKERS or (len(cards), len(heights)) == (4, 1)


def _strength(hand: Cards) -> int:
    held = Counter(map(height, hand))
    bombs = sum(many == 4 for many in held.values())
    return 3 * sum(held[joker] for joker in JOKERS) + 2 * held[TWO] + held[ACE] // 2 + 4 * bombs


def _turns(hand: Cards, played: Cards) -> int:
    """About how many leads the rest of the hand needs, with or without its longest chain."""
    held = [0] * (max(JOKERS) + 1)
    for card in hand:
        held[height(card)] += card not in played
    counts = [_sets(held)]
    for width, least in _CHAINS:
        has_enough = "".join("x" if many >= width else " " for many in held[: ACE + 1])
        if len(longest := max(has_enough.split(" "), key=len)) >= least:
            start = has_enough.index(longest)
            chain = range(start, start + len(longest))
            counts.append(1 + _sets([many - width * (n in chain) for n, many in enumerate(held)]))
    return min(counts)


def _sets(held: list[int]) -> int:
    """Each trio takes a single or a pair along."""
    has_rocket = all(held[joker] for joker in JOKERS)
    small, trios = held.count(1) + held.count(2) - 2 * has_rocket, held.count(3)
    return max(small, trios) + held.count(4) + has_rocket
