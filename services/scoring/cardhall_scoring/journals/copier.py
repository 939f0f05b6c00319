"""Scoring's journals, and the background work that copies them."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from itertools import count

from sqlalchemy import select

from cardhall.v1.journal_pb2 import AccountsNote, ErasuresNote
from cardhall_log import JetStreamLog, LogFull, LogRefused, LogUnavailable
from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.dozing import doze
from cardhall_runtime.refusals import log_unavailable
from cardhall_runtime.tasks import stop_if_cancelled
from cardhall_runtime.telemetry import troubles
from cardhall_scoring import operations
from cardhall_scoring.journals import accounts, erasures, grants, spends
from cardhall_scoring.journals.follower import Follower
from cardhall_scoring.schema import journals
from cardhall_scoring.store import Store

KEEP_GRANTS_S = 30 * 24 * 60 * 60
"""At least. Erasures and changes to accounts are kept for good."""

_log = logging.getLogger(__name__)

_COPY_INTERVAL_S = 2
_IDLE_COPY_INTERVAL_S = 20
_COPIES_BETWEEN_TRIMS = 30
_CONNECT_WAIT_S = 2


class Copier:
    def __init__(self, store: Store, log: JetStreamLog, trim_margin_s: float) -> None:
        self.grants = Follower(store, log, "grants", grants.parse, grants.apply)
        self.erasures = Follower(store, log, "erasures", ErasuresNote.FromString, erasures.apply)
        self.accounts = Follower(store, log, "accounts", AccountsNote.FromString, accounts.apply)
        self.operations = Follower(store, log, "operations", operations.parse, operations.apply)
        self._store = store
        self._log = log
        self._keep_grants_ms = int(1000 * max(KEEP_GRANTS_S, trim_margin_s))
        self._is_current = asyncio.Event()

    async def require_current(self) -> None:
        """For calls that must not see a restored database before it has caught up with them.

        Each start catches up first, unless NATS is away and nobody has declared a restore.
        """
        if self._is_current.is_set():
            return
        async with self._store.reading() as connection:
            is_restored = any(await connection.scalars(select(journals.c.restored)))
        try:
            async with asyncio.timeout(_CONNECT_WAIT_S):
                await self._log.wait_ready()
            await self.erasures.catch_up()
            await self.grants.catch_up()
            await self.accounts.catch_up()
        except (LogUnavailable, LogRefused, TimeoutError):
            if is_restored:
                sentence = (
                    "The hall's database was restored, and waits for the log's grants and "
                    "erasures. Try again shortly."
                )
                raise log_unavailable(sentence) from None
        self._is_current.set()

    async def wait_until_current(self) -> None:
        """Returns only while `run` runs."""
        await self._is_current.wait()

    async def run(self) -> None:
        for copies in count():
            stop_if_cancelled()
            try:
                with suppress(HallError, LogUnavailable, LogFull):
                    await self._copy(trimming=copies % _COPIES_BETWEEN_TRIMS == 0)
            except Exception:
                _log.exception("Copying the journals failed")
                sentence = "Scoring cannot copy grants and erasures. Its log says why."
                troubles.report(troubles.Kind.SCORING_FAILING, sentence)
            await asyncio.sleep(_COPY_INTERVAL_S)
            if self._is_current.is_set():
                await doze(_IDLE_COPY_INTERVAL_S)

    async def _copy(self, *, trimming: bool) -> None:
        await self.require_current()
        for follower in (self.erasures, self.grants, self.accounts, self.operations):
            await follower.catch_up()
        await spends.note_stragglers(self._store, self.grants)
        oldest_kept = now_ms() - self._keep_grants_ms
        if trimming:
            await self.grants.trim(oldest_kept)
        await self.erasures.refill(partial(erasures.stored_notes, self._store))
        await self.grants.refill(partial(grants.stored_notes, self._store, oldest_kept))
        await self.accounts.refill(partial(accounts.stored_notes, self._store))
        await accounts.note_stragglers(self._store, self.accounts)
