"""One view of a table, read only as far as it is asked."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property
from typing import Literal

from cardhall.v1 import game_pb2
from cardhall.v1.view_pb2 import PHASE_ENDED, SeatView, TableView
from cardhall_client.moves import read_move
from cardhall_domain.cards import RandomSource, SecureRandom
from cardhall_domain.games import installed_games
from cardhall_domain.refusal import Refusal
from cardhall_domain.rules import Cards, Choice, Fact, Happening, Move, SeenZone, Sight, ZoneKind
from cardhall_domain.rules.moves import is_optional
from cardhall_wire import values
from cardhall_wire.views import sights


class History:
    """One round's happenings. Unread ones are bytes, as a message would keep its whole view."""

    def __init__(self, round: int) -> None:
        self.round = round
        self.told: list[bytes] = []
        self._read: list[Happening] = []

    def first(self, count: int) -> list[Happening]:
        unread = map(game_pb2.Happening.FromString, self.told[len(self._read) : count])
        self._read += map(sights.seen_happening, unread)
        return self._read[:count]


class View:
    """`table` and `you` are the messages as sent; the rest reads them as domain values."""

    def __init__(
        self,
        table: TableView,
        you: SeatView,
        server_time_ms: int,
        history: History,
        act: Callable[[int, Move, int], Awaitable[bool]],
    ) -> None:
        self.table = table
        self.you = you
        self._server_lead_s = server_time_ms / 1000 - time.monotonic()
        self._history, self._told = history, len(history.told)
        self._act = act

    @property
    def seat(self) -> int | None:
        """None for a spectator, and for a player who has left for good."""
        return self.you.seat if self.you.HasField("seat") else None

    @property
    def has_ended(self) -> bool:
        return self.table.phase == PHASE_ENDED

    @property
    def scores(self) -> list[int]:
        return [seat.score for seat in self.table.seats]

    @cached_property
    def choices(self) -> tuple[Choice, ...]:
        """Every legal move; empty unless the seat has a turn."""
        return tuple(map(values.choice_from_proto, self.you.choices))

    @cached_property
    def offers(self) -> tuple[Choice, ...]:
        """What the seat may do but need not, in or out of turn. They lapse with the next move."""
        return tuple(map(values.choice_from_proto, self.you.offers))

    @cached_property
    def zones(self) -> tuple[SeenZone, ...]:
        return sights.seen_zones(self.table, self.you)

    @cached_property
    def facts(self) -> tuple[Fact, ...]:
        return tuple(map(values.fact_from_proto, self.table.facts))

    @property
    def hand(self) -> Cards:
        own = (z for z in self.zones if z.kind is ZoneKind.HAND and z.seat == self.seat is not None)
        return tuple(card for zone in own for card in zone.cards if card)

    @cached_property
    def sight(self) -> Sight:
        """What a game's bot takes. Its history lacks whatever happened during a long drop."""
        return sights.sight_from_view(self.table, self.you, self._history.first(self._told))

    def seconds_left(self) -> float | None:
        """Until this seat's turn times out, by the server's clock. None if nothing will."""
        return self._seconds_until("deadline")

    def seconds_to_return(self) -> float | None:
        """Until this seat is lost for its absence. None while its return window is not running."""
        return self._seconds_until("return_by")

    def _seconds_until(self, field: Literal["deadline", "return_by"]) -> float | None:
        if self.seat is None or not self.table.seats[self.seat].HasField(field):
            return None
        at_ms: int = getattr(self.table.seats[self.seat], field).ToMilliseconds()
        return max(0.0, at_ms / 1000 - self._server_lead_s - time.monotonic())

    def suggest(self, chance: RandomSource | None = None) -> Move:
        """The move of the game's own bot. Where that has none to give, a random legal one."""
        if not self.choices:
            raise ValueError("There is no move to suggest: it is not this seat's turn.")
        chance, terms = chance or SecureRandom(), self.table.terms
        # The game may not be installed here, and its bot may not expect a history with gaps.
        with suppress(Refusal, LookupError, ValueError, StopIteration):
            game = installed_games().find(terms.game, terms.rules_version)
            move = game.bot_move(self.sight, chance)
            if any(choice.allows(move) for choice in self.choices):
                return move
        return self.choices[chance.below(len(self.choices))].at_random(chance)

    async def play(self, move: Move | str) -> bool:
        """Answer this view's turn or take its offer, sending the move until the hall answers.

        False if that was over. An illegal move raises `HallError` and unreadable text raises
        `NotationError`; the turn is then still open.
        """
        offered = self.choices + self.offers
        made = read_move(move, offered, self.hand) if isinstance(move, str) else move
        if self.offers and (not self.choices or is_optional(made, self.choices, self.offers)):
            return await self._act(0, made, self.you.offer)
        return await self._act(self.you.turn, made, 0)
