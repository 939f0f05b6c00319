"""A crowd joins, cancels and joins again while every service is killed in turn."""

import asyncio
import os
import random
import signal
import sys
from collections import Counter
from contextlib import AsyncExitStack

import grpc
import pytest

from cardhall.v1 import lobby_pb2 as pb
from cardhall.v1 import scoring_pb2 as scoring
from cardhall.v1.lobby_pb2_grpc import LobbyServiceStub
from cardhall.v1.scoring_pb2_grpc import ScoringServiceStub
from cardhall.v1.table_admin_pb2 import EndTableRequest
from cardhall.v1.table_admin_pb2_grpc import TableAdminServiceStub
from cardhall_local.hall import LocalHall
from cardhall_local.ports import HOST, free_port
from cardhall_local.processes import Process, ProcessGroup
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import backoff
from cardhall_runtime.auth.tokens import Role
from tests.support.cli import clean_env
from tests.support.probes import is_serving
from tests.support.tables import until

pytestmark = [pytest.mark.chaos, pytest.mark.timeout(900)]

PLAYERS = 2_000
CHIPS = 1_000
PATIENCE_S = 600
SERVICES = ("lobby", "table", "scoring")
POOLS = """
[[pools]]
name = "free"
game = "hearts"
turn_timeout_s = 600

[[pools]]
name = "staked"
game = "oh_hell"
seats = 5
stake = 100
turn_timeout_s = 600
"""
SEATS = {"free": 4, "staked": 5}


async def persist(call):
    """Repeat a call through any outage."""
    delays = backoff(0.2, 3)
    while True:
        try:
            return await call()
        except grpc.aio.AioRpcError as failure:
            if not (error := HallError.from_rpc(failure)).retryable:
                raise error from None
        await asyncio.sleep(next(delays))


class Player:
    def __init__(self, name, pool, token, lobbies):
        self.name, self.pool = name, pool
        self._metadata, self._lobbies = bearer(token), lobbies
        self._chance = random.Random(name)
        self.cancelled = 0

    async def get_seated(self):
        for _ in range(self._chance.randrange(1, 4)):
            # The same join through both replicas at once.
            answers = await asyncio.gather(*(self._join(lobby) for lobby in self._lobbies))
            for answer in answers:
                if answer.HasField("seat"):
                    return answer.seat
            cancel = pb.CancelTicketRequest(ticket_id=answers[0].ticket.ticket_id)
            answer = await self._call("CancelTicket", cancel)
            if answer.HasField("seat"):
                return answer.seat
            self.cancelled += 1
        while not (answer := await self._join()).HasField("seat"):
            await asyncio.sleep(1)
        return answer.seat

    def _join(self, lobby=None):
        return self._call("Join", pb.JoinRequest(pool=self.pool), lobby)

    async def _call(self, name, request, first=None):
        preferred = [first] if first else []

        def attempt():
            lobby = preferred.pop() if preferred else self._chance.choice(self._lobbies)
            return getattr(lobby, name)(request, metadata=self._metadata, timeout=30)

        return await persist(attempt)


async def in_bulk(call, items):
    room = asyncio.Semaphore(32)

    async def one(item):
        async with room:
            return await persist(lambda: call(item))

    return await asyncio.gather(*map(one, items))


async def test_a_storm_of_joins_and_kills_seats_everyone_once_and_loses_no_chip(postgres, tmp_path):
    (tmp_path / "pools.toml").write_text(POOLS)
    url, address = postgres.new_database(), f"{HOST}:{free_port()}"
    env = {"CARDHALL_POOLS_FILE": str(tmp_path / "pools.toml"), "CARDHALL_LOBBY_RETRY_MS": "2000"}
    async with AsyncExitStack() as stack:
        hall = await stack.enter_async_context(
            LocalHall(tmp_path / "hall", env=env, database_url=url, services=SERVICES)
        )
        group = ProcessGroup()
        stack.callback(group.close)
        own = {"CARDHALL_LISTEN": address, "CARDHALL_DATABASE_URL": url}
        command = [sys.executable, "-m", "cardhall_cli", "serve", "lobby"]
        second = Process(
            "lobby-2",
            command,
            hall.folder.logs / "lobby-2.log",
            group,
            clean_env(**hall.env | env | own),
        )
        second.start()
        stack.callback(second.kill)

        async def connect(stub, to):
            return stub(await stack.enter_async_context(open_channel(to)))

        async def all_serve():
            await hall.ready()
            await until(lambda: asyncio.to_thread(is_serving, address), PATIENCE_S)

        lobbies = [await connect(LobbyServiceStub, each) for each in (hall.lobby, address)]
        books = await connect(ScoringServiceStub, hall.scoring)
        admin = await connect(TableAdminServiceStub, hall.table)
        operator = {"metadata": bearer(hall.mint("operator", Role.OPERATOR)), "timeout": 30}
        players = [
            Player(f"p{n}", ("free", "staked")[n % 2], hall.mint(f"p{n}"), lobbies)
            for n in range(PLAYERS)
        ]
        await in_bulk(
            lambda player: books.GrantChips(
                scoring.GrantChipsRequest(player_id=player.name, amount=CHIPS, request_id="gift"),
                **operator,
            ),
            [player for player in players if player.pool == "staked"],
        )
        await all_serve()

        # Each kill comes as a wave of players is in mid-join, and earlier waves are still at it.
        victims = ["lobby", "table", "lobby-2", "scoring"] * 2
        seatings = {}
        async with asyncio.timeout(PATIENCE_S), asyncio.TaskGroup() as crowd:
            for wave, victim in enumerate(victims):
                size = PLAYERS // len(victims)
                for player in players[wave * size : (wave + 1) * size]:
                    seatings[player.name] = crowd.create_task(player.get_seated())
                await asyncio.sleep(0.3 + 0.1 * wave)
                assert not all(seating.done() for seating in seatings.values())
                if victim == "lobby-2":
                    second.kill()
                    second.start()
                else:
                    os.kill(hall.pids[victim][0], signal.SIGKILL)
                await asyncio.sleep(0.2)
                await all_serve()

        told = {name: seating.result() for name, seating in seatings.items()}
        assert sum(player.cancelled for player in players) > 0
        sizes = Counter((seat.table_id, seat.pool) for seat in told.values())
        assert all(size == SEATS[pool] for (_, pool), size in sizes.items())
        ends = await in_bulk(
            lambda table: admin.EndTable(EndTableRequest(table_id=table[0]), **operator), sizes
        )
        sat = [
            (seat.player_id, end.table.table_id, number)
            for end in ends
            for number, seat in enumerate(end.table.seats)
        ]
        assert sorted(sat) == sorted((name, s.table_id, s.seat) for name, s in told.items())

        async def settled():
            audit = await persist(lambda: books.Audit(scoring.AuditRequest(), **operator))
            await asyncio.sleep(0.5)
            return audit if audit.open_holds == 0 else None

        audit = await until(settled, 120)
        assert not audit.problems
        assert audit.chips_granted == audit.sum_of_balances == PLAYERS // 2 * CHIPS

        # Scoring reads the whole log, so it would know of a table that nobody was told about.
        async def each_sat_once():
            results = await in_bulk(
                lambda name: books.ListResults(
                    scoring.ListResultsRequest(player_id=name), **operator
                ),
                told,
            )
            counts = {len(each.sittings) for each in results}
            assert counts <= {0, 1}
            return counts == {1}

        await until(each_sat_once, PATIENCE_S)
        for log in hall.folder.logs.glob("lobby*.log"):
            assert '"level": "ERROR"' not in log.read_text()
