"""Following scoring's feed, so that links and erasures reach what the lobby keeps of a player.

The cursor is stored with what its events changed, so a restored lobby hears them again.
"""

import asyncio
import logging

import grpc
import sqlalchemy as sql

from cardhall.v1.feed_pb2 import FeedEvent, WatchFeedRequest, WatchFeedResponse
from cardhall.v1.feed_pb2_grpc import FeedServiceStub
from cardhall_lobby.pools import avoiding
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import Store
from cardhall_rpc.channels import bearer
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import ServiceToken

STAND_BY_S = 30

_log = logging.getLogger(__name__)


class AccountFollower:
    def __init__(self, store: Store, channel: grpc.aio.Channel, token: ServiceToken) -> None:
        self._store = store
        self._feed = FeedServiceStub(channel)
        self._token = token

    async def follow(self) -> None:
        """Until the stream breaks, or another replica is found to be following it."""
        ((cursor,),) = await self._store.rows(sql.select(schema.feed.c.cursor))
        request = WatchFeedRequest(cursor=cursor, kinds=[FeedEvent.KIND_PLAYER_CHANGED])
        call = self._feed.WatchFeed(request, metadata=bearer(self._token()))
        try:
            async for batch in call:
                if batch.cursor != cursor and not await self._apply(cursor, batch):
                    break
                cursor = batch.cursor
        except grpc.aio.AioRpcError as failure:
            error = HallError.from_rpc(failure)
            if error.reason not in ("CURSOR_EXPIRED", "CURSOR_UNKNOWN"):
                raise error from None
            _log.warning("Reading links and erasures afresh", extra={"reason": error.reason})
            await self._apply(cursor, WatchFeedResponse())
            return
        finally:
            call.cancel()
        await asyncio.sleep(STAND_BY_S)

    async def _apply(self, cursor: str, batch: WatchFeedResponse) -> bool:
        """False if another replica has moved the cursor."""
        move = schema.feed.update().where(schema.feed.c.cursor == cursor)
        async with self._store.writing() as connection:
            if not (await connection.execute(move.values(cursor=batch.cursor))).rowcount:
                return False
            for event in batch.events:
                if event.change.guest_id:
                    await avoiding.link(connection, event.change.guest_id, event.player_id)
                elif event.change.what == FeedEvent.Change.WHAT_ERASED:
                    await avoiding.erase(connection, event.player_id, event.at.ToMilliseconds())
        return True
