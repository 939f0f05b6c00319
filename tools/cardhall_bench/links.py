"""Bots' calls in raw `Link` batches: no future for a call, and no task for a seat."""

import asyncio
from collections import deque
from contextlib import suppress
from itertools import count

import grpc

from cardhall.v1 import table_pb2 as pb
from cardhall_bench.bots import Bot
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.link import let_calls_gather
from cardhall_rpc.tables import HEARTBEAT_S, error_of

_SEATS_ON_A_LINK = 30_000
_CALLS_IN_A_BATCH = 500
_WATCHES_IN_FLIGHT = 600
_RETRY_S = 0.5
_MESSAGE_PREFIX_BYTES = 5
_METHOD = "/cardhall.v1.TableService/Link"


class Links:
    def __init__(self, address: str, authorities: bytes | None, token: str) -> None:
        self._address = address
        self._authorities = authorities
        self._token = token
        self._links: list[_Link] = []

    def attach(self, bot: Bot) -> None:
        if not self._links or len(self._links[-1].lines) >= _SEATS_ON_A_LINK:
            self._links.append(_Link(self._address, self._authorities, self._token))
        self._links[-1].attach(bot)

    def bytes_down(self) -> int | None:
        """gRPC messages, without HTTP/2's own framing."""
        return sum(link.bytes_down for link in self._links)

    async def aclose(self) -> None:
        for link in self._links:
            await link.aclose()


class _Line:
    __slots__ = ("_link", "bot", "id")

    def __init__(self, link: "_Link", bot: Bot, watch_id: int) -> None:
        self._link = link
        self.bot = bot
        self.id = watch_id

    def next_call(self) -> pb.LinkCall:
        return self._link.call_for(self)

    def redial(self) -> None:
        self._link.redial(self)


class _Link:
    def __init__(self, address: str, authorities: bytes | None, token: str) -> None:
        self.lines: dict[int, _Line] = {}
        self.bytes_down = 0
        self._channel = open_channel(address, authorities)
        self._token = token
        self._ids = count(1)
        self._callers: dict[int, Bot] = {}
        self._outbox: deque[pb.LinkRequest] = deque()
        self._has_mail = asyncio.Event()
        # Watches go a few at a time, or a restarted server would get every seat's at once.
        self._unwatched: deque[_Line] = deque()
        self._watching: set[_Line] = set()
        self._tasks = [asyncio.create_task(job()) for job in (self._keep_open, self._beat)]

    def attach(self, bot: Bot) -> None:
        watch_id = next(self._ids)
        bot.line = self.lines[watch_id] = line = _Line(self, bot, watch_id)
        self._unwatched.append(line)
        self._watch_more()

    def call_for(self, line: _Line) -> pb.LinkCall:
        call_id = next(self._ids)
        self._callers[call_id] = line.bot
        return self._batch().calls.add(id=call_id, watch_id=line.id)

    def redial(self, line: _Line) -> None:
        if line.bot.is_attached:
            self._batch().calls.add(id=line.id, unwatch=True)
            del self.lines[line.id]
            line.bot.detach()
            self.attach(line.bot)

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        await self._channel.close()

    def _batch(self) -> pb.LinkRequest:
        if not self._outbox or len(self._outbox[-1].calls) >= _CALLS_IN_A_BATCH:
            self._outbox.append(pb.LinkRequest())
            self._has_mail.set()
        return self._outbox[-1]

    def _watch_more(self) -> None:
        while self._unwatched and len(self._watching) < _WATCHES_IN_FLIGHT:
            line = self._unwatched.popleft()
            self._watching.add(line)
            call = self._batch().calls.add(id=line.id, token=line.bot.token)
            call.watch.CopyFrom(line.bot.next_watch())

    def _watch_again(self, line: _Line) -> None:
        if line in self._watching:
            self._watching.remove(line)
            self._unwatched.append(line)
            self._watch_more()

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_S)
            self._batch()

    async def _keep_open(self) -> None:
        link: grpc.aio.StreamStreamMultiCallable[pb.LinkRequest, pb.LinkResponse]
        link = self._channel.stream_stream(_METHOD, pb.LinkRequest.SerializeToString, self._parse)
        while True:
            rpc = link(metadata=bearer(self._token))
            writing = asyncio.create_task(self._write(rpc))
            try:
                with suppress(grpc.aio.AioRpcError):
                    async for batch in rpc:
                        self._deliver(batch)
            finally:
                writing.cancel()
                rpc.cancel()
            for line in self.lines.values():
                line.bot.detach()
            await asyncio.sleep(_RETRY_S)
            for stale in (self._outbox, self._callers, self._watching):
                stale.clear()
            self._unwatched = deque(self.lines.values())
            self._watch_more()

    async def _write(
        self, rpc: "grpc.aio.StreamStreamCall[pb.LinkRequest, pb.LinkResponse]"
    ) -> None:
        with suppress(grpc.aio.BaseError, asyncio.InvalidStateError):  # The reader learns why.
            while await self._has_mail.wait():
                self._has_mail.clear()
                for _ in range(len(self._outbox)):
                    await rpc.write(self._outbox.popleft())
                await let_calls_gather(len(self._callers))

    def _parse(self, data: bytes) -> pb.LinkResponse:
        self.bytes_down += _MESSAGE_PREFIX_BYTES + len(data)
        return pb.LinkResponse.FromString(data)

    def _deliver(self, batch: pb.LinkResponse) -> None:
        lines, watching = self.lines, self._watching
        for update in batch.updates:
            for watch_id, you in zip(update.watch_ids[:], update.you[:], strict=True):
                if line := lines.get(watch_id):
                    line.bot.see(you, update)
                    if watching:
                        watching.discard(line)
        for reply in batch.replies:
            if bot := self._callers.pop(reply.id, None):
                if reply.HasField("failure"):
                    bot.refused(reply.failure)
            elif line := lines.get(reply.id):
                self._lost_watch(line, reply.failure)
        for notice in batch.notices:
            if notice.HasField("closed") and (line := lines.pop(notice.watch_id, None)):
                watching.discard(line)
                line.bot.leave()
        self._watch_more()

    def _lost_watch(self, line: _Line, failure: pb.Failure) -> None:
        error = error_of(failure)
        if error.retryable:
            line.bot.detach()
            self._watching.add(line)
            asyncio.get_running_loop().call_later(_RETRY_S, self._watch_again, line)
        else:
            del self.lines[line.id]
            self._watching.discard(line)
            line.bot.leave(str(error))
