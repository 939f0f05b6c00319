"""Going straight to one table: a new private one, an invitation, a rematch or a top-up."""

import asyncio
import secrets
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sql
from grpc import StatusCode
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.view_pb2 import TableView
from cardhall_domain.refusal import Reason
from cardhall_domain.rules import AnyGame
from cardhall_lobby.codes import WRONG_CODES_AT_ONCE, WRONG_CODES_PER_S, code_of, new_code
from cardhall_lobby.errors import NOT_YOUR_TABLE, seat_pending, table_ended
from cardhall_lobby.pools.config import Pools
from cardhall_lobby.seating.workflow import SeatingWorkflow
from cardhall_lobby.settings import LobbySettings
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import Store, fetch_tickets, insert_new
from cardhall_lobby.tables import Stage, Table
from cardhall_lobby.tickets import Place, State, Ticket, new_ticket
from cardhall_log import new_table_id
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.invites import invite_digest
from cardhall_runtime.clock import now_ms
from cardhall_runtime.limits import RateLimit
from cardhall_runtime.refusals import invalid, not_found, not_now, unknown_table

MAX_SEATS_A_PLAYER = 32

_ATTEMPTS = 4
_PATIENCE_S = 10
_ticket, _table = schema.tickets.c, schema.tables.c


class Terms(NamedTuple):
    game: AnyGame
    seats: int
    options: Mapping[str, str]
    turn_ms: int | None
    stake: int
    bot_seats: Sequence[int]


class PrivateSeat(NamedTuple):
    ticket: Ticket
    invite_code: str
    table: Table


class PrivateTables:
    def __init__(
        self, store: Store, settings: LobbySettings, pools: Pools, seating: SeatingWorkflow
    ) -> None:
        self._pools = pools
        self._store = store
        self._settings = settings
        self._seating = seating
        self._guesses = RateLimit(WRONG_CODES_PER_S, WRONG_CODES_AT_ONCE)

    async def create(
        self, player_id: str, terms: Terms, seat: int, request_key: str | None
    ) -> PrivateSeat:
        table = self._plan(terms)
        entrant = self._entrant(player_id, table, seat, request_key)
        ticket = await self._store_table(table, entrant)
        if ticket is None:
            raise seat_pending()
        if ticket.table_id != table.id:
            table = (await self._seating.bookings.read(ticket.table_id or "")).table
        return await self._seated(ticket, table)

    async def invited_to(self, player_id: str, code: str) -> Table:
        digest = invite_digest(code)
        # Charged before the look-up, or one who is over the limit could go on guessing.
        self._guesses.charge(player_id)
        table = await self._store.table(_table.invite_digest == digest)
        if table is None:
            raise not_found("UNKNOWN_INVITE_CODE", "No table has that invite code.")
        self._guesses.refund(player_id)
        return table

    async def join(
        self, player_id: str, code: str, stake: int, seat: int | None, request_key: str | None
    ) -> PrivateSeat:
        table = await self.invited_to(player_id, code)
        if stake not in (0, table.stake):
            raise invalid(Reason.BAD_STAKE, f"The stake at that table is {table.stake} chips.")
        check_seat(seat, table.seats)
        if table.arranged_by:
            return await self._arranged_seat(player_id, table)
        return await self._sit(player_id, table, seat, request_key)

    async def rematch(self, player_id: str, table_id: str) -> PrivateSeat:
        seat = await self._past_seat(player_id, table_id)
        old = (await self._seating.bookings.read(table_id)).table
        if old.stage != Stage.ENDED:
            old = (await self._seating.refresh_table(table_id)).table
        if old.stage != Stage.ENDED:
            raise not_now("TABLE_NOT_ENDED", "That table is still playing.")
        for _ in range(_ATTEMPTS):
            if table := await self._store.table(_table.rematch_of == table_id):
                if seated := await self._sit_at_rematch(player_id, table, seat):
                    return seated
                continue
            game = self._pools.games.find(old.game)
            terms = Terms(game, old.seats, old.options, old.turn_ms, old.stake, old.bot_seats)
            table = self._plan(terms)._replace(rematch_of=table_id)
            if ticket := await self._store_table(
                table, self._entrant(player_id, table, seat, None)
            ):
                return await self._seated(ticket, table)
        raise seat_pending()

    async def rematch_of(self, player_id: str, table_id: str) -> Table | None:
        """It may have ended without the lobby's knowing."""
        await self._past_seat(player_id, table_id)
        return await self._store.table(_table.rematch_of == table_id)

    async def top_up(
        self, player_id: str, table_id: str, amount: int, request_key: str | None
    ) -> int:
        """The chips taken from the player's balance. An amount of 0 fills their stack."""
        table = (await self._seating.bookings.read(table_id)).table
        slot, now = f"{table_id} top-up", now_ms()
        entrant = new_ticket(player_id, slot, request_key, table.game, 0, now, self._settings)
        ticket = await self._earlier(entrant._replace(top_up=True))
        if ticket is None:
            stake = _top_up_due(await self._seating.live_view(table), player_id, amount)
            entrant = entrant._replace(
                stake=stake, held=bool(stake), table_id=table_id, top_up=True
            )
            async with self._store.writing() as connection:
                ticket = await _add(connection, entrant)
        if ticket is None:
            raise seat_pending()
        return (await self._seated(ticket, table)).ticket.stake

    async def live_tickets(self, player_id: str) -> list[Ticket]:
        return await self._store.tickets(_ticket.player_id == player_id, _ticket.slot.is_not(None))

    async def _arranged_seat(self, player_id: str, table: Table) -> PrivateSeat:
        booking = await self._seating.refresh_table(table.id)
        for ticket in booking.tickets.values():
            if ticket.player_id == player_id and ticket.arranged and ticket.state != State.OVER:
                return await self._seated(ticket, table)
        if booking.table.stage == Stage.ENDED:
            raise table_ended()
        raise not_now(Reason.TABLE_FULL, "This match is for invited players, but you can watch.")

    async def _past_seat(self, player_id: str, table_id: str) -> int | None:
        past_seats = await self._store.tickets(
            _ticket.table_id == table_id,
            _ticket.player_id == player_id,
            _ticket.version.is_not(None),
        )
        if not past_seats:
            raise unknown_table(NOT_YOUR_TABLE)
        return max(past_seats, key=lambda ticket: ticket.created_at).seat

    async def _sit_at_rematch(
        self, player_id: str, table: Table, seat: int | None
    ) -> PrivateSeat | None:
        """None if it has ended, which makes way for another."""
        # Asked first, so that no stake is held for a table that everyone has backed out of.
        if await self._has_ended(table):
            return None
        try:
            return await self._sit(player_id, table, seat, None)
        except HallError as error:
            if error.reason == Reason.SEAT_TAKEN and seat is not None:
                return await self._sit_at_rematch(player_id, table, None)
            if error.reason == Reason.TABLE_ENDED and await self._has_ended(table):
                return None
            raise

    async def _has_ended(self, table: Table) -> bool:
        if table.stage == Stage.OPENING:
            table = (await self._seating.bookings.read(table.id)).table
        if table.stage != Stage.OPENING:  # Until then, the log's silence means nothing.
            table = (await self._seating.refresh_table(table.id)).table
        return table.stage == Stage.ENDED

    def _plan(self, terms: Terms) -> Table:
        offer = self._pools.private_offer(terms.game, terms.stake)
        now, keys = now_ms(), self._settings.code_keys
        table_id = new_table_id(now, secrets.token_bytes(16))
        return Table(
            table_id,
            terms.game.name,
            *terms[1:],
            unrated=not offer.rated,
            created_at=now,
            due_at=now + self._settings.lobby_sweep_ms,
            invite_digest=invite_digest(new_code(keys, table_id)),
        )

    def _entrant(
        self, player_id: str, table: Table, seat: int | None, request_key: str | None
    ) -> Ticket:
        now, settings = now_ms(), self._settings
        ticket = new_ticket(
            player_id, table.id, request_key, table.game, table.stake, now, settings
        )
        if table.stake:  # It is matched once its stake is held.
            return ticket._replace(table_id=table.id, seat=seat)
        return ticket.matched(table.id, seat, now + settings.lobby_retry_ms, founder=False)

    async def _store_table(self, table: Table, entrant: Ticket) -> Ticket | None:
        """Store a table with its first ticket. None if another replica has made that rematch."""
        # With a stake the table opens empty, so that no hold is bound to one that never opens.
        entrant = entrant._replace(founder=not table.stake)
        if earlier := await self._earlier(entrant):
            return earlier
        await self._seating.closure.require_open()
        async with self._store.writing() as connection:
            await insert_new(connection, schema.tables, [table])
            if not await connection.scalar(sql.select(_table.id).where(_table.id == table.id)):
                return None
            ticket = await _add(connection, entrant)
            if ticket is None or ticket.id != entrant.id:
                await connection.execute(schema.tables.delete().where(_table.id == table.id))
                return ticket
        self._seating.start(ticket)
        return ticket

    async def _sit(
        self, player_id: str, table: Table, seat: int | None, request_key: str | None
    ) -> PrivateSeat:
        for _ in range(_ATTEMPTS):
            entrant = self._entrant(player_id, table, seat, request_key)
            ticket = await self._earlier(entrant)
            if ticket is None:
                if table.stage == Stage.ENDED:
                    raise table_ended()
                await self._seating.closure.require_open()
                async with self._store.writing() as connection:
                    ticket = await _add(connection, entrant)
            if ticket is None:
                continue
            if ticket.id == entrant.id:
                self._seating.start(ticket)
            is_retry = request_key is not None and ticket.request_key == request_key
            ticket = (await self._seating.confirmed(Place(ticket))).ticket
            if ticket.state != State.OVER or is_retry:
                return await self._seated(ticket, table)
        raise seat_pending()

    async def _earlier(self, entrant: Ticket) -> Ticket | None:
        """The ticket that this one would repeat. If there is none, the player must have room."""
        if entrant.request_key and (
            retried := await self._store.tickets(_ticket.request_key == entrant.request_key)
        ):
            return retried[0]
        live = await self.live_tickets(entrant.player_id)
        for ticket in live:
            if ticket.slot == entrant.slot:
                return ticket
        if len(live) >= MAX_SEATS_A_PLAYER and not entrant.top_up:
            places = await asyncio.gather(*(self._seating.confirmed(Place(each)) for each in live))
            if sum(place.ticket.state != State.OVER for place in places) >= MAX_SEATS_A_PLAYER:
                sentence = f"You have {MAX_SEATS_A_PLAYER} seats. Finish or forfeit one first."
                raise HallError(StatusCode.RESOURCE_EXHAUSTED, "TOO_MANY_SEATS", sentence)
        return None

    async def _seated(self, ticket: Ticket, table: Table) -> PrivateSeat:
        ticket = (await self._seating.follow(Place(ticket), _PATIENCE_S)).ticket
        if ticket.version is not None:
            return PrivateSeat(ticket, code_of(self._settings.code_keys, table), table)
        raise ticket.refusal(now_ms()) if ticket.state == State.OVER else seat_pending()


def check_seat(seat: int | None, seats: int) -> None:
    if seat is not None and seat >= seats:
        raise invalid(Reason.BAD_SEATS, f"The seats are numbered 0 to {seats - 1}, not {seat}.")


def _top_up_due(view: TableView | None, player_id: str, amount: int) -> int:
    """The table has the last word. This only keeps a hopeless top-up out of the ledger."""
    if view is None:
        raise table_ended()
    seat = next((seat for seat in view.seats if seat.player_id == player_id), None)
    if seat is None:
        raise unknown_table(NOT_YOUR_TABLE)
    if not view.terms.cash:
        raise not_now(Reason.NOT_A_CASH_TABLE, "Only a cash table has stacks to top up.")
    if not view.terms.stake:
        if amount:
            raise invalid(Reason.BAD_STAKE, "This table is free: give no amount, to fill up.")
        return 0
    room = view.terms.stake - seat.stack
    if room <= 0:
        sentence = f"Your stack is not below the buy-in of {view.terms.stake:,} chips."
        raise invalid(Reason.BAD_STAKE, sentence)
    if not 0 <= amount <= room:
        raise invalid(Reason.BAD_STAKE, f"You can add up to {room:,} chips.")
    return amount or room


async def _add(connection: AsyncConnection, entrant: Ticket) -> Ticket | None:
    """Insert a ticket, or find the one that stands in its way."""
    await insert_new(connection, schema.tickets, [entrant])
    same = sql.and_(_ticket.player_id == entrant.player_id, _ticket.slot == entrant.slot)
    if entrant.request_key:
        same |= _ticket.request_key == entrant.request_key
    return next(iter(await fetch_tickets(connection, sql.select(schema.tickets).where(same))), None)
