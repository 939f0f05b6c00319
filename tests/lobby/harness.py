"""Lobby replicas beside real table and scoring services, all inside the test's process."""

import asyncio

import grpc

from cardhall.v1 import lobby_pb2 as pb
from cardhall.v1 import scoring_pb2, table_admin_pb2, table_pb2
from cardhall.v1.lobby_pb2_grpc import LobbyServiceStub
from cardhall.v1.scoring_pb2_grpc import ScoringServiceStub
from cardhall_lobby import main as lobby_main
from cardhall_lobby.settings import LobbySettings
from cardhall_local.ports import HOST, free_port
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import retrying
from cardhall_runtime.auth.tokens import Role
from cardhall_scoring import main as scoring_main
from cardhall_scoring.settings import ScoringSettings
from tests.support.probes import is_serving
from tests.support.tables import until

POOLS = """
[[pools]]
name = "trio"
game = "oh_hell"
seats = 3
turn_timeout_s = 300
options = { rounds = 1 }

[[pools]]
name = "trio-100"
game = "oh_hell"
seats = 3
stake = 100

[[pools]]
name = "pair"
game = "crazy_eights"
seats = 2

[[pools]]
name = "pair-100"
game = "crazy_eights"
seats = 2
stake = 100

[[pools]]
name = "solo"
game = "memory"
seats = 1

[[pools]]
name = "cash"
game = "holdem"
seats = 3
stake = 100
"""


async def refusal(call):
    """The status and reason with which a call fails."""
    try:
        answer = await call
    except HallError as error:
        return error.code.name, error.reason
    raise AssertionError(f"The call succeeded: {answer}")


class Running:
    """A service's `run`, until it is stopped."""

    def __init__(self, run, settings, stub):
        self.settings = settings
        self._stop = asyncio.Event()
        self._task = asyncio.create_task(run(settings, self._stop))
        self._stub = stub

    async def ready(self):
        async def serves():
            if self._task.done():
                self._task.result()
            return await asyncio.to_thread(is_serving, self.settings.listen)

        await until(serves)
        self._channel = open_channel(self.settings.listen)
        self.stub = self._stub(self._channel)
        return self

    async def stop(self):
        self._stop.set()
        await self._task
        await self._channel.close()


class Harness:
    """Calls go to the first lobby unless `via` names another, and raise HallError."""

    def __init__(self, tables, database_url, folder):
        self.tables = tables
        self.database_url = database_url
        self.lobbies = []
        self.scoring = None
        self._folder = folder
        self._scoring_address = f"{HOST}:{free_port()}"

    async def add_lobby(self, pools=POOLS, **settings):
        if pools:
            settings["pools_file"] = self._folder / "pools.toml"
            settings["pools_file"].write_text(pools)
        usual = {
            "listen": f"{HOST}:{free_port()}",
            "token_keys": self.tables.settings.token_keys,
            "database_url": self.database_url,
            "table_address": self.tables.settings.listen,
            "scoring_address": self._scoring_address,
            "lobby_retry_ms": 500,
            "lobby_calls_per_s": 10_000,
            "ticket_ttl_ms": 120_000,
        }
        lobby = Running(lobby_main.run, LobbySettings(**usual | settings), LobbyServiceStub)
        self.lobbies.append(await lobby.ready())
        return lobby

    async def stop_lobby(self):
        await self.lobbies.pop(0).stop()

    async def start_scoring(self, **grants):
        shared = {"token_keys", "nats_url", "log_namespace", "log_streams"}
        settings = ScoringSettings(
            listen=self._scoring_address,
            database_url=f"sqlite:///{self._folder / 'scoring.db'}",
            **{name: getattr(self.tables.settings, name) for name in shared},
        )
        self.scoring = await Running(scoring_main.run, settings, ScoringServiceStub).ready()
        for player, amount in grants.items():
            await self.ask_scoring("GrantChips", player_id=player, amount=amount)

    async def stop_scoring(self):
        scoring, self.scoring = self.scoring, None
        await scoring.stop()

    async def close(self):
        await asyncio.gather(*(each.stop() for each in [*self.lobbies, self.scoring] if each))

    async def call(self, name, player, *, via=None, token="", **fields):
        token = token or (self.tables.token(player) if player else "")
        rpc = getattr((via or self.lobbies[0]).stub, name)
        try:
            call = rpc(getattr(pb, f"{name}Request")(**fields), metadata=bearer(token))
            return await (call.read() if name.startswith("Watch") else call)
        except grpc.aio.AioRpcError as error:
            raise HallError.from_rpc(error) from None

    async def patiently(self, name, player, **fields):
        return await retrying(lambda: self.call(name, player, **fields), give_up_after_s=60)

    async def join(self, player, **fields):
        return await self.patiently("Join", player, **fields)

    async def seat(self, player, **fields):
        """Join again and again until the answer is a seat."""

        async def seated():
            answer = await self.join(player, **fields)
            return answer.seat if answer.HasField("seat") else None

        return await until(seated)

    async def match(self, request_id, *players, **fields):
        """As a studio's backend would. None is a bot."""
        seats = [{"player_id": each} if each else {"bot": True} for each in players]
        token = self.tables.token("studio", Role.SERVICE)
        fields = {"game": "crazy_eights", "seats": seats, "request_id": request_id} | fields
        return await self.patiently("CreateMatch", "", token=token, **fields)

    async def seat_all(self, *players, **fields):
        return await asyncio.gather(*(self.seat(player, **fields) for player in players))

    async def seats_of(self, player):
        return list((await self.patiently("ListSeats", player)).seats)

    def watch(self, player, ticket, via=None):
        request = pb.WatchTicketRequest(ticket_id=ticket.ticket_id)
        metadata = bearer(self.tables.token(player))
        return (via or self.lobbies[0]).stub.WatchTicket(request, metadata=metadata)

    async def view(self, seat):
        return (await self.tables.view(seat.table_id, "operator", role=Role.OPERATOR)).table

    async def players_at(self, seat):
        return [each.player_id for each in (await self.view(seat)).seats]

    async def end(self, seat):
        request = table_admin_pb2.EndTableRequest(table_id=seat.table_id)
        await self.tables.call("EndTable", request, "operator", role=Role.OPERATOR)

    async def forfeit(self, player, seat):
        request = table_pb2.LeaveRequest(table_id=seat.table_id, forfeit=True)
        await self.tables.call("Leave", request, player)

    async def ask_scoring(self, name, **fields):
        request = getattr(scoring_pb2, f"{name}Request")(**fields)
        metadata = bearer(self.tables.token("operator", Role.OPERATOR))
        rpc = getattr(self.scoring.stub, name)
        return await retrying(lambda: rpc(request, metadata=metadata), give_up_after_s=60)

    async def player(self, player):
        return (await self.ask_scoring("GetPlayers", player_ids=[player])).players[0]

    async def balance(self, player):
        return (await self.player(player)).balance

    async def balance_becomes(self, player, chips):
        async def is_so():
            return await self.balance(player) == chips

        await until(is_so)
