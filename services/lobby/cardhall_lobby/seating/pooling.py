"""A player's way into and out of the pools."""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import suppress

import sqlalchemy as sql

from cardhall_lobby.batching import MAX_BATCH
from cardhall_lobby.errors import seat_pending, unknown_ticket
from cardhall_lobby.pools.config import Pool
from cardhall_lobby.pools.parties import Party
from cardhall_lobby.seating.workflow import SeatingWorkflow
from cardhall_lobby.settings import LobbySettings
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import KEYS, Store
from cardhall_lobby.tickets import (
    CANCELLED,
    EXPIRED,
    SEAT_OVER,
    SHARED_SLOT,
    Place,
    State,
    Ticket,
    new_ticket,
)
from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.dozing import note_work
from cardhall_runtime.limits import Tally, too_many_requests
from cardhall_runtime.refusals import not_now

MAX_WATCHES_A_PLAYER = 8

_ATTEMPTS = 4
_PATIENCE_S = 3
_HEARTBEAT_S = 2
_NEW_SEAT_MS = 2_000
_TICKET_ID = re.compile(r"[0-9a-f]{32}")
_NOT_REFUSALS = (CANCELLED.reason, EXPIRED.reason, SEAT_OVER.reason)
_ticket = schema.tickets.c
_STATES = sql.select(_ticket.id, _ticket.state).where(_ticket.id.in_(KEYS))


class Pooling:
    def __init__(self, store: Store, settings: LobbySettings, seating: SeatingWorkflow) -> None:
        self._store = store
        self._settings = settings
        self._seating = seating
        self._heartbeat_s = min(_HEARTBEAT_S, settings.ticket_ttl_ms / 1000 / 3)
        self._watches: dict[asyncio.Event, Ticket] = {}
        self._watchers = Tally()

    async def join(
        self, player_id: str, pool: Pool, request_key: str | None, party: Party | None = None
    ) -> Place:
        for _ in range(_ATTEMPTS):
            entrant = self._entrant(player_id, pool, request_key)
            # One who has a place still gets it. The queue ends any ticket that slips past.
            if (closed := await self._seating.closure.check()) and not await self._store.tickets(
                _ticket.player_id == player_id,
                _ticket.slot == entrant.slot,
                _ticket.queue == pool.queue,
            ):
                raise closed
            if party:
                entrant = entrant._replace(party=party.digest, party_size=party.size)
            place = await self._seating.queue(pool.queue).enter(entrant)
            if place is None:
                continue
            place = await self._seating.confirmed(place)
            ticket = place.ticket
            is_retry = request_key is not None and ticket.request_key == request_key
            is_own = is_retry or ticket.id == entrant.id
            if ticket.state == State.OVER and not is_own:
                continue
            if is_own or (ticket.queue == pool.queue and entrant.party in (None, ticket.party)):
                return await self._entered(place)
            if ticket.state != State.ENTERING or ticket.number or ticket.arranged:
                raise _elsewhere(ticket)
            # It never got into its pool, perhaps because scoring is down, so it gives way.
            await self._seating.amend(ticket, _cancelled)
        raise seat_pending()

    async def cancel(self, player_id: str, ticket_id: str) -> Place:
        ticket = await self._own(player_id, ticket_id)
        for _ in range(_ATTEMPTS):
            place = await self._seating.confirmed(await self._seating.amend(ticket, _cancelled))
            if place.ticket.state == State.MATCHED:
                place = await self._seating.withdraw(place.ticket, CANCELLED)
            if place.ticket.is_unmatched:
                continue
            place = await self._seating.follow(place, _PATIENCE_S)
            if place.ticket.state in (State.SEATED, State.OVER):
                return place
            if place.ticket.state == State.MATCHED:
                break
        raise seat_pending()

    async def watch(self, player_id: str, ticket_id: str) -> AsyncGenerator[Place]:
        ticket = await self._own(player_id, ticket_id)
        if self._watchers[player_id] >= MAX_WATCHES_A_PLAYER:
            sentence = f"You are watching {MAX_WATCHES_A_PLAYER} tickets. Close a stream first."
            raise too_many_requests(1_000, sentence)
        changed = asyncio.Event()
        self._watchers[player_id] += 1
        try:
            place = await self._current(ticket)
            if ticket.created_at < now_ms() - _NEW_SEAT_MS:
                place = await self._seating.confirmed(place)
            while place.ticket.state not in (State.SEATED, State.OVER):
                yield place
                changed.clear()
                self._watches[changed] = place.ticket
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._heartbeat_s):
                        await changed.wait()
                place = await self._current(await self._own(player_id, ticket.id))
            yield place
        finally:
            self._watches.pop(changed, None)
            self._watchers.release(player_id)

    async def wake_watchers(self) -> None:
        """Wake each watch whose ticket has moved on, at whichever replica that happened."""
        watches = [each for each in self._watches.items() if not each[0].is_set()]
        for start in range(0, len(watches), MAX_BATCH):
            note_work()
            chunk = watches[start : start + MAX_BATCH]
            states = dict(await self._store.rows(_STATES, keys=[each.id for _, each in chunk]))
            for changed, ticket in chunk:
                # A match is mostly a seat a moment later, so it waits for the heartbeat.
                if states.get(ticket.id) not in (ticket.state, State.MATCHED):
                    changed.set()

    async def _current(self, ticket: Ticket) -> Place:
        """The ticket's place. Asking is a sign that its player is still there."""
        if ticket.state == State.MATCHED:
            await self._seating.renew_matched(ticket)
        if not ticket.is_unmatched:
            return Place(ticket)
        return await self._seating.amend(ticket, self._seating.queue(ticket.queue).renewed)

    def _entrant(self, player_id: str, pool: Pool, request_key: str | None) -> Ticket:
        # A solo game has no clock, so one left open must not keep its player out of the rest.
        slot = SHARED_SLOT if pool.seats > 1 else pool.queue
        ticket = new_ticket(
            player_id, slot, request_key, pool.game.name, pool.stake, now_ms(), self._settings
        )
        return ticket._replace(pool=pool.name, queue=pool.queue)

    async def _entered(self, place: Place) -> Place:
        if place.ticket.state == State.MATCHED:
            await self._seating.renew_matched(place.ticket)
        try:
            place = await self._seating.follow(place, _PATIENCE_S)
        except HallError:
            # Once it is in the pool the ticket is good, whatever holds its table up.
            place = await self._current(place.ticket)
            if not place.ticket.number:
                raise
        ticket = place.ticket
        if ticket.state == State.OVER and ticket.reason not in _NOT_REFUSALS:
            raise ticket.refusal(now_ms())
        if ticket.state == State.ENTERING and not ticket.number:
            raise seat_pending()
        return place

    async def _own(self, player_id: str, ticket_id: str) -> Ticket:
        ticket_id = ticket_id.strip().lower()
        ticket = await self._store.ticket(ticket_id) if _TICKET_ID.fullmatch(ticket_id) else None
        if ticket is None or ticket.player_id != player_id or not ticket.queue:
            raise unknown_ticket()
        return ticket


def _cancelled(ticket: Ticket) -> Ticket:
    return ticket.closed(CANCELLED, now_ms())


def _elsewhere(ticket: Ticket) -> HallError:
    if ticket.arranged or ticket.state == State.SEATED:
        sentence = "You have a seat at a match. Finish or forfeit it first."
        return not_now("ALREADY_PLAYING", sentence, table_id=ticket.table_id or "")
    sentence = "You are in another queue. Stop waiting there first."
    return not_now("ALREADY_WAITING", sentence, ticket_id=ticket.id)
