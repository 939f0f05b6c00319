"""The interface of a game: pure functions over a state of its own.

The engine shuffles, deals the hands, moves the dealer, keeps the clock and the scores, refuses
every move that is not among the choices, and builds the views. A game says the rest.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import ClassVar, Generic, NamedTuple, TypeAlias, TypeVar

from cardhall_domain.cards import STANDARD, Card, RandomSource
from cardhall_domain.rules.faces import Face
from cardhall_domain.rules.layout import Happening, Layout
from cardhall_domain.rules.moves import Choice, Foul, Move
from cardhall_domain.rules.options import Option
from cardhall_domain.rules.sight import Sight

State = TypeVar("State")
Cards: TypeAlias = tuple[Card, ...]
Carry: TypeAlias = Mapping[str, tuple[int, ...]]
"""Public numbers that one round hands to the next, such as bags."""
Step: TypeAlias = tuple[State, tuple[Happening, ...]]

NO_CARRY: Carry = MappingProxyType({})


class Setup(NamedTuple):
    """What a round starts from. `scores` and `stacks` have an entry for every seat."""

    options: Mapping[str, str]
    seats: int
    round: int
    """Counted from 1."""
    dealer: int
    playing: tuple[int, ...]
    """The seats that are dealt in, from the dealer's left round to the dealer."""
    scores: tuple[int, ...]
    stacks: tuple[int, ...]
    carry: Carry
    newcomers: tuple[int, ...] = ()
    """In a cash game, the playing seats whose occupants have not been dealt in before."""


class Outcome(NamedTuple):
    """How a round ends. `points`, and `chips` if given, have an entry for every seat."""

    points: tuple[int, ...]
    chips: tuple[int, ...] = ()
    """Changes to the stacks, which sum to zero."""
    carry: Carry = NO_CARRY
    next_dealer: int | None = None
    """Who deals next, if not the seat to the dealer's left."""


class Game(ABC, Generic[State]):
    """Subclass this once for each game. A state is immutable and compares by value."""

    name: ClassVar[str]
    title: ClassVar[str]
    how_to_play: ClassVar[str] = ""
    """The rules for a player, in plain text. A blank line ends a paragraph."""
    version: ClassVar[int] = 1
    """Raise it with any change to what is legal, shown, scored or played by default."""
    seats: ClassVar[range]
    usual_seats: ClassVar[int]
    options: ClassVar[tuple[Option, ...]] = ()
    recorded: ClassVar[Mapping[str, str]] = MappingProxyType({})
    """The options under which `rules check` plays recorded rounds."""
    open_verbs: ClassVar[frozenset[str]] = frozenset()
    """Moves that everyone sees in full. The log seals all others until the round is over."""
    lowest_wins: ClassVar[bool] = False
    teams: ClassVar[int] = 0
    """The number of sides, if seats play together. A seat's side is `seat % teams`.

    With 1, all win or lose together, as `is_won_together` says.
    """
    cash: ClassVar[bool] = False
    """Players bring a stack, and sit down and get up between rounds."""
    private_hands: ClassVar[bool] = False
    """Unseen cards stay unseen after the round. The deck may not hold a card twice."""
    card_faces: ClassVar[tuple[Face, ...]] = ()
    """Every card of `deck` that is not a standard one."""
    revealing_verbs: ClassVar[frozenset[str]] = frozenset()
    """Happenings that rightly tell something about hidden cards, for the secrecy law."""

    def check(self, options: Mapping[str, str], seats: int) -> str | None:
        """A sentence against options that do not fit each other or the number of seats."""
        return None

    def buy_in(self, options: Mapping[str, str]) -> int:
        """In a cash game, the stack of a seat that brings no stake."""
        return 0

    def least_buy_in(self, options: Mapping[str, str]) -> int:
        """In a cash game, the smallest stack that a player may buy."""
        return 1

    def line_up(self, setup: Setup) -> tuple[int, ...]:
        """In a cash game, which of `setup.playing` are dealt in, clockwise. The last one deals."""
        return setup.playing

    def deck(self, setup: Setup) -> Cards:
        """The round's cards, in any order. Players check it without scores, stacks or carry."""
        return STANDARD.cards

    @abstractmethod
    def hand_size(self, setup: Setup) -> int | tuple[int, ...]:
        """How many cards the engine deals to each playing seat, one at a time.

        For an uneven deal, give a number for every seat.
        """

    @abstractmethod
    def start(self, setup: Setup, hands: tuple[Cards, ...], stock: Cards) -> Step[State]:
        """Begin a round from every seat's hand and the rest of the deck, top first."""

    @abstractmethod
    def to_act(self, state: State) -> tuple[int, ...]:
        """The seats that are awaited now: none during a pause, or once the round is over."""

    @abstractmethod
    def choices(self, state: State, seat: int) -> tuple[Choice, ...]:
        """Every legal move of a seat that is to act."""

    def turn_prompt(self, state: State, seat: int) -> str:
        """A sentence for a seat that is to act. Nobody else sees it."""
        return ""

    def judge(self, sight: Sight, move: Move) -> Foul | None:
        """The rule broken by a move that fits a judged choice, or None if it is legal."""
        raise NotImplementedError(f"{self.name} has a judged choice, so it must judge")

    def optional_choices(self, state: State, seat: int) -> tuple[Choice, ...]:
        """What a playing seat may do, but need not, whoever is to act and also in a pause."""
        return ()

    def objection(self, state: State, seat: int, move: Move) -> Foul | None:
        """The rule that a refused move breaks. Asked only about unjudged verbs on offer."""
        return None

    @abstractmethod
    def play(self, state: State, seat: int, move: Move, chance: RandomSource) -> Step[State]:
        """Make a legal move. The first happening tells of the move itself.

        `chance` continues the stream that shuffled the deck, so a reshuffle is provable too.
        """

    def earns_another_turn(self, state: State) -> bool:
        """Whether the seat that has just moved, and is awaited again, gets a fresh clock.

        If not, its turn goes on, and lasts three turn lengths at most.
        """
        return False

    def is_new_decision(self, before: State, after: State, seat: int) -> bool:
        """Whether another seat's move gives a waiting seat a fresh clock, which everyone sees."""
        return self.choices(before, seat) != self.choices(after, seat)

    def pause_ms(self, state: State) -> int:
        """How long everyone looks at this state before `after_pause`, or 0 for no pause."""
        return 0

    def after_pause(self, state: State) -> Step[State]:
        raise NotImplementedError(f"{self.name} pauses, so it must say what follows a pause")

    @abstractmethod
    def outcome(self, state: State) -> Outcome | None:
        """The round's result, or None while it goes on."""

    @abstractmethod
    def is_over(self, setup: Setup) -> bool:
        """Whether the match ends after `setup.round`, given the scores that include it."""

    def is_won_together(self, setup: Setup) -> bool:
        """With one team, whether it has won the match that is over."""
        return True

    @abstractmethod
    def layout(self, state: State) -> Layout:
        """Where every card lies, and the public facts."""

    def default_move(self, sight: Sight) -> Move:
        """The harmless move made for a seat that is late or away."""
        return sight.choices[0].first()

    def bot_move(self, sight: Sight, chance: RandomSource) -> Move:
        """A bot's move. Replay does not check it, so it may improve within a version."""
        return self.default_move(sight)

    def bot_optional_move(self, sight: Sight, chance: RandomSource) -> Move | None:
        """Which of `sight.offers` a bot takes, if any. It is asked again after every move."""
        return None
