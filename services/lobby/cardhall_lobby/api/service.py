"""LobbyService: each call checks its request, and hands it to the part that does the work."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import aclosing

from cardhall.v1 import lobby_pb2 as pb
from cardhall_domain.refusal import Reason
from cardhall_domain.table.terms import check_stake
from cardhall_lobby.api import messages
from cardhall_lobby.api.listing import list_tables
from cardhall_lobby.api.matches import plan_match
from cardhall_lobby.api.terms import MAX_REQUEST_ID, checking_terms, settle_in_time, turn_ms_of
from cardhall_lobby.codes import code_of
from cardhall_lobby.errors import NOT_YOUR_TABLE
from cardhall_lobby.guests import Guests
from cardhall_lobby.pools.avoiding import avoid, list_avoided
from cardhall_lobby.pools.config import Pool, Pools
from cardhall_lobby.pools.parties import Parties, check_party
from cardhall_lobby.seating.announcing import Announcer
from cardhall_lobby.seating.matches import Matches
from cardhall_lobby.seating.pooling import Pooling
from cardhall_lobby.seating.private import PrivateTables, Terms, check_seat
from cardhall_lobby.seating.workflow import SeatingWorkflow
from cardhall_lobby.settings import LobbySettings
from cardhall_lobby.storage.store import Store
from cardhall_lobby.tables import Table
from cardhall_lobby.tickets import State, Ticket
from cardhall_log import BadTableId, parse_table_id
from cardhall_runtime.auth.ownership import own
from cardhall_runtime.auth.tokens import GUEST_PREFIX, Caller, Role, Tokens, require_player_id
from cardhall_runtime.limits import RateLimit
from cardhall_runtime.refusals import bad_request, invalid, not_now, unknown_table
from cardhall_runtime.serving import ANYONE, Access

MATCHES_PER_S = 500
MIN_GUEST_REQUEST_ID = 16

_BURST_S = 4
_PLAYERS = {Role.PLAYER}
_EXPORTERS = frozenset({Role.SERVICE, Role.OPERATOR})
ACCESS: dict[str, Access] = {
    "SignInAsGuest": ANYONE,
    "RenewGuest": _PLAYERS,
    "ListGames": set(Role),
    "GetHall": set(Role),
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
    "CreateMatch": {Role.SERVICE, Role.OPERATOR},
    "WatchMatches": _PLAYERS,
    "CreateParty": _PLAYERS,
    "GetParty": _PLAYERS,
    "AvoidPlayer": _PLAYERS,
    "ListAvoided": _PLAYERS | _EXPORTERS,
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
        announcer: Announcer,
    ) -> None:
        self._settings = settings
        self._tokens = tokens
        self._store = store
        self._pools = pools
        self._seating = seating
        self._pooling = pooling
        self._guests = guests
        self._announcer = announcer
        self._parties = Parties(store, settings, pools)
        self._matches = Matches(store, settings, tokens.blocks, seating)
        self._private = PrivateTables(store, settings, pools, seating)
        self._game_list = self._list_games()
        per_s = settings.lobby_calls_per_s
        self._calls = RateLimit(per_s, max(round(per_s * _BURST_S), 1))
        self._match_calls = RateLimit(MATCHES_PER_S, MATCHES_PER_S * _BURST_S)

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
        if self._game_list[0] != self._pools.revision:
            self._game_list = self._list_games()
        return self._game_list[1]

    async def GetHall(self, request: pb.GetHallRequest, caller: Caller) -> pb.GetHallResponse:
        self._admit(caller)
        closed = await self._seating.closure.check()
        return pb.GetHallResponse(closed_message=closed.message if closed else "")

    async def Join(self, request: pb.JoinRequest, caller: Caller) -> pb.JoinResponse:
        player_id = self._admit(caller)
        key = _request_key(player_id, request)
        seat = request.seat if request.HasField("seat") else None
        if request.invite_code and request.party_code:
            raise bad_request("Give an invite_code or a party_code, not both.")
        if request.invite_code:
            private_seat = await self._private.join(
                player_id, request.invite_code, request.stake, seat, key
            )
            return pb.JoinResponse(seat=messages.seat(*private_seat))
        if seat is not None:
            raise invalid(
                Reason.BAD_SEATS, "Pools draw seats by lot. Choose one at a private table."
            )
        party = None
        if request.party_code:
            party = await self._parties.find(player_id, request.party_code)
            check_party(party.pool, party.size)
        pool = self._pool(request, party.pool.name if party else request.pool)
        place = await self._pooling.join(player_id, pool, key, party)
        return pb.JoinResponse(**messages.seat_or_ticket(place))

    async def CreateParty(
        self, request: pb.CreatePartyRequest, caller: Caller
    ) -> pb.CreatePartyResponse:
        player_id = self._admit(caller)
        pool, key = self._pool(request, request.pool), _request_key(player_id, request)
        party = await self._parties.create(player_id, pool, request.size or 2, key)
        return pb.CreatePartyResponse(party=messages.party(party))

    async def GetParty(self, request: pb.GetPartyRequest, caller: Caller) -> pb.GetPartyResponse:
        party = await self._parties.find(self._admit(caller), request.party_code)
        return pb.GetPartyResponse(party=messages.party(party, await self._parties.members(party)))

    async def AvoidPlayer(
        self, request: pb.AvoidPlayerRequest, caller: Caller
    ) -> pb.AvoidPlayerResponse:
        player_id, other = self._admit(caller), require_player_id(request.player_id.strip())
        await avoid(self._store, player_id, other, undo=request.undo)
        return pb.AvoidPlayerResponse()

    async def ListAvoided(
        self, request: pb.ListAvoidedRequest, caller: Caller
    ) -> pb.ListAvoidedResponse:
        self._admit(caller)
        avoided = await list_avoided(self._store, own(request.player_id, caller, unless=_EXPORTERS))
        return pb.ListAvoidedResponse(player_ids=avoided)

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
        response.seats.extend(self._seats(await self._seating.live_seats(seated)))
        return response

    async def CreateMatch(
        self, request: pb.CreateMatchRequest, caller: Caller
    ) -> pb.CreateMatchResponse:
        self._match_calls.charge(caller.player_id)
        keys = self._settings.code_keys
        plan = plan_match(request, caller, self._pools.games, self._settings)
        table = await self._matches.create(*plan)
        return pb.CreateMatchResponse(table_id=table.id, invite_code=code_of(keys, table))

    async def WatchMatches(
        self, request: pb.WatchMatchesRequest, caller: Caller
    ) -> AsyncIterator[pb.WatchMatchesResponse]:
        async with aclosing(self._announcer.watch(self._admit(caller))) as news:
            async for seats in news:
                yield pb.WatchMatchesResponse(seats=self._seats(seats))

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

    def _list_games(self) -> tuple[int, bytes]:
        games = messages.game_list(self._pools, self._settings.emotes)
        return self._pools.revision, games.SerializeToString()

    def _admit(self, caller: Caller) -> str:
        self._calls.charge(caller.player_id)
        return caller.player_id

    def _pool(self, request: pb.JoinRequest | pb.CreatePartyRequest, name: str) -> Pool:
        with checking_terms():
            check_stake(request.stake, practice=False)
            return self._pools.choose(request.game, request.stake, name)

    def _seats(self, seats: list[tuple[Ticket, Table]]) -> list[pb.TableSeat]:
        keys = self._settings.code_keys
        return [messages.seat(ticket, code_of(keys, table), table) for ticket, table in seats]

    async def _preview(self, table: Table, player_id: str) -> pb.TablePreview:
        with checking_terms():
            game = self._pools.games.find(table.game)
        return messages.preview(table, game, await self._seating.live_view(table), player_id)

    def _terms(self, request: pb.CreateTableRequest) -> Terms:
        with checking_terms():
            game = self._pools.games.find(request.game)
            check_stake(request.stake, practice=request.bots > 0)
            seats, options = settle_in_time(game, request.seats, request.options, request.stake)
            turn_ms = turn_ms_of(request)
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
    request: pb.SignInAsGuestRequest
    | pb.JoinRequest
    | pb.CreateTableRequest
    | pb.CreatePartyRequest
    | pb.TopUpRequest,
) -> str | None:
    """What marks a retry: the same player, call and fields, with a `request_id` among them."""
    if len(request.request_id) > MAX_REQUEST_ID:
        raise bad_request(f"request_id is longer than {MAX_REQUEST_ID} characters.")
    if not request.request_id:
        return None
    call = f"{player_id} {request.DESCRIPTOR.name} ".encode()
    return hashlib.sha256(call + request.SerializeToString(deterministic=True)).hexdigest()
