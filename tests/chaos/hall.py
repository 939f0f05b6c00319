"""A hall of real processes that nothing restarts, so that a test decides what is down."""

import asyncio
import itertools
import json
import os
import secrets
import signal
import sys
from collections import Counter
from contextlib import AsyncExitStack

from cardhall.v1.scoring_pb2 import BindStakesRequest, GrantChipsRequest, HoldStakeRequest
from cardhall.v1.scoring_pb2_grpc import ScoringServiceStub
from cardhall.v1.table_admin_pb2 import Entrant, OpenTableRequest
from cardhall_client import Client
from cardhall_local.ports import free_port
from cardhall_local.processes import Process, ProcessGroup
from cardhall_local.supervisor import is_serving_http
from cardhall_log import PARTITIONS, RosterReader, connect, new_table_id, parse_table_id
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.link import Link
from cardhall_rpc.retry import retrying
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.service_keys import service_keys
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_runtime.clock import now_ms
from cardhall_runtime.tasks import running
from cardhall_tooling.services import SERVICES
from cardhall_wire import Keyring
from tests.support.cli import cardhall, clean_env
from tests.support.clocks import WallClock
from tests.support.machines import LOOPBACK
from tests.support.probes import is_serving

PATIENCE_S = 120
_ATTEMPT_S = 3
_TOKEN_TTL_S = 24 * 60 * 60


async def eventually(check):
    async with asyncio.timeout(PATIENCE_S):
        while not (result := check()):
            await asyncio.sleep(0.05)
    return result


def table_id_in(partition=None):
    while True:
        table_id = new_table_id(now_ms(), os.urandom(16))
        if partition in (None, parse_table_id(table_id).partition):
            return table_id


class Server:
    """One service's process. Its controls are named like a `NatsServer`'s."""

    def __init__(self, address, process, clock, machine):
        self.machine = machine
        self.address = address
        self.name = process.name
        self.clock = clock
        self._is_serving = is_serving_http if self.name.startswith("gateway") else is_serving
        self._process = process

    @property
    def pid(self):
        return self._process.pid

    def start(self):
        assert self.pid is None, f"{self.name} is already running"
        self._process.start()

    def configure(self, **variables):
        """Change its environment, from its next start on."""
        self._process.env = {**self._process.env, **variables}

    def stop(self):
        self._process.send(signal.SIGTERM)
        self._process.wait(PATIENCE_S)

    def kill(self):
        self._process.kill()

    def freeze(self):
        self._process.send(signal.SIGSTOP)
        os.waitpid(self.pid, os.WUNTRACED)

    def thaw(self):
        self._process.send(signal.SIGCONT)

    async def serving(self):
        async with asyncio.timeout(PATIENCE_S):
            while not await asyncio.to_thread(self._is_serving, self.address):
                self.require_alive()
                await asyncio.sleep(0.1)

    def require_alive(self):
        assert self.pid, f"{self.name} died by itself: {self._process.last_words()}"


class ChaosHall:
    """`async with ChaosHall(folder, nats_url) as hall`. Further keywords are CARDHALL_* settings.

    If it is `steppable`, each server has a wall `clock` of its own. Each is on a new `machine`
    of the `network`.
    """

    def __init__(
        self,
        folder,
        nats_url,
        *,
        tables=2,
        scoring=0,
        lobbies=0,
        gateways=0,
        steppable=False,
        network=LOOPBACK,
        **settings,
    ):
        self.folder = folder
        self._counts = {"table": tables, "scoring": scoring, "lobby": lobbies, "gateway": gateways}
        self._is_steppable = steppable
        self._network = network
        self._token_keys, seal_keys = KeyList.generate(), KeyList.generate()
        self.keyring = Keyring(seal_keys)
        self._tokens = Tokens(self._token_keys)
        self._settings = {
            "nats_url": nats_url,
            "log_replicas": len(nats_url.split(",")),
            "seal_keys": seal_keys.reveal(),
            **settings,
        }
        self._exits = AsyncExitStack()

    async def __aenter__(self):
        async with AsyncExitStack() as exits:
            settings = self._settings
            self.log = await exits.enter_async_context(
                connect(
                    settings["nats_url"],
                    replicas=settings["log_replicas"],
                    streams=settings.get("log_streams", 4),
                )
            )
            async with asyncio.timeout(PATIENCE_S):
                await self.log.wait_ready()
            self._roster = RosterReader(self.log.roster("tables"))
            await exits.enter_async_context(running(self._roster.run()))
            group = ProcessGroup()
            exits.callback(group.close)
            self.tables, self.scoring, self.lobbies, self.gateways = self._make_servers(group)
            for server in self.servers:
                exits.callback(server.kill)
                server.start()
            self._links = {}
            for server in self.tables:
                channel = await exits.enter_async_context(open_channel(server.address))
                self._links[server] = Link(channel, lambda: self.token("lobby", Role.SERVICE))
                exits.push_async_callback(self._links[server].aclose)
            self._banks = [
                ScoringServiceStub(await exits.enter_async_context(open_channel(server.address)))
                for server in self.scoring
            ]
            await self.healthy()
            self._exits = exits.pop_all()
        return self

    async def __aexit__(self, *_):
        await self._exits.aclose()

    @property
    def servers(self):
        return [*self.tables, *self.scoring, *self.lobbies, *self.gateways]

    def token(self, player, role=Role.PLAYER):
        return self._tokens.mint(player, role, _TOKEN_TTL_S)

    def client(self, first=0):
        """An SDK client that knows every table server, and begins with that one."""
        addresses = [server.address for server in self.tables]
        first %= len(addresses)
        client = Client(
            lobby=self.lobbies[0].address if self.lobbies else "",
            table=addresses[first:] + addresses[:first],
            scoring=self.scoring[0].address if self.scoring else "",
            patience_s=PATIENCE_S,
        )
        self._exits.push_async_callback(client.aclose)
        return client

    def owner(self, table_id):
        address = self._roster.owner_address(parse_table_id(table_id).partition)
        return next((server for server in self.tables if server.address == address), None)

    def informant(self):
        """The table server that last told the gateway who the owners are."""
        lines = (self.folder / f"{self.gateways[0].name}.log").read_text().splitlines()
        latest = next(line for line in reversed(lines) if "Learning the owners" in line)
        return next(server for server in self.tables if server.address in latest)

    def shares(self):
        """How many partitions each address owns. Those of nobody are under None."""
        return Counter(map(self._roster.owner_address, range(PARTITIONS)))

    async def replaced(self, server):
        """Wait until the others own everything."""
        await eventually(lambda: not self.shares().keys() & {server.address, None})

    async def healthy(self):
        """Wait until every process serves, and each table server has its share."""
        await asyncio.gather(*(server.serving() for server in self.servers))

        def is_shared_out():
            for server in self.servers:
                server.require_alive()
            fair, shares = PARTITIONS // len(self.tables), self.shares()
            return all(shares[server.address] >= fair for server in self.tables)

        await eventually(is_shared_out)

    async def new_players(self, count, *, chips=0):
        players = [f"p{secrets.token_hex(8)}" for _ in range(count)]
        for player in players if chips else ():
            grant = GrantChipsRequest(player_id=player, amount=chips, request_id="welcome")
            await self.bank("GrantChips", grant)
        return players

    async def open(self, game, seats, *, turn_s, options=None, partition=None, stake=0):
        """Open a full table of new players, and return its id and theirs.

        Each is granted the stake, which is held and bound as the lobby would do it.
        """
        players = await self.new_players(seats, chips=stake)
        request = OpenTableRequest(
            table_id=table_id_in(partition),
            game=game,
            seats=seats,
            options=options,
            stake=stake,
            entrants=[Entrant(player_id=player) for player in players],
        )
        request.turn_timeout.FromSeconds(turn_s)
        if stake:
            await self._stake(request)
        await self.administer(request)
        return request.table_id, players

    async def administer(self, request):
        def ask_the_owner():
            return self._links[self.owner(request.table_id) or self.tables[0]].call(request)

        await retrying(ask_the_owner, give_up_after_s=PATIENCE_S)

    async def audit(self):
        """The report of `cardhall admin audit`."""
        env = {
            "CARDHALL_TOKEN_KEYS": self._token_keys.reveal(),
            "CARDHALL_TABLE_ADDRESS": self.tables[0].address,
            "CARDHALL_SCORING_ADDRESS": self.scoring[0].address,
        }
        done = await asyncio.to_thread(cardhall, "admin", "audit", "--json", env=env, limit_s=1_800)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    async def _stake(self, opening):
        bind = BindStakesRequest(table_id=opening.table_id)
        for seat, entrant in enumerate(opening.entrants):
            entrant.hold_id = f"{opening.table_id}-{seat}"
            hold = HoldStakeRequest(
                hold_id=entrant.hold_id, player_id=entrant.player_id, amount=opening.stake
            )
            hold.ttl.FromSeconds(PATIENCE_S)
            await self.bank("HoldStake", hold)
            bind.hold_ids.append(entrant.hold_id)
        assert not (await self.bank("BindStakes", bind)).bad_hold_ids

    async def bank(self, method, request):
        """Ask the scoring replicas in turn, until one answers."""
        replicas, caller = itertools.cycle(self._banks), bearer(self.token("lobby", Role.SERVICE))

        def ask_the_next():
            return getattr(next(replicas), method)(request, metadata=caller, timeout=_ATTEMPT_S)

        return await retrying(ask_the_next, give_up_after_s=PATIENCE_S)

    def _make_servers(self, group):
        ports, addresses, machines = [], {}, {}
        for service, count in self._counts.items():
            for _ in range(count):
                ports.append(free_port(besides=ports))
                machine = self._network.new_machine()
                address = f"{machine.host}:{ports[-1]}"
                machines[address] = machine
                addresses.setdefault(service, []).append(address)
        peers = {f"{service}_address": each[0] for service, each in addresses.items()}
        return [
            [
                self._make_server(service, number, address, machines[address], peers, group)
                for number, address in enumerate(addresses.get(service, ()))
            ]
            for service in self._counts
        ]

    def _make_server(self, service, number, address, machine, peers, group):
        name = f"{service}-{number}"
        database = {"database_url": f"sqlite:///{self.folder}/{service}.db"}
        settings = database | peers | self._settings | {"listen": address}
        settings["service_keys"] = service_keys(self._token_keys, service)
        needs = next(each for each in SERVICES if each.name == service)
        for setting, is_needed in {
            "database_url": needs.has_database,
            "seal_keys": needs.holds_seal_keys,
            "nats_url": needs.uses_nats,
        }.items():
            if not is_needed:
                del settings[setting]
        env = clean_env(**{f"CARDHALL_{k.upper()}": str(v) for k, v in settings.items()})
        command = [*machine.enter, sys.executable, "-P", "-m", "cardhall_cli", "serve", service]
        clock = WallClock(self.folder / f"{name}.clock") if self._is_steppable else None
        env |= clock.env if clock else {}
        process = Process(name, command, self.folder / f"{name}.log", group, env)
        return Server(address, process, clock, machine)
