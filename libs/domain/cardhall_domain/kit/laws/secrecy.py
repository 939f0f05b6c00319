"""The law of secrecy: swap two cards that a seat has not seen, and its view stays the same.

A twin of the round is dealt with the two cards swapped, and gets the same moves. The views are
compared after each, until the rules may rightly tell the rounds apart:

- a move is not legal in the twin, or other seats are to act;
- the game shows the seat one of the swapped cards, or other cards than in the twin;
- a happening with one of the game's `revealing_verbs` differs;
- the round is over, which reveals the deck. With private hands only its scores are revealed,
  so the last views are compared too if the scores agree.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, zip_longest
from typing import NamedTuple

from cardhall_domain.cards import Card, RandomSource, SeededRandom, shuffled
from cardhall_domain.deal import deck_hash, hand_positions
from cardhall_domain.kit.laws.breach import BrokenLaw, Law, Tally, blaming
from cardhall_domain.kit.laws.replay import PlayedRound, played_rounds
from cardhall_domain.kit.scene import Scene
from cardhall_domain.notation import write_move
from cardhall_domain.rules import Cards, Choice, Fact, Move, Sight
from cardhall_domain.table import Impossible, Table, evolve, sight_of
from cardhall_domain.table.events import Acted, Event
from cardhall_domain.table.legality import objection_to
from cardhall_domain.table.play import is_played_out, open_round
from cardhall_domain.table.state import Deal
from cardhall_domain.table.views import offer_to

_LASTING_SWAPS = 4


class _Swap(NamedTuple):
    """Two places in the dealt order, and the cards that lay there."""

    places: tuple[int, int]
    cards: tuple[Card, Card]

    def of_order(self, order: Cards) -> Cards:
        swapped = dict(zip(self.places, reversed(self.cards), strict=True))
        return tuple(swapped.get(place, card) for place, card in enumerate(order))

    def of_move(self, move: Move) -> Move:
        other = dict(zip(self.cards, reversed(self.cards), strict=True))
        cards, *groups = (tuple(other.get(c, c) for c in row) for row in (move.cards, *move.groups))
        return move._replace(cards=cards, groups=tuple(groups)).normalised()


def check_secrecy(scene: Scene, tally: Tally) -> None:
    for round in played_rounds(scene):
        chance = SeededRandom(f"{scene.seed} {round.dealt.dealer}")
        playing = open_round(round.dealt).deal.playing
        seat, tables = playing[chance.below(len(playing))], round.tables
        sights = [sight_of(table, seat) for table in tables]
        for swap in _swaps(round, sights, chance):
            doing = f"With {swap.cards[0]} and {swap.cards[1]} swapped in the deal"
            with blaming(Law.RUNS, f"{doing}, play"):
                twins = _twins(round, swap, seat)
                for table, sight, twin in zip(tables, sights, twins, strict=False):
                    twin_sight = sight_of(twin, seat)
                    if _rightly_differ(table, twin) or _is_shown(sight, twin_sight, swap):
                        break
                    if _is_revealed(sight, twin_sight, scene.game.revealing_verbs):
                        break
                    tally.views_compared += 1
                    if found := _change(sight, twin_sight) or _reply(table, twin, seat, swap):
                        sentence = f"{doing}, both unseen by seat {seat}, {found}."
                        raise BrokenLaw(Law.SECRECY, sentence)


def _swaps(round: PlayedRound, sights: list[Sight], chance: RandomSource) -> list[_Swap]:
    """Pairs that take in every card unseen at the deal, and some that the seat sees last."""
    deal = open_round(round.dealt).deal
    order, seen = deal.order, _seen_at_once(deal, sights[0])
    places = [at for at in shuffled(range(len(order)), chance) if at not in seen]
    first_seen: dict[Card, int] = {}
    for step, sight in enumerate(sights):
        for card in _faces(sight):
            first_seen.setdefault(card, step)
    lasting = sorted(places, key=lambda at: -first_seen.get(order[at], len(sights)))
    pairs = [
        *zip(places[::2], places[1::2] + places[:1], strict=False),
        *pairwise(lasting[: _LASTING_SWAPS + 1]),
    ]
    swaps = (_Swap(pair, (order[pair[0]], order[pair[1]])) for pair in pairs)
    return [swap for swap in swaps if swap.cards[0] is not swap.cards[1]]


def _seen_at_once(deal: Deal, sight: Sight) -> set[int]:
    """The places of the dealt cards that lie face up among their own seat's zones."""
    order, seen = deal.order, set()
    for seat in deal.playing:
        shown = {card for zone in sight.zones if zone.seat == seat for card in zone.cards}
        seen |= {
            at for at in hand_positions(deal.playing, deal.hand_size, seat) if order[at] in shown
        }
    return seen


def _twins(round: PlayedRound, swap: _Swap, seat: int) -> Iterator[Table]:
    order = swap.of_order(round.deal.order)
    deal = replace(round.deal, order=order, deck_hash=deck_hash(round.deal.secret, order))
    twin = evolve(round.before._replace(terms=round.before.terms._replace(test=True)), deal)
    yield twin
    for event, _ in round.steps:
        try:
            twin = evolve(twin, _for_twin(event, twin, swap, seat))
        except Impossible:
            return
        yield twin


def _for_twin(event: Event, twin: Table, swap: _Swap, seat: int) -> Event:
    """Another seat's face-down move takes the swapped cards, if it can."""
    if not isinstance(event, Acted) or event.seat == seat:
        return event
    turn = offer_to(twin, event.seat) if event.offer else twin.turn_of(event.seat)
    move = swap.of_move(event.move)
    if move.verb in twin.terms.game.open_verbs or not turn or objection_to(twin, turn, move):
        return event
    return replace(event, move=move)


def _rightly_differ(table: Table, twin: Table) -> bool:
    if [turn.seat for turn in table.turns] != [turn.seat for turn in twin.turns]:
        return True
    if not is_played_out(table) and not is_played_out(twin):
        return False
    game = table.terms.game
    outcomes = [game.outcome(open_round(each).state) for each in (table, twin)]
    return not game.private_hands or outcomes[0] != outcomes[1]


def _is_shown(sight: Sight, twin: Sight, swap: _Swap) -> bool:
    """Goes by where the faces lie, because a shoe holds copies that were not swapped."""
    if sight.zones == twin.zones and sight.history == twin.history:
        return False
    if _sightings(sight, swap) != _sightings(twin, swap):
        return True
    return Counter(_faces(sight)) != Counter(_faces(twin))


def _is_revealed(sight: Sight, twin: Sight, revealing_verbs: frozenset[str]) -> bool:
    if not revealing_verbs or sight.history == twin.history:
        return False
    first = next(pair for pair in zip_longest(sight.history, twin.history) if pair[0] != pair[1])
    return any(told and told.verb in revealing_verbs for told in first)


def _rows(sight: Sight) -> list[tuple[Card | None, ...]]:
    return [zone.cards for zone in sight.zones] + [each.cards for each in sight.history]


def _faces(sight: Sight) -> list[Card]:
    return [card for row in _rows(sight) for card in row if card]


def _sightings(sight: Sight, swap: _Swap) -> list[tuple[object, ...]]:
    """Being given a card and drawing it are two ways to be shown it, so the verb counts too."""
    names = [(z.name, z.seat) for z in sight.zones] + [(h.verb, h.seat) for h in sight.history]
    rows = enumerate(zip(names, _rows(sight), strict=True))
    return [
        (n, name, at, card)
        for n, (name, row) in rows
        for at, card in enumerate(row)
        if card in swap.cards
    ]


def _change(sight: Sight, twin: Sight) -> str:
    if sight == twin:
        return ""
    pairs = zip_longest(
        *((*s.zones, *s.history, *s.choices, *s.offers, s.prompt, *s.facts) for s in (sight, twin))
    )
    before, after = next(pair for pair in pairs if pair[0] != pair[1])
    return f"its view changes from {_described(before)} to {_described(after)}"


def _described(part: object) -> str:
    if isinstance(part, Fact):
        whose = "" if part.seat is None else f" of seat {part.seat}"
        return f"the fact {part.name!r}{whose} = {part.value!r}"
    return "nothing" if part is None else repr(part)


def _reply(table: Table, twin: Table, seat: int, swap: _Swap) -> str:
    """How the seat could tell the twins apart by a pause or a clock, or by trying illegal moves."""
    if open_round(table).paused_until != open_round(twin).paused_until:
        return "a pause has another length"
    for turn, other in zip(table.turns, twin.turns, strict=True):
        if turn.number != other.number:
            return f"seat {turn.seat} gets a fresh clock only in one deal: define `is_new_decision`"
    for turn in filter(None, (table.turn_of(seat), offer_to(table, seat))):
        probes = (move for each in turn.choices for move in _probes(each, swap, len(table.seats)))
        for move in dict.fromkeys(probes):
            refusals = (objection_to(each, turn, move) for each in (table, twin))
            before, after = (each and f"{each.rule} ({each.sentence})" for each in refusals)
            if before != after:
                return f"the refusal of {write_move(move)!r} changes from {before} to {after}"
    return ""


def _probes(choice: Choice, swap: _Swap, seats: int) -> list[Move]:
    """Moves that ask after the swapped cards, or lie just outside what is offered."""
    move = choice.first()
    probes = [move._replace(cards=(card, *move.cards[1:])) for card in swap.cards]
    if choice.positions:
        probes += (move._replace(positions=(at, *move.positions[1:])) for at in swap.places)
    if choice.judged:
        probes += (move, move._replace(cards=choice.cards[: choice.count], groups=()))
    if choice.words:
        probes += (move._replace(word=word) for card in swap.cards for word in _words_for(card))
    if choice.suits:
        probes += (move._replace(suit=card.suit) for card in swap.cards)
    if choice.amounts:
        probes.append(move._replace(amount=choice.amounts[-1] + 1))
    if choice.targets:  # The seat's own too, whose hand may be hidden from it.
        probes = [probe._replace(target=seat) for probe in probes for seat in range(seats)]
    return [probe.normalised() for probe in probes]


def _words_for(card: Card) -> list[str]:
    if not card.is_standard:
        return card.code.split("-")
    return [card.rank.value.lower(), card.rank.name.lower(), f"{card.rank.name.lower()}s"]
