"""The order of a deck that deals the hands that a test wants."""

from collections.abc import Sequence
from itertools import chain

from cardhall_domain.cards import Card, parse_cards
from cardhall_domain.deal import hand_positions
from cardhall_domain.rules import AnyGame, Cards, Setup
from cardhall_domain.table.play import hand_size_of


class StackingError(ValueError):
    """The game's deck cannot deal these cards."""


def stacked_order(
    game: AnyGame, setup: Setup, hands: Sequence[str | Cards] = (), stock: str | Cards = ""
) -> Cards:
    """The order, top first, that gives each seat its entry in `hands` and then turns `stock`.

    The rest of the game's deck fills up short hands, and what is left lies under the stock.
    """
    wanted, turned = [_cards(hand) for hand in hands] or [()] * setup.seats, _cards(stock)
    if len(wanted) != setup.seats:
        raise StackingError(f"There are {len(wanted)} hands for {setup.seats} seats.")
    places = hand_places(game, setup)
    for seat, hand in enumerate(wanted):
        if len(hand) > len(places[seat]):
            raise StackingError(f"Seat {seat} is dealt {len(places[seat])} cards, not {len(hand)}.")
    rest = _less(game.deck(setup), [*chain(*wanted), *turned])
    dealt: dict[int, Card] = {}
    for seat in setup.playing:
        missing = len(places[seat]) - len(wanted[seat])
        if missing > len(rest):
            raise StackingError(f"The deck has too few cards left for seat {seat}'s hand.")
        dealt.update(zip(places[seat], (*wanted[seat], *rest[:missing]), strict=True))
        del rest[:missing]
    return (*(dealt[place] for place in sorted(dealt)), *turned, *rest)


def hand_places(game: AnyGame, setup: Setup) -> list[Sequence[int]]:
    """For every seat, where in the order its hand lies."""
    size = hand_size_of(game, setup)
    return [hand_positions(setup.playing, size, seat) for seat in range(setup.seats)]


def _cards(cards: str | Cards) -> Cards:
    return parse_cards(cards) if isinstance(cards, str) else cards


def _less(deck: Cards, taken: list[Card]) -> list[Card]:
    rest = list(deck)
    for card in taken:
        if card not in rest:
            raise StackingError(
                f"The deck holds {deck.count(card)} of {card}, not {taken.count(card)}."
            )
        rest.remove(card)
    return rest
