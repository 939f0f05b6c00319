"""The calling end of `TableService.Link`: many players' calls and watches on one stream."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import grpc

from cardhall.v1 import table_pb2 as pb
from cardhall.v1.table_pb2_grpc import TableServiceStub
from cardhall_rpc.channels import bearer
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import (
    HEARTBEAT_S,
    SILENCE_S,
    EncodedView,
    Public,
    Request,
    StopWatching,
    Watcher,
    checked_size,
    error_of,
    table_unavailable,
)

# Well inside the server's limits on a batch.
_CALLS_IN_A_BATCH = 500
_BYTES_IN_A_BATCH = 256 * 1024
_LAST_ID = 2**32 - 1
_FIELD_OF = {
    field.message_type.name: field.name
    for field in pb.LinkCall.DESCRIPTOR.fields
    if field.message_type
}


async def let_calls_gather(unanswered: int) -> None:
    """Pause after a batch, the longer the more calls the server has in hand.

    gRPC would take a batch for every call, and a server that had fallen behind would then spend
    half its time on the messages themselves. Far behind, the batches grow until moves wait in
    line, which is how it knows to refuse new tables: it cannot see what gRPC has queued for it.
    """
    if wait_ms := max(min(unanswered // 4, 10), min((unanswered - 500) // 10, 100)):
        await asyncio.sleep(wait_ms / 1000)


class Link:
    """Opens its stream on first use, and again on the first use after it breaks.

    A broken stream fails its calls and closes its watches. Trying again is up to the caller.
    `token` gives the link's own bearer token, which also serves for calls that name none.
    A service's link goes on to the table server at `relay_to`, if that is given.
    """

    def __init__(
        self, channel: grpc.aio.Channel, token: Callable[[], str], relay_to: str = ""
    ) -> None:
        self._relay_to = relay_to
        self._stub = TableServiceStub(channel)
        self._token = token
        self._stream: _Stream | None = None

    @property
    def server_time_ms(self) -> int:
        """The server's clock as it sent the latest batch."""
        return self._stream.server_time_ms if self._stream else 0

    @property
    def is_broken(self) -> bool:
        """Whether the latest stream has ended, as against one call on it having failed."""
        return self._stream is not None and self._stream.is_broken

    @property
    def is_answered(self) -> bool:
        """Whether a stream is open, and a batch has come on it."""
        return self.server_time_ms != 0 and not self.is_broken

    def open(self) -> None:
        """Ahead of its first use."""
        self._open()

    def call(self, request: Request, token: str = "") -> asyncio.Future[EncodedView]:
        """The caller's view after the call, or a HallError."""
        return self._open().call(request, token or self._token())

    def watch(
        self, request: pb.WatchRequest, watcher: Watcher, token: str = "", since_ms: int = 0
    ) -> StopWatching:
        return self._open().watch(request, watcher, token or self._token(), since_ms)

    async def aclose(self) -> None:
        if self._stream:
            await self._stream.aclose()

    def _open(self) -> "_Stream":
        if self._stream is None or self._stream.is_broken:
            token = self._token()
            self._stream = _Stream(self._stub.Link(metadata=bearer(token)), token, self._relay_to)
        return self._stream


@dataclass(slots=True)
class _OpenWatch:
    id: int
    key: tuple[str, str] | None
    """The token and table whose calls can go under this watch's id."""
    watcher: Watcher | None
    public: Public | None = None
    you: bytes = b""
    open_calls: int = 0


class _Stream:
    def __init__(self, rpc: Any, token: str, relay_to: str) -> None:
        self._rpc = rpc
        self._token = token
        self._outbox: deque[pb.LinkRequest] = deque()
        self._has_mail = asyncio.Event()
        if relay_to:
            self._outbox.append(pb.LinkRequest(relay_to=relay_to))
            self._has_mail.set()
        self._batch_bytes = 0
        self._last_id = 0
        self._calls: dict[int, tuple[asyncio.Future[EncodedView], _OpenWatch | None]] = {}
        self._watches: dict[int, _OpenWatch] = {}
        self._watch_for: dict[tuple[str, str], _OpenWatch] = {}
        self._quiet_s = 0
        self._loop = asyncio.get_running_loop()
        self.is_broken = False
        self.server_time_ms = 0
        self._tasks = [asyncio.create_task(job()) for job in (self._read, self._write, self._beat)]

    def call(self, request: Request, token: str) -> asyncio.Future[EncodedView]:
        size, watch = checked_size(request), self._watch_for.get((token, request.table_id))
        if watch and watch.public:
            call = self._post(self._new_id(), size)
            call.watch_id = watch.id
            watch.open_calls += 1
        else:
            call, watch = self._post(self._new_id(), size, token), None
        getattr(call, _FIELD_OF[type(request).__name__]).CopyFrom(request)
        answer: asyncio.Future[EncodedView] = self._loop.create_future()
        self._calls[call.id] = answer, watch
        return answer

    def watch(
        self, request: pb.WatchRequest, watcher: Watcher, token: str, since_ms: int
    ) -> StopWatching:
        watch = _OpenWatch(
            self._new_id(), None if request.spectate else (token, request.table_id), watcher
        )
        call = self._post(watch.id, checked_size(request), token)
        call.watch.CopyFrom(request)
        call.watching_since_ms = since_ms
        self._watches[watch.id] = watch
        if watch.key:
            self._watch_for[watch.key] = watch
        return partial(self._unwatch, watch)

    async def aclose(self) -> None:
        self._break(table_unavailable())
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _unwatch(self, watch: _OpenWatch) -> None:
        if self._end(watch):
            self._post(watch.id).unwatch = True

    def _new_id(self) -> int:
        self._last_id = self._last_id % _LAST_ID + 1
        return self._new_id() if self._last_id in self._watches else self._last_id

    def _post(self, call_id: int, size: int = 0, token: str = "") -> pb.LinkCall:
        self._batch_bytes += size + len(token)
        is_heavy = self._batch_bytes > _BYTES_IN_A_BATCH
        if not self._outbox or is_heavy or len(self._outbox[-1].calls) >= _CALLS_IN_A_BATCH:
            self._outbox.append(pb.LinkRequest())
            self._batch_bytes = size + len(token)
            self._has_mail.set()
        call = self._outbox[-1].calls.add(id=call_id)
        if token and token != self._token:
            call.token = token
        return call

    def _end(self, watch: _OpenWatch) -> Watcher | None:
        """Take a watch's watcher away. The watch stays while a reply may refer to its view."""
        watcher, watch.watcher = watch.watcher, None
        if watch.key and self._watch_for.get(watch.key) is watch:
            del self._watch_for[watch.key]
        if not watch.open_calls:
            self._watches.pop(watch.id, None)
        return watcher

    async def _write(self) -> None:
        while await self._has_mail.wait():
            self._has_mail.clear()
            for _ in range(len(self._outbox)):
                try:
                    await self._rpc.write(self._outbox.popleft())
                except (grpc.aio.BaseError, asyncio.InvalidStateError):
                    return  # The reader learns why.
            await let_calls_gather(len(self._calls))

    async def _beat(self) -> None:
        # Counted in turns of this loop, so that a pause of our own is not held against the server.
        while self._quiet_s < SILENCE_S:
            for _ in range(HEARTBEAT_S):
                await asyncio.sleep(1)
                self._quiet_s += 1
            if not self._outbox:
                self._outbox.append(pb.LinkRequest())
                self._has_mail.set()
        self._break(table_unavailable())

    async def _read(self) -> None:
        error = table_unavailable()
        try:
            async for batch in self._rpc:
                self._quiet_s = 0
                self._deliver(batch)
        except grpc.aio.AioRpcError as failed:
            # Whatever else broke the stream, its calls may be sent again.
            if failed.code() is grpc.StatusCode.UNAUTHENTICATED:
                error = HallError.from_rpc(failed)
        finally:
            self._break(error)

    def _deliver(self, batch: pb.LinkResponse) -> None:
        self.server_time_ms = batch.server_time.ToMilliseconds()
        for update in batch.updates:
            change = update.change if update.HasField("change") else None
            public = Public(update.table, update.version, change)
            # A slice of a repeated field is quicker to go through.
            for watch_id, you in zip(update.watch_ids[:], update.you[:], strict=True):
                if watch := self._watches.get(watch_id):
                    watch.public, watch.you = public, you
                    if watch.watcher:
                        watch.watcher.show(public, you)
        for reply in batch.replies:
            if reply.id in self._calls:
                self._answer(reply)
            elif (watch := self._watches.get(reply.id)) and (watcher := self._end(watch)):
                watcher.close(error_of(reply.failure))
        for notice in batch.notices:
            watch = self._watches.get(notice.watch_id)
            if watch and watch.watcher and notice.HasField("paused"):
                watch.watcher.pause()
            elif watch and notice.HasField("closed") and (watcher := self._end(watch)):
                watcher.close(notice.closed)

    def _answer(self, reply: pb.LinkReply) -> None:
        answer, watch = self._calls.pop(reply.id)
        if watch:
            watch.open_calls -= 1
            if not watch.watcher:
                self._end(watch)
        if answer.done():
            return
        if reply.HasField("failure"):
            answer.set_exception(error_of(reply.failure))
        elif watch and watch.public and not reply.table:
            answer.set_result(EncodedView(watch.public.table, watch.you))
        else:
            answer.set_result(EncodedView(reply.table, reply.you))

    def _break(self, error: HallError) -> None:
        if self.is_broken:
            return
        self.is_broken = True
        self._rpc.cancel()
        for task in self._tasks:
            task.cancel()
        for answer, _ in self._calls.values():
            if not answer.done():
                answer.set_exception(error)
        self._calls.clear()
        for watch in list(self._watches.values()):
            if watcher := self._end(watch):
                watcher.close(error)
