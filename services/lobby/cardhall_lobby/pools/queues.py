"""A pool's queue. Whatever callers ask of it at once is one transaction, which ends by matching."""

import secrets
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

import sqlalchemy as sql
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_lobby.batching import Batcher
from cardhall_lobby.closure import Closure
from cardhall_lobby.pools import matching
from cardhall_lobby.pools.avoiding import avoided_by
from cardhall_lobby.pools.config import Level, Pool, Pools
from cardhall_lobby.pools.gathering import gathered
from cardhall_lobby.settings import LobbySettings
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import (
    KEYS,
    PARTY_MEMBERS,
    TICKETS_BY_ID,
    Store,
    fetch_tickets,
    insert_new,
    lock_tables,
    save,
)
from cardhall_lobby.tables import Table
from cardhall_lobby.tickets import POOL_CHANGED, Announce, Change, Place, State, Ticket
from cardhall_log import new_table_id
from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import insert_if_new

EXACT_PLACES = 100
_SEEKERS_A_TICK = 32
_SEEKERS_A_STATEMENT = 8
_VACANT_TABLES_A_BATCH = 64

_LOT = secrets.SystemRandom()
_ticket, _table, _queue = schema.tickets.c, schema.tables.c, schema.queues.c
_NAME: sql.BindParameter[str] = sql.bindparam("queue_name")
_LOCK = sql.select(_queue.issued).where(_queue.name == _NAME).with_for_update()
_COUNT = schema.queues.update().where(_queue.name == _NAME)
_BY_SLOT = sql.select(schema.tickets).where(
    _ticket.player_id.in_(KEYS), _ticket.slot == sql.bindparam("wanted")
)
_BY_REQUEST = sql.select(schema.tickets).where(_ticket.request_key.in_(KEYS))
_FRONT = (
    sql.select(schema.tickets)
    .where(_ticket.waiting_in == _NAME)
    .order_by(_ticket.number)
    .limit(EXACT_PLACES)
)
_BACK = _FRONT.order_by(None).order_by(_ticket.number.desc())
_FRONT_NUMBERS = _FRONT.with_only_columns(_ticket.number)
_FULLEST = (
    sql.select(_table.id)
    .where(_table.fills_from == _NAME, _table.free_seats > 0)
    .order_by(_table.free_seats)
    .limit(_VACANT_TABLES_A_BATCH)
)


class _Amend(NamedTuple):
    ticket_id: str
    change: Change


_Request: TypeAlias = Ticket | _Amend | None


class Queue:
    """After each commit, `announce` is told of every ticket that has come to a new step."""

    def __init__(
        self,
        name: str,
        pools: Pools,
        closure: Closure,
        store: Store,
        settings: LobbySettings,
        announce: Announce,
    ) -> None:
        self.name = name
        self._pools = pools
        self._closure = closure
        self.settings = settings
        self._store = store
        self._announce = announce
        self._batcher: Batcher[_Request, Place | None] = Batcher(self._run)

    @property
    def pool(self) -> Pool | None:
        """None if the pools file does not have it, and then its tickets can only leave."""
        return self._pools.by_queue.get(self.name)

    def objection_to(self, ticket: Ticket, now: int) -> HallError | None:
        """Why an unmatched ticket may wait no longer."""
        outdated = POOL_CHANGED if self._pools.has_outdated(ticket, now) else None
        return self._closure.refusal or outdated

    async def enter(self, ticket: Ticket) -> Place | None:
        """Add a ticket, or find the one that stands in its way. None if that has just gone."""
        return await self._batcher.submit(ticket)

    async def amend(self, ticket_id: str, change: Change) -> Place | None:
        """Change a ticket if it is still unmatched, and return it either way."""
        return await self._batcher.submit(_Amend(ticket_id, change))

    async def tick(self) -> None:
        """Match those whom time alone has made ready."""
        await self._batcher.submit(None)

    async def idle(self) -> None:
        await self._batcher.idle()

    def renewed(self, ticket: Ticket) -> Ticket:
        ttl_ms = self.settings.ticket_ttl_ms
        expires_at = now_ms() + ttl_ms
        # A player who polls would otherwise cause a write for each call.
        if self.pool is None or expires_at - ticket.expires_at < ttl_ms // 10:
            return ticket
        return ticket._replace(expires_at=expires_at)

    async def _run(self, requests: Sequence[_Request]) -> list[Place | None]:
        if self._closure.refusal:
            await self._closure.check()  # Another replica may have taken tickets since a reopening.
        async with self._store.writing() as connection:
            batch = _Batch(self, connection)
            places = await batch.serve(requests)
        for ticket in batch.advanced():
            self._announce(ticket)
        return places


class _Batch:
    """One transaction: read what it concerns, decide in memory, and write the difference."""

    def __init__(self, queue: Queue, connection: AsyncConnection) -> None:
        self._queue = queue
        self._connection = connection
        self._now = now_ms()
        self._read: dict[str, Ticket] = {}
        self._tickets: dict[str, Ticket] = {}
        self._tables_read: dict[str, Table] = {}
        self._tables: dict[str, Table] = {}
        self._parties_read: set[str] = set()

    async def serve(self, requests: Sequence[_Request]) -> list[Place | None]:
        issued = await self._lock()
        self._now = now_ms()
        found = await self._enter([each for each in requests if isinstance(each, Ticket)])
        await self._amend([each for each in requests if isinstance(each, _Amend)])
        await self._read_parties()
        self._end_unwanted()
        admitted = await self._number(issued)
        pool, is_tick = self._queue.pool, None in requests
        # Between ticks, a level pool matches only newcomers and their neighbours.
        reads_front = is_tick or not (pool and pool.level)
        front = await self._read_front() if reads_front else []
        if pool:
            oldest = front[:_SEEKERS_A_TICK] if is_tick else []
            await self._match(pool, [*oldest, *admitted])
        else:
            self._end_unwanted()
        await self._write()
        numbers = await self._front_numbers(is_whole=reads_front and len(front) < EXACT_PLACES)
        ids = (
            each and (each.ticket_id if isinstance(each, _Amend) else found.get(each.id))
            for each in requests
        )
        tickets = (self._tickets.get(each) if each else None for each in ids)
        parties = {key: [x.player_id for x in party] for key, party in self._parties().items()}
        return [
            x and Place(x, self._position(x, numbers), parties.get(x.party or "", ()))
            for x in tickets
        ]

    def advanced(self) -> list[Ticket]:
        return [new for key, new in self._tickets.items() if new.state != self._read[key].state]

    def _note(self, tickets: Sequence[Ticket]) -> None:
        for ticket in tickets:
            if ticket.id not in self._read:
                self._read[ticket.id] = self._tickets[ticket.id] = ticket

    async def _read_front(self) -> list[Ticket]:
        front = await fetch_tickets(self._connection, _FRONT, queue_name=self._queue.name)
        self._note(front)
        if len(front) == EXACT_PLACES:
            # These fit no table together, and must not hide those behind them from each other.
            self._note(await fetch_tickets(self._connection, _BACK, queue_name=self._queue.name))
        return front

    async def _read_parties(self) -> None:
        """Read the rest of each party that has been met."""
        own = (each for each in self._tickets.values() if each.queue == self._queue.name)
        if keys := {each.party for each in own if each.party} - self._parties_read:
            self._parties_read |= keys
            self._note(await fetch_tickets(self._connection, PARTY_MEMBERS, keys=[*keys]))

    def _parties(self) -> dict[str, list[Ticket]]:
        parties: dict[str, list[Ticket]] = {}
        for ticket in self._tickets.values():
            if ticket.party and ticket.is_unmatched and ticket.queue == self._queue.name:
                parties.setdefault(ticket.party, []).append(ticket)
        return parties

    async def _lock(self) -> int:
        name = self._queue.name
        while (issued := await self._connection.scalar(_LOCK, {"queue_name": name})) is None:
            add = insert_if_new(self._connection, schema.queues)
            await self._connection.execute(add, {"name": name, "issued": 0})
        return int(issued)

    async def _enter(self, entrants: Sequence[Ticket]) -> dict[str, str]:
        """For each entrant's id, the id of the ticket that its player has now."""
        if not entrants:
            return {}
        # Two queues that insert the same players in one order cannot deadlock.
        ordered = sorted(entrants, key=lambda ticket: ticket.player_id)
        await insert_new(self._connection, schema.tickets, ordered)
        players = [ticket.player_id for ticket in entrants]
        live = await fetch_tickets(self._connection, _BY_SLOT, keys=players, wanted=ordered[0].slot)
        self._note(live)
        keys = [each.request_key for each in entrants if each.id not in self._read]
        retried = []
        if any(keys):
            retried = await fetch_tickets(self._connection, _BY_REQUEST, keys=[*filter(None, keys)])
            self._note(retried)
        by_player = {ticket.player_id: ticket.id for ticket in live}
        by_request = {ticket.request_key: ticket.id for ticket in retried}
        found = {}
        for entrant in entrants:
            if ticket_id := by_request.get(entrant.request_key) or by_player.get(entrant.player_id):
                found[entrant.id] = ticket_id
                self._change(ticket_id, self._on_join)
        return found

    def _on_join(self, ticket: Ticket) -> Ticket:
        pool = self._queue.pool
        # With no stake to hold and no rating to look up, it can wait at once.
        if ticket.state == State.ENTERING and pool and not pool.stake and not pool.level:
            ticket = ticket.admitted(ticket.rating)
        return self._queue.renewed(ticket)

    async def _amend(self, amendments: Sequence[_Amend]) -> None:
        ids = [each.ticket_id for each in amendments]
        if ids:
            self._note(await fetch_tickets(self._connection, TICKETS_BY_ID, keys=ids))
        for ticket_id, change in amendments:
            self._change(ticket_id, change)

    def _change(self, ticket_id: str, change: Change) -> None:
        ticket = self._tickets.get(ticket_id)
        if ticket and ticket.is_unmatched and ticket.queue == self._queue.name:
            ticket = change(ticket)
            if ticket.state == State.WAITING:
                waiting_in = ticket.waiting_in if ticket.party else ticket.queue
                ticket = ticket._replace(waiting_in=waiting_in, due_at=ticket.expires_at)
            self._tickets[ticket_id] = ticket

    def _end_unwanted(self) -> None:
        for ticket in [*self._tickets.values()]:
            is_own = ticket.is_unmatched and ticket.queue == self._queue.name
            if is_own and (why := self._queue.objection_to(ticket, self._now)):
                self._tickets[ticket.id] = ticket.closed(why, self._now)

    async def _number(self, issued: int) -> list[Ticket]:
        """Give a turn to each ticket that has begun to wait. Returns those new to the queue."""
        last = issued
        admitted = [ticket for ticket in self.advanced() if ticket.state == State.WAITING]
        for ticket in sorted((x for x in admitted if not x.number), key=lambda t: t.created_at):
            last += 1
            self._tickets[ticket.id] = ticket._replace(number=last)
        for members in self._parties().values():
            for ticket in gathered(members, last, self._now):
                self._tickets[ticket.id], last = ticket, max(last, ticket.number)
        if last != issued:
            await self._connection.execute(_COUNT, {"queue_name": self._queue.name, "issued": last})
        return [ticket for ticket in self._waiting() if not self._read[ticket.id].waiting_in]

    def _waiting(self) -> list[Ticket]:
        waiting = (each for each in self._tickets.values() if each.waiting_in == self._queue.name)
        return sorted(waiting, key=lambda ticket: ticket.number)

    def _present(self) -> list[Ticket]:
        return [ticket for ticket in self._waiting() if ticket.expires_at > self._now]

    async def _match(self, pool: Pool, seekers: Sequence[Ticket]) -> None:
        if pool.level:
            await self._read_neighbours(pool, pool.level, seekers)
        await self._read_parties()
        self._end_unwanted()
        seekers = [each for each in seekers if self._tickets[each.id].is_unmatched]
        players = [ticket.player_id for ticket in self._present()]
        tables = await self._lock_vacant_tables(pool) if pool.game.cash and players else []
        players += [player for table in tables for player in table.players]
        avoided = await avoided_by(self._connection, players) if len(players) > 1 else {}
        for ticket, table_id in matching.vacancies(self._present(), tables, avoided):
            table = self._tables[table_id]
            self._tables[table_id] = table._replace(
                free_seats=table.free_seats - 1, players=[*table.players, ticket.player_id]
            )
            self._send(ticket, table_id, None)
        present, now = self._present(), self._now
        if pool.level:
            groups = matching.by_level(pool, pool.level, seekers, present, now, avoided)
        else:
            groups = matching.in_turn(pool, present, now, avoided)
        for group in groups:
            self._new_table(pool, group)

    async def _read_neighbours(self, pool: Pool, level: Level, seekers: Sequence[Ticket]) -> None:
        reaches = {
            each.rating: level.reach(self._now - each.created_at)
            for each in sorted(seekers, key=lambda ticket: -ticket.created_at)
        }
        spans = list(reaches.items())
        for start in range(0, len(spans), _SEEKERS_A_STATEMENT):
            chunk = spans[start : start + _SEEKERS_A_STATEMENT]
            bounds: dict[str, float] = {}
            for n, (rating, reach) in enumerate(chunk):
                bounds |= {f"low{n}": rating - reach, f"own{n}": rating, f"high{n}": rating + reach}
            query = _neighbours(len(chunk), pool.seats)
            self._note(
                await fetch_tickets(self._connection, query, queue_name=pool.queue, **bounds)
            )

    async def _lock_vacant_tables(self, pool: Pool) -> list[Table]:
        # As one statement, PostgreSQL would walk every table to get these in order.
        ids = (await self._connection.scalars(_FULLEST, {"queue_name": self._queue.name})).all()
        tables = await lock_tables(self._connection, ids)
        self._tables_read = {table.id: table for table in tables}
        for table in tables:
            # One from before the pool changed plays on, but is not what its new tickets are for.
            terms = table.seats, table.options, table.turn_ms
            is_same = terms == (pool.seats, pool.options, pool.turn_ms)
            self._tables[table.id] = table if is_same else table._replace(fills_from=None)
        return [table for table in self._tables.values() if table.fills_from]

    def _new_table(self, pool: Pool, group: Sequence[Ticket]) -> None:
        seats = list(range(pool.seats))
        if pool.by_lot:
            _LOT.shuffle(seats)
        plan = matching.seat_plan(pool, group, seats)
        assert plan, "a group is made to fit its table"
        spare = [seat for seat in seats if seat not in plan.values()]
        refills = pool.game.cash and len(group) >= pool.game.seats[0]
        table = Table(
            id=new_table_id(self._now, secrets.token_bytes(16)),
            game=pool.game.name,
            seats=pool.seats,
            options=pool.options,
            turn_ms=pool.turn_ms,
            stake=pool.stake,
            bot_seats=[] if refills else spare,
            created_at=self._now,
            due_at=self._now + self._queue.settings.lobby_sweep_ms,
            pool=pool.name,
            unrated=not pool.rated or matching.has_rival_friends(pool, group),
            season=pool.season,
            fills_from=pool.queue if refills else None,
            free_seats=len(spare) if refills else 0,
            players=[ticket.player_id for ticket in group],
        )
        self._tables[table.id] = table
        for ticket in group:
            self._send(ticket, table.id, plan[ticket.id])

    def _send(self, ticket: Ticket, table_id: str, seat: int | None) -> None:
        due_at = self._now + self._queue.settings.lobby_retry_ms
        self._tickets[ticket.id] = ticket.matched(table_id, seat, due_at, founder=seat is not None)

    async def _write(self) -> None:
        new = (table for key, table in self._tables.items() if key not in self._tables_read)
        await insert_new(self._connection, schema.tables, new)
        await save(self._connection, schema.tables, self._tables_read, self._tables)
        await save(self._connection, schema.tickets, self._read, self._tickets)

    async def _front_numbers(self, *, is_whole: bool) -> Sequence[int]:
        if is_whole:
            return [ticket.number for ticket in self._waiting()]
        values = {"queue_name": self._queue.name}
        return (await self._connection.scalars(_FRONT_NUMBERS, values)).all()

    def _position(self, ticket: Ticket, front: Sequence[int]) -> int:
        if ticket.waiting_in != self._queue.name:
            return 0
        if ticket.number <= front[-1]:
            return bisect_left(front, ticket.number) + 1
        return len(front) + ticket.number - front[-1]


@cache
def _neighbours(seekers: int, seats: int) -> sql.Executable:
    """For each seeker, a table's worth of the nearest ratings on either side."""
    rating = _ticket.rating
    waiting = sql.select(schema.tickets).where(_ticket.waiting_in == _NAME).limit(seats)
    sides = []
    for n in range(seekers):
        low, own, high = (
            sql.bindparam(f"{end}{n}", type_=sql.Double) for end in ("low", "own", "high")
        )
        sides.append(waiting.where(rating >= own, rating <= high).order_by(rating))
        sides.append(waiting.where(rating < own, rating >= low).order_by(rating.desc()))
    return sql.union_all(*(sql.select(side.subquery()) for side in sides))
