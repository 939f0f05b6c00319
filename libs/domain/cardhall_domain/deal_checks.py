"""What a player's check of a deal takes for granted about a game. A law holds games to it."""

from collections.abc import Collection, Mapping
from typing import TypeVar

from cardhall_domain.rules import NO_CARRY, AnyGame, Cards, Setup

_Card = TypeVar("_Card")


def expected_deck(
    game: AnyGame, options: Mapping[str, str], seats: int, round: int, playing: tuple[int, ...]
) -> Cards:
    """A receipt has no scores, stacks or carry."""
    zeros = (0,) * seats
    return game.deck(Setup(options, seats, round, playing[-1], playing, zeros, zeros, NO_CARRY))


def looks_as_dealt(
    hand: Collection[_Card], size: int, told: Collection[_Card] | None, *, is_untouched: bool
) -> bool:
    """Whether no card can have come into a hand since the deal.

    `told` is the cards in the round's happenings, or None if the view does not reach back to the
    first. A round is untouched until it has had a move, or told the seat something in private.
    """
    return len(hand) == size and (is_untouched or (told is not None and {*hand}.isdisjoint(told)))
