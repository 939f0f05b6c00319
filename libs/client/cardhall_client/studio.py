"""What a studio's own backend does, with a `service` token."""

import asyncio
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence

import grpc

from cardhall.v1 import accounts_pb2, lobby_pb2, scoring_pb2
from cardhall.v1.feed_pb2 import FeedEvent, WatchFeedRequest, WatchFeedResponse
from cardhall.v1.lobby_pb2 import MatchSeat
from cardhall_client.connection import Connection
from cardhall_client.exporting import export_of
from cardhall_rpc.channels import bearer
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import backoff


class Studio:
    """Made by a `Client`. Every method may raise `HallError`. Set `token` to renew it."""

    def __init__(self, connection: Connection, token: str) -> None:
        self._hall = connection
        self.token = token.strip()

    async def feed(
        self,
        cursor: str = "",
        *,
        from_now: bool = False,
        kinds: Iterable[FeedEvent.Kind.ValueType] = (),
        part: int = 0,
        parts: int = 1,
    ) -> AsyncGenerator[WatchFeedResponse]:
        """Batches of `events`, for ever, each with the `cursor` to store once they are handled.

        It waits out any outage, and goes on after the last batch that it gave. With no cursor it
        starts at the oldest event kept or, with `from_now`, as its first batch is asked for.
        """
        request = WatchFeedRequest(
            cursor=cursor, from_now=from_now, kinds=kinds, part=part, parts=parts
        )
        waits = backoff()
        while True:
            token = self.token
            call = self._hall.feed.WatchFeed(request, metadata=bearer(token))
            try:
                async for batch in call:
                    request.cursor, waits = batch.cursor, backoff()
                    yield batch
            except grpc.aio.AioRpcError as failed:
                error = HallError.from_rpc(failed)
                is_renewed = error.code is grpc.StatusCode.UNAUTHENTICATED and token != self.token
                if not (error.retryable or is_renewed):
                    raise error from None
                await asyncio.sleep((error.retry_after_ms or 0) / 1000)
            finally:
                call.cancel()
            await asyncio.sleep(next(waits))

    async def create_match(
        self,
        game: str,
        seats: Sequence[str | None],
        *,
        request_id: str,
        options: Mapping[str, str | int] | None = None,
        turn_timeout_s: float | None = None,
        stake: int = 0,
        rated: bool = False,
        season: str = "",
        tags: Mapping[str, str] | None = None,
        public: bool = False,
    ) -> lobby_pb2.CreateMatchResponse:
        """Seat these players in order, with a bot for each None, once for each `request_id`."""
        request = lobby_pb2.CreateMatchRequest(
            request_id=request_id,
            game=game,
            seats=[MatchSeat(bot=True) if x is None else MatchSeat(player_id=x) for x in seats],
            options={name: str(value) for name, value in (options or {}).items()},
            stake=stake,
            rated=rated,
            season=season,
            tags=tags,
            public=public,
        )
        if turn_timeout_s is not None:
            request.turn_timeout.FromMilliseconds(round(turn_timeout_s * 1000))
        return await self._hall.ask(self._hall.lobby.CreateMatch, request, self.token)

    async def spend(self, player_id: str, amount: int, *, request_id: str, memo: str = "") -> int:
        """Take chips, once for each player and `request_id`. Returns the balance."""
        request = scoring_pb2.SpendChipsRequest(
            player_id=player_id, amount=amount, request_id=request_id, memo=memo
        )
        return (await self._hall.ask(self._hall.scoring.SpendChips, request, self.token)).balance

    async def grant(self, player_id: str, amount: int, *, request_id: str, memo: str = "") -> int:
        """Give new chips, once for each player and `request_id`. Returns the balance."""
        if not request_id:
            raise ValueError("A grant needs a request_id, or a retry would make it twice.")
        request = scoring_pb2.GrantChipsRequest(
            player_id=player_id, amount=amount, request_id=request_id, memo=memo
        )
        return (await self._hall.ask(self._hall.scoring.GrantChips, request, self.token)).balance

    async def set_name(self, player_id: str, display_name: str) -> str:
        """Returns the name as it is stored: with a tag, if it looks like another player's."""
        if not player_id:
            raise ValueError("A name needs a player's id.")
        request = scoring_pb2.SetDisplayNameRequest(player_id=player_id, display_name=display_name)
        named = await self._hall.ask(self._hall.scoring.SetDisplayName, request, self.token)
        return named.display_name

    async def export(self, player_id: str) -> accounts_pb2.ExportPlayerResponse:
        """All that the hall keeps about a player."""
        if not player_id:
            raise ValueError("An export needs a player's id.")
        return await export_of(self._hall, self.token, player_id)

    async def erase(self, player_id: str) -> None:
        """Have the hall forget a player's name, ratings, solo bests, memos and avoid list."""
        request = scoring_pb2.ErasePlayerRequest(player_id=player_id)
        await self._hall.ask(self._hall.scoring.ErasePlayer, request, self.token)
