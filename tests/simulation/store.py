"""The log and the roster in memory, and each server's unreliable connection to them."""

from functools import partial

from cardhall_log import Entry, Listing, LogConflict, LogFull, LogUnavailable, Size, parse_table_id
from cardhall_log.roster import Roster

REQUEST_TIMEOUT_S = 2.0


class Store:
    def __init__(self, world):
        self._world = world
        self.entries = []
        self.index = set()
        self.full_until = 0.0
        self.roster = (b"", 0)
        self._last = {}
        self._owners = [(0.0, ())]

    def last(self, table_id):
        return self._last.get(table_id)

    def passes_fence(self, table_id, after):
        last = self.last(table_id)
        return after == (last.sequence if last else 0)

    def append(self, table_id, data, after):
        world = self._world
        if world.loop.time() < self.full_until:
            world.counts["append refused by a full log"] += 1
            raise LogFull
        if not self.passes_fence(table_id, after):
            world.counts["append stopped by the fence"] += 1
            raise LogConflict
        sequence = self._add(table_id, data)
        if world.happens("record repeated", 0.01):
            self._add(table_id, data)
        return sequence

    def stored_tables(self, partition):
        return sorted(each for each in self._last if _partition_of(each) == partition)

    def listing(self, partition):
        return Listing(sorted(x for x in self.index if _partition_of(x) == partition), "index")

    def read_partition(self, partition, since, until):
        entries = self.entries[since - 1 : until]
        return [entry for entry in entries if _partition_of(entry.table_id) == partition]

    def read_table(self, table_id, since=1):
        return [entry for entry in self.entries[since - 1 :] if entry.table_id == table_id]

    def write_roster(self, data, revision):
        if revision != self.roster[1]:
            raise LogConflict
        self.roster = (data, revision + 1)
        owners = Roster.decode(data).owners
        if owners != self._owners[-1][1]:
            self._owners.append((self._world.loop.time(), owners))
        return revision + 1

    def owner(self, partition, ago_s=0.0):
        """The name of the member that the roster gave the partition to, that long ago."""
        then = self._world.loop.time() - ago_s
        for since, owners in reversed(self._owners):
            if since <= then:
                return owners[partition] if owners else None
        return None

    def _add(self, table_id, data):
        entry = self._last[table_id] = Entry(table_id, len(self.entries) + 1, data)
        self.entries.append(entry)
        return entry.sequence


def _partition_of(table_id):
    return parse_table_id(table_id).partition


class Connection:
    """One server's log, index and roster. A request goes on without its sender."""

    def __init__(self, world, store, referee, server):
        self._world, self._store, self._referee, self._server = world, store, referee, server
        self.fault_rate = world.chance.choice((0, 0.02, 0.06, 0.2))
        self.cut_off_until = 0.0
        self.ambushes = {}
        """A fault that waits for the next request of one kind, to strike while it is under way."""

    def append(self, table_id, data, after):
        world, server = self._world, self._server
        sent_at, is_awaited = server.now_ms(), True

        def land():
            sequence = self._store.append(table_id, data, after)
            if server.is_dead:
                world.counts["append landed after its sender died"] += 1
            elif not is_awaited:
                world.counts["append landed after its sender gave up"] += 1
            self._referee.stored(table_id, data, server, sent_at)
            return sequence

        def note_end(_):
            nonlocal is_awaited
            is_awaited = False
            server.hindrances.append((table_id, sent_at, server.now_ms()))

        if after:
            self._referee.serving(server, table_id)
        answer = self._request("append", land)
        answer.add_done_callback(note_end)
        return answer

    def last(self, table_id):
        return self._request("read", partial(self._store.last, table_id))

    @property
    def index(self):
        return self

    def add(self, table_id):
        return self._request("index call", partial(self._store.index.add, table_id))

    def remove(self, table_id):
        return self._request("index call", partial(self._store.index.discard, table_id))

    def tables(self, partition):
        return self._request("read", partial(self._store.listing, partition))

    def stored_tables(self, partition):
        return self._request("read", partial(self._store.stored_tables, partition))

    def size_around(self, partition):
        # As if other tables' records lay between these, so that some reads are passes and some not.
        count = len(self._store.entries)
        return self._request("read", lambda: Size(count, 100_000 * count, count))

    def read_partition(self, partition, since, until):
        return self._request("read", partial(self._store.read_partition, partition, since, until))

    def read_table(self, table_id, since=1):
        return self._request("read", partial(self._store.read_table, table_id, since))

    async def nearly_full(self):
        return self._world.loop.time() < self._store.full_until

    def read(self):
        return self._request("roster call", lambda: self._store.roster)

    def write(self, data, revision):
        return self._request("roster call", partial(self._store.write_roster, data, revision))

    def _request(self, what, operation):
        world, rate = self._world, self.fault_rate
        answer = world.loop.create_future()
        out_s, back_s = world.hop_s(), 0.0
        if strike := self.ambushes.pop(what, None):
            world.later(world.hop_s() / 2, strike)
            out_s += world.chance.choice((0, 0, 0.5, 5)) * (1 + world.chance.random())
        if self._server.is_dead or world.loop.time() < self.cut_off_until:
            world.later(0.1, _settle, answer, LogUnavailable)
            return answer
        if world.is_stormy and world.chance.random() < (
            rate if what == "roster call" else 3 * rate
        ):
            fate = world.chance.choice(("lost", "unacknowledged", "delayed", "acknowledged late"))
            world.counts[f"{what} {fate}"] += 1
            if fate == "lost":
                world.later(world.chance.uniform(0, 2), _settle, answer, LogUnavailable)
                return answer
            if fate == "delayed":
                out_s += world.chance.uniform(0.2, 4)
            elif fate == "unacknowledged":
                back_s = REQUEST_TIMEOUT_S
            else:
                back_s = world.chance.uniform(0.2, 1.9)
        if out_s + back_s > REQUEST_TIMEOUT_S:
            world.later(REQUEST_TIMEOUT_S, _settle, answer, LogUnavailable)
        world.later(out_s, self._arrive, operation, answer, back_s)
        return answer

    def _arrive(self, operation, answer, back_s):
        try:
            outcome = None, operation()
        except (LogConflict, LogFull) as error:
            outcome = type(error), None
        if back_s:
            self._world.later(back_s, _settle, answer, *outcome)
        else:
            _settle(answer, *outcome)


def _settle(answer, error, result=None):
    if answer.done():
        return
    if error:
        answer.set_exception(error())
        answer.exception()  # Its task may be cancelled before it looks.
    else:
        answer.set_result(result)
