"""A table with its live tickets, and what the table service's answers do to them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import sqlalchemy as sql

from cardhall.v1.view_pb2 import ABSENCE_OUT, PHASE_ENDED, TableView
from cardhall_lobby.batching import Batcher
from cardhall_lobby.errors import NOT_YOUR_TABLE
from cardhall_lobby.settings import LobbySettings
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import IS_LIVE, KEYS, Store, fetch_tickets, lock_tables, save
from cardhall_lobby.tables import Stage, Table
from cardhall_lobby.tickets import (
    CALLED_OFF,
    EXPIRED,
    MATCH_RETENTION_MS,
    RETENTION_MS,
    SEAT_OVER,
    Announce,
    State,
    Ticket,
)
from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.refusals import unknown_table

_ticket = schema.tickets.c
_TICKETS = sql.select(schema.tickets).where(_ticket.table_id.in_(KEYS), IS_LIVE)


@dataclass
class TableBooking:
    table: Table
    tickets: dict[str, Ticket]
    settings: LobbySettings
    now: int

    @property
    def founders(self) -> list[Ticket]:
        return [ticket for ticket in self._in(State.MATCHED) if ticket.founder]

    def has(self, ticket: Ticket) -> bool:
        """Whether the ticket is still at the step at which it was read."""
        return ticket.id in self.tickets and self.tickets[ticket.id].step == ticket.step

    def staked(self, refusals: Mapping[str, HallError]) -> None:
        """Scoring has answered for each ticket of a studio's match. `refusals` are by ticket."""
        due_at = self.now + self.settings.lobby_retry_ms
        for ticket in self._in(State.ENTERING):
            if why := refusals.get(ticket.id):
                self.refused(ticket, why)
            else:
                matched = ticket.matched(self.table.id, ticket.seat, due_at, founder=True)
                self.tickets[ticket.id] = matched

    def keep_whole(self) -> None:
        """A studio's match opens with all of its players, or is called off."""
        table = self.table
        if not table.arranged_by or table.announced_at:
            return
        live = [*self._in(State.ENTERING), *self._in(State.MATCHED)]
        if len(live) + len(table.bot_seats) < table.seats:
            for ticket in live:
                self.refused(ticket, CALLED_OFF)
            self._end()
            self.table = self.table._replace(request_key=None)

    def opened(self, view: TableView) -> None:
        if self.table.stage == Stage.OPENING:
            self.table = self.table._replace(
                stage=Stage.OPEN,
                listed_at=None if self.table.invite_digest else self.table.created_at,
                announced_at=self.now if self.table.arranged_by else None,
            )
            for ticket in self.founders:
                self.tickets[ticket.id] = ticket.seated(ticket.seat or 0, view.version)
        self.observed(view)

    def sat(self, ticket: Ticket, view: TableView) -> None:
        players = [seat.player_id for seat in view.seats]
        if ticket.player_id not in players:
            self.refused(ticket, SEAT_OVER)
        elif self.has(ticket):
            seat = players.index(ticket.player_id)
            seated = self.tickets[ticket.id].seated(seat, view.version)
            self.tickets[ticket.id] = (
                seated.closed(SEAT_OVER, self.now) if seated.top_up else seated
            )
        self.observed(view)

    def turned_away(self, ticket: Ticket, why: HallError) -> None:
        if self.has(ticket):
            stored = self.tickets[ticket.id]
            self.tickets[ticket.id] = stored.turned_away(why, self.now, self.settings)

    def refused(self, ticket: Ticket, why: HallError) -> None:
        if self.has(ticket):
            self.tickets[ticket.id] = self.tickets[ticket.id].closed(why, self.now)

    def postponed(self, delay_ms: int) -> None:
        """The hall is full. No replica is to try the table again before this has passed."""
        for ticket in self._in(State.MATCHED):
            self.tickets[ticket.id] = ticket._replace(due_at=self.now + delay_ms)
        self.withdrawn([t for t in self._in(State.MATCHED) if t.expires_at <= self.now], EXPIRED)

    def withdrawn(self, leavers: Sequence[Ticket], why: HallError) -> None:
        """Close tickets before the table has opened. It cannot open without a founder."""
        if self.table.stage != Stage.OPENING:
            return
        leavers = [ticket for ticket in leavers if self.has(ticket)]
        for ticket in leavers:
            self.refused(ticket, why)
        if any(ticket.founder for ticket in leavers):
            self.abandoned()

    def not_opened(self, why: HallError) -> None:
        """The table service has refused the table, and its tickets close with the reason."""
        if self.table.stage == Stage.OPENING:
            for ticket in self._in(State.MATCHED):
                self.refused(ticket, why)
            self.abandoned()

    def lapsed(self, hold_ids: Sequence[str], why: HallError) -> None:
        """Some founders' holds are no good, so the table cannot open."""
        if self.table.stage == Stage.OPENING:
            for ticket in self.founders:
                if ticket.hold_id in hold_ids:
                    self.turned_away(ticket, why)
            self.abandoned()

    def abandoned(self) -> None:
        """The table will never open. A pool's tickets that are still matched to it go back."""
        if self.table.stage != Stage.OPENING:
            return
        for ticket in self._in(State.MATCHED):
            if ticket.queue:
                self.tickets[ticket.id] = ticket.requeued(self.now, self.settings)
        self._end()

    def observed(self, view: TableView | None) -> None:
        """Learn from a public view, or from None if the table has left the log."""
        if self.table.stage == Stage.OPENING:
            return
        if view is None or view.phase == PHASE_ENDED or self.table.stage == Stage.ENDED:
            self._end()
            return
        for ticket in self._in(State.SEATED):
            seat = view.seats[ticket.seat or 0]
            is_out = seat.player_id != ticket.player_id or seat.absence == ABSENCE_OUT
            # A view that was slow to arrive may be from before the player sat down.
            if is_out and view.version >= (ticket.version or 0):
                self.tickets[ticket.id] = ticket.closed(SEAT_OVER, self.now)
        if view.version >= self.table.version:
            players = [seat.player_id for seat in view.seats if seat.player_id]
            coming = [t.player_id for t in self._in(State.MATCHED) if t.player_id not in players]
            free = sum(not seat.player_id and not seat.bot for seat in view.seats)
            self.table = self.table._replace(
                version=view.version,
                players=players + coming,
                free_seats=max(free - len(coming), 0),
                checked_at=self.now,
                due_at=self.now + self.settings.lobby_sweep_ms,
            )

    def _end(self) -> None:
        for ticket in self._in(State.SEATED):
            self.tickets[ticket.id] = ticket.closed(SEAT_OVER, self.now)
        self.table = self.table._replace(rematch_of=None)
        if self.table.stage != Stage.ENDED:
            kept_ms = MATCH_RETENTION_MS if self.table.announced_at else RETENTION_MS
            self.table = self.table._replace(
                stage=Stage.ENDED,
                listed_at=None,
                fills_from=None,
                due_at=None,
                forget_at=self.now + kept_ms,
            )

    def _in(self, state: State) -> list[Ticket]:
        return [ticket for ticket in self.tickets.values() if ticket.state == state]


_Amendment: TypeAlias = Callable[[TableBooking], None]


class Bookings:
    """Changes bookings under their tables' locks, many to a transaction.

    After each commit, `announce` is told of every ticket that has come to a new step.
    """

    def __init__(self, store: Store, settings: LobbySettings, announce: Announce) -> None:
        self._store = store
        self._settings = settings
        self._announce = announce
        self._batcher = Batcher(self._run)

    async def read(self, table_id: str) -> TableBooking:
        return await self.amend(table_id, lambda _: None)

    async def amend(self, table_id: str, amendment: _Amendment) -> TableBooking:
        if booking := await self._batcher.submit((table_id, amendment)):
            return booking
        raise unknown_table(NOT_YOUR_TABLE)

    async def idle(self) -> None:
        await self._batcher.idle()

    async def _run(self, requests: Sequence[tuple[str, _Amendment]]) -> list[TableBooking | None]:
        ids = list({table_id for table_id, _ in requests})
        async with self._store.writing() as connection:
            tables = {table.id: table for table in await lock_tables(connection, ids)}
            before = {each.id: each for each in await fetch_tickets(connection, _TICKETS, keys=ids)}
            now = now_ms()
            bookings = {
                key: TableBooking(table, {}, self._settings, now) for key, table in tables.items()
            }
            for ticket in before.values():
                if booking := bookings.get(ticket.table_id or ""):
                    booking.tickets[ticket.id] = ticket
            for table_id, amendment in requests:
                if table_id in bookings:
                    amendment(bookings[table_id])
                    bookings[table_id].keep_whole()
            after = {
                key: each for booking in bookings.values() for key, each in booking.tickets.items()
            }
            await save(connection, schema.tickets, before, after)
            changed = {key: booking.table for key, booking in bookings.items()}
            await save(connection, schema.tables, tables, changed)
        for ticket in after.values():
            if ticket.state != before[ticket.id].state:
                self._announce(ticket)
        return [bookings.get(table_id) for table_id, _ in requests]
