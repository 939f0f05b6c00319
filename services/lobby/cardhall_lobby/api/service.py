"""LobbyService: each call checks its request, and hands it to the part that does the work."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from contextlib import aclosing

from cardhall.v1 import lobby_pb2 as pb
from cardhall_domain.refusal import Reason
from cardhall_domain.table.terms import check_stake, check_turn_timeout
from cardhall_lobby.api import messages
from cardhall_lobby.api.listing import list_tables
from cardhall_lobby.api.terms import checking_terms, settle_in_time
from cardhall_lobby.errors import NOT_YOUR_TABLE
from cardhall_lobby.guests import Guests
from cardhall_lobby.pools.config import Pools
from cardhall_lobby.seating.pooling import Pooling
from cardhall_lobby.seating.private import PrivateTables, Terms, check_seat
from cardhall_lobby.seating.workflow import SeatingWorkflow
from cardhall_lobby.settings import LobbySettings
from cardhall_lobby.storage.store import Store
from cardhall_lobby.tables import Table
from cardhall_lobby.tickets import State
from cardhall_log import BadTableId, parse_table_id
from cardhall_runtime.auth.tokens import GUEST_PREFIX, Caller, Role, Tokens
from cardhall_runtime.limits import RateLimit
from cardhall_runtime.refusals import bad_request, invalid, not_now, unknown_table
from cardhall_runtime.serving import ANYONE, Access

MAX_REQUEST_ID = 128
MIN_GUEST_REQUEST_ID = 16

_BURST_S = 4
_PLAYERS = {Role.PLAYER}
ACCESS: dict[str, Access] = {
    "SignInAsGuest": ANYONE,
    "RenewGuest": _PLAYERS,
    "ListGames": set(Role),
    "Join": _PLAYERS,
    "GetInvite": _PLAYERS,
    "WatchTicket": _PLAYERS,
    "CancelTicket": _PLAYERS,
    "CreateTable": _PLAYERS,
    "Rematch": _PLAYERS,
    "GetRematch": _PLAYERS,
    "TopUp": _PLAYERS,
    "ListSeats": _PLAYERS,
    "ListTables": set(Role),
}


class Lobby:
    def __init__(
        self,
        settings: LobbySettings,
        tokens: Tokens,
        store: Store,
        pools: Pools,
        seating: SeatingWorkflow,
        pooling: Pooling,
        guests: Guests,
    ) -> None:
        self._settings = settings
        self._tokens = tokens
        self._store = store
        self._pools = pools
        self._seating = seating
        self._pooling = pooling
        self._guests = guests
        self._private = PrivateTables(store, settings, pools, seating)
        self._game_list = messages.game_list(pools).SerializeToString()
        per_s = settings.lobby_calls_per_s
        self._calls = RateLimit(per_s, max(round(per_s * _BURST_S), 1))

    async def SignInAsGuest(
        self, request: pb.SignInAsGuestRequest, caller: None
    ) -> pb.SignInAsGuestResponse:
        if 0 < len(request.request_id) < MIN_GUEST_REQUEST_ID:
            sentence = f"request_id needs at least {MIN_GUEST_REQUEST_ID} random characters."
            raise bad_request(sentence)
        player_id = await self._guests.sign_in(request.display_name, _request_key("", request))
        token = self._tokens.mint(player_id, Role.PLAYER, self._settings.guest_ttl_s)
        response = pb.SignInAsGuestResponse(token=token, player_id=player_id)
        response.expires_at.FromMilliseconds(self._tokens.verify(token).expires_at_ms)
        return response

    async def RenewGuest(
        self, request: pb.RenewGuestRequest, caller: Caller
    ) -> pb.RenewGuestResponse:
        if not self._admit(caller).startswith(GUEST_PREFIX):
            raise not_now(
                "NOT_A_GUEST", "You are no guest. Get a new token where you got this one."
            )
        token = self._tokens.mint(caller.player_id, Role.PLAYER, self._settings.guest_ttl_s, caller)
        response = pb.RenewGuestResponse(token=token)
        response.expires_at.FromMilliseconds(self._tokens.read(token).expires_at_ms)
        return response

    async def ListGames(self, request: pb.ListGamesRequest, caller: Caller) -> bytes:
        self._admit(caller)
        return self._game_list

    async def Join(self, request: pb.JoinRequest, caller: Caller) -> pb.JoinResponse:
        player_id = self._admit(caller)
        key = _request_key(player_id, request)
        seat = request.seat if request.HasField("seat") else None
        if request.invite_code:
            private_seat = await self._private.join(
                player_id, request.invite_code, request.stake, seat, key
            )
            return pb.JoinResponse(seat=messages.seat(*private_seat))
        if seat is not None:
            raise invalid(
                Reason.BAD_SEATS, "Pools draw seats by lot. Choose one at a private table."
            )
        with checking_terms():
            check_stake(request.stake, practice=False)
            pool = self._pools.choose(request.game, request.stake, request.pool)
        place = await self._pooling.join(player_id, pool, key)
        return pb.JoinResponse(**messages.seat_or_ticket(place))

    async def GetInvite(self, request: pb.GetInviteRequest, caller: Caller) -> pb.GetInviteResponse:
        player_id = self._admit(caller)
        table = await self._private.invited_to(player_id, request.invite_code)
        return pb.GetInviteResponse(table=await self._preview(table, player_id))

    async def WatchTicket(
        self, request: pb.WatchTicketRequest, caller: Caller
    ) -> AsyncIterator[pb.WatchTicketResponse]:
        async with aclosing(self._pooling.watch(self._admit(caller), request.ticket_id)) as places:
            async for place in places:
                yield pb.WatchTicketResponse(**messages.seat_or_ticket(place))

    async def CancelTicket(
        self, request: pb.CancelTicketRequest, caller: Caller
    ) -> pb.CancelTicketResponse:
        place = await self._pooling.cancel(self._admit(caller), request.ticket_id)
        return pb.CancelTicketResponse(**messages.seat_or_ticket(place))

    async def CreateTable(
        self, request: pb.CreateTableRequest, caller: Caller
    ) -> pb.CreateTableResponse:
        player_id = self._admit(caller)
        key = _request_key(player_id, request)
        private_seat = await self._private.create(
            player_id, self._terms(request), request.seat, key
        )
        return pb.CreateTableResponse(
            seat=messages.seat(*private_seat), invite_code=private_seat.invite_code
        )

    async def Rematch(self, request: pb.RematchRequest, caller: Caller) -> pb.RematchResponse:
        player_id = self._admit(caller)
        with checking_terms():
            private_seat = await self._private.rematch(player_id, _table_id(request.table_id))
        return pb.RematchResponse(
            seat=messages.seat(*private_seat), invite_code=private_seat.invite_code
        )

    async def GetRematch(
        self, request: pb.GetRematchRequest, caller: Caller
    ) -> pb.GetRematchResponse:
        player_id = self._admit(caller)
        table = await self._private.rematch_of(player_id, _table_id(request.table_id))
        preview = await self._preview(table, player_id) if table else None
        return pb.GetRematchResponse(table=preview if preview and preview.player_ids else None)

    async def TopUp(self, request: pb.TopUpRequest, caller: Caller) -> pb.TopUpResponse:
        player_id = self._admit(caller)
        table_id, key = _table_id(request.table_id), _request_key(player_id, request)
        paid = await self._private.top_up(player_id, table_id, request.amount, key)
        return pb.TopUpResponse(paid=paid)

    async def ListSeats(self, request: pb.ListSeatsRequest, caller: Caller) -> pb.ListSeatsResponse:
        response = pb.ListSeatsResponse()
        tickets = await self._private.live_tickets(self._admit(caller))
        for ticket in tickets:
            if ticket.queue and ticket.state != State.SEATED:
                place = await self._seating.amend(ticket, lambda same: same)
                if place.ticket.state == State.SEATED:
                    response.seats.append(messages.seat(place.ticket))
                elif place.ticket.state != State.OVER:
                    response.ticket.CopyFrom(messages.ticket(place))
        seated = [ticket for ticket in tickets if ticket.state == State.SEATED]
        seated.sort(key=lambda ticket: -ticket.created_at)
        bookings = await asyncio.gather(
            *(self._seating.refresh_table(t.table_id or "") for t in seated)
        )
        for ticket, booking in zip(seated, bookings, strict=True):
            if booking.has(ticket):
                response.seats.append(messages.seat(ticket, self._private.code_of(booking.table)))
        return response

    async def ListTables(
        self, request: pb.ListTablesRequest, caller: Caller
    ) -> pb.ListTablesResponse:
        self._admit(caller)
        with checking_terms():
            game = request.game.strip() and self._pools.games.find(request.game).name
        tables, token = await list_tables(
            self._store, self._seating, game, request.page_size, request.page_token
        )
        return pb.ListTablesResponse(tables=map(messages.listed, tables), next_page_token=token)

    def _admit(self, caller: Caller) -> str:
        self._calls.charge(caller.player_id)
        return caller.player_id

    async def _preview(self, table: Table, player_id: str) -> pb.TablePreview:
        with checking_terms():
            game = self._pools.games.find(table.game)
        return messages.preview(table, game, await self._seating.live_view(table), player_id)

    def _terms(self, request: pb.CreateTableRequest) -> Terms:
        turn_ms = None
        with checking_terms():
            game = self._pools.games.find(request.game)
            check_stake(request.stake, practice=request.bots > 0)
            seats, options = settle_in_time(game, request.seats, request.options, request.stake)
            if request.HasField("turn_timeout"):
                turn_ms = request.turn_timeout.seconds * 1000 + request.turn_timeout.nanos // 10**6
                check_turn_timeout(turn_ms)
        check_seat(request.seat, seats)
        if request.bots >= seats:
            sentence = f"A table of {seats} has room for you and {seats - 1} bots."
            raise invalid(Reason.BAD_SEATS, sentence)
        others = [seat for seat in reversed(range(seats)) if seat != request.seat]
        return Terms(game, seats, options, turn_ms, request.stake, others[: request.bots])


def _table_id(text: str) -> str:
    try:
        return parse_table_id(text).text
    except BadTableId:
        raise unknown_table(NOT_YOUR_TABLE) from None


def _request_key(
    player_id: str,
    request: pb.SignInAsGuestRequest | pb.JoinRequest | pb.CreateTableRequest | pb.TopUpRequest,
) -> str | None:
    """What marks a retry: the same player, call and fields, with a `request_id` among them."""
    if len(request.request_id) > MAX_REQUEST_ID:
        raise bad_request(f"request_id is longer than {MAX_REQUEST_ID} characters.")
    if not request.request_id:
        return None
    call = f"{player_id} {request.DESCRIPTOR.name} ".encode()
    return hashlib.sha256(call + request.SerializeToString(deterministic=True)).hexdigest()
