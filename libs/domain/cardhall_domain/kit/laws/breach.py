"""The laws by name, and what a check of them reports."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum

from cardhall_domain.table import Impossible


class Law(Enum):
    RUNS = "The rules raise no error in legal play."
    REPLAY = "Replaying the events gives exactly the live table."
    TYPES = "The rules keep to the types that `Game` declares."
    CARDS = "Every card of the deck lies in exactly one zone."
    CHOICES = "The choices offered are exactly the moves accepted."
    WORDING = "Verbs and words can be typed, and all that is named can be shown."
    PROXIES = "Default moves and bots' moves are legal."
    OPEN_VERBS = "An open move is wholly public in its first happening."
    PRIVATE_HANDS = "With private hands, a seat sees a card only if dealt it or shown it."
    DEAL_PROOF = "A player's own check of an honest deal finds no mismatch."
    CHIPS = "Chips sum to zero, and nobody loses more than their stack."
    SECRECY = "Nothing unseen changes a seat's view."
    ENDS = "Default moves finish a round, and play finishes a match."


class BrokenLaw(AssertionError):
    """`scene` is Python that breaks the law again, where a search has found some."""

    def __init__(self, law: Law, sentence: str, scene: str = "") -> None:
        super().__init__("\n\n".join(filter(None, [f"Broken: {law.value}\n{sentence}", scene])))
        self.law = law
        self.sentence = sentence
        self.scene = scene


@dataclass
class Tally:
    """How much was checked. A law that was never put to the test shows as a zero."""

    matches: int = 0
    rounds: int = 0
    moves: int = 0
    offers_tried: int = 0
    refusals_tried: int = 0
    views_compared: int = 0
    default_moves: int = 0


@contextmanager
def blaming(law: Law, doing: str) -> Iterator[None]:
    """Report an error in a game's code as a broken law."""
    try:
        yield
    except BrokenLaw:
        raise
    except Impossible as error:
        # The engine guards the chips itself, so its complaint is the check of that law.
        about_chips = "chips" in str(error) or "its stack" in str(error)
        raise BrokenLaw(Law.CHIPS if about_chips else law, f"{doing}: {error}.") from error
    except Exception as error:
        raise BrokenLaw(law, f"{doing} raised {error!r}.") from error
