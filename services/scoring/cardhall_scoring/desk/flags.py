"""Which players pass chips one way far beyond chance. No I/O. bench/dumping.py measures it."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from cardhall.v1.desk_pb2 import Counterparty

ONE_WAY_DEVIATIONS = 3.5
"""Thirteen equal wins in a row reach it."""
LARGE_SHARE = 0.8
"""Of the table's stake. Only a loss this large can be a surrender, or part of a ring."""

# Honest players are taken to give up at most this share of their large losses and wins.
_HONEST_SURRENDERS = 0.1
_PAIR_CHANCE = 1.1e-3  # Three of three.
_RING_CHANCE = 2e-5  # Five of five. It is lower because a player has many hours to be lucky in.
_RING_MS = 3_600_000
_RUSH_MS = 60_000
_RUSH_PLAYERS = 5
_MOST_COMPARED = 50


class Contest(NamedTuple):
    """A round at a cash table, or a staked match."""

    table_id: str
    round: int
    at: int
    stake: int
    changes: Mapping[str, int]
    """What each player won or lost."""
    gave_up: Collection[str]
    """Those who forfeited or folded."""


class Transfer(NamedTuple):
    contest: Contest
    other: str
    chips: int
    """Negative if they went to the other."""
    is_large: bool
    is_surrender: bool


def transfers_of(player_id: str, contest: Contest) -> Iterator[Transfer]:
    """Results do not say who won which side pot, so each loss is shared among all the winners."""
    changes = contest.changes
    own, all_won = changes.get(player_id, 0), sum(each for each in changes.values() if each > 0)
    shared, others = 0, 0
    for other, theirs in changes.items():
        if own * theirs < 0:
            loser = player_id if own < 0 else other
            is_large = -changes[loser] >= LARGE_SHARE * contest.stake
            # Rounded as a running sum, so that the parts add up to the player's own result.
            others += abs(theirs)
            part = abs(own) * others // all_won - shared
            shared += part
            if part:
                is_surrender = is_large and loser in contest.gave_up
                yield Transfer(contest, other, part if own > 0 else -part, is_large, is_surrender)


def counterparties_of(player_id: str, contests: Iterable[Contest]) -> list[Counterparty]:
    """The flagged first, and then by the size of the net sum."""
    in_order = sorted(contests, key=lambda each: each.at)
    transfers = [each for contest in in_order for each in transfers_of(player_id, contest)]
    large = [each for each in transfers if each.is_large]
    ring = _surrendering_together(large) | _losing_in_a_rush(large)
    pairs = defaultdict[str, list[Transfer]](list)
    for each in transfers:
        pairs[each.other].append(each)
    found = [_counterparty(pair, is_in_ring=other in ring) for other, pair in pairs.items()]
    return sorted(found, key=lambda x: (not x.flags, -abs(x.won - x.lost), x.player_id))


def _counterparty(pair: Sequence[Transfer], *, is_in_ring: bool) -> Counterparty:
    largest = max(pair, key=lambda each: abs(each.chips))
    raised = {
        Counterparty.FLAG_ONE_WAY: _is_one_way(pair),
        Counterparty.FLAG_SURRENDERS: _keeps_surrendering(pair),
        Counterparty.FLAG_RING: is_in_ring,
    }
    return Counterparty(
        player_id=largest.other,
        won=sum(each.chips for each in pair if each.chips > 0),
        lost=sum(-each.chips for each in pair if each.chips < 0),
        transfers=len(pair),
        surrenders=sum(each.is_surrender for each in pair),
        flags=[flag for flag, is_raised in raised.items() if is_raised],
        table_id=largest.contest.table_id,
        round=largest.contest.round,
    )


def _is_one_way(pair: Sequence[Transfer]) -> bool:
    """If each transfer could as well have gone the other way, `deviation` is that of their sum.

    A cautious player gives up many blinds in a row, so the sum must also be large.
    """
    net, deviation = sum(x.chips for x in pair), math.hypot(*(x.chips for x in pair))
    least = LARGE_SHARE * min(each.contest.stake for each in pair)
    return abs(net) >= max(ONE_WAY_DEVIATIONS * deviation, least)


def _keeps_surrendering(pair: Sequence[Transfer]) -> bool:
    net, large = sum(each.chips for each in pair), [each for each in pair if each.is_large]
    for start in range(len(large)):
        run, given = large[start : start + _MOST_COMPARED], 0
        for count, each in enumerate(run, 1):
            given += each.is_surrender and each.chips * net > 0
            # A longer history has more runs in which to be unlucky.
            if given and _chance_of(given, count) * (len(large) - count + 1) <= _PAIR_CHANCE:
                return True
    return False


def _surrendering_together(large: Sequence[Transfer]) -> set[str]:
    found = set[str]()
    for run in _runs(large, _RING_MS):
        givers = set[str]()
        for count, each in enumerate(run, 1):
            if each.is_surrender and each.chips > 0:
                givers.add(each.other)
                if _chance_of(len(givers), count) <= _RING_CHANCE:
                    found |= givers
    return found


def _losing_in_a_rush(large: Sequence[Transfer]) -> set[str]:
    """Each in a contest of their own, with no loss between, however the stakes were lost."""
    found = set[str]()
    for run in _runs(large, _RUSH_MS):
        givers, contests = set[str](), set[tuple[str, int]]()
        for each in run:
            if each.chips < 0:
                break
            givers.add(each.other)
            contests.add((each.contest.table_id, each.contest.round))
        if min(len(givers), len(contests)) >= _RUSH_PLAYERS:
            found |= givers
    return found


def _runs(large: Sequence[Transfer], length_ms: int) -> Iterator[list[Transfer]]:
    """From each win on, what happened within that time."""
    for start, first in enumerate(large):
        if first.chips > 0:
            following = large[start : start + _MOST_COMPARED]
            yield [each for each in following if each.contest.at - first.contest.at <= length_ms]


@cache
def _chance_of(surrenders: int, count: int) -> float:
    """That honest players give up at least this often."""
    p = _HONEST_SURRENDERS
    tail = range(surrenders, count + 1)
    return sum(math.comb(count, k) * p**k * (1 - p) ** (count - k) for k in tail)
