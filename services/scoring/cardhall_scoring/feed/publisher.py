"""The background work that publishes and trims the feed, and wakes this replica's consumers."""

import asyncio
import logging
from contextlib import suppress
from typing import NoReturn

from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.dozing import doze
from cardhall_runtime.tasks import running, stop_if_cancelled
from cardhall_runtime.telemetry import troubles
from cardhall_scoring.feed import pages
from cardhall_scoring.store import Store

_log = logging.getLogger(__name__)

_WATCHED_INTERVAL_S = 0.5
_UNWATCHED_INTERVAL_S = 5


class Publisher:
    def __init__(self, store: Store, keep_s: float) -> None:
        self._store = store
        self._keep_ms = int(1000 * keep_s)
        self._newest_tag: int | None = None
        self._published = asyncio.Event()
        self._is_awaited = asyncio.Event()

    async def wait_for_more(self, tag: int, longest_s: float) -> None:
        """Until a pass finds that the newest page has another tag, or for that long."""
        with suppress(TimeoutError):
            async with asyncio.timeout(longest_s):
                while True:
                    self._is_awaited.set()
                    await self._published.wait()
                    if self._newest_tag != tag:
                        return

    async def run(self) -> NoReturn:
        async with running(self._keep_tidying()):
            while True:
                stop_if_cancelled()
                await self._is_awaited.wait()
                await asyncio.sleep(_WATCHED_INTERVAL_S)
                # After any other failure too, which `_keep_tidying` will meet and report.
                with suppress(Exception):
                    self._newest_tag = await pages.publish(self._store)
                self._is_awaited.clear()
                self._published.set()
                self._published.clear()

    async def _keep_tidying(self) -> NoReturn:
        while True:
            stop_if_cancelled()
            await asyncio.sleep(_UNWATCHED_INTERVAL_S)
            await doze()
            try:
                with suppress(HallError):
                    await pages.publish(self._store)
                    oldest_kept = now_ms() - self._keep_ms
                    while await pages.trim(self._store, oldest_kept) == pages.PAGES_IN_A_TRIM:
                        stop_if_cancelled()
            except Exception:
                _log.exception("Publishing or trimming the feed failed")
                sentence = "Scoring cannot publish or trim its feed. Its log says why."
                troubles.report(troubles.Kind.SCORING_FAILING, sentence)
