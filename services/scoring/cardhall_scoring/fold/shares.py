"""Folding the streams that this replica has leased."""

import asyncio
import logging
import secrets
from functools import partial

from cardhall_domain.rules import Catalog
from cardhall_log import JetStreamLog, Leases, LogReplaced, LogUnavailable
from cardhall_rpc.retry import backoff
from cardhall_runtime.dozing import doze
from cardhall_runtime.tasks import running, stop_if_cancelled
from cardhall_runtime.telemetry import troubles
from cardhall_scoring.fold.saving import Overtaken
from cardhall_scoring.fold.stream import StreamFold
from cardhall_scoring.pacing import Pacer
from cardhall_scoring.settings import ScoringSettings
from cardhall_scoring.store import Store

_log = logging.getLogger(__name__)

_GROUP = "scoring"
_COVER_POLL_S = 0.5


class Shares:
    """A lease only keeps replicas from wasting work. The cursor's revision keeps them right."""

    def __init__(
        self,
        store: Store,
        log: JetStreamLog,
        games: Catalog,
        settings: ScoringSettings,
        address: str,
    ) -> None:
        self._folding: dict[int, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._stream_count = log.stream_count
        self._covering: dict[int, asyncio.Task[None]] = {}
        member_id = secrets.token_hex(8)
        self._leases = Leases(log.roster(_GROUP), member_id, address, log.stream_count, self)
        self._new_fold = partial(
            StreamFold, store, log, games, settings, Pacer(), self._leases.decline
        )

    async def run(self) -> None:
        """Until cancelled, when the streams are handed over."""
        try:
            async with running(self._cover_while_full()):
                await self._leases.run(doze)
        finally:
            await self._leases.leave()
            await _stop(set(self._tasks))

    def gained(self, share: int) -> None:
        covering = self._covering.pop(share, None)
        self._folding[share] = covering or self._start(share)

    async def lost(self, share: int) -> None:
        await _stop({self._folding.pop(share)})

    async def _cover_while_full(self) -> None:
        """A full log grants no leases, and only folding and trimming can make room in it."""
        while True:
            stop_if_cancelled()
            if self._leases.is_store_full:
                for stream in range(self._stream_count):
                    if stream not in self._folding and stream not in self._covering:
                        self._covering[stream] = self._start(stream)
            else:
                covering, self._covering = self._covering, {}
                await _stop(set(covering.values()))
            await asyncio.sleep(_COVER_POLL_S)

    def _start(self, stream: int) -> asyncio.Task[None]:
        task = asyncio.create_task(self._keep_folding(stream))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _keep_folding(self, stream: int) -> None:
        delays = backoff(longest_s=5)
        while True:
            stop_if_cancelled()
            try:
                if self._leases.holds(stream) or self._leases.is_store_full:
                    await self._new_fold(stream).run()
            except (Overtaken, LogReplaced, LogUnavailable) as error:
                details = {"stream": stream, "cause": repr(error)}
                _log.info("Reading a stream again from its cursor", extra=details)
            except Exception as error:
                cause = type(error).__name__
                sentence = f"Scoring stream {stream} keeps failing ({cause}). Its log has more."
                troubles.report(troubles.Kind.SCORING_FAILING, sentence, for_s=15)
                _log.exception("Folding a stream failed", extra={"stream": stream})
            await asyncio.sleep(next(delays))


async def _stop(tasks: set[asyncio.Task[None]]) -> None:
    while tasks:
        for task in tasks:
            task.cancel()
        _, tasks = await asyncio.wait(tasks, timeout=1)
