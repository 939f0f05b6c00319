"""Runs a table server."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple

from cardhall_domain.games import installed_games
from cardhall_domain.refusal import Refusal
from cardhall_domain.rules import Catalog
from cardhall_log import PARTITIONS, JetStreamLog, Leases
from cardhall_runtime.auth.following import following_blocks
from cardhall_runtime.auth.tokens import ServiceToken, Tokens
from cardhall_runtime.dozing import doze
from cardhall_runtime.jetstream import open_log
from cardhall_runtime.routing import Backend, Router, table_dialer
from cardhall_runtime.serving import serve
from cardhall_runtime.settings import SettingsError
from cardhall_runtime.tasks import running
from cardhall_runtime.telemetry.metrics import total_of
from cardhall_table import metrics
from cardhall_table.admission.closing import Closing
from cardhall_table.admission.load import Load
from cardhall_table.context import Rig, ServerContext
from cardhall_table.host import Host
from cardhall_table.ownership import operations
from cardhall_table.ownership.directory import Directory
from cardhall_table.ownership.fleet import Fleet
from cardhall_table.ownership.timekeeping import Timekeeper
from cardhall_table.service import services
from cardhall_table.settings import TableSettings
from cardhall_table.watchers import TableSubscriber
from cardhall_wire import Keyring


class TableServer(NamedTuple):
    address: str
    host: Host


def blocks_in_use() -> float:
    """For the collector."""
    return 150 * total_of(metrics.TABLES) + 40 * total_of(metrics.SEATS)


async def run(settings: TableSettings, stop: asyncio.Event, rig: Rig | None = None) -> None:
    tokens = Tokens.of(settings)
    async with following_blocks(settings, tokens), table_server(settings, rig=rig, tokens=tokens):
        await stop.wait()


@asynccontextmanager
async def table_server(
    settings: TableSettings,
    games: Catalog | None = None,
    rig: Rig | None = None,
    tokens: Tokens | None = None,
) -> AsyncIterator[TableServer]:
    """Serve for the length of the block, and then hand every partition over."""
    tokens = tokens or Tokens.of(settings)
    async with open_log(settings) as log:
        load, closing = Load(), Closing(log)
        context = _context(settings, log, games or installed_games(), rig, load, closing)
        host = Host(context)
        timekeeper = Timekeeper(log)
        fleet = Fleet(settings, log, context, host, timekeeper, closing)
        directory = Directory(tokens.checks_shared)
        leases: Leases | None = None
        local: dict[str, Backend[TableSubscriber]] = {}

        def owner_address(partition: int) -> str | None:
            return leases.owner_address(partition) if leases else None

        def is_ready() -> bool:
            return log.ready and all(map(owner_address, range(PARTITIONS)))

        router = Router(owner_address, ServiceToken(tokens, "table"), local, table_dialer(settings))
        async with serve(
            settings, tokens, services(router, host, fleet, directory, tokens), ready=is_ready
        ) as server:
            local[server.advertised] = host
            member = secrets.token_hex(6)
            roster = log.roster("tables")
            leases = Leases(
                roster,
                member,
                server.advertised,
                PARTITIONS,
                host,
                directory.note_change,
                pace=host,
            )
            host.leases = directory.roster = leases
            fleet.join(server.advertised, leases)
            async with running(
                log.wait_ready(),
                host.run(),
                timekeeper.run(),
                _lease(leases, timekeeper),
                router.run(),
                load.run(),
                closing.run(),
            ):
                try:
                    yield TableServer(server.address, host)
                finally:
                    await leases.leave()


async def _lease(leases: Leases, timekeeper: Timekeeper) -> None:
    await timekeeper.has_time.wait()  # Or the first tables would be adopted by a wrong clock.
    await leases.run(doze)


def _context(
    settings: TableSettings,
    log: JetStreamLog,
    games: Catalog,
    rig: Rig | None,
    load: Load,
    closing: Closing,
) -> ServerContext:
    try:
        for name, version in settings.rules_versions.items():
            games.find(name, version)
    except Refusal as refusal:
        raise SettingsError(f"CARDHALL_RULES_VERSIONS: {refusal.sentence}") from None
    return ServerContext(
        log=log,
        games=games,
        keyring=Keyring(settings.seal_keys),
        timing=settings.timing,
        outage_limit_ms=settings.outage_limit_ms,
        max_tables=settings.max_tables,
        rules_versions=settings.rules_versions,
        emotes=settings.emotes,
        rig=rig,
        is_overloaded=load.is_overloaded,
        record_operation=partial(operations.record, log),
        closing=closing,
    )
