"""The serving end of one `Link`."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import ceil

from cardhall.v1 import table_pb2 as pb
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import HEARTBEAT_S, SILENCE_S, EncodedView, table_unavailable
from cardhall_runtime.auth.tokens import Caller, Role, Tokens
from cardhall_runtime.clock import now_ms
from cardhall_runtime.dozing import note_work
from cardhall_runtime.limits import RateLimit
from cardhall_runtime.refusals import bad_request, internal_error, unavailable
from cardhall_runtime.routing import Backend
from cardhall_table.link.outbox import LinkSubscriber, Outbox
from cardhall_table.requests import check_role
from cardhall_table.watchers import TableSubscriber

MAX_CALLS_IN_A_BATCH = 1_000
MAX_UNANSWERED_CALLS = 4_096
"""Beyond this the link is not read until its client has read some answers."""
MAX_WATCHES = 1_000_000
PLAYER_CALLS = 200, 2_000
"""A second, and in a burst, over all the links that players have opened. An empty batch is one."""
_SHORTEST_PAUSE_S = 0.05
_MANY_VIEWS = 2_000
_CATCH_UP_S = 0.1
_GATHER_S = 0.001
"""Mail waits this long, so that a move's views and its reply can share a message."""
_EXPIRY_SWEEP_S = 10

_log = logging.getLogger(__name__)
_player_calls = RateLimit(*PLAYER_CALLS)


def link_silent() -> HallError:
    sentence = f"Nothing came on this link for {SILENCE_S} s. Send an empty batch when idle."
    return unavailable("LINK_SILENT", sentence)


class LinkSession:
    def __init__(self, backend: Backend[TableSubscriber], tokens: Tokens, bearer: Caller) -> None:
        self.outbox = Outbox()
        self.watches = self.outbox.watches
        self._backend = backend
        self._tokens = tokens
        self._bearer = bearer
        self._open_calls: set[asyncio.Future[EncodedView]] = set()
        self._has_room = asyncio.Event()
        self._quiet_s = 0

    async def serve(
        self, batches: AsyncIterator[pb.LinkRequest]
    ) -> AsyncGenerator[pb.LinkResponse]:
        tasks = [asyncio.create_task(self._read(batches)), asyncio.create_task(self._beat())]
        for task in tasks:
            # At once, not when the writer next runs: it may be stuck behind a dead client.
            task.add_done_callback(lambda _: self._end_watches())
        try:
            while not any(task.done() for task in tasks):
                await self.outbox.has_mail.wait()
                await asyncio.sleep(_GATHER_S)
                for batch in self.outbox.empty():
                    batch.server_time.FromMilliseconds(now_ms())
                    yield batch
                self._has_room.set()
            next(task for task in tasks if task.done()).result()
        finally:
            for task in tasks:
                task.cancel()
            self._end_watches()

    async def _read(self, batches: AsyncIterator[pb.LinkRequest]) -> None:
        is_metered = self._bearer.role is Role.PLAYER
        owes_greeting = self._bearer.role is Role.SERVICE
        async for batch in batches:
            self._quiet_s = 0
            # A relayed link is not used until it is answered.
            if owes_greeting and not batch.calls:
                self.outbox.has_mail.set()
            owes_greeting = False
            if len(batch.calls) > MAX_CALLS_IN_A_BATCH:
                raise bad_request(f"A batch has at most {MAX_CALLS_IN_A_BATCH} calls.")
            calls = batch.calls[:]  # A slice is quicker to go through.
            if is_metered and not calls:
                await self._pace(self._bearer.player_id)
            if calls:
                note_work()
            now = now_ms()
            for call in calls:
                if is_metered:
                    await self._pace(self._payer_for(call))
                    now = now_ms()
                try:
                    self._take(call, now)
                except HallError as error:
                    self.outbox.reply(call.id, error)
            # Unsent views take memory. But a slow reader's moves must still be read in time.
            if len(self.outbox.views) > _MANY_VIEWS:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_CATCH_UP_S):
                        await self._let_the_writer_catch_up()
            while len(self._open_calls) + len(self.outbox) > MAX_UNANSWERED_CALLS:
                await self._let_the_writer_catch_up()
        if self._open_calls:
            await asyncio.wait(self._open_calls)

    def _payer_for(self, call: pb.LinkCall) -> str:
        """The SDK puts many players on the first one's link, and each has a limit of their own."""
        if watch := self.watches.get(call.watch_id or call.id):
            return watch.caller_id
        if call.token:
            with suppress(HallError):
                return self._tokens.verify(call.token).player_id
        return self._bearer.player_id

    async def _pace(self, player: str) -> None:
        """Leave the link unread while a player is over the limit. Refusing would cost as much."""
        if wait_s := _player_calls.borrow(player, 1):
            self._quiet_s = -ceil(wait_s)
            await asyncio.sleep(max(wait_s, _SHORTEST_PAUSE_S))

    async def _let_the_writer_catch_up(self) -> None:
        self._has_room.clear()
        await self._has_room.wait()
        self._quiet_s = 0

    async def _beat(self) -> None:
        age_s, blocks = 0, self._tokens.blocks
        swept_for = blocks.version
        while self._quiet_s < SILENCE_S:
            await asyncio.sleep(1)
            age_s, self._quiet_s = age_s + 1, self._quiet_s + 1
            if age_s % HEARTBEAT_S == 0:
                self.outbox.has_mail.set()
            if age_s % _EXPIRY_SWEEP_S == 0 or swept_for != blocks.version:
                swept_for = blocks.version
                self._close_refused_watches()
        raise link_silent()

    def _take(self, call: pb.LinkCall, now: int) -> None:
        call_id, kind = call.id, call.WhichOneof("request")
        if kind == "unwatch":
            self.outbox.end_watch(call_id)
            return
        if kind is None or not call_id or call_id in self.watches:
            raise bad_request("A call needs a request, and an id that is not 0 or an open watch's.")
        watch = self.watches.get(call.watch_id)
        if watch is None and call.watch_id:
            raise table_unavailable()
        if watch is None:
            caller = self._caller_for(call.token or self._bearer.token, kind)
        elif refusal := self._tokens.refusal(watch, now):
            raise refusal
        else:
            caller = watch.caller
        if kind == "watch":
            self._watch(call, caller, now)
        else:
            answer = self._backend.call(caller, getattr(call, kind))
            self._open_calls.add(answer)
            answer.add_done_callback(partial(self._answer, call_id, watch))

    def _caller_for(self, token: str, kind: str) -> Caller:
        if kind != "watch" or self._bearer.role is not Role.SERVICE:
            return self._tokens.verify(token)
        # A service's calls are never relayed, and tokens would be a sixth of a table's memory.
        return replace(self._tokens.verify(token, remember=False), token="")

    def _watch(self, call: pb.LinkCall, caller: Caller, now: int) -> None:
        check_role(caller, call.watch)
        if len(self.watches) >= MAX_WATCHES:
            raise bad_request(f"A link carries at most {MAX_WATCHES:,} watches.")
        since_ms = call.watching_since_ms if self._bearer.role is Role.SERVICE else 0
        watch = self.watches[call.id] = LinkSubscriber(self.outbox, call, caller, since_ms or now)
        try:
            self._backend.watch(watch)
        except HallError as error:
            watch.close(error)

    def _answer(
        self, call_id: int, watch: LinkSubscriber | None, answer: asyncio.Future[EncodedView]
    ) -> None:
        self._open_calls.discard(answer)
        error = table_unavailable() if answer.cancelled() else answer.exception()
        if error is None:
            view = answer.result()
            self.outbox.reply(call_id, None if watch and watch.will_bring(view) else view)
        elif isinstance(error, HallError):
            self.outbox.reply(call_id, error)
        else:
            _log.error("A call on a link failed", exc_info=error)
            self.outbox.reply(call_id, internal_error())

    def _close_refused_watches(self) -> None:
        now, blocked = now_ms(), self._tokens.blocks.keys
        watches = self.watches.values()
        for watch in [x for x in watches if now >= x.expires_at_ms or x.block_key in blocked]:
            if refusal := self._tokens.refusal(watch, now):
                self.outbox.end_watch(watch.id)
                self.outbox.reply(watch.id, refusal)

    def _end_watches(self) -> None:
        for watch_id in list(self.watches):
            self.outbox.end_watch(watch_id)
        self.outbox.has_mail.set()
