"""A studio's own matches: one table for named players, who are all seated or none."""

import asyncio
from collections.abc import Mapping

import sqlalchemy as sql
from grpc import StatusCode

from cardhall.v1.accounts_pb2 import Block
from cardhall_lobby.errors import seat_pending
from cardhall_lobby.seating.workflow import SeatingWorkflow
from cardhall_lobby.settings import LobbySettings
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import Store, insert_new
from cardhall_lobby.tables import Table
from cardhall_lobby.tickets import (
    CALLED_OFF,
    EXPIRED,
    SHARED_SLOT,
    Place,
    State,
    Ticket,
    new_ticket,
)
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.blocks import Blocks, key_of
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.clock import now_ms
from cardhall_runtime.refusals import not_now

_ATTEMPTS = 4
_PATIENCE_S = 10
_DISPLACED = not_now("GIVEN_A_MATCH", "You left the pool, because a match was arranged for you.")
_BARS = {
    Block.KIND_BANNED: ("PLAYER_BANNED", "is banned"),
    Block.KIND_LINKED: ("PLAYER_LINKED", "is a guest who has been linked to an account"),
}
_ticket, _table = schema.tickets.c, schema.tables.c


class _InTheWay(Exception):
    """Another call has just taken the request's id, or a player's place."""


class Matches:
    def __init__(
        self, store: Store, settings: LobbySettings, blocks: Blocks, seating: SeatingWorkflow
    ) -> None:
        self._store = store
        self._settings = settings
        self._blocks = blocks
        self._seating = seating

    async def create(self, plan: Table, seats: Mapping[str, int]) -> Table:
        """The table that `plan`'s request has opened, now or earlier. `seats` are by player."""
        for _ in range(_ATTEMPTS):
            # Read first: if it has a seat from this very request, that request is then found.
            rivals = await self._store.tickets(
                _ticket.player_id.in_(seats), _ticket.slot == _slot(plan)
            )
            table = await self._store.table(_table.request_key == plan.request_key)
            if table is None:
                await self._seating.closure.require_open()
                for player_id in seats:
                    self._check_may_play(player_id)
                await self._make_way(rivals)
                table = await self._add(plan, seats)
            if table is None:
                continue
            if table.request_digest != plan.request_digest:
                sentence = "That request_id has opened a match with other fields."
                raise HallError(StatusCode.ALREADY_EXISTS, "REQUEST_ID_REUSED", sentence)
            return table if table.announced_at else await self._opened(table)
        raise seat_pending()

    def _check_may_play(self, player_id: str) -> None:
        for kind in self._blocks.kinds_on(key_of(Role.PLAYER, player_id), now_ms()):
            if kind in _BARS:
                reason, why = _BARS[kind]
                raise not_now(reason, f"The player {player_id} {why}.", player_id=player_id)

    async def _make_way(self, rivals: list[Ticket]) -> None:
        """A ticket that waits gives way to the match, unless anybody's seat stops it."""
        places = await asyncio.gather(*(self._seating.confirmed(Place(each)) for each in rivals))
        live = [place.ticket for place in places if place.ticket.state != State.OVER]
        for ticket in live:
            if ticket.arranged or not ticket.is_unmatched:
                sentence = f"The player {ticket.player_id} has a seat at another table."
                details = {"player_id": ticket.player_id, "table_id": ticket.table_id or ""}
                raise not_now("ALREADY_PLAYING", sentence, **details)
        for ticket in live:
            place = await self._seating.amend(ticket, lambda x: x.closed(_DISPLACED, now_ms()))
            await self._seating.follow(place, _PATIENCE_S)  # The match may need its chips.

    async def _add(self, table: Table, seats: Mapping[str, int]) -> Table | None:
        # In the order in which queues insert players, so that the two cannot deadlock.
        tickets = [self._entrant(table, player_id, seats[player_id]) for player_id in sorted(seats)]
        stored = sql.select(sql.func.count()).where(_ticket.id.in_([x.id for x in tickets]))
        try:
            async with self._store.writing() as connection:
                await insert_new(connection, schema.tables, [table])
                if not await connection.scalar(sql.select(_table.id).where(_table.id == table.id)):
                    return None
                await insert_new(connection, schema.tickets, tickets)
                if await connection.scalar(stored) != len(tickets):
                    raise _InTheWay
        except _InTheWay:
            return None
        self._seating.start(tickets[0])
        return table

    def _entrant(self, table: Table, player_id: str, seat: int) -> Ticket:
        now, settings = now_ms(), self._settings
        ticket = new_ticket(player_id, _slot(table), None, table.game, table.stake, now, settings)
        ticket = ticket._replace(table_id=table.id, seat=seat, arranged=True)
        if table.stake:
            return ticket
        return ticket.matched(table.id, seat, now + settings.lobby_retry_ms, founder=True)

    async def _opened(self, table: Table) -> Table:
        founders = sql.select(schema.tickets).where(_ticket.table_id == table.id).limit(table.seats)
        tickets = map(Ticket._make, await self._store.rows(founders))
        places = await asyncio.gather(
            *(self._seating.follow(Place(each), _PATIENCE_S) for each in tickets)
        )
        table = (await self._seating.bookings.read(table.id)).table
        if table.announced_at:
            return table
        for ticket in sorted((place.ticket for place in places), key=lambda each: each.seat or 0):
            if ticket.reason == "INSUFFICIENT_CHIPS":
                sentence = f"The player {ticket.player_id} has fewer than {table.stake:,} chips."
                raise not_now(ticket.reason, sentence, player_id=ticket.player_id)
            if ticket.reason not in ("", CALLED_OFF.reason, EXPIRED.reason, "HOLD_CLOSED"):
                raise ticket.refusal(now_ms())
        raise seat_pending()


def _slot(table: Table) -> str:
    # As in the pools, a solo game has no clock, and must not keep its player out of the rest.
    return SHARED_SLOT if table.seats > 1 else table.id
