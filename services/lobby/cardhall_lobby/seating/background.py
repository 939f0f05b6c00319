"""Every replica's background jobs: retrying steps, matching on a timer, and sweeping tables."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import NoReturn

import sqlalchemy as sql

from cardhall_lobby.batching import MAX_BATCH
from cardhall_lobby.pools.config import Pool, Pools
from cardhall_lobby.seating.bookings import TableBooking
from cardhall_lobby.seating.workflow import SeatingWorkflow
from cardhall_lobby.settings import LobbySettings
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import IS_LIVE, KEYS, Store
from cardhall_lobby.tables import Stage, Table
from cardhall_lobby.tickets import EXPIRED, POOL_CHANGED, RETENTION_MS, State, Ticket
from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.dozing import doze, note_work

SWEEP_PAUSE_S = 1

_log = logging.getLogger(__name__)

_IDLE_PAUSE_S = 12
_MAX_STEPS_IN_PROGRESS = 2_000
_CASH_TABLES_A_TICK = 4
_CASH_TABLE_FRESH_MS = 1_000
_ticket, _table, _queue = schema.tickets.c, schema.tables.c, schema.queues.c
_party = schema.parties.c
# With EXISTS for these two, PostgreSQL may join with every ticket instead of seeking one.
_FIRST_WAITING = (
    sql.select(_ticket.number).where(_ticket.waiting_in == _queue.name).order_by(_ticket.number)
)
_LIVE_TICKET = sql.select(_ticket.id).where(_ticket.table_id == _table.id, IS_LIVE)
_OCCUPIED = sql.select(_queue.name).where(
    _queue.name.in_(KEYS), _FIRST_WAITING.limit(1).scalar_subquery().is_not(None)
)
_UNUSED = sql.select(_table.id).where(_LIVE_TICKET.limit(1).scalar_subquery().is_(None))


async def repeat(job: Callable[[], Awaitable[bool | None]], pause_s: float) -> NoReturn:
    """Do a job for ever, pausing unless it says that more is due."""
    while True:
        more = None
        try:
            more = await job()
        except HallError as error:
            _log.debug("A job will be tried again", extra={"reason": error.reason})
        except Exception:
            _log.exception("A job failed")
        await asyncio.sleep(0 if more else pause_s)
        if not more:
            await doze(_IDLE_PAUSE_S)


async def each_of(jobs: Iterable[Awaitable[object]]) -> None:
    """Run jobs at once. One that meets an outage is left for its next turn."""
    for outcome in await asyncio.gather(*jobs, return_exceptions=True):
        if isinstance(outcome, BaseException) and not isinstance(outcome, HallError):
            raise outcome


class BackgroundJobs:
    def __init__(
        self, store: Store, settings: LobbySettings, pools: Pools, seating: SeatingWorkflow
    ) -> None:
        self._store = store
        self._settings = settings
        self._seating = seating
        self._pools = pools

    async def finish_tickets(self) -> bool:
        """Take up overdue steps, expire tickets, and forget old ones."""
        if self._seating.steps_in_progress > _MAX_STEPS_IN_PROGRESS:
            return False
        now = now_ms()
        until = now + self._settings.lobby_retry_ms
        rows = await self._store.claim(schema.tickets, now, until, MAX_BATCH)
        lapsed, old = [], []
        for ticket in map(Ticket._make, rows):
            if ticket.is_unmatched and ticket.expires_at <= now:
                lapsed.append(ticket)
            elif ticket.state == State.OVER and not ticket.held:
                old.append(ticket.id)
            else:
                self._seating.start(ticket)
        if old:
            await self._store.execute(schema.tickets.delete().where(_ticket.id.in_(old)))
        await each_of(self._seating.amend(ticket, self._expired) for ticket in lapsed)
        return len(rows) == MAX_BATCH

    async def match_waiting(self) -> None:
        """Match where waiting alone can make a table, and end tickets that may wait no longer."""
        pools = self._pools
        names = await self._occupied([*pools.by_queue.keys() | pools.changed_at])
        if names and not await self._seating.closure.check():
            names = [x for x in names if x in pools.changed_at or _is_timed(pools.by_queue.get(x))]
        await each_of(self._seating.queue(name).tick() for name in names)

    async def seek_vacancies(self) -> None:
        """While someone waits for a cash table, look at a few for a seat that has come free."""
        cash = [name for name, pool in self._pools.by_queue.items() if pool.game.cash]
        for name in await self._occupied(cash):
            stalest = (
                sql.select(_table.id)
                .where(_table.fills_from == name, _table.stage == Stage.OPEN)
                .where(_table.checked_at < now_ms() - _CASH_TABLE_FRESH_MS)
                .order_by(_table.checked_at)
                .limit(_CASH_TABLES_A_TICK)
            )
            await each_of(
                self._seating.refresh_table(row.id) for row in await self._store.rows(stalest)
            )

    async def sweep(self) -> None:
        """Look at a bounded number of the tables that nobody has asked about lately."""
        now = now_ms()
        limit = self._settings.lobby_sweep_per_s * SWEEP_PAUSE_S
        until = now + self._settings.lobby_sweep_ms
        tables = map(Table._make, await self._store.claim(schema.tables, now, until, limit))
        await each_of(self._sweep_table(table, now) for table in tables)

    async def forget_tables(self) -> bool:
        """Delete ended tables apart from the sweep, whose limit is for the table service's sake."""
        query = (
            _UNUSED.where(_table.forget_at <= now_ms()).order_by(_table.forget_at).limit(MAX_BATCH)
        )
        if ids := [row.id for row in await self._store.rows(query)]:
            await self._store.execute(schema.tables.delete().where(_table.id.in_(ids)))
        return len(ids) == MAX_BATCH

    async def forget_parties(self) -> bool:
        lapsed = _party.due_at <= now_ms()
        query = sql.select(_party.id).where(lapsed).order_by(_party.due_at).limit(MAX_BATCH)
        if ids := [row.id for row in await self._store.rows(query)]:
            await self._store.execute(schema.parties.delete().where(_party.id.in_(ids), lapsed))
        return len(ids) == MAX_BATCH

    def _expired(self, ticket: Ticket) -> Ticket:
        now = now_ms()
        if ticket.expires_at > now:
            return ticket
        # The SDKs join again after an expiry, which must not lead to another stake unasked.
        is_outdated = ticket.queue and self._pools.has_outdated(ticket, now)
        return ticket.closed(POOL_CHANGED if is_outdated else EXPIRED, now)

    async def _sweep_table(self, table: Table, now: int) -> None:
        if table.stage == Stage.OPEN:
            await self._seating.refresh_table(table.id)
        elif table.created_at < now - RETENTION_MS:
            await self._seating.bookings.amend(table.id, _abandon_if_unwanted)

    async def _occupied(self, queues: list[str]) -> list[str]:
        rows = await self._store.rows(_OCCUPIED, keys=queues) if queues else ()
        if rows:
            note_work()
        return [row.name for row in rows]


def _is_timed(pool: Pool | None) -> bool:
    return bool(pool and (pool.game.cash or pool.level or pool.bots_after_ms is not None))


def _abandon_if_unwanted(booking: TableBooking) -> None:
    if all(ticket.state == State.OVER for ticket in booking.tickets.values()):
        booking.abandoned()
