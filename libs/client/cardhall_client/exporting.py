"""Reading a player's export."""

import asyncio
from collections.abc import AsyncIterable

import grpc

from cardhall.v1.accounts_pb2 import ExportPlayerRequest, ExportPlayerResponse
from cardhall.v1.lobby_pb2 import ListAvoidedRequest
from cardhall_client.connection import Connection
from cardhall_rpc.channels import bearer
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import backoff


async def export_of(hall: Connection, token: str, player_id: str = "") -> ExportPlayerResponse:
    whole = await _from_scoring(hall, token, player_id)
    avoided = await hall.ask(hall.lobby.ListAvoided, ListAvoidedRequest(player_id=player_id), token)
    whole.avoided_player_ids.extend(avoided.player_ids)
    return whole


async def _from_scoring(hall: Connection, token: str, player_id: str) -> ExportPlayerResponse:
    """A long one has no deadline. One that breaks starts again, for as long as patience lasts."""
    request, loop = ExportPlayerRequest(player_id=player_id), asyncio.get_running_loop()
    give_up_at, waits = loop.time() + hall.patience_s, backoff(first_s=0.5, longest_s=8)
    while True:
        try:
            return await merged(hall.accounts.ExportPlayer(request, metadata=bearer(token)))
        except grpc.aio.AioRpcError as failed:
            error = HallError.from_rpc(failed)
            wait_s = next(waits) + (error.retry_after_ms or 0) / 1000
            if not error.retryable or loop.time() + wait_s > give_up_at:
                raise error from None
        await asyncio.sleep(wait_s)


async def merged(parts: AsyncIterable[ExportPlayerResponse]) -> ExportPlayerResponse:
    whole = ExportPlayerResponse()
    async for part in parts:
        whole.MergeFrom(part)
    return whole
