"""The scoring service: its calls, the fold, and the sweep of expired holds."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from cardhall_domain.games import installed_games
from cardhall_domain.rules import Catalog
from cardhall_log import JetStreamLog, LogUnavailable
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import backoff
from cardhall_runtime.auth.tokens import Tokens
from cardhall_runtime.database import open_engine
from cardhall_runtime.dozing import doze
from cardhall_runtime.jetstream import open_log
from cardhall_runtime.serving import Server, serve
from cardhall_runtime.tasks import running, stop_if_cancelled
from cardhall_runtime.telemetry.metrics import total_of
from cardhall_scoring.accounts.api import account_service
from cardhall_scoring.accounts.block_feed import BlockFeed
from cardhall_scoring.accounts.naming import keep_keying
from cardhall_scoring.api import scoring_service
from cardhall_scoring.chips import stakes
from cardhall_scoring.chips.unopened import keep_refunding
from cardhall_scoring.continuity import close_resurrected_tables
from cardhall_scoring.desk.api import desk_service
from cardhall_scoring.feed.api import feed_service
from cardhall_scoring.feed.publisher import Publisher
from cardhall_scoring.fold.shares import Shares
from cardhall_scoring.journals.copier import Copier
from cardhall_scoring.metrics import TABLES, report_frozen, report_size
from cardhall_scoring.past_places import keep_trimming
from cardhall_scoring.replay import replay_service
from cardhall_scoring.settings import SAFE_TRIM_MARGIN_S, ScoringSettings
from cardhall_scoring.signing_keys import PublishedKeys
from cardhall_scoring.store import Store

_log = logging.getLogger(__name__)

_SWEEP_INTERVAL_S = 0.5


def blocks_in_use() -> float:
    """For `gc_tuning`."""
    return 300 * total_of(TABLES)


async def run(settings: ScoringSettings, stop: asyncio.Event) -> None:
    if settings.trim_margin_s < SAFE_TRIM_MARGIN_S:
        _log.warning("CARDHALL_TRIM_MARGIN_S is under two hours, which is not safe in production")
    async with open_log(settings) as log:
        await Scoring(settings, log, installed_games()).run(stop)


class Scoring:
    """One replica. It is ready while its database answers, which is all that most calls need."""

    def __init__(self, settings: ScoringSettings, log: JetStreamLog, games: Catalog) -> None:
        self._settings = settings
        self._log = log
        self._games = games
        self._store = Store(open_engine(settings.database_url))
        self._copier = Copier(self._store, log, settings.trim_margin_s)
        self._tokens = Tokens.of(settings)
        self._blocks = BlockFeed(self._store, self._copier, self._tokens.blocks)
        self._publisher = Publisher(self._store, settings.feed_keep_s)
        self._database_answers = False
        self._has_checked_the_log = False

    def _is_ready(self) -> bool:
        return self._database_answers and (self._has_checked_the_log or not self._log.ready)

    async def run(
        self, stop: asyncio.Event, on_listening: Callable[[Server], object] = lambda server: None
    ) -> None:
        settings, store, log, games = self._settings, self._store, self._log, self._games
        services = [
            scoring_service(store, log, games, self._copier),
            replay_service(store, log, games, PublishedKeys(store, settings)),
            feed_service(store, self._publisher, self._tokens),
            account_service(store, self._copier, self._tokens, self._blocks),
            desk_service(store, self._copier),
        ]
        try:
            await self._set_up()
            async with serve(settings, self._tokens, services, ready=self._is_ready) as server:
                on_listening(server)
                async with running(self._work(server.advertised)):
                    await stop.wait()
        finally:
            await store.engine.dispose()

    async def _work(self, address: str) -> None:
        delays = backoff()
        while not self._database_answers:
            await asyncio.sleep(next(delays))
            await self._set_up()
        refunding = keep_refunding(self._store, self._log)
        copying, reporting = self._copier.run(), report_frozen(self._store)
        upkeep = self._blocks.run(), keep_keying(self._store), keep_trimming(self._store)
        chores = self._keep_sweeping(), self._publisher.run(), refunding, copying, reporting
        async with running(*chores, *upkeep, report_size(self._store)):
            await self._log.wait_ready()
            # Table servers may be starting too. A stream's own reader does this again.
            with suppress(HallError, LogUnavailable):
                await close_resurrected_tables(self._store, self._log)
            self._has_checked_the_log = True
            await self._copier.wait_until_current()
            await Shares(self._store, self._log, self._games, self._settings, address).run()

    async def _set_up(self) -> None:
        try:
            await self._store.set_up(migrating=self._settings.migrate)
            await self._blocks.read()
        except HallError:
            return
        self._database_answers = True

    async def _keep_sweeping(self) -> None:
        while True:
            stop_if_cancelled()
            swept = 0
            try:
                swept = await stakes.sweep(self._store)
                self._database_answers = True
            except HallError:
                self._database_answers = False
            except Exception:
                _log.exception("Giving back expired holds failed")
            if swept < stakes.SWEEP_LIMIT:
                await asyncio.sleep(_SWEEP_INTERVAL_S)
                if self._database_answers:
                    await doze()
