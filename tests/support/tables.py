"""Table servers inside the test's own process, on a real nats-server and real sockets."""

import asyncio
import os
import secrets
from contextlib import AsyncExitStack

import grpc

from cardhall.v1 import table_admin_pb2 as admin
from cardhall.v1 import table_pb2 as pb
from cardhall.v1.table_admin_pb2_grpc import TableAdminServiceStub
from cardhall.v1.table_pb2_grpc import TableServiceStub
from cardhall.v1.view_pb2 import PHASE_ENDED, PHASE_PLAYING
from cardhall_domain.games import installed_games
from cardhall_domain.rules import Catalog
from cardhall_log import PARTITIONS, new_table_id, parse_table_id
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import retrying
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_runtime.clock import now_ms
from cardhall_runtime.jetstream import open_log
from cardhall_table.main import table_server
from cardhall_table.settings import TableSettings
from cardhall_wire import Keyring, Replayer
from cardhall_wire.values import choice_from_proto, move_to_proto
from tests.support.games import TINY_GAMES

GAMES = Catalog([*installed_games(), *TINY_GAMES])
QUICK = {"entropy_wait_ms": 0, "round_pause_ms": 0, "bot_delay_ms": 0, "policy_delay_ms": 50}


async def until(check, timeout_s=60):
    """The first true result of an async check."""
    async with asyncio.timeout(timeout_s):
        while not (result := await check()):
            await asyncio.sleep(0.02)
    return result


def first_move(view):
    return move_to_proto(choice_from_proto(view.you.choices[0]).first())


class Server:
    """One table server, and a client's stubs for it."""

    def __init__(self, settings, games, rig):
        self._serving = table_server(settings, games, rig)
        self._stop = asyncio.Event()

    async def start(self):
        started = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._run(started))
        await asyncio.wait([started, self._task], return_when=asyncio.FIRST_COMPLETED)
        if self._task.done():
            self._task.result()
        self.address, self.host = started.result()
        self.channel = open_channel(self.address)
        self.play = TableServiceStub(self.channel)
        self.admin = TableAdminServiceStub(self.channel)

    async def stop(self):
        """As on SIGTERM."""
        self._stop.set()
        await self._task
        await self.channel.close()

    def owns(self, table_id):
        return self.host.leases.holds(parse_table_id(table_id).partition)

    async def _run(self, started):
        async with self._serving as server:
            started.set_result(server)
            await self._stop.wait()


class Tables:
    """`async with Tables(nats_url) as tables`: one server at first, in a log of its own.

    Keyword arguments are TableSettings; give other services `log_namespace` and `token_keys` from
    `tables.settings`. Calls go to the first server unless `via` names another, and raise HallError.
    """

    def __init__(self, nats_url, games=GAMES, rig=None, **settings):
        usual = {
            "token_keys": KeyList.generate(),
            "seal_keys": KeyList.generate(),
            "log_namespace": f"t{secrets.token_hex(5)}",
            "log_streams": 1,
        }
        self.settings = TableSettings(nats_url=nats_url, **usual | QUICK | settings)
        self.tokens = Tokens(self.settings.token_keys)
        self.games, self.rig, self.servers = games, rig, []
        self._exits = AsyncExitStack()

    async def __aenter__(self):
        self.log = await self._exits.enter_async_context(open_log(self.settings))
        await self.log.wait_ready()
        await self.add_server()
        return self

    async def __aexit__(self, *_):
        await asyncio.gather(*(server.stop() for server in self.servers))
        await self._exits.aclose()

    @property
    def address(self):
        return self.servers[0].address

    async def add_server(self, games=None, **settings):
        """Start another server, and wait until the partitions are shared out."""
        server = Server(self.settings.model_copy(update=settings), games or self.games, self.rig)
        await server.start()
        self.servers.append(server)

        async def is_shared_out():
            held = [sum(map(s.host.leases.holds, range(PARTITIONS))) for s in self.servers]
            return sum(held) == PARTITIONS and min(held) >= PARTITIONS // len(held) - 2

        await until(is_shared_out)
        return server

    async def remove_server(self, server):
        self.servers.remove(server)
        await server.stop()

    def token(self, player, role=Role.PLAYER, ttl_s=3600):
        return self.tokens.mint(player, role, ttl_s)

    async def call(self, name, request, who, *, role=Role.PLAYER, via=None, patient=True):
        server = via or self.servers[0]
        rpc = getattr(server.play, name, None) or getattr(server.admin, name)
        metadata = bearer(self.token(who, role))
        if patient:
            return await retrying(lambda: rpc(request, metadata=metadata), give_up_after_s=60)
        try:
            return await rpc(request, metadata=metadata)
        except grpc.aio.AioRpcError as error:
            raise HallError.from_rpc(error) from None

    async def open(
        self, game="in_turn", players=("ann", "bob", "cy"), turn_s=None, *, patient=True, **fields
    ):
        """Open a table, full unless `seats` says otherwise, and return its id. "" is a bot."""
        fields.setdefault("table_id", new_table_id(now_ms(), os.urandom(16)))
        fields.setdefault("seats", len(players))
        fields.setdefault("entrants", [admin.Entrant(player_id=player) for player in players])
        request = admin.OpenTableRequest(game=game, **fields)
        if turn_s:
            request.turn_timeout.FromMilliseconds(int(turn_s * 1000))
        await self.call("OpenTable", request, "lobby", role=Role.SERVICE, patient=patient)
        return request.table_id

    async def view(self, table_id, player, **how):
        return (
            await self.call("GetView", pb.GetViewRequest(table_id=table_id), player, **how)
        ).view

    async def view_when(self, table_id, player, wanted, **how):
        async def check():
            view = await self.view(table_id, player, **how)
            return view if wanted(view) else None

        return await until(check)

    async def on_turn(self, table_id, **how):
        """A player who is to act and their view, or (None, the last view) once the table ends."""

        def awaited(view):
            return [seat.player_id for seat in view.table.seats if seat.to_act and not seat.bot]

        def is_settled(view):
            return view.table.phase == PHASE_ENDED or (
                view.table.phase == PHASE_PLAYING and awaited(view)
            )

        public = await self.view_when(table_id, "operator", is_settled, role=Role.OPERATOR, **how)
        if public.table.phase == PHASE_ENDED:
            return None, public
        player = awaited(public)[0]
        return player, await self.view(table_id, player, **how)

    async def act(self, table_id, player, turn, move, **how):
        request = pb.ActRequest(table_id=table_id, turn=turn, move=move)
        return (await self.call("Act", request, player, **how)).view

    async def play(self, table_id, moves=None, **how):
        """Make that many first legal moves, or play to the end, and return the last view."""
        while True:
            player, view = await self.on_turn(table_id, **how)
            if player is None or moves == 0:
                return view
            await self.act(table_id, player, view.you.turn, first_move(view), **how)
            moves = moves and moves - 1

    def watch(self, table_id, player, via=None, **fields):
        request = pb.WatchRequest(table_id=table_id, **fields)
        return (via or self.servers[0]).play.Watch(request, metadata=bearer(self.token(player)))

    async def steps(self, table_id):
        """The table's whole log, replayed with the key."""
        replayer = Replayer(self.games, Keyring(self.settings.seal_keys))
        entries = await self.log.read_table(table_id)
        return [step for entry in entries for step in replayer.feed(entry.data)]

    async def events(self, table_id, *kinds):
        events = [event for step in await self.steps(table_id) for event in step.events]
        return [event for event in events if not kinds or isinstance(event, kinds)]
