"""The lobby's calls to the table and scoring services. Each is safe to repeat."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

import grpc

from cardhall.v1 import scoring_pb2 as scoring
from cardhall.v1 import table_admin_pb2 as admin
from cardhall.v1.scoring_pb2_grpc import ScoringServiceStub
from cardhall.v1.table_admin_pb2_grpc import TableAdminServiceStub
from cardhall.v1.table_pb2 import GetViewRequest
from cardhall.v1.table_pb2_grpc import TableServiceStub
from cardhall.v1.view_pb2 import TableView
from cardhall_domain.refusal import Reason
from cardhall_lobby.batching import Batcher
from cardhall_lobby.tables import Table
from cardhall_lobby.tickets import HALL_FULL, Ticket
from cardhall_rpc.channels import bearer
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import retrying
from cardhall_runtime.auth.tokens import ServiceToken
from cardhall_runtime.refusals import unavailable

NEWCOMER_RATING = 25.0
HOLD_TTL = timedelta(minutes=30)

_PATIENCE_S = 4
_RATING_PATIENCE_S = 1
_CLOSURE_PATIENCE_S = 1
_RELEASE_DELAYS_S = 0.1, 0.2, 0.4, 0.8, 1
_ANSWERS = (
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.NOT_FOUND,
    grpc.StatusCode.ALREADY_EXISTS,
    grpc.StatusCode.FAILED_PRECONDITION,
)
_Reply = TypeVar("_Reply")


class Refused(HallError):
    """A service's own considered answer. After any other failure the outcome is in doubt."""


def _classified(error: HallError, service: str) -> HallError:
    is_answer = error.code in _ANSWERS and error.reason != error.code.name
    if is_answer or error.reason == Reason.NOT_SEATED:
        return Refused(error.code, error.reason, error.message, error.metadata)
    if error.reason == HALL_FULL:
        return error
    sentence = f"The {service} service is unavailable ({error.reason}). Try again shortly."
    return unavailable(f"{service.upper()}_UNAVAILABLE", sentence)


class Tables:
    def __init__(self, channel: grpc.aio.Channel, token: ServiceToken) -> None:
        self._tables = TableServiceStub(channel)
        self._admin = TableAdminServiceStub(channel)
        self._token = token

    async def open(self, table: Table, founders: Sequence[Ticket]) -> TableView:
        request = admin.OpenTableRequest(
            table_id=table.id,
            game=table.game,
            seats=table.seats,
            options=table.options,
            stake=table.stake,
            pool=table.pool,
            unrated=table.unrated,
            season=table.season,
            tags=table.tags,
            arranged_by=table.arranged_by,
            invite_digest=table.invite_digest or b"",
            entrants=[*map(_entrant, founders), *(admin.Entrant(seat=n) for n in table.bot_seats)],
        )
        if table.turn_ms is not None:
            request.turn_timeout.FromMilliseconds(table.turn_ms)
        return (await self._call(self._admin.OpenTable, request)).table

    async def seat(self, table_id: str, ticket: Ticket) -> TableView:
        request = admin.SeatPlayerRequest(
            table_id=table_id, entrant=_entrant(ticket), top_up=ticket.top_up
        )
        return (await self._call(self._admin.SeatPlayer, request)).table

    async def end(self, table_id: str) -> None:
        await self._call(self._admin.EndTable, admin.EndTableRequest(table_id=table_id))

    async def closed_message(self) -> str:
        """Asked once and briefly, because a join waits for it."""
        request, metadata = admin.GetClosureRequest(), bearer(self._token())
        try:
            reply = await self._admin.GetClosure(
                request, metadata=metadata, timeout=_CLOSURE_PATIENCE_S
            )
        except grpc.aio.AioRpcError as error:
            raise HallError.from_rpc(error) from error
        return str(reply.closure.message)

    async def view(self, table_id: str) -> TableView | None:
        """The public view, or None if the log has no such table."""
        try:
            reply = await self._call(self._tables.GetView, GetViewRequest(table_id=table_id))
        except Refused as refusal:
            if refusal.reason == "UNKNOWN_TABLE":
                return None
            raise
        return reply.view.table

    async def _call(self, method: Callable[..., Awaitable[_Reply]], request: object) -> _Reply:
        try:
            return await retrying(
                lambda: method(request, metadata=bearer(self._token())),
                give_up_after_s=_PATIENCE_S,
            )
        except HallError as error:
            raise _classified(error, "table") from error


def _entrant(ticket: Ticket) -> admin.Entrant:
    return admin.Entrant(
        player_id=ticket.player_id, seat=ticket.seat, hold_id=ticket.hold_id, amount=ticket.amount
    )


class Scoring:
    """Its calls fail at once while scoring is down, so that nothing free waits behind them."""

    def __init__(self, channel: grpc.aio.Channel, token: ServiceToken) -> None:
        self._scoring = ScoringServiceStub(channel)
        self._token = token
        self._ratings = Batcher(self._look_up_ratings)

    async def hold(self, ticket: Ticket) -> None:
        request = scoring.HoldStakeRequest(
            hold_id=ticket.hold_id, player_id=ticket.player_id, amount=ticket.amount
        )
        request.ttl.FromTimedelta(HOLD_TTL)
        await self._call(self._scoring.HoldStake, request)

    async def bind(self, table_id: str, tickets: Sequence[Ticket]) -> Sequence[str]:
        """Bind all the tickets' holds, or none. Returns the ids of those that are no good."""
        if holds := [ticket.hold_id for ticket in tickets if ticket.stake]:
            request = scoring.BindStakesRequest(table_id=table_id, hold_ids=holds)
            return (await self._call(self._scoring.BindStakes, request)).bad_hold_ids
        return ()

    async def release(self, hold_id: str) -> bool:
        """Whether the stake is back. If it is not, an open table has it and will give it back.

        Only for a hold whose ticket has left its table. That table has opened or has been given up,
        so scoring may see to it that it never opens.
        """
        request = scoring.ReleaseStakeRequest(hold_id=hold_id, give_up_table=True)
        # A table's refusal takes a moment to reach scoring, and the player may need those chips.
        for delay_s in (0, *_RELEASE_DELAYS_S):
            await asyncio.sleep(delay_s)
            with suppress(Refused):
                await self._call(self._scoring.ReleaseStake, request)
                return True
        return False

    async def rating(self, ticket: Ticket) -> float:
        """The player's rating; a newcomer's if they have none or scoring does not say."""
        try:
            return await self._ratings.submit(ticket)
        except HallError:
            return NEWCOMER_RATING

    async def grant(self, player_id: str, chips: int, request_id: str) -> None:
        request = scoring.GrantChipsRequest(
            player_id=player_id, amount=chips, request_id=request_id
        )
        await self._call(self._scoring.GrantChips, request)

    async def name(self, player_id: str, display_name: str) -> None:
        request = scoring.SetDisplayNameRequest(player_id=player_id, display_name=display_name)
        await self._call(self._scoring.SetDisplayName, request)

    async def _look_up_ratings(self, tickets: Sequence[Ticket]) -> list[float]:
        request = scoring.GetPlayersRequest(player_ids={ticket.player_id for ticket in tickets})
        reply = await self._call(self._scoring.GetPlayers, request, _RATING_PATIENCE_S)
        known = {(p.player_id, each.game): each.mu for p in reply.players for each in p.ratings}
        return [known.get((each.player_id, each.game), NEWCOMER_RATING) for each in tickets]

    async def _call(
        self, method: Callable[..., Awaitable[_Reply]], request: object, timeout: int = _PATIENCE_S
    ) -> _Reply:
        try:
            return await method(request, metadata=bearer(self._token()), timeout=timeout)
        except grpc.aio.AioRpcError as error:
            raise _classified(HallError.from_rpc(error), "scoring") from error
