"""Swap two cards that a seat has not seen, and no byte that it is sent may change."""

import random
from collections import Counter

import pytest

from cardhall_domain.cards import STANDARD, SeededRandom, shuffled
from cardhall_domain.games import installed_games
from cardhall_domain.games.oh_hell import OhHell, Rule
from cardhall_domain.rules import Fact, Move
from cardhall_domain.table import Phase, decide, sight_of
from cardhall_domain.table import commands as c
from cardhall_runtime.refusals import error_for
from cardhall_wire import encode_views
from tests.support.journal import Journal

SEEDS = 25


def dealt(game, seats, seed, order):
    journal = Journal(game, seats, seed=seed, test=True)
    journal.tick(stacked=order)
    return journal


def sent_to(seat, journal):
    """The seat's view and its change, and its error for every card that it might try."""
    view = encode_views(journal.snapshot).of(seat)
    view.table.deal.ClearField("deck_hash")
    change = encode_views(journal.snapshot, encode_views(journal.snapshots[-2]).cache).change
    sent = [view.SerializeToString(deterministic=True), change]
    for card in STANDARD.cards:
        attempt = c.Act(journal.now, f"p{seat}", view.you.turn, Move("play", (card,)))
        if refusal := decide(journal.table, attempt).refusal:
            sent.append(error_for(refusal).to_status().SerializeToString(deterministic=True))
    return sent


def cards_seen(seat, table):
    sight = sight_of(table, seat)
    return {card for each in (*sight.zones, *sight.history) for card in each.cards}


def compare(game, seed):
    """How many states were compared, and how many of those gave the swap away."""
    chance = random.Random(seed)
    seats = chance.choice(game.seats)
    seat, order = chance.randrange(seats), shuffled(STANDARD.cards, SeededRandom(seed))
    honest = dealt(game, seats, seed, order)
    states, moves, seen = [], [], set()
    for _ in range(chance.randrange(1, 30)):
        if honest.table.phase is not Phase.PLAYING or not honest.table.turns:
            break
        states.append(sent_to(seat, honest))
        seen |= cards_seen(seat, honest.table)
        turn = chance.choice(honest.table.turns)
        move = chance.choice(turn.choices).at_random(honest.chance)
        moves.append((turn, move))
        honest.run(c.Act(honest.now, f"p{turn.seat}", turn.number, move))

    unseen = [card for card in order if card not in seen]
    first, second = (
        chance.choice(unseen[: len(unseen) // 2]),
        chance.choice(unseen[len(unseen) // 2 :]),
    )
    swap = {first: second, second: first}
    twin = dealt(game, seats, seed, tuple(swap.get(card, card) for card in order))
    tally = Counter()
    for expected, (turn, move) in zip(states, moves, strict=True):
        tally.update(compared=1, leaks=sent_to(seat, twin) != expected)
        swapped = move._replace(cards=tuple(swap.get(card, card) for card in move.cards))
        if twin.run(c.Act(twin.now, f"p{turn.seat}", turn.number, swapped)).refusal:
            break  # With the swapped hand that seat must play otherwise, as everyone would see.
    return tally


def tally_of(game):
    return sum((compare(game, seed) for seed in range(SEEDS)), Counter())


@pytest.mark.parametrize("name", ["oh_hell", "holdem"])
def test_nothing_sent_to_a_seat_depends_on_a_card_that_it_has_not_seen(name):
    tally = tally_of(installed_games().find(name))

    assert tally["compared"] > 2 * SEEDS
    assert tally["leaks"] == 0


class TellsOfTheSuitsHeld(OhHell):
    def layout(self, state):
        layout = super().layout(state)
        suits = "".join(card.suit.value for hand in state.hands for card in hand)
        return layout._replace(facts=(*layout.facts, Fact("checksum", sum(suits.encode()[::2]))))


class TellsWhoHoldsACard(OhHell):
    def objection(self, state, seat, move):
        if move.cards[0] in state.hands[seat - 1]:
            return Rule.MUST_FOLLOW_CLUBS
        return super().objection(state, seat, move)


@pytest.mark.parametrize("leaky", [TellsOfTheSuitsHeld(), TellsWhoHoldsACard()])
def test_a_planted_leak_in_a_view_or_an_error_is_caught(leaky):
    assert any(compare(leaky, seed)["leaks"] for seed in range(SEEDS))
