"""A studio's backend, which follows the feed through every fault."""

import asyncio
import itertools
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import grpc

from cardhall.v1.feed_pb2 import WatchFeedRequest
from cardhall.v1.feed_pb2_grpc import FeedServiceStub
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.database import open_engine
from cardhall_runtime.tasks import running
from tests.chaos.checker import Breach, Broken
from tests.chaos.hall import PATIENCE_S
from tests.support.feed import differences, last_entry, stored

_CALL_S = 2
"""It then takes its cursor to the next replica, so a frozen one holds it up no longer."""


class Consumer:
    def __init__(self, hall, stubs, engine):
        self.events = []
        self._request = WatchFeedRequest(from_now=True)
        self._token = bearer(hall.token("studio", Role.SERVICE))
        self._stubs, self._engine = itertools.cycle(stubs), engine

    async def begin(self):
        await self._catch_up()
        self._old_entries = await last_entry(self._engine)

    @asynccontextmanager
    async def following(self):
        """Nothing may be stored after the block."""

        async def follow():
            while True:
                await self._call(until_caught_up=False)

        async with running(follow()):
            yield
        await self._catch_up()

    async def breaches(self, table_ids):
        table_ids = {*table_ids, *(each.table_id for each in self.events)}
        facts = await stored(self._engine, table_ids, after_entry=self._old_entries)
        return [Breach(Broken.FEED, "", detail) for detail in differences(self.events, facts)]

    async def _catch_up(self):
        async with asyncio.timeout(PATIENCE_S):
            while not await self._call(until_caught_up=True):
                pass

    async def _call(self, *, until_caught_up):
        call = next(self._stubs).WatchFeed(self._request, metadata=self._token)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_CALL_S):
                    async for batch in call:
                        assert not batch.rewound
                        self.events += batch.events
                        self._request.cursor = batch.cursor
                        if until_caught_up and batch.caught_up:
                            return True
        except grpc.aio.AioRpcError as error:
            if not HallError.from_rpc(error).retryable:
                raise
            await asyncio.sleep(0.1)
        finally:
            call.cancel()
        return False


@asynccontextmanager
async def consumer_of(hall, database_url):
    """It starts after whatever an aged hall has stored."""
    async with AsyncExitStack() as exits:
        engine = open_engine(database_url)
        exits.push_async_callback(engine.dispose)
        channels = [await exits.enter_async_context(open_channel(x.address)) for x in hall.scoring]
        consumer = Consumer(hall, list(map(FeedServiceStub, channels)), engine)
        await consumer.begin()
        yield consumer
