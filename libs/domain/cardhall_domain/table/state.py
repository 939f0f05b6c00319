"""A table as an immutable value. Times are milliseconds since the epoch, and 0 means never."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from itertools import islice
from typing import Any, NamedTuple

from cardhall_domain.deal import HandSize, fields, packed, unpacked, values_in
from cardhall_domain.rules import AnyGame, Cards, Carry, Choice, Fact, Happening, Move, Mover, Setup

EDITION = 2
"""Of the rules that all games share: clocks, absences and seats. A table keeps its own for life."""

# Replay checks what these lead to, so a change to any of them makes a new edition.
MAX_MOVES_IN_A_ROUND = 2_000
"""Pauses count too. Default moves then have as many again to play the round out."""
MISSES_BEFORE_AWAY = 2
HAPPENINGS_SHOWN = 8
SPENT_HOLDS_KEPT = 64
DEPARTURES_KEPT = 32
STACK_REMEMBERED_MS = 3_600_000
"""Whoever sits down again this soon brings the stack that they left with."""

MOST_HAPPENINGS_SHOWN = 200
"""In a view that keeps a long move whole."""


class Phase(StrEnum):
    WAITING = "waiting"
    DEALING = "dealing"
    PLAYING = "playing"
    SCORING = "scoring"
    ENDED = "ended"


class Absence(StrEnum):
    NONE = "none"
    AWAY = "away"
    LEFT = "left"
    OUT = "out"
    """For good: the player goes at the round's end."""


class Leaving(StrEnum):
    FOR_NOW = "for_now"
    FORFEIT = "forfeit"
    WINDOW_PASSED = "window_passed"
    REMOVED = "removed"


class Ending(StrEnum):
    COMPLETED = "completed"
    ABANDONED = "abandoned"
    NOBODY_TO_PLAY = "nobody_to_play"
    WAITED_TOO_LONG = "waited_too_long"
    ROUND_TOO_LONG = "round_too_long"
    RULES_FAILED = "rules_failed"
    OUTAGE = "outage"
    OPERATOR = "operator"
    GAVE_WAY = "gave_way"
    FORFEIT = "forfeit"


class Timing(NamedTuple):
    turn_ms: int = 30_000
    return_window_ms: int = 120_000
    policy_delay_ms: int = 2_000
    bot_delay_ms: int = 700
    entropy_wait_ms: int = 3_000
    round_pause_ms: int = 3_000
    wait_limit_ms: int = 1_800_000
    round_limit_ms: int = 7_200_000


class Terms(NamedTuple):
    """What is fixed when a table opens."""

    table_id: str
    game: AnyGame
    seats: int
    options: Mapping[str, str]
    timing: Timing = Timing()
    stake: int = 0
    """What each seat puts up: its share of the pot or, in a cash game, its stack."""
    pool: str = ""
    invite_digest: bytes = b""
    """Set on a private table."""
    practice: bool = False
    """It started with bots: no stakes and no rating."""
    unrated: bool = False
    """Its result changes no rating."""
    test: bool = False
    """Its decks may be stacked, so its deals prove nothing."""
    edition: int = EDITION
    season: str = ""
    """If it is rated, it also counts for this season's ratings."""
    tags: tuple[tuple[str, str], ...] = ()
    """A studio's own labels, in the order of their keys."""

    @property
    def has_sitting_out(self) -> bool:
        """Whether a player can keep a seat without being dealt in."""
        return self.game.cash and self.edition > 1


class Commitment(NamedTuple):
    """A coming round's secret: its hash, and a sealed copy that only table servers can open."""

    secret_hash: bytes
    sealed: bytes


class MoveMade(NamedTuple):
    turn: int
    move: Move
    by: Mover
    due: int
    """When the server was due to make it."""


class SeatEmote(NamedTuple):
    name: str
    number: int
    at: int
    round: int
    in_round: int
    """How many the seat has sent since that round's deal."""


class Seat(NamedTuple):
    player: str = ""
    """Empty for a free seat and for a bot. A leaver's id stays while a bot stands in."""
    bot: bool = False
    hold: str = ""
    stack: int = 0
    score: int = 0
    entropy: bytes = b""
    """For the coming round."""
    dropped: bool = False
    absence: Absence = Absence.NONE
    absent_at: int = 0
    """When the absence began or, once the player is out for good, when they went."""
    return_by: int = 0
    misses: int = 0
    turn: int = 0
    """The number of the latest turn that this seat was given."""
    own_move: Move | None = None
    """The player's own latest move, which they may send again."""
    own_turn: int = 0
    """The turn that it answered."""
    proxy_move: MoveMade | None = None
    """The seat's latest move, if the server made it."""
    too_late: int = 0
    """The latest turn whose answer was logged as late."""
    sitting_out: bool = False
    """At a cash table, the player has asked not to be dealt in."""
    has_played: bool = False
    """At a cash table, the occupant has been dealt in since they sat down."""
    skipped_since: int = 0
    """The first deal that they sat out since they last played."""
    top_up: str = ""
    """The hold of their latest top-up, which the lobby may send again."""
    offer_taken: tuple[int, Move] | None = None
    """The player's latest optional move, which they may send again, after its offer's number."""
    emote: SeatEmote | None = None

    @property
    def is_free(self) -> bool:
        return not self.player and not self.bot


class Turn(NamedTuple):
    seat: int
    number: int
    opened_at: int
    deadline: int
    choices: tuple[Choice, ...]
    began_at: int
    """When the seat was first awaited, if this goes on from its own last move."""
    is_missed: bool = False
    """Its timeout has been logged, and only the default move may follow."""
    prompt: str = ""

    @property
    def is_offer(self) -> bool:
        """It stands for a seat's optional moves, so no clock ever opened for it."""
        return not self.opened_at


class Intention(NamedTuple):
    """An optional move that a bot will make, unless the table moves on first."""

    due: int
    seat: int
    move: Move


class Deal(NamedTuple):
    """A round's deal, secret until the round is over."""

    playing: tuple[int, ...]
    hand_size: HandSize
    parts: bytes
    """Made by `deal_parts`, and read anew by each property."""

    @property
    def secret(self) -> bytes:
        return self._part(0)

    @property
    def deck_hash(self) -> bytes:
        return self._part(1)

    @property
    def order(self) -> Cards:
        return unpacked(self._part(2))

    @property
    def entropies(self) -> tuple[bytes, ...]:
        return tuple(values_in(self.parts))[3:]

    def _part(self, number: int) -> bytes:
        return next(islice(values_in(self.parts), number, None))


def deal_parts(secret: bytes, deck_hash: bytes, order: Cards, entropies: Iterable[bytes]) -> bytes:
    """Joined, because a table keeps two deals, and nine small objects each take far more."""
    return fields(secret, deck_hash, packed(order), *entropies)


class Round(NamedTuple):
    setup: Setup
    deal: Deal
    seed: bytes
    started_at: int
    first_happening: int
    """The index of this round's first entry in `Table.happenings`."""
    state: Any
    words_used: int
    used_ms: tuple[int, ...]
    """How long each seat's answered turns have taken."""
    moves: int = 0
    paused_until: int = 0
    paused_after: Turn | None = None
    """The turn whose answer began the pause."""
    is_overtime: bool = False
    """It has passed a limit, and default moves are made for whoever has had their time."""
    intention: Intention | None = None


class RoundResult(NamedTuple):
    round: int
    void: bool
    points: tuple[int, ...]
    chips: tuple[int, ...]
    facts: tuple[Fact, ...]
    moves: int
    started_at: int
    ended_at: int
    deal: Deal
    seen: tuple[tuple[int, ...], ...]
    """Where hands stay private: for each seat, the positions of the cards that it saw."""


class Standing(NamedTuple):
    seat: int
    player: str
    place: int
    """From 1. Equal places tie."""
    score: int
    stack: int
    left: bool


class Departure(NamedTuple):
    """A player or bot who played at a cash table, and got up."""

    seat: int
    player: str
    score: int
    stack: int
    at: int


class Table(NamedTuple):
    terms: Terms
    opened_at: int
    at: int
    """The time of the latest event."""
    phase: Phase
    phase_until: int
    """When waiting is given up, the deal is due, the round's time is up or scores are cleared."""
    seats: tuple[Seat, ...]
    dealer: int
    """The latest round's dealer. The next playing seat to the left deals next."""
    carry: Carry
    commitment: Commitment
    round_number: int = 0
    round: Round | None = None
    """Kept through scoring, so that the last cards stay on show."""
    turns: tuple[Turn, ...] = ()
    happenings: tuple[Happening, ...] = ()
    """All of this round's, after the last few of the round before."""
    happenings_dropped: int = 0
    last_result: RoundResult | None = None
    spent_holds: tuple[str, ...] = ()
    """Holds that the log has given back. A late retry must not seat them."""
    departures: tuple[Departure, ...] = ()
    """Oldest first, and at most one for a player."""
    ending: Ending | None = None
    standings: tuple[Standing, ...] = ()
    next_dealer: int | None = None
    """The game's choice, in place of the seat to the dealer's left."""
    is_won_together: bool = False

    def seat_of(self, player: str) -> int | None:
        if player:
            for number, seat in enumerate(self.seats):
                if seat.player == player:
                    return number
        return None

    def turn_of(self, seat: int) -> Turn | None:
        for turn in self.turns:
            if turn.seat == seat:
                return turn
        return None

    def with_seat(self, number: int, seat: Seat) -> "Table":
        return self._replace(seats=(*self.seats[:number], seat, *self.seats[number + 1 :]))
