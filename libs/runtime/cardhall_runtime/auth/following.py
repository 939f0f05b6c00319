"""How the other services hear from scoring whom to refuse."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import grpc

from cardhall.v1.accounts_pb2 import WatchBlocksRequest
from cardhall.v1.accounts_pb2_grpc import AccountServiceStub
from cardhall_rpc.channels import open_channel
from cardhall_runtime.auth.blocks import Block, Blocks
from cardhall_runtime.auth.tokens import Tokens
from cardhall_runtime.dozing import doze
from cardhall_runtime.settings import Settings
from cardhall_runtime.tasks import running

_FIRST_WAIT_S = 3
_RETRY_S = 0.5
_UNHEARD_WARNING_S = 60

_log = logging.getLogger(__name__)


@asynccontextmanager
async def following_blocks(settings: Settings, tokens: Tokens) -> AsyncIterator[None]:
    """Begins once scoring has answered or has failed to, since no table may wait for scoring."""
    has_tried = asyncio.Event()
    async with (
        open_channel(settings.scoring_address, settings.authorities) as channel,
        running(_keep_following(channel, tokens, has_tried)),
    ):
        with suppress(TimeoutError):
            await asyncio.wait_for(has_tried.wait(), _FIRST_WAIT_S)
        yield


async def _keep_following(
    channel: grpc.aio.Channel, tokens: Tokens, has_tried: asyncio.Event
) -> None:
    loop = asyncio.get_running_loop()
    warn_at = loop.time() + _UNHEARD_WARNING_S
    while True:
        if await _follow(channel, tokens, has_tried):
            warn_at = loop.time() + _UNHEARD_WARNING_S
        elif loop.time() > warn_at:
            _log.warning("Scoring does not say who is banned. Check CARDHALL_SCORING_ADDRESS")
            warn_at = float("inf")
        has_tried.set()
        await asyncio.sleep(_RETRY_S)
        await doze()


async def _follow(channel: grpc.aio.Channel, tokens: Tokens, has_tried: asyncio.Event) -> bool:
    """Whether the whole list came. Until it has, the old one stands."""
    filling = Blocks()
    with suppress(grpc.aio.AioRpcError):
        async for news in AccountServiceStub(channel).WatchBlocks(WatchBlocksRequest()):
            changes = (Block(x.key, x.kind, x.token, x.at_ms, x.until_ms) for x in news.blocks)
            filling.update(changes, tokens.clock())
            if news.is_current and filling is not tokens.blocks:
                tokens.blocks.replace_with(filling)
                filling = tokens.blocks
                has_tried.set()
    return filling is tokens.blocks
