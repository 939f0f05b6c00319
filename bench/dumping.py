"""How often the desk flags planted dumping, and honest play. See bench/README.md.

Every hand and match is played by the real rules, from a seed, so a run gives the same figures.
"""

import argparse
import random
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import combinations

from bench.script import markdown
from cardhall_domain.rules import Move
from cardhall_domain.table import Leaving
from cardhall_domain.table import commands as c
from cardhall_scoring.desk.flags import Contest, counterparties_of
from cardhall_scoring.places import final_places, share_pot
from tests.support.journal import START, UnloggedJournal
from tests.support.styles import (
    at_random,
    bets_and_folds,
    bot,
    calls_down,
    folds_at_the_last,
    plays,
    shoves,
)

STAKE = 1_000
MOVE_MS = 2_000
FIRST_SEED = 1_000
"""The flags' thresholds were chosen on lower ones."""
Pair = tuple[str, str]
Style = Callable[..., Move]
Scene = Callable[["Evening"], set[Pair] | None]
"""It gives the pairs who cheat in it, if any do."""


class Evening:
    """One group's play, on one clock."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.contests: list[Contest] = []
        self._now = START

    def holdem(self, styles: Mapping[str, Style], hands: int) -> None:
        """When somebody has lost their stack, everyone buys in afresh."""
        while hands:
            journal = self._open("holdem", list(styles), {})
            while hands and all(seat.stack for seat in journal.table.seats):
                folded = self._round(journal, styles)
                result, hands = journal.table.last_result, hands - 1
                self._add(journal, dict(zip(styles, result.chips, strict=True)), folded)

    def match(self, players: list[str], leaver: str = "", loser: str = "") -> None:
        """Of Memory, in which `loser` turns cards at random."""
        journal = self._open("memory", players, {})
        styles = {each: at_random if each == loser else bot for each in players}
        plays(journal, styles, lambda table: table.round and table.round.moves >= 2, MOVE_MS)
        if leaver:
            journal.run(c.Leave(journal.now, leaver, Leaving.FORFEIT))
        plays(journal, styles, move_ms=MOVE_MS)
        paid = share_pot(STAKE * len(players), final_places(journal.table), journal.table.terms)
        self._add(journal, {x: paid[seat] - STAKE for seat, x in enumerate(players)}, {leaver})

    def flagged(self) -> set[Pair]:
        """On the page of either player."""
        return {
            _pair(player, each.player_id)
            for player in {x for contest in self.contests for x in contest.changes}
            for each in counterparties_of(player, self.contests)
            if each.flags
        }

    def pairs(self) -> set[Pair]:
        return {_pair(*two) for each in self.contests for two in combinations(each.changes, 2)}

    def _open(self, game: str, players: list[str], options: dict[str, str]) -> UnloggedJournal:
        entrants = [c.Entrant(each, hold=f"hold-{each}") for each in players]
        seed = self.random.getrandbits(48)
        return UnloggedJournal(
            game, len(players), options, seed=seed, entrants=entrants, at=self._now, stake=STAKE
        )

    def _round(self, journal: UnloggedJournal, styles: Mapping[str, Style]) -> set[str]:
        """Those who folded."""
        before = journal.table.last_result
        moves = plays(journal, styles, lambda table: table.last_result is not before, MOVE_MS)
        return {player for player, move in moves if move.verb == "fold"}

    def _add(self, journal: UnloggedJournal, changes: dict[str, int], gave_up: set[str]) -> None:
        table, self._now = journal.table, journal.now
        played = table.terms.table_id, table.round_number, journal.now
        self.contests.append(Contest(*played, STAKE, changes, gave_up))


def _pair(one: str, other: str) -> Pair:
    return min(one, other), max(one, other)


def honest_holdem(seats: int, hands: int, style: Style, evening: Evening) -> None:
    evening.holdem({f"p{seat}": style for seat in range(seats)}, hands)


def honest_matches(evening: Evening) -> None:
    """A regular meets eight others, and somebody walks out of one match in ten."""
    for _ in range(40):
        players = ["regular", f"p{evening.random.randrange(8)}"]
        evening.match(players, evening.random.choice(players) * (evening.random.random() < 0.1))


def five_guests(dump: Callable[[Evening, str], None], evening: Evening) -> set[Pair]:
    for number in range(5):
        dump(evening, f"guest{number}")
    return {_pair("boss", f"guest{number}") for number in range(5)}


def one_friend(dump: Callable[[Evening, str], None], times: int, evening: Evening) -> set[Pair]:
    for _ in range(times):
        dump(evening, "friend")
    return {_pair("boss", "friend")}


def forfeits(evening: Evening, giver: str) -> None:
    evening.match(["boss", giver], leaver=giver)


def loses_a_match(evening: Evening, giver: str) -> None:
    evening.match(["boss", giver], loser=giver)


def folds_a_stack(evening: Evening, giver: str) -> None:
    evening.holdem({"boss": calls_down, giver: folds_at_the_last}, 1)


def trickles(evening: Evening, giver: str) -> None:
    """At a table with two honest bots, for one hand in two."""
    for style in (bets_and_folds, bot):
        boss = bot if style is bot else calls_down
        evening.holdem({"boss": boss, "p1": bot, giver: style, "p2": bot}, 1)


def all_ins_at_once(evening: Evening, giver: str) -> None:
    """The hands that the guest wins are part of it."""
    while True:
        evening.holdem({"boss": calls_down, giver: shoves}, 1)
        if evening.contests[-1].changes[giver] < 0:
            return


HONEST: dict[str, Scene] = {
    "Hold'em bots, six seats, 200 hands": partial(honest_holdem, 6, 200, bot),
    "Hold'em bots, two seats, 300 hands": partial(honest_holdem, 2, 300, bot),
    "Memory bots, 40 matches, one in ten forfeited": honest_matches,
    "Hold'em at random, six seats, 100 hands": partial(honest_holdem, 6, 100, at_random),
}
PLANTED: dict[str, Scene] = {
    "Five guests each forfeit a match": partial(five_guests, forfeits),
    "Five guests each bet a stack and fold": partial(five_guests, folds_a_stack),
    "Five guests each go all in until they lose": partial(five_guests, all_ins_at_once),
    "One friend forfeits 3 matches": partial(one_friend, forfeits, 3),
    "One friend bets a stack and folds, 3 times": partial(one_friend, folds_a_stack, 3),
    "One friend plays 20 matches to lose": partial(one_friend, loses_a_match, 20),
    "One friend raises and folds in half of 200 hands": partial(one_friend, trickles, 100),
    "One friend forfeits 1 match": partial(one_friend, forfeits, 1),
}


def measured(scene: Scene, groups: int) -> tuple[int, int]:
    """How many pairs were flagged, of the planted ones or else of all who met."""
    flagged = pairs = 0
    for seed in range(groups):
        evening = Evening(FIRST_SEED + seed)
        counted = scene(evening) or evening.pairs()
        flagged, pairs = flagged + len(counted & evening.flagged()), pairs + len(counted)
    return flagged, pairs


def rows(groups: int) -> Iterator[tuple[str, str, str, str]]:
    for kind, scenes in (("Honest", HONEST), ("Planted", PLANTED)):
        for name, scene in scenes.items():
            flagged, pairs = measured(scene, groups)
            yield kind, name, f"{flagged:,} of {pairs:,}", f"{flagged / pairs:.1%}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, default=40, help="How often each scene is played.")
    print(markdown(["Play", "Scene", "Pairs flagged", "Rate"], rows(parser.parse_args().groups)))
