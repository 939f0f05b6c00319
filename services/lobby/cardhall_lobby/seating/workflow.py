"""Runs the step that a ticket's state calls for. Any replica may run any step, and repeat it."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Hashable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

from cardhall.v1.view_pb2 import PHASE_ENDED, TableView
from cardhall_domain.refusal import Reason
from cardhall_lobby import metrics
from cardhall_lobby.closure import Closure
from cardhall_lobby.errors import seat_pending, table_ended, unknown_ticket
from cardhall_lobby.guests import Guests
from cardhall_lobby.peers import Refused, Scoring, Tables
from cardhall_lobby.pools.config import Pools
from cardhall_lobby.pools.queues import Queue
from cardhall_lobby.seating.bookings import Bookings, TableBooking
from cardhall_lobby.settings import LobbySettings
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import Store
from cardhall_lobby.tables import Stage, Table
from cardhall_lobby.tickets import HALL_FULL, RETENTION_MS, Change, Place, State, Ticket
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import backoff
from cardhall_runtime.clock import now_ms
from cardhall_runtime.refusals import HALL_CLOSED, not_now
from cardhall_runtime.telemetry import troubles

_log = logging.getLogger(__name__)

_Places: TypeAlias = Mapping[str, Place]
_Step: TypeAlias = "asyncio.Task[_Places]"
_REFUSAL_STANDS_S = 300
_HOLD_LAPSED = not_now("HOLD_CLOSED", "A stake was held for too long, and went back. Join again.")


class SeatingWorkflow:
    def __init__(
        self,
        store: Store,
        settings: LobbySettings,
        pools: Pools,
        tables: Tables,
        scoring: Scoring,
        guests: Guests,
    ) -> None:
        self._store = store
        self._settings = settings
        self._pools = pools
        self._tables = tables
        self._scoring = scoring
        self._guests = guests
        self._queues: dict[str, Queue] = {}
        self._steps: dict[Hashable, _Step] = {}
        self._stopping = False
        self.closure = Closure(tables)
        self.bookings = Bookings(store, settings, self.start)

    @property
    def steps_in_progress(self) -> int:
        return len(self._steps)

    def queue(self, name: str) -> Queue:
        if name not in self._queues:
            self._queues[name] = Queue(
                name, self._pools, self.closure, self._store, self._settings, self.start
            )
        return self._queues[name]

    def start(self, ticket: Ticket) -> "_Step | None":
        """Begin the ticket's step, unless it has none or this replica is running it already."""
        if self._stopping:
            return None
        if ticket.state == State.ENTERING and ticket.arranged:
            return self._once(_key(ticket), lambda: self._enter_together(ticket.table_id or ""))
        if ticket.state == State.ENTERING:
            return self._once(_key(ticket), lambda: self._enter(ticket))
        if ticket.state == State.MATCHED and ticket.founder:
            return self._opening(ticket.table_id or "")
        if ticket.state == State.MATCHED:
            return self._once(_key(ticket), lambda: self._seat(ticket))
        if ticket.state == State.OVER and ticket.held:
            return self._once(_key(ticket), lambda: self._release(ticket))
        return None

    async def follow(self, place: Place, patience_s: float) -> Place:
        """Wait until the ticket is waiting, seated or over, or until patience runs out."""
        delays = backoff(0.02, 0.25)
        with suppress(TimeoutError):
            async with asyncio.timeout(patience_s):
                while (ticket := place.ticket).state in (State.ENTERING, State.MATCHED):
                    is_entering = ticket.state == State.ENTERING
                    # A table is asked by one replica at a time, so that it gives one answer.
                    step = self.start(ticket) if is_entering else self._steps.get(_key(ticket))
                    if step is None:
                        await asyncio.sleep(next(delays))
                    places = await asyncio.shield(step) if step else {}
                    place = places.get(ticket.id) or await self._reread(ticket)
                if place.ticket.state == State.OVER and (step := self.start(place.ticket)):
                    await asyncio.wait([step])
        return place

    async def amend(self, ticket: Ticket, change: Change) -> Place:
        """Change a ticket if it is still unmatched, and return it either way."""
        if ticket.queue:
            if place := await self.queue(ticket.queue).amend(ticket.id, change):
                return place
            raise unknown_ticket()

        def amendment(booking: TableBooking) -> None:
            if (stored := booking.tickets.get(ticket.id)) and stored.is_unmatched:
                booking.tickets[ticket.id] = change(stored)

        return await self._place_in(
            await self.bookings.amend(ticket.table_id or "", amendment), ticket
        )

    async def withdraw(self, ticket: Ticket, why: HallError) -> Place:
        """Close a matched ticket if the hall has no room for its table. Return it either way."""
        table_id = ticket.table_id or ""
        try:
            # Only an answer from just now shows that the table has not opened.
            await asyncio.shield(self._opening(table_id))
        except HallError as error:
            if error.reason != HALL_FULL:
                raise
            await self.bookings.amend(table_id, lambda booking: booking.withdrawn([ticket], why))
        return await self._reread(ticket)

    async def renew_matched(self, ticket: Ticket) -> None:
        """Keep a ticket alive while its table waits for room."""
        renewed = self.queue(ticket.queue).renewed

        def amendment(booking: TableBooking) -> None:
            if booking.has(ticket):
                booking.tickets[ticket.id] = renewed(booking.tickets[ticket.id])

        if renewed(ticket) != ticket:
            await self.bookings.amend(ticket.table_id or "", amendment)

    async def refresh_table(self, table_id: str) -> TableBooking:
        """Ask the table service about a table that has opened, and note what it says."""
        view = await self._tables.view(table_id)
        return await self.bookings.amend(table_id, lambda booking: booking.observed(view))

    async def live_view(self, table: Table) -> TableView | None:
        """The public view, unless the table has ended or has not opened. Nothing is noted."""
        view = None if table.stage == Stage.ENDED else await self._tables.view(table.id)
        return view if view and view.phase != PHASE_ENDED else None

    async def confirmed(self, place: Place) -> Place:
        """The same ticket, which is over if its seat turns out to be."""
        ticket = place.ticket
        if ticket.state != State.SEATED:
            return place
        return await self._place_in(await self.refresh_table(ticket.table_id or ""), ticket)

    async def live_seats(self, seated: Iterable[Ticket]) -> list[tuple[Ticket, Table]]:
        """Those that their tables confirm, newest first."""
        tickets = sorted(seated, key=lambda ticket: -ticket.created_at)
        bookings = await asyncio.gather(*(self.refresh_table(t.table_id or "") for t in tickets))
        pairs = zip(tickets, bookings, strict=True)
        return [(ticket, booking.table) for ticket, booking in pairs if booking.has(ticket)]

    async def stop(self) -> None:
        self._stopping = True
        steps = list(self._steps.values())
        for step in steps:
            step.cancel()
        await asyncio.gather(*steps, return_exceptions=True)
        await asyncio.gather(self.bookings.idle(), *(each.idle() for each in self._queues.values()))

    async def _place_in(self, booking: TableBooking, ticket: Ticket) -> Place:
        """A ticket that was over already is not among its table's."""
        stored = booking.tickets.get(ticket.id)
        return Place(stored) if stored else await self._reread(ticket)

    async def _reread(self, ticket: Ticket) -> Place:
        stored = await self._store.ticket(ticket.id)
        if stored is None:
            raise unknown_ticket()
        if stored.state == State.WAITING:
            return await self.amend(stored, lambda same: same)
        return Place(stored)

    def _once(self, key: Hashable, step: Callable[[], Coroutine[Any, Any, _Places]]) -> _Step:
        def finished(task: _Step) -> None:
            del self._steps[key]
            error = None if task.cancelled() else task.exception()
            if isinstance(error, HallError):
                _log.debug("A step will be tried again", extra={"reason": error.reason})
            elif error:
                _log.error("A step failed", exc_info=error)

        if key not in self._steps:
            self._steps[key] = asyncio.create_task(step())
            self._steps[key].add_done_callback(finished)
        return self._steps[key]

    async def _enter(self, ticket: Ticket) -> _Places:
        refusal = await self._hold(ticket) if ticket.stake else None
        pool = self._pools.by_queue.get(ticket.queue)
        rating = await self._scoring.rating(ticket) if pool and pool.level else 0.0

        def change(stored: Ticket) -> Ticket:
            if stored.step != ticket.step:
                return stored
            if refusal and refusal.reason == _HOLD_LAPSED.reason:
                return stored.turned_away(refusal, now_ms(), self._settings)
            if refusal:
                return stored.closed(refusal, now_ms())
            if stored.table_id:
                due_at = now_ms() + self._settings.lobby_retry_ms
                return stored.matched(stored.table_id, stored.seat, due_at, founder=False)
            return stored.admitted(rating)

        return {ticket.id: await self.amend(ticket, change)}

    async def _enter_together(self, table_id: str) -> _Places:
        tickets = (await self.bookings.read(table_id)).tickets.values()
        staked = [each for each in tickets if each.state == State.ENTERING and each.stake]
        answers = await asyncio.gather(*map(self._hold, staked))
        refusals = {each.id: why for each, why in zip(staked, answers, strict=True) if why}
        return await self._amend_table(table_id, lambda booking: booking.staked(refusals))

    async def _hold(self, ticket: Ticket) -> Refused | None:
        """Scoring's refusal, if it is final."""
        is_unreleased = ticket.spent_hold_id and not await self._scoring.release(
            ticket.spent_hold_id
        )
        try:
            await self._hold_counting_any_gift(ticket)
        except Refused as refusal:
            if is_unreleased and refusal.reason == "INSUFFICIENT_CHIPS":
                raise seat_pending() from refusal
            if ticket.brings:
                why = "You must come back with the stack that you left this table with."
                return Refused(refusal.code, refusal.reason, f"{why} {refusal.message}")
            return refusal
        return None

    async def _hold_counting_any_gift(self, ticket: Ticket) -> None:
        try:
            await self._scoring.hold(ticket)
        except Refused as refusal:
            # Scoring may have been away or slow when this guest signed in.
            is_short = refusal.reason == "INSUFFICIENT_CHIPS"
            if not (is_short and await self._guests.pay_if_new(ticket.player_id)):
                raise
            await self._scoring.hold(ticket)

    def _opening(self, table_id: str) -> _Step:
        return self._once(table_id, lambda: self._open(table_id))

    async def _open(self, table_id: str) -> _Places:
        booking = await self.bookings.read(table_id)
        table, founders = booking.table, booking.founders
        if table.stage != Stage.OPENING:
            return _places(booking)
        # Scoring refuses only for a table that has ended, which the table service will say too.
        with suppress(Refused):
            if lapsed := await self._scoring.bind(table_id, founders):
                return await self._amend_table(table_id, lambda b: b.lapsed(lapsed, _HOLD_LAPSED))
        try:
            view = await self._tables.open(table, founders)
        except HallError as error:
            if isinstance(error, Refused):
                if error.reason != HALL_CLOSED:
                    _report_refusal(table, error)
            elif error.reason != HALL_FULL:
                raise
            elif table.pool:  # A pool's players wait for room; a private table's are told.
                delay_ms = error.retry_after_ms or 0
                await self.bookings.amend(table_id, lambda booking: booking.postponed(delay_ms))
                raise
            return await self._amend_table(table_id, partial(TableBooking.not_opened, why=error))
        booking = await self.bookings.amend(table_id, lambda booking: booking.opened(view))
        if booking.table.stage == Stage.ENDED and view.phase != PHASE_ENDED:
            # It was given up while this call was on its way, and its players have gone elsewhere.
            await self._tables.end(table_id)
        metrics.count_waits(founders, booking.tickets)
        return _places(booking)

    async def _amend_table(
        self, table_id: str, amendment: Callable[[TableBooking], None]
    ) -> _Places:
        return _places(await self.bookings.amend(table_id, amendment))

    async def _seat(self, ticket: Ticket) -> _Places:
        table_id = ticket.table_id or ""
        booking = await self.bookings.read(table_id)
        if booking.table.stage == Stage.OPENING:
            await asyncio.shield(self._opening(table_id))
            booking = await self.bookings.read(table_id)
        if not booking.has(ticket):
            return _places(booking)
        try:
            if booking.table.stage == Stage.ENDED:
                raise table_ended()
            if await self._scoring.bind(table_id, [ticket]):
                raise Refused(_HOLD_LAPSED.code, _HOLD_LAPSED.reason, _HOLD_LAPSED.message)
            view = await self._tables.seat(table_id, ticket)
        except HallError as error:
            if not isinstance(error, Refused) and error.reason != Reason.TABLE_ENDED:
                raise
            return await self._turn_away(ticket, error)
        booking = await self.bookings.amend(table_id, lambda booking: booking.sat(ticket, view))
        metrics.count_waits([ticket], booking.tickets)
        return _places(booking)

    async def _turn_away(self, ticket: Ticket, why: HallError) -> _Places:
        table_id = ticket.table_id or ""
        # What the lobby believed of the table was wrong, and the next match must not repeat it.
        view = await self._tables.view(table_id)

        def amendment(booking: TableBooking) -> None:
            booking.turned_away(ticket, why)
            booking.observed(view)
            if why.reason == Reason.TABLE_ENDED:
                # Scoring says so of a frozen table too, whose view may go on showing free seats.
                booking.table = booking.table._replace(fills_from=None)

        return await self._amend_table(table_id, amendment)

    async def _release(self, ticket: Ticket) -> _Places:
        for hold_id in filter(None, (ticket.hold_id, ticket.spent_hold_id)):
            await self._scoring.release(hold_id)
        done = schema.tickets.update().where(schema.tickets.c.id == ticket.id)
        await self._store.execute(done.values(held=False, due_at=now_ms() + RETENTION_MS))
        return {}


def _report_refusal(table: Table, refusal: HallError) -> None:
    details = {"table_id": table.id, "game": table.game, "reason": refusal.reason}
    _log.error("The table service refused to open a table", extra=details)
    sentence = f"The table service refused a table of {table.game} with {refusal.reason}."
    if refusal.reason != "TABLE_ID_EXPIRED":
        sentence += " Give the lobby and the table servers the same games."
    sentence += f" It said: {refusal.message}"
    troubles.report(troubles.Kind.TABLE_REFUSED, sentence, for_s=_REFUSAL_STANDS_S)


def _key(ticket: Ticket) -> Hashable:
    if ticket.state == State.MATCHED and ticket.founder:
        return ticket.table_id
    if ticket.state == State.ENTERING and ticket.arranged:
        return ticket.table_id, ticket.state
    return ticket.id, ticket.step


def _places(booking: TableBooking) -> _Places:
    return {key: Place(ticket) for key, ticket in booking.tickets.items()}
