"""This replica's copy of the blocks, which it also passes on to the other services."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Iterator
from itertools import islice

from sqlalchemy import select

from cardhall.v1 import accounts_pb2 as pb
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.blocks import Block, Blocks, key_of
from cardhall_runtime.clock import now_ms
from cardhall_runtime.dozing import doze
from cardhall_runtime.refusals import unavailable
from cardhall_runtime.tasks import stop_if_cancelled
from cardhall_scoring.journals.accounts import Kind
from cardhall_scoring.journals.copier import Copier
from cardhall_scoring.schema import restrictions
from cardhall_scoring.store import Store

_BLOCKS_IN_A_MESSAGE = 1_000
_CHANGES_KEPT = 10_000
_READ_INTERVAL_S = 1
_KINDS: dict[str, pb.Block.Kind.ValueType] = {
    Kind.BANNED: pb.Block.KIND_BANNED,
    Kind.REVOKED: pb.Block.KIND_REVOKED,
    Kind.ONE_REVOKED: pb.Block.KIND_ONE_REVOKED,
    Kind.LINKED: pb.Block.KIND_LINKED,
}
_IN_ORDER = select(restrictions).order_by(restrictions.c.revision).limit(_BLOCKS_IN_A_MESSAGE)

_log = logging.getLogger(__name__)


class BlockFeed:
    def __init__(self, store: Store, copier: Copier, blocks: Blocks) -> None:
        self._store = store
        self._copier = copier
        self._blocks = blocks
        self._revision = 0
        self._latest: deque[tuple[int, Block]] = deque(maxlen=_CHANGES_KEPT)
        self._turn = asyncio.Lock()
        self._is_fresh = False
        self._news = asyncio.Event()

    async def run(self) -> None:
        """Hear of what other replicas store."""
        while True:
            stop_if_cancelled()
            try:
                await self._copier.require_current()
                await self.read()
                self._is_fresh = True
            except Exception as error:
                if not isinstance(error, HallError):
                    _log.exception("Reading the blocks failed")
                self._is_fresh = False
                self._wake()
            await asyncio.sleep(_READ_INTERVAL_S)
            if self._is_fresh:
                await doze()

    async def read(self) -> None:
        async with self._turn:
            while await self._read_some() == _BLOCKS_IN_A_MESSAGE:
                stop_if_cancelled()

    async def watch(self) -> AsyncIterator[pb.WatchBlocksResponse]:
        """Callers need no token, so it costs the database nothing. It ends if it would be stale."""
        told, news = self._revision, iter(self._blocks)
        while self._is_fresh:
            for message in _messages(news):
                yield message
            while self._is_fresh and told == self._revision:
                await self._news.wait()
            if len(self._latest) == _CHANGES_KEPT and self._latest[0][0] > told:
                break
            news = iter([block for revision, block in self._latest if revision > told])
            told = self._revision
        raise unavailable("BLOCKS_UNKNOWN", "This replica cannot say who is blocked. Call again.")

    async def _read_some(self) -> int:
        async with self._store.reading() as connection:
            newer = _IN_ORDER.where(restrictions.c.revision > self._revision)
            rows = (await connection.execute(newer)).all()
        if rows:
            changes = {
                x.revision: Block(key_of(x.role, x.player_id), kind, x.token, x.at, x.until)
                for x in rows
                if (kind := _KINDS.get(x.kind))
            }
            self._latest.extend(changes.items())
            self._revision = rows[-1].revision
            self._blocks.update(changes.values(), now_ms())
            self._wake()
        return len(rows)

    def _wake(self) -> None:
        self._news.set()
        self._news.clear()


def _messages(blocks: Iterator[Block]) -> Iterator[pb.WatchBlocksResponse]:
    is_current = False
    while not is_current:
        some = [pb.Block(**each._asdict()) for each in islice(blocks, _BLOCKS_IN_A_MESSAGE)]
        is_current = len(some) < _BLOCKS_IN_A_MESSAGE
        yield pb.WatchBlocksResponse(blocks=some, is_current=is_current)
