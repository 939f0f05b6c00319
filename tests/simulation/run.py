"""One seed: a storm of faults over a few tables, and then calm, in which they must all end."""

import asyncio
import contextlib
import gc
import hashlib
import logging
from collections import Counter
from functools import partial
from typing import NamedTuple
from unittest import mock

from cardhall_domain.table import Timing
from cardhall_log import new_table_id
from cardhall_runtime import routing
from cardhall_table.live import LiveTable
from cardhall_table.ownership import partition
from tests.simulation.people import host_a_table
from tests.simulation.referee import Referee
from tests.simulation.servers import Line, Server, address_of, counted_table
from tests.simulation.store import Store
from tests.simulation.world import SHARES, Broken, World
from tests.support.virtual_time import VirtualLoop

STALL_S = 30
"""A table has stalled if it does not move for this long in the calm."""
CALM_LIMIT_S = 600
LEASE_MS = 3_000


class Outcome(NamedTuple):
    counts: Counter
    log_digest: str


class SeedFailed(AssertionError):
    pass


def simulate(seed):
    loop = VirtualLoop()

    async def play():
        return await Simulation(World(seed)).play()

    with _instrumented(loop):
        try:
            return loop.run(play())
        except Exception as error:
            raise SeedFailed(f"{error!r}. Reproduce it: make simulate SEED={seed}") from error


class Simulation:
    def __init__(self, world):
        self._world, chance = world, world.chance
        self._store = Store(world)
        self._referee = Referee(world, self._store)
        self._lines = {name: Line(world, self._referee) for name in "abc"[: chance.randint(2, 3)]}
        self._timing = Timing(
            turn_ms=chance.choice((1_000, 2_000, 3_000)),
            return_window_ms=chance.choice((2_000, 5_000)),
            policy_delay_ms=300,
            bot_delay_ms=200,
            entropy_wait_ms=500,
            round_pause_ms=300,
            wait_limit_ms=5_000,
        )
        self._outage_limit_ms = chance.choice((3_000, 60_000, 60_000, 60_000))
        # A gateway that is behind the roster sends calls to servers that have lost their tables.
        self._roster_lag_s = chance.choice((0.05, 0.25, 1.5))

    async def play(self):
        world, chance = self._world, self._world.chance
        for address in self._lines:
            self._start(address)
        router = routing.Router(self._owner_address, str, self._lines, now=world.now_ms)
        world.start(router.run())
        parties = []
        for _ in range(chance.choice((1, 1, 2))):
            text = new_table_id(world.now_ms(), chance.randbytes(8))
            table_id = f"{chance.randrange(SHARES):02}{text[2:]}"
            self._referee.expect(table_id)
            parties.append(world.start(host_a_table(world, router, table_id)))
        await self._storm()
        await self._calm(parties)
        self._referee.check_the_whole_log()
        await self._check_that_nothing_is_left()
        world.counts["simulated second"] += round(world.loop.time())
        digest = hashlib.sha256(repr(self._store.entries).encode()).hexdigest()
        return Outcome(world.counts, digest)

    def _owner_address(self, share):
        return address_of(self._store.owner(share, self._roster_lag_s))

    def _start(self, address):
        world, line = self._world, self._lines[address]
        if line.server is None or line.server.is_dead:
            world.counts["server started"] += 1
            name = f"{address}#{world.counts['server started']}"
            settings = self._timing, self._outage_limit_ms
            line.server = Server(world, self._store, self._referee, name, *settings)

    def _servers(self):
        return [line.server for line in self._lines.values() if not line.server.is_dead]

    def _unended(self):
        return [each for each in self._referee.histories.values() if not each.has_ended]

    async def _storm(self):
        chance = self._world.chance
        for _ in range(chance.randint(2, 4)):
            await asyncio.sleep(chance.uniform(0.5, 3.5))
            if not self._unended():
                break
            owner = self._store.owner(chance.choice(self._unended()).partition)
            if servers := self._servers():
                owners = [server for server in servers if server.name == owner]
                self._strike(chance.choice(owners * 4 + servers))
        await asyncio.sleep(chance.uniform(0, 2))
        self._world.is_stormy = False

    def _strike(self, server):
        world, chance = self._world, self._world.chance
        faults = (self._crash, self._freeze, self._freeze, self._leave, self._cut_off, self._fill)
        fault = partial(chance.choice(faults), server, chance.choice((1, 3, 7)) * chance.random())
        if world.happens("fault aimed at a request", 0.5):
            kind = chance.choice(("append", "append", "read"))
            server.connection.ambushes[kind] = lambda: world.is_stormy and fault()
        else:
            fault()

    def _crash(self, server, seconds):
        self._world.counts["server crashed"] += 1
        server.crash()
        self._world.later(2 * seconds, self._start, address_of(server.name))

    def _freeze(self, server, seconds):
        self._world.counts["server frozen"] += 1
        server.freeze(1 + seconds)

    def _leave(self, server, seconds):
        if not server.is_leaving and not server.is_dead:
            self._world.counts["server left"] += 1
            server.leave()
            self._world.later(1 + seconds, self._start, address_of(server.name))

    def _cut_off(self, server, seconds):
        world = self._world
        is_outage = world.chance.random() < 0.5
        world.counts["log outage" if is_outage else "server cut off"] += 1
        for each in self._servers() if is_outage else [server]:
            connection, now_ms = each.connection, each.now_ms()
            connection.cut_off_until = max(connection.cut_off_until, world.loop.time() + seconds)
            each.hindrances.append((None, now_ms + LEASE_MS, now_ms + int(seconds * 1000)))

    def _fill(self, _server, seconds):
        self._world.counts["log full"] += 1
        self._store.full_until = self._world.loop.time() + seconds

    async def _calm(self, parties):
        world, began = self._world, self._world.loop.time()
        while self._unended() or not all(party.done() for party in parties):
            if not self._servers():
                self._start("a")
            await asyncio.sleep(0.5)
            now, histories = world.loop.time(), self._referee.histories.values()
            for history in self._unended():
                world.require(now - max(began, history.moved_at) < STALL_S, "a table stalled")
            quiet_s = now - max(began, *(history.moved_at for history in histories))
            world.require(quiet_s < STALL_S, "a player was never told that the table had ended")
            world.require(now - began < CALM_LIMIT_S, "a table never ended")

    async def _check_that_nothing_is_left(self):
        """A server may still be frozen, or be answering a late request, so this allows it time."""
        for _ in range(2 * STALL_S):
            if not (left := self._leftovers()):
                return
            await asyncio.sleep(0.5)
        self._world.require(False, f"an ended table left behind {left}")

    def _leftovers(self):
        loop = self._world.loop
        for server in self._servers():
            if server.host.table_count:
                return "its place in a partition"
            if any(task not in server.own_tasks for task in loop.tasks_of(server)):
                return "a task"
            owners = (getattr(timer, "__self__", None) for timer in loop.timers_of(server))
            if any(isinstance(owner, LiveTable) for owner in owners):
                return "a timer"
        if any(server.tables_in_memory for server in self._servers()):
            gc.collect()
        return "memory" if any(server.tables_in_memory for server in self._servers()) else ""


class _Alarm(logging.Handler):
    """The service logs, and carries on after, errors that no fault here should cause."""

    def __init__(self, loop):
        super().__init__()
        self._loop = loop

    def emit(self, record):
        if getattr(record, "error", "") != "PlantedFault":
            cause = getattr(record, "error", "") or record.exc_info
            self._loop.abort(Broken(f"the service logged: {record.getMessage()} ({cause})"))


@contextlib.contextmanager
def _instrumented(loop):
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(partition, "LiveTable", counted_table))
        # Idle polling would be most of a run's cost.
        stack.enter_context(mock.patch.multiple(routing, PARTITIONS=SHARES, _RETRY_S=0.4))
        for logger in map(logging.getLogger, ("cardhall_table", "cardhall_log")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
            stack.enter_context(
                mock.patch.multiple(logger, handlers=[_Alarm(loop)], propagate=False)
            )
        # The collector runs finalizers at moments that depend on earlier runs.
        gc.disable()
        stack.callback(gc.enable)
        gc.freeze()  # A collection then visits only this run's objects.
        stack.callback(gc.unfreeze)
        stack.callback(gc.collect)
        yield
