"""One player's dealings with the lobby and with scoring."""

import asyncio
import logging
import secrets
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping

import grpc

from cardhall.v1 import accounts_pb2, lobby_pb2, scoring_pb2
from cardhall.v1.table_pb2 import WatchRequest
from cardhall_client.connection import Connection, delays
from cardhall_client.credential import Credential
from cardhall_client.exporting import export_of
from cardhall_client.table import Table, open_table
from cardhall_rpc.channels import bearer
from cardhall_rpc.errors import HallError

_GIVE_UP_WAIT_S = 5  # The lobby may hold a call for 3 s while a table opens.
_LIVE_TICKET = (lobby_pb2.TICKET_STATE_WAITING, lobby_pb2.TICKET_STATE_MATCHED)
_REFUSALS = ("HALL_CLOSED", "POOL_CHANGED")  # The same errors as from `Join` itself.

_log = logging.getLogger("cardhall_client")


class Player:
    """Made by a `Client`. Every method may raise `HallError`."""

    def __init__(self, connection: Connection, credential: Credential) -> None:
        self._hall = connection
        self._credential = credential

    @property
    def token(self) -> str:
        """The latest. Set it to renew it yourself: open tables carry on with the new one."""
        return self._credential.token

    @token.setter
    def token(self, token: str) -> None:
        self._credential.replace(token)

    async def join(
        self,
        game: str = "",
        *,
        stake: int = 0,
        pool: str = "",
        invite_code: str = "",
        party_code: str = "",
        seat: int | None = None,
        on_wait: Callable[[lobby_pb2.Ticket], object] | None = None,
    ) -> Table:
        """Sit down by game, pool, invite code or party code, waiting for as long as it takes.

        `on_wait` hears of the ticket as it changes. Cancelling this call gives the ticket up.
        If that comes too late, a warning is logged, and the seat stands: `seats` lists it.
        """
        hall = self._hall
        request = lobby_pb2.JoinRequest(
            game=game,
            stake=stake,
            pool=pool,
            invite_code=invite_code,
            party_code=party_code,
            seat=seat,
        )
        while True:
            request.request_id = secrets.token_hex(16)
            joining = asyncio.create_task(self._credential.ask(hall.lobby.Join, request))
            try:
                place = await asyncio.shield(joining)  # Its ticket is needed to give it up.
                found = place.seat if place.HasField("seat") else None
                if found := found or await self._wait_on(place.ticket, on_wait):
                    return await self._open(found.table_id, found.invite_code)
            except (Exception, asyncio.CancelledError):
                await self._give_up(joining)
                raise

    async def create_party(
        self, game: str = "", *, size: int = 2, stake: int = 0, pool: str = ""
    ) -> lobby_pb2.Party:
        """Each member, this player too, then calls `join` with its `party_code`."""
        request = lobby_pb2.CreatePartyRequest(
            game=game, size=size, stake=stake, pool=pool, request_id=secrets.token_hex(16)
        )
        return (await self._credential.ask(self._hall.lobby.CreateParty, request)).party

    async def party(self, party_code: str) -> lobby_pb2.Party:
        """The party that a code leads to, without joining or paying."""
        request = lobby_pb2.GetPartyRequest(party_code=party_code)
        return (await self._credential.ask(self._hall.lobby.GetParty, request)).party

    async def avoid(self, player_id: str, *, undo: bool = False) -> None:
        """Have no pool seat this player with that one."""
        request = lobby_pb2.AvoidPlayerRequest(player_id=player_id, undo=undo)
        await self._credential.ask(self._hall.lobby.AvoidPlayer, request)

    async def avoided(self) -> list[str]:
        """The ids of those whom this player avoids."""
        request = lobby_pb2.ListAvoidedRequest()
        return list((await self._credential.ask(self._hall.lobby.ListAvoided, request)).player_ids)

    async def create_table(
        self,
        game: str,
        *,
        seats: int = 0,
        bots: int = 0,
        options: Mapping[str, str | int] | None = None,
        turn_timeout_s: float | None = None,
        stake: int = 0,
        seat: int | None = None,
    ) -> Table:
        """Open a private table and sit down. Others join by its `invite_code`."""
        request = lobby_pb2.CreateTableRequest(
            game=game,
            seats=seats,
            bots=bots,
            options={name: str(value) for name, value in (options or {}).items()},
            stake=stake,
            seat=seat,
            request_id=secrets.token_hex(16),
        )
        if turn_timeout_s is not None:
            request.turn_timeout.FromMilliseconds(round(turn_timeout_s * 1000))
        made = await self._credential.ask(self._hall.lobby.CreateTable, request)
        return await self._open(made.seat.table_id, made.invite_code)

    async def rematch(self, table_id: str) -> Table:
        """Sit down at the table that follows an ended one."""
        request = lobby_pb2.RematchRequest(table_id=table_id)
        made = await self._credential.ask(self._hall.lobby.Rematch, request)
        return await self._open(made.seat.table_id, made.invite_code)

    async def invitation(self, invite_code: str) -> lobby_pb2.TablePreview:
        """The table that a code leads to, without sitting down or paying."""
        request = lobby_pb2.GetInviteRequest(invite_code=invite_code)
        return (await self._credential.ask(self._hall.lobby.GetInvite, request)).table

    async def offered_rematch(self, table_id: str) -> lobby_pb2.TablePreview | None:
        """An ended table's rematch, or None while nobody sits at one. It costs nothing."""
        request = lobby_pb2.GetRematchRequest(table_id=table_id)
        found = await self._credential.ask(self._hall.lobby.GetRematch, request)
        return found.table if found.HasField("table") else None

    async def top_up(self, table_id: str, amount: int = 0) -> int:
        """Add chips to a cash table's stack, by default up to the buy-in. Returns what it cost."""
        request = lobby_pb2.TopUpRequest(
            table_id=table_id, amount=amount, request_id=secrets.token_hex(16)
        )
        return (await self._credential.ask(self._hall.lobby.TopUp, request)).paid

    async def seats(self) -> list[lobby_pb2.TableSeat]:
        """Where this player sits now, newest first."""
        request = lobby_pb2.ListSeatsRequest()
        return list((await self._credential.ask(self._hall.lobby.ListSeats, request)).seats)

    async def matches(self) -> AsyncGenerator[lobby_pb2.TableSeat]:
        """Each seat that the studio gives this player, once: those live now, then new ones.

        It waits out any outage. Take a seat up with `resume`.
        """
        request, waits = lobby_pb2.WatchMatchesRequest(), delays()
        known: set[str] = set()
        while True:
            token = self.token
            call = self._hall.lobby.WatchMatches(request, metadata=bearer(token))
            try:
                async for news in call:
                    for seat in reversed(news.seats):
                        if seat.table_id not in known:
                            yield seat
                    known = {seat.table_id for seat in news.seats}
            except grpc.aio.AioRpcError as failed:
                error = HallError.from_rpc(failed)
                if not (error.retryable or self._credential.will_mend(error, token)):
                    raise error from None
                await asyncio.sleep((error.retry_after_ms or 0) / 1000)
            finally:
                call.cancel()
            await asyncio.sleep(next(waits))

    async def resume(self, table_id: str) -> Table:
        """Take up one of those seats again."""
        return await self._open(table_id)

    async def watch(self, table_id: str, invite_code: str = "") -> Table:
        """Look on as a spectator. A private table takes its invite code."""
        return await self._open(table_id, invite_code, spectate=True)

    async def result(self, table_id: str, *, final: bool = True) -> scoring_pb2.GetResultResponse:
        """The stored result, with all its rounds and outcomes.

        Scoring lags a little, so `final` waits for it.
        """
        hall, request = self._hall, scoring_pb2.GetResultRequest(table_id=table_id)
        loop, waits = asyncio.get_running_loop(), delays()
        deadline = loop.time() + hall.patience_s
        while True:
            is_late = loop.time() > deadline
            try:
                found = await self._credential.ask(hall.scoring.GetResult, request)
            except HallError as error:
                if is_late or not final or error.code is not grpc.StatusCode.NOT_FOUND:
                    raise
            else:
                if not final or found.result.HasField("ending") or found.result.frozen:
                    break
                if is_late:
                    sentence = "Scoring has not seen that table end."
                    raise HallError(grpc.StatusCode.DEADLINE_EXCEEDED, "TABLE_NOT_ENDED", sentence)
            await asyncio.sleep(next(waits))
        while found.next_page_token:
            request.page_token = found.next_page_token
            page = await self._credential.ask(hall.scoring.GetResult, request)
            found.rounds.extend(page.rounds)
            found.outcomes.extend(page.outcomes)
            found.next_page_token = page.next_page_token
        return found

    async def history(
        self, *, limit: int = 20, skip_unplayed: bool = False, skip_solo: bool = False
    ) -> list[scoring_pb2.Sitting]:
        """This player's latest tables, each with their own `outcome` and their `rivals`."""
        request = scoring_pb2.ListResultsRequest(skip_unplayed=skip_unplayed, skip_solo=skip_solo)
        found: list[scoring_pb2.Sitting] = []
        while len(found) < limit:
            request.page_size = limit - len(found)
            page = await self._credential.ask(self._hall.scoring.ListResults, request)
            found += page.sittings
            if not page.next_page_token:
                break
            request.page_token = page.next_page_token
        return found

    async def statement(self, page_token: str = "") -> scoring_pb2.ListLedgerEntriesResponse:
        """This player's balance, their open stakes, and a page of the changes to their balance."""
        request = scoring_pb2.ListLedgerEntriesRequest(page_token=page_token)
        return await self._credential.ask(self._hall.scoring.ListLedgerEntries, request)

    async def games(self) -> list[lobby_pb2.GameInfo]:
        """The hall's games, with their seats, options, pools and private tables."""
        request = lobby_pb2.ListGamesRequest()
        return list((await self._credential.ask(self._hall.lobby.ListGames, request)).games)

    async def closed_message(self) -> str:
        """The operator's message while the hall takes no new tables, and otherwise empty."""
        request = lobby_pb2.GetHallRequest()
        return (await self._credential.ask(self._hall.lobby.GetHall, request)).closed_message

    async def emotes(self) -> list[str]:
        """The names that `Table.emote` takes at this hall."""
        request = lobby_pb2.ListGamesRequest()
        return list((await self._credential.ask(self._hall.lobby.ListGames, request)).emotes)

    async def profiles(
        self, player_ids: Iterable[str] = (), *, season: str = ""
    ) -> list[scoring_pb2.Player]:
        """Those players' names and ratings or, with none, this player's own and their balance."""
        request = scoring_pb2.GetPlayersRequest(player_ids=player_ids, season=season)
        found = await self._credential.ask(self._hall.scoring.GetPlayers, request)
        return list(found.players)

    async def set_name(self, display_name: str) -> str:
        """Returns the name as it is stored: with a tag, if it looks like another player's."""
        request = scoring_pb2.SetDisplayNameRequest(display_name=display_name)
        return (await self._credential.ask(self._hall.scoring.SetDisplayName, request)).display_name

    async def leaderboard(
        self, game: str, *, season: str = "", page_token: str = ""
    ) -> scoring_pb2.GetLeaderboardResponse:
        """A page of a game's best ratings, of all time or in one of the `seasons` that it lists."""
        request = scoring_pb2.GetLeaderboardRequest(game=game, season=season, page_token=page_token)
        return await self._credential.ask(self._hall.scoring.GetLeaderboard, request)

    async def link(self, guest_token: str) -> int:
        """Bring a guest into this account, for good. Returns the chips that came over."""
        request = accounts_pb2.LinkGuestRequest(guest_token=guest_token)
        return (await self._credential.ask(self._hall.accounts.LinkGuest, request)).chips

    async def export(self) -> accounts_pb2.ExportPlayerResponse:
        """All that the hall keeps about this player."""
        return await self._credential.bearing(lambda token: export_of(self._hall, token))

    async def erase(self) -> None:
        """Have the hall forget this player's name, ratings, solo bests and avoid list, for good."""
        request = scoring_pb2.ErasePlayerRequest(player_id=(await self.profiles())[0].player_id)
        await self._credential.ask(self._hall.scoring.ErasePlayer, request)

    async def _open(self, table_id: str, invite_code: str = "", *, spectate: bool = False) -> Table:
        request = WatchRequest(
            table_id=table_id.strip(), invite_code=invite_code, spectate=spectate
        )
        return await open_table(self._hall, self._credential, request)

    async def _give_up(self, joining: asyncio.Task[lobby_pb2.JoinResponse]) -> None:
        try:
            place = await asyncio.wait_for(joining, _GIVE_UP_WAIT_S)
            seat = place.seat
            if place.HasField("ticket"):
                cancel = lobby_pb2.CancelTicketRequest(ticket_id=place.ticket.ticket_id)
                asking = self._credential.ask(self._hall.lobby.CancelTicket, cancel)
                seat = (await asyncio.wait_for(asking, _GIVE_UP_WAIT_S)).seat
        except (HallError, TimeoutError) as error:
            if isinstance(error, TimeoutError) or error.retryable:
                _log.warning("The join stopped unconfirmed, and may yet get a seat")
        else:
            if seat.table_id:
                _log.warning("The join stopped, but has a seat at table %r", seat.table_id)

    async def _wait_on(
        self, ticket: lobby_pb2.Ticket, on_wait: Callable[[lobby_pb2.Ticket], object] | None
    ) -> lobby_pb2.TableSeat | None:
        """The seat, or None if the ticket expired while the lobby was out of reach."""
        lobby, waits = self._hall.lobby, delays()
        request = lobby_pb2.WatchTicketRequest(ticket_id=ticket.ticket_id)
        while ticket.state in _LIVE_TICKET:
            try:
                async for place in lobby.WatchTicket(request, metadata=bearer(self.token)):
                    if place.HasField("seat"):
                        return place.seat
                    ticket = place.ticket
                    if on_wait and ticket.state in _LIVE_TICKET:
                        on_wait(ticket)
            except grpc.aio.AioRpcError as failed:
                if not (error := HallError.from_rpc(failed)).retryable:
                    raise error from None
            await asyncio.sleep(next(waits))
        if ticket.state == lobby_pb2.TICKET_STATE_EXPIRED:
            return None
        if ticket.reason in _REFUSALS:
            raise HallError(grpc.StatusCode.FAILED_PRECONDITION, ticket.reason, ticket.message)
        raise HallError(grpc.StatusCode.ABORTED, "TICKET_OVER", ticket.message)
