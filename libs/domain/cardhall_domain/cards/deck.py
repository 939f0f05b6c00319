"""A pile of cards that is drawn from the top."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from threading import RLock
from typing import Final

from cardhall_domain.cards.card import Card, CardError, parse_cards
from cardhall_domain.cards.shuffle import RandomSource, shuffled

_CUT_CARD = "|"


class NotEnoughCardsError(ValueError):
    """The deck is too small for what was asked. No card has left it."""


class Deck:
    """Cards, top first, with an optional cut card above the last `behind_cut` of them.

    Each method is atomic.

    >>> deck = Deck(parse_cards("QS 5D 9C"))
    >>> print(deck.pop(), len(deck), *deck)
    QS 2 5D 9C
    """

    def __init__(self, cards: Iterable[Card], *, behind_cut: int | None = None) -> None:
        # The top is the end of the list, where removing a card moves no other.
        self._bottom_first = list(cards)[::-1]
        if behind_cut is not None and not 0 <= behind_cut <= len(self._bottom_first):
            raise ValueError(
                f"A cut card cannot have {behind_cut} of {len(self._bottom_first)} cards behind it."
            )
        self._behind_cut = behind_cut
        self.lock: Final = RLock()

    def __len__(self) -> int:
        with self.lock:
            return len(self._bottom_first)

    def __iter__(self) -> Iterator[Card]:
        """Go through the cards as they are now, from the top, without drawing any."""
        with self.lock:
            return iter(self._bottom_first[::-1])

    def __repr__(self) -> str:
        # The order is a secret, and a repr ends up in logs and tracebacks.
        return f"<Deck of {len(self)}>"

    @property
    def cut_card_reached(self) -> bool:
        """Whether every card above the cut card is gone, so that it is time for a new shoe."""
        return self._behind_cut is not None and len(self) <= self._behind_cut

    def pop(self) -> Card:
        """Draw the top card, in constant time."""
        with self.lock:
            if not self._bottom_first:
                raise NotEnoughCardsError("The deck is empty.")
            return self._bottom_first.pop()

    def shuffle(self, source: RandomSource) -> None:
        """Shuffle the cards that are left. If the source fails, their order stays as it was."""
        with self.lock:
            self._bottom_first = list(reversed(shuffled(self, source)))

    def save(self) -> str:
        """Write the order down, top first, with a bar for the cut card.

        >>> Deck(parse_cards("QS 5D 9C"), behind_cut=1).save()
        'QS 5D | 9C'
        """
        words = [card.code for card in self]
        if self._behind_cut is not None:
            words.insert(max(0, len(words) - self._behind_cut), _CUT_CARD)
        return " ".join(words)

    @classmethod
    def restore(cls, saved: str) -> Deck:
        """Rebuild the deck that `save` wrote down."""
        above, cut, below = saved.partition(_CUT_CARD)
        if _CUT_CARD in below:
            raise CardError("A deck has at most one cut card.")
        behind = parse_cards(below)
        return cls(parse_cards(above) + behind, behind_cut=len(behind) if cut else None)
