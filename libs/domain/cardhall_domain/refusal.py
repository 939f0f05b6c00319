"""How the domain says no."""

from enum import StrEnum, auto


class Reason(StrEnum):
    """Why a command was refused. The names are part of the API."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name

    UNKNOWN_GAME = auto()
    BAD_OPTION = auto()
    BAD_SEATS = auto()
    BAD_TIMING = auto()
    BAD_STAKE = auto()
    BAD_TAG = auto()
    BAD_ENTROPY = auto()
    BAD_CARD = auto()
    BAD_MOVE = auto()
    BAD_EMOTE = auto()
    NOT_SEATED = auto()
    ALREADY_SEATED = auto()
    SEAT_TAKEN = auto()
    TABLE_FULL = auto()
    TABLE_ENDED = auto()
    HOLD_SPENT = auto()
    BRING_YOUR_STACK = auto()
    NOT_A_CASH_TABLE = auto()
    SEAT_FORFEITED = auto()
    NOT_YOUR_TURN = auto()
    TURN_OVER = auto()
    ILLEGAL_MOVE = auto()
    STALE_SECRET_HASH = auto()
    ENTROPY_ALREADY_ADDED = auto()
    NO_EMOTES = auto()
    TOO_MANY_EMOTES = auto()


class Refusal(Exception):
    """A stable reason, a sentence for the player and, for an illegal move, the rule's name.

    With BRING_YOUR_STACK, `chips` is what the player must bring.
    """

    def __init__(self, reason: Reason, sentence: str, rule: str = "", chips: int = 0) -> None:
        super().__init__(sentence)
        self.reason = reason
        self.sentence = sentence
        self.rule = rule
        self.chips = chips


def quoted(text: str) -> str:
    """A user's text, made short and inert enough to repeat in a sentence."""
    return repr(text if len(text) <= 40 else f"{text[:40]}...")
