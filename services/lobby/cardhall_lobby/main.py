"""Running the lobby."""

import asyncio
from contextlib import AsyncExitStack, suppress

from cardhall.v1 import lobby_pb2
from cardhall_domain.games import installed_games
from cardhall_lobby.accounts import AccountFollower
from cardhall_lobby.api.service import ACCESS, Lobby
from cardhall_lobby.guests import Guests
from cardhall_lobby.peers import Scoring, Tables
from cardhall_lobby.pools.reloading import PoolsFile
from cardhall_lobby.seating.announcing import Announcer
from cardhall_lobby.seating.background import SWEEP_PAUSE_S, BackgroundJobs, repeat
from cardhall_lobby.seating.pooling import Pooling
from cardhall_lobby.seating.workflow import SeatingWorkflow
from cardhall_lobby.settings import LobbySettings
from cardhall_lobby.storage.store import Store
from cardhall_rpc.channels import open_channel
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import backoff
from cardhall_runtime.auth.following import following_blocks
from cardhall_runtime.auth.lobby import LOBBY
from cardhall_runtime.auth.tokens import ServiceToken, Tokens
from cardhall_runtime.database import open_engine
from cardhall_runtime.serving import Service, serve
from cardhall_runtime.tasks import running

_WATCH_POLL_S = 0.1
_ANNOUNCE_S = 0.25
_TICK_S = 0.5
_SLOW_TICK_S = 2
_RARE_TICK_S = 60


def blocks_in_use() -> float:
    """For `gc_tuning`. The lobby keeps its state in the database."""
    return 0


async def run(settings: LobbySettings, stop: asyncio.Event, *, by_lot: bool = True) -> None:
    pools_file = PoolsFile(installed_games(), settings.pools_file, by_lot=by_lot)
    pools = pools_file.pools
    tokens = Tokens.of(settings)
    token = ServiceToken(tokens, LOBBY)
    async with AsyncExitStack() as stack:
        engine = open_engine(settings.database_url)
        stack.push_async_callback(engine.dispose)
        store = Store(engine)
        stack.push_async_callback(store.idle)
        to_tables = await stack.enter_async_context(
            open_channel(settings.table_address, settings.authorities)
        )
        to_scoring = await stack.enter_async_context(
            open_channel(settings.scoring_address, settings.authorities)
        )
        # Apart, or its tries while scoring starts would make the first players' calls fail at once.
        to_feed = await stack.enter_async_context(
            open_channel(settings.scoring_address, settings.authorities)
        )
        tables, scoring = Tables(to_tables, token), Scoring(to_scoring, token)
        guests = Guests(store, settings, scoring)
        seating = SeatingWorkflow(store, settings, pools, tables, scoring, guests)
        stack.push_async_callback(seating.stop)
        pooling = Pooling(store, settings, seating)
        announcer = Announcer(store, seating)
        lobby = Lobby(settings, tokens, store, pools, seating, pooling, guests, announcer)
        service = Service(lobby_pb2.DESCRIPTOR.services_by_name["LobbyService"], lobby, ACCESS)
        await stack.enter_async_context(following_blocks(settings, tokens))
        await stack.enter_async_context(serve(settings, tokens, [service], ready=store.is_ready))
        if not await _set_up(store, settings, stop):
            return
        jobs = BackgroundJobs(store, settings, pools, seating)
        async with running(
            repeat(pooling.wake_watchers, _WATCH_POLL_S),
            repeat(announcer.announce_matches, _ANNOUNCE_S),
            repeat(jobs.finish_tickets, _TICK_S),
            repeat(jobs.match_waiting, _TICK_S),
            repeat(jobs.seek_vacancies, _TICK_S),
            pools_file.follow(),
            repeat(jobs.sweep, SWEEP_PAUSE_S),
            repeat(jobs.forget_tables, _SLOW_TICK_S),
            repeat(jobs.forget_parties, _RARE_TICK_S),
            repeat(guests.catch_up, _SLOW_TICK_S),
            repeat(AccountFollower(store, to_feed, token).follow, _SLOW_TICK_S),
        ):
            await stop.wait()


async def _set_up(store: Store, settings: LobbySettings, stop: asyncio.Event) -> bool:
    """Wait for the database, which may start later than the lobby."""
    delays = backoff()
    while not stop.is_set():
        with suppress(HallError):
            await store.set_up(migrating=settings.migrate)
            return True
        await asyncio.sleep(next(delays))
    return False
