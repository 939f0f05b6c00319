"""Players with bad habits, and the lobby that opens their tables and seats them."""

import asyncio

from cardhall.v1 import table_admin_pb2 as admin
from cardhall.v1 import table_pb2 as pb
from cardhall.v1.view_pb2 import SeatView, TableView
from cardhall_domain.cards import SeededRandom
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import EncodedView
from cardhall_runtime.auth.tokens import Caller, Role
from cardhall_runtime.subscriber import Subscriber
from cardhall_wire.values import choice_from_proto, move_to_proto

LOBBY = Caller("lobby", Role.SERVICE, 0)

# The game, its seats, its options and its stake. The tiny games come up most.
_TABLES = (
    *[("in_turn", 2, {"rounds": "2"}, 0)] * 3,
    *[("all_at_once", 3, {"rounds": "2"}, 0)] * 2,
    ("in_turn", 2, {"rounds": "1"}, 50),
    ("faulty", 2, {"fails_in": "move"}, 0),
    ("faulty", 2, {"fails_in": "layout"}, 0),
    ("faulty", 2, {"fails_in": "deal"}, 0),
    ("oh_hell", 3, {"tricks": "1", "rounds": "2"}, 0),
    ("memory", 2, {"grid": "2x2"}, 0),
    *[("holdem", 3, {"rounds": "2"}, 100)] * 2,
)


async def ask(world, router, caller, request):
    """Send a request until it is answered. None if the answer is a refusal."""
    pause_s = 0.2
    while True:
        try:
            return await router.call(caller, request)
        except HallError as error:
            if not error.retryable:
                return None
        await asyncio.sleep(pause_s * (1 + world.chance.random()))
        pause_s = min(2 * pause_s, 1)


async def host_a_table(world, router, table_id):
    """Open a table and bring its players. Returns once each has gone, or been told of the end."""
    chance = world.chance
    game, seats, options, stake = chance.choice(_TABLES)
    entrants = [
        admin.Entrant(player_id=f"p{n}", hold_id=f"hold{n}" if stake else "")
        for n in range(seats + 1)
    ]
    if not stake and chance.random() < 0.2:
        entrants[1] = admin.Entrant()
    at_first = chance.choice((seats, seats, seats - 1))
    opening = admin.OpenTableRequest(
        table_id=table_id, game=game, seats=seats, options=options, stake=stake
    )
    opening.entrants.extend(entrants[:at_first])

    async def attend(entrant, is_seated):
        if not is_seated:
            await asyncio.sleep(chance.uniform(0, 2))
            seating = admin.SeatPlayerRequest(table_id=table_id, entrant=entrant)
            is_seated = await ask(world, router, LOBBY, seating)
        if entrant.player_id and (is_seated or chance.random() < 0.5):
            await Player(world, router, table_id, entrant.player_id).attend()

    await asyncio.sleep(chance.uniform(0, 2))
    if world.happens("lobby asks twice", 0.3):
        world.start(ask(world, router, LOBBY, opening))
    if world.happens("spectator comes early", 0.3):
        world.start(_look_in(world, router, table_id))
    if not world.require(await ask(world, router, LOBBY, opening), "a table was not opened"):
        return
    coming = entrants[: seats + (chance.random() < 0.3)]
    visits = [world.start(attend(each, n < at_first)) for n, each in enumerate(coming)]
    if world.happens("operator steps in", 0.06):
        await asyncio.sleep(chance.uniform(0, 5))
        removal = admin.RemovePlayerRequest(table_id=table_id, player_id="p0")
        ending = admin.EndTableRequest(table_id=table_id)
        await ask(world, router, LOBBY, chance.choice((removal, ending)))
    await asyncio.wait(visits)


async def _look_in(world, router, table_id):
    spectator, request = Caller("spectator", Role.PLAYER, 0), pb.GetViewRequest(table_id=table_id)
    for _ in range(6):
        await ask(world, router, spectator, request)
        await asyncio.sleep(world.chance.random())


class Player:
    """Answers every turn that it is shown, unless a mishap gets in the way."""

    def __init__(self, world, router, table_id, name):
        self._world, self._router, self._table_id = world, router, table_id
        self._caller = Caller(name, Role.PLAYER, 0)
        self._slowness = world.chance.choice((0, 0.1, 0.6))
        self._adds_entropy = world.chance.random() < 0.5
        self._turn = 0
        self._stream = None
        self._attempts = 0
        self._is_done = asyncio.Event()

    async def attend(self):
        self._connect()
        mishaps = self._world.start(self._have_mishaps())
        await self._is_done.wait()
        mishaps.cancel()

    def show(self, seen):
        if self._adds_entropy:
            self._adds_entropy = False
            request = pb.AddEntropyRequest(
                secret_hash=TableView.FromString(seen.table).next_secret_hash,
                entropy=self._world.chance.randbytes(32),
            )
            self._world.start(self._ask(request))
        you = SeatView.FromString(seen.you)
        if you.turn > self._turn:
            self._turn = you.turn
            self._world.start(self._act(you))

    def closed(self, stream, why):
        world = self._world
        if stream is not self._stream:
            return
        if isinstance(why, HallError):
            if world.require(why.retryable, f"a watch was refused: {why}"):
                world.later(0.5, self._connect)
        elif world.require(why.reason == pb.CLOSE_REASON_TABLE_ENDED, "the newest watch lost"):
            last = TableView.FromString(stream.latest.table)
            world.require(last.ending.message, "a watch was closed without the table's last view")
            world.counts["player told of the end"] += 1
            self._is_done.set()

    def _connect(self):
        self._attempts += 1
        self._stream = self._watch(self._attempts)

    def _watch(self, attempt):
        request = pb.WatchRequest(table_id=self._table_id, client_id=1, attempt=attempt)
        stream = _Stream(self._world, self, self._caller, request)
        self._router.watch(stream)
        return stream

    def _drop(self):
        stream, self._stream = self._stream, None
        stream.stop()

    async def _ask(self, request):
        request.table_id = self._table_id
        return await ask(self._world, self._router, self._caller, request)

    async def _act(self, you):
        world, chance = self._world, self._world.chance
        is_slow = world.happens("player slow", self._slowness)
        quick_s = 0.8 if world.is_stormy else 0.05
        await asyncio.sleep(chance.uniform(0.8, 4) if is_slow else chance.uniform(0, quick_s))
        choice = choice_from_proto(chance.choice(you.choices))
        move = choice.at_random(SeededRandom(chance.getrandbits(32)))
        await self._ask(pb.ActRequest(turn=you.turn, move=move_to_proto(move)))

    async def _have_mishaps(self):
        world, chance = self._world, self._world.chance
        while world.is_stormy:
            await asyncio.sleep(chance.uniform(0.5, 5))
            if world.happens("player drops", 0.15):
                self._drop()
                await asyncio.sleep(chance.uniform(0.01, 4))
                self._connect()
            elif world.happens("player connects twice", 0.08):
                older = self._stream
                self._connect()
                world.later(chance.uniform(0, 2), older.stop)
            elif world.happens("player's earlier watch arrives late", 0.08):
                late = self._watch(self._attempts - 1)
                world.later(chance.uniform(0, 2), late.stop)
            elif world.happens("player leaves", 0.08):
                await self._ask(pb.LeaveRequest())
                await asyncio.sleep(chance.uniform(0, 4))
                await self._ask(pb.ReturnRequest())
            elif world.happens("player forfeits", 0.03):
                await self._ask(pb.LeaveRequest(forfeit=True))
            elif world.happens("player vanishes", 0.03):
                self._drop()
                self._is_done.set()
                return
            elif world.happens("player asks for a view", 0.2):
                await self._ask(pb.GetViewRequest())


class _Stream(Subscriber):
    caller = None

    def __init__(self, world, player, caller, request):
        super().__init__(request, world.now_ms())
        self._world, self._player, self.caller = world, player, caller
        self.latest = None

    def show(self, public, you):
        self.latest, self.is_paused = EncodedView(public.table, you), False
        self._player.show(self.latest)

    def on_pause(self):
        self._world.counts["watcher told of a pause"] += 1

    def on_close(self, why):
        self._player.closed(self, why)
