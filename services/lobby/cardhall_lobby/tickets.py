"""A ticket is a player's claim to a seat. This is the only module that changes its state.

              admit             match            seat           close
    entering ───────> waiting ───────> matched ──────> seated ───────> over
      │  ^                              ^  │
      │  └─────────── requeue ──────────┼──┘
      └──── match (private tables) ─────┘

Any ticket that is not over may also be closed, and an entering one is requeued if its hold lapses.

A state names the step that comes next. `SeatingWorkflow` runs that step, and `due_at` says when any
other replica may. `TRANSITIONS` has every legal change, and each event has one method of `Ticket`,
which sets the fields that go with it. Nothing here does I/O or reads a clock.
"""

import secrets
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, StrEnum, auto
from typing import NamedTuple, Self, TypeAlias

from grpc import StatusCode

from cardhall_domain.refusal import Reason
from cardhall_lobby.settings import LobbySettings
from cardhall_rpc.errors import HallError
from cardhall_runtime.refusals import HALL_CLOSED, not_now

HALL_FULL = "HALL_FULL"
MAX_RETURNS = 5
RETENTION_MS = 3_600_000
"""How long a ticket or table is remembered once it is over."""
MATCH_RETENTION_MS = 7 * 86_400_000
"""The same for a studio's table, whose request may come again as the feed is read again."""
SHARED_SLOT = "pools"
"""A player's one place at a time, in the pools or at a studio's match."""

CANCELLED = not_now("TICKET_CANCELLED", "You left the pool.")
EXPIRED = not_now("TICKET_EXPIRED", "You were away for too long. Join again.")
SEAT_OVER = not_now("SEAT_OVER", "That seat is over.")
POOL_CHANGED = not_now(
    "POOL_CHANGED", "That pool has changed or closed, and any stake has come back. Choose again."
)
CALLED_OFF = not_now("MATCH_CALLED_OFF", "Another player of the match could not be seated.")


class State(StrEnum):
    ENTERING = "entering"
    """Next: releasing any spent hold, holding its stake, and looking up its rating."""
    WAITING = "waiting"
    MATCHED = "matched"
    """Next: binding its stake, and getting the table's answer."""
    SEATED = "seated"
    OVER = "over"
    """Next, while `held`: releasing its stake."""


class Event(Enum):
    ADMIT = auto()
    MATCH = auto()
    SEAT = auto()
    REQUEUE = auto()
    CLOSE = auto()


TRANSITIONS: Mapping[tuple[str, Event], State] = {
    (State.ENTERING, Event.ADMIT): State.WAITING,
    (State.ENTERING, Event.MATCH): State.MATCHED,
    (State.ENTERING, Event.REQUEUE): State.ENTERING,
    (State.ENTERING, Event.CLOSE): State.OVER,
    (State.WAITING, Event.MATCH): State.MATCHED,
    (State.WAITING, Event.CLOSE): State.OVER,
    (State.MATCHED, Event.SEAT): State.SEATED,
    (State.MATCHED, Event.REQUEUE): State.ENTERING,
    (State.MATCHED, Event.CLOSE): State.OVER,
    (State.SEATED, Event.CLOSE): State.OVER,
}


class IllegalTransition(Exception):
    """A bug in the lobby: `TRANSITIONS` does not have that event for the ticket's state."""


class Ticket(NamedTuple):
    id: str
    player_id: str
    slot: str | None
    """A player has one ticket for each slot. It is None once the ticket is over."""
    request_key: str | None
    game: str
    stake: int
    created_at: int
    expires_at: int
    """When it lapses or, once a full hall has refused it, when its player may ask again."""
    due_at: int | None
    pool: str = ""
    queue: str = ""
    state: str = State.ENTERING
    waiting_in: str | None = None
    """`queue`, while it can be matched: the queue's indexes hold no other tickets."""
    number: int = 0
    """Its turn in the queue, which it keeps if a table turns it away."""
    rating: float = 0.0
    holds_spent: int = 0
    """How often it has gone back to its pool. Each time takes a new hold."""
    returns: int = 0
    """How many of those were for a refusal of this ticket, which `MAX_RETURNS` limits."""
    held: bool = False
    """Its hold may exist, and no table has taken it over."""
    table_id: str | None = None
    seat: int | None = None
    founder: bool = False
    """It is seated as its table opens."""
    version: int | None = None
    """A version of the table's view that shows it seated."""
    status: str = ""
    reason: str = ""
    message: str = ""
    brings: int = 0
    """In place of the stake, the stack that its player lately took away from its table."""
    top_up: bool = False
    """It adds its stake to a seat that its player has, and is over as soon as it has done that."""
    arranged: bool = False
    """It is one of a studio's match, whose tickets take each step together."""
    party: str | None = None
    """The digest of its party's code. It is in the queue only while the whole party waits."""
    party_size: int = 0
    own_rating: float = 0.0
    """In a party, `rating` is the mean of these."""

    @property
    def amount(self) -> int:
        """What its hold is worth."""
        return self.brings or self.stake

    @property
    def hold_id(self) -> str:
        return self._hold_id(self.holds_spent)

    @property
    def spent_hold_id(self) -> str:
        """The hold before this one, if there was one. It may not have come back yet."""
        return self._hold_id(self.holds_spent - 1) if self.holds_spent else ""

    @property
    def step(self) -> tuple[str, int, int]:
        return self.state, self.holds_spent, self.returns

    @property
    def is_unmatched(self) -> bool:
        return self.state in (State.ENTERING, State.WAITING)

    def refusal(self, now: int) -> HallError:
        """Why it is over."""
        delay_ms = max(self.expires_at - now, 1) if self.reason == HALL_FULL else None
        return HallError(StatusCode[self.status], self.reason, self.message, None, delay_ms)

    def admitted(self, rating: float) -> Self:
        return self._after(Event.ADMIT)._replace(rating=rating, own_rating=rating)

    def matched(self, table_id: str, seat: int | None, due_at: int, *, founder: bool) -> Self:
        return self._after(Event.MATCH)._replace(
            waiting_in=None, table_id=table_id, seat=seat, founder=founder, due_at=due_at
        )

    def seated(self, seat: int, version: int) -> Self:
        return self._after(Event.SEAT)._replace(seat=seat, version=version, held=False, due_at=None)

    def requeued(self, now: int, settings: LobbySettings) -> Self:
        """Back in its pool, with a new hold: any replica may have bound the old one."""
        return self._after(Event.REQUEUE)._replace(
            table_id=None,
            seat=None,
            founder=False,
            brings=0,
            holds_spent=self.holds_spent + 1,
            expires_at=now + settings.ticket_ttl_ms,
            due_at=now + settings.lobby_retry_ms,
        )

    def turned_away(self, why: HallError, now: int, settings: LobbySettings) -> Self:
        """A pool's ticket goes back to its place, so many times. Any other is over.

        Either kind tries the same table again if it only brought too few chips.
        """
        is_short = why.reason == Reason.BRING_YOUR_STACK
        if not (self.queue or is_short) or self.returns >= MAX_RETURNS:
            return self.closed(why, now)
        ticket = self.requeued(now, settings)._replace(returns=self.returns + 1)
        if is_short:
            chips = int(why.metadata["chips"])
            return ticket._replace(table_id=self.table_id, seat=self.seat, brings=chips)
        return ticket

    def closed(self, why: HallError, now: int) -> Self:
        ticket = self._after(Event.CLOSE)
        if why.reason == HALL_FULL or (why.reason == HALL_CLOSED and not self.queue):
            # The same request is to come again, and must not be answered from this ticket.
            ticket = ticket._replace(request_key=None, expires_at=now + (why.retry_after_ms or 0))
        return ticket._replace(
            slot=None,
            waiting_in=None,
            status=why.code.name,
            reason=why.reason,
            message=why.message,
            due_at=now if self.held else now + RETENTION_MS,
        )

    def _after(self, event: Event) -> Self:
        state = TRANSITIONS.get((self.state, event))
        if state is None:
            raise IllegalTransition(f"Ticket {self.id} is {self.state}, and cannot {event.name}.")
        return self._replace(state=state)

    def _hold_id(self, number: int) -> str:
        if not self.stake:
            return ""
        return f"{self.id}.{number}" if number else self.id


class Place(NamedTuple):
    """A ticket with its position in its queue, which is 0 unless it waits."""

    ticket: Ticket
    position: int = 0
    party: Sequence[str] = ()
    """The members of its party so far, while it is unmatched."""


Change: TypeAlias = Callable[[Ticket], Ticket]
Announce: TypeAlias = Callable[[Ticket], object]


def new_ticket(
    player_id: str,
    slot: str,
    request_key: str | None,
    game: str,
    stake: int,
    now: int,
    settings: LobbySettings,
) -> Ticket:
    expires_at, due_at = now + settings.ticket_ttl_ms, now + settings.lobby_retry_ms
    ticket_id, held = secrets.token_hex(16), bool(stake)
    return Ticket(
        ticket_id, player_id, slot, request_key, game, stake, now, expires_at, due_at, held=held
    )
