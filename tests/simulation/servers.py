"""Table servers: the real host and leases in a process that can crash, freeze and leave."""

import asyncio
import weakref
from functools import partial

from cardhall_log import Leases
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import EncodedView, error_of, failure_of, table_unavailable
from cardhall_table.context import ServerContext
from cardhall_table.host import Host
from cardhall_table.live import LiveTable
from cardhall_table.watchers import TableSubscriber
from cardhall_wire import Keyring
from tests.simulation.store import Connection
from tests.simulation.world import GAMES, SEAL_KEYS, SHARES
from tests.support.virtual_time import Process

CALL_TIMEOUT_S = 2.5


def counted_table(stored, context, tenancy):
    """Lets a server see which of its tables are still in memory, by what only they hold."""
    is_held = partial(tenancy.is_held)
    Process.current().tables_in_memory.add(is_held)
    return LiveTable(stored, context, tenancy._replace(is_held=is_held))


class Server(Process):
    def __init__(self, world, store, referee, name, timing, outage_limit_ms):
        super().__init__()
        self._world = world
        self.name = name
        self.is_dead = self.is_leaving = False
        self.skew_ms = 0
        if world.happens("clock skewed", 0.4):
            self.skew_ms = world.chance.randint(-3_000, 3_000)
        self.hindrances = []
        """When, by its own clock, it could not serve one table or (with None) any."""
        self.tables_in_memory = weakref.WeakSet()
        self.wires = {}
        self.connection = log = Connection(world, store, referee, self)
        keyring = Keyring(SEAL_KEYS, world.chance.randbytes)
        self.host = Host(
            ServerContext(log, GAMES, keyring, timing, outage_limit_ms, 100, now=self.now_ms)
        )
        self.host.leases = Leases(log, name, address_of(name), SHARES, self.host, pace=self.host)
        self.own_tasks = [self._start(self.host.run()), self._start(self.host.leases.run())]

    def now_ms(self):
        return self._world.now_ms() + self.skew_ms

    def crash(self):
        """Nothing gets out of a dead server, so cancelling its tasks only clears them away."""
        self.is_dead = True
        self._world.loop.wake(self)
        for task in self._world.loop.tasks_of(self):
            task.cancel()
        for wire in list(self.wires):
            wire.hang_up(table_unavailable())

    def freeze(self, seconds):
        world = self._world
        if self.deferred is None and not self.is_dead:
            world.loop.freeze(self)
            self.hindrances.append((None, self.now_ms(), self.now_ms() + int(seconds * 1000)))
            # A woken process may meet its timers and its sockets in any order.
            world.later(seconds, world.loop.wake, self, world.chance.shuffle)

    def leave(self):
        self.is_leaving = True
        leaving = self._start(self.host.leases.leave())
        leaving.add_done_callback(lambda _: self.crash(), context=self._world.outside)

    def receive(self, delay_s, callback, *arguments):
        self._world.loop.call_later(delay_s, callback, *arguments, context=self.context)

    def _start(self, coroutine):
        task = self._world.loop.create_task(coroutine, context=self.context.copy())
        task.add_done_callback(self._world.check_task, context=self._world.outside)
        return task


def address_of(name):
    return name and name.partition("#")[0]


class Line:
    """The backend at one address, as a gateway reaches it. The referee sees all that it carries."""

    def __init__(self, world, referee):
        self._world, self._referee = world, referee
        self._fault_rate = world.chance.choice((0, 0.03, 0.1))
        self.server = None

    def call(self, caller, request):
        world, server, rate = self._world, self._reach(), self._fault_rate
        reply = world.loop.create_future()
        world.later(CALL_TIMEOUT_S, _answer, reply, failure_of(table_unavailable()))
        if not world.happens("request dropped", rate):
            server.receive(self._delay_s(), self._serve, server, caller, request, reply)
        if world.happens("request repeated", rate):
            server.receive(world.chance.uniform(0, 3), self._serve, server, caller, request, reply)
        return reply

    def watch(self, subscriber):
        wire = _Wire(self._world, self._referee, self._reach(), subscriber)
        wire.open()
        subscriber.detach = wire.unwatch

    def _reach(self):
        if self.server is None or self.server.is_dead:
            raise table_unavailable()
        return self.server

    def _delay_s(self):
        is_slow = self._world.happens("message delayed", self._fault_rate)
        return self._world.chance.uniform(0.1, 3) if is_slow else self._world.hop_s()

    def _serve(self, server, caller, request, reply):
        if server.is_dead:
            return
        oldest = self._referee.received(server, caller, request)
        try:
            answer = asyncio.ensure_future(server.host.call(caller, request))
        except HallError as error:
            answer = self._world.loop.create_future()
            answer.set_exception(error)
        done = partial(self._reply, server, caller, request, reply, oldest)
        answer.add_done_callback(done, context=self._world.outside)

    def _reply(self, server, caller, request, reply, oldest, answer):
        world = self._world
        error = table_unavailable() if answer.cancelled() else answer.exception()
        if server.is_dead:
            return
        if error is None:
            self._referee.answered(server, caller, request, answer.result(), oldest)
        elif isinstance(error, HallError):
            self._referee.refused(server, request, error, oldest)
        else:
            raise error
        if not world.happens("reply dropped", self._fault_rate):
            outcome = (failure_of(error), None) if error else (None, answer.result())
            world.later(self._delay_s(), _answer, reply, *outcome)


def _answer(reply, failure, seen=None):
    if reply.done():
        return
    if failure:
        reply.set_exception(error_of(failure))
        reply.exception()  # Its caller may be cancelled before it looks.
    else:
        reply.set_result(seen)


class _Wire(TableSubscriber):
    """One watch between a gateway and a server. It keeps its messages in order."""

    def __init__(self, world, referee, server, watcher):
        super().__init__(watcher.caller, watcher.request, watcher.since_ms)
        self._world, self._referee, self._server, self._watcher = world, referee, server, watcher
        self._delay_s = world.hop_s()

    def open(self):
        self._server.wires[self] = None
        self._server.receive(self._delay_s, self._attach)

    def unwatch(self):
        self._watcher = None
        self._server.receive(self._delay_s, self._detach)

    def show(self, public, you):
        self.is_paused = False
        if not self._server.is_dead:
            seen = EncodedView(public.table, you)
            self._referee.shown(self._server, self.request.table_id, self.caller_id, seen)
            self._world.later(self._delay_s, self._deliver, "show", public, you)

    def on_pause(self):
        if not self._server.is_dead:
            self._world.later(self._delay_s, self._deliver, "pause")

    def on_close(self, why):
        if not self._server.is_dead:
            self.hang_up(error_of(failure_of(why)) if isinstance(why, HallError) else why)

    def hang_up(self, why):
        self.detach = None
        self._server.wires.pop(self, None)
        self._world.later(self._delay_s, self._deliver, "close", why)

    def _attach(self):
        if self._watcher and not self._server.is_dead:
            try:
                self._server.host.watch(self)
            except HallError as error:
                self.close(error)

    def _detach(self):
        self._server.wires.pop(self, None)
        if not self._server.is_dead:
            self.stop()

    def _deliver(self, news, *arguments):
        if watcher := self._watcher:
            if news == "close":
                self._watcher = None
            getattr(watcher, news)(*arguments)
