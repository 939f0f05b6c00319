"""Passing a service's whole link on to an owner that the service cannot reach."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator

import grpc

from cardhall.v1 import table_pb2 as pb
from cardhall.v1.table_pb2_grpc import TableServiceStub
from cardhall_rpc.channels import bearer
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import SILENCE_S
from cardhall_runtime.auth.tokens import Caller
from cardhall_table.link.session import link_silent


async def destination_of(
    batches: AsyncIterator[pb.LinkRequest],
) -> tuple[str, AsyncIterator[pb.LinkRequest]]:
    """The link's `relay_to`, and its batches without that, so that none is relayed twice."""
    try:
        async with asyncio.timeout(SILENCE_S):
            first = await anext(batches, pb.LinkRequest())
    except TimeoutError:
        raise link_silent() from None
    address, first.relay_to = first.relay_to, ""

    async def whole() -> AsyncIterator[pb.LinkRequest]:
        yield first
        async for batch in batches:
            yield batch

    return address, whole()


async def relayed(
    batches: AsyncIterator[pb.LinkRequest], caller: Caller, channel: grpc.aio.Channel
) -> AsyncGenerator[pb.LinkResponse]:
    """Under the caller's own token, so it may do no more than it could by itself."""
    async with channel:
        link = TableServiceStub(channel).Link(batches, metadata=bearer(caller.token))
        try:
            async for response in link:
                yield response
        except grpc.aio.AioRpcError as error:
            raise HallError.from_rpc(error) from None
