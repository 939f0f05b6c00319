"""Memory: flip two cards at a time, and find the pairs."""

from typing import NamedTuple

from cardhall_domain.cards import Card, RandomSource, Rank, Suit
from cardhall_domain.games import memory_bot
from cardhall_domain.rules import (
    EVERYONE,
    NOBODY,
    Cards,
    Choice,
    Fact,
    Foul,
    Game,
    Happening,
    Layout,
    Move,
    Option,
    Outcome,
    Setup,
    Sight,
    Step,
    Zone,
    ZoneKind,
)
from cardhall_domain.rules.tricks import with_entry

MISMATCH_MS = 800
GRIDS = ("2x2", "4x3", "4x4", "4x5", "4x6", "5x6", "6x6")

# Faces are easy to tell apart: a rank comes again only after all thirteen, in the other colour.
_RANKS = tuple(map(Rank, "AKQJT98765432"))
_SUITS = (Suit.SPADES, Suit.HEARTS, Suit.CLUBS, Suit.DIAMONDS)


class Rule(Foul):
    MUST_FLIP_ONE = "You must flip one card, by its place in the grid."
    NOT_IN_THE_GRID = "There is no such place in the grid."
    ALREADY_FACE_UP = "That card is face up already."


class Round(NamedTuple):
    grid: Cards
    columns: int
    seat: int
    pairs: tuple[int, ...]
    matched: frozenset[int] = frozenset()
    flipped: tuple[int, ...] = ()
    """The places that are face up and not matched."""
    moves: int = 0

    @property
    def is_locked(self) -> bool:
        """A mismatch is showing."""
        return len(self.flipped) == 2

    @property
    def is_cleared(self) -> bool:
        return len(self.matched) == len(self.grid)

    @property
    def face_down(self) -> tuple[int, ...]:
        face_up = self.matched.union(self.flipped)
        return tuple(place for place in range(len(self.grid)) if place not in face_up)


def columns_and_rows(setup: Setup) -> tuple[int, int]:
    columns, rows = setup.options["grid"].split("x")
    return int(columns), int(rows)


class Memory(Game[Round]):
    name = "memory"
    title = "Memory"
    how_to_play = """
        Find the pairs. Flip two cards, one at a time.

        If they match, they stay face up and you go again. If not, they are turned back, and the
        next player tries.

        The most pairs win. Alone, clear the grid in as few moves as you can.
    """
    seats = range(1, 5)
    usual_seats = 1
    open_verbs = frozenset({"flip"})
    options = (Option("grid", "4x4", "The grid's columns and rows.", words=GRIDS),)

    def deck(self, setup: Setup) -> Cards:
        columns, rows = columns_and_rows(setup)
        pairs = range(columns * rows // 2)
        return 2 * tuple(Card(_RANKS[n % len(_RANKS)], _SUITS[n % len(_SUITS)]) for n in pairs)

    def hand_size(self, setup: Setup) -> int:
        return 0

    def start(self, setup: Setup, hands: tuple[Cards, ...], stock: Cards) -> Step[Round]:
        columns, _ = columns_and_rows(setup)
        return Round(stock, columns, setup.playing[0], pairs=(0,) * setup.seats), ()

    def to_act(self, state: Round) -> tuple[int, ...]:
        return () if state.is_locked or state.is_cleared else (state.seat,)

    def choices(self, state: Round, seat: int) -> tuple[Choice, ...]:
        label = "Flip a second card" if state.flipped else "Flip a card"
        return (Choice("flip", positions=state.face_down, label=label),)

    def objection(self, state: Round, seat: int, move: Move) -> Foul | None:
        if len(move.positions) != 1 or move.cards:
            return Rule.MUST_FLIP_ONE
        (place,) = move.positions
        if place not in range(len(state.grid)):
            return Rule.NOT_IN_THE_GRID
        return None if place in state.face_down else Rule.ALREADY_FACE_UP

    def play(self, state: Round, seat: int, move: Move, chance: RandomSource) -> Step[Round]:
        flipped = state.flipped + move.positions
        faces = tuple(state.grid[place] for place in flipped)
        told = Happening("flipped", seat, faces[-1:], EVERYONE, positions=move.positions)
        if len(flipped) == 1:
            return state._replace(flipped=flipped), (told,)
        state = state._replace(moves=state.moves + 1)
        if faces[0] is not faces[1]:
            return state._replace(flipped=flipped), (told,)
        state = state._replace(
            pairs=with_entry(state.pairs, seat, state.pairs[seat] + 1),
            matched=state.matched.union(flipped),
            flipped=(),
        )
        return state, (told, Happening("matched", seat, faces, EVERYONE, positions=flipped))

    def earns_another_turn(self, state: Round) -> bool:
        return not state.flipped

    def pause_ms(self, state: Round) -> int:
        return MISMATCH_MS if state.is_locked else 0

    def after_pause(self, state: Round) -> Step[Round]:
        told = Happening("turned the cards back", state.seat, positions=state.flipped)
        return state._replace(flipped=(), seat=(state.seat + 1) % len(state.pairs)), (told,)

    def outcome(self, state: Round) -> Outcome | None:
        return Outcome(state.pairs) if state.is_cleared else None

    def is_over(self, setup: Setup) -> bool:
        return True

    def layout(self, state: Round) -> Layout:
        face_down = frozenset(state.face_down)
        seen_by = tuple(NOBODY if n in face_down else EVERYONE for n in range(len(state.grid)))
        grid = Zone("grid", ZoneKind.GRID, state.grid, seen_by, columns=state.columns)
        facts = [Fact("moves", state.moves), Fact("pairs", sum(state.pairs))]
        if len(state.pairs) > 1:
            facts += (Fact("pairs", pairs, seat) for seat, pairs in enumerate(state.pairs))
        return Layout((grid,), tuple(facts), covered=face_down)

    def default_move(self, sight: Sight) -> Move:
        """Try the places in order. It ignores the faces, so running out the clock is no help."""
        places = sight.choices[0].positions
        flips = [told.positions[0] for told in sight.history if told.verb == "flipped"]
        if len(flips) % 2:
            tried = set(map(frozenset, zip(flips[::2], flips[1::2], strict=False)))
            places = tuple(place for place in places if {flips[-1], place} not in tried)
        return Move("flip", positions=places[:1])

    def bot_move(self, sight: Sight, chance: RandomSource) -> Move:
        return memory_bot.move(sight, chance)
