"""The scoring service in the test's own process, on real NATS, gRPC and SQL.

async with scoring_hall(nats_url, database_url) as hall:
    journal = await hall.staked(hall.table(stake=100))
    await hall.publish(journal.play())
    result = await hall.ended(journal)
"""

import asyncio
import contextlib
import secrets
from collections import Counter, defaultdict
from itertools import count

import grpc

from cardhall.v1 import accounts_pb2, desk_pb2, scoring_pb2
from cardhall.v1.accounts_pb2_grpc import AccountServiceStub
from cardhall.v1.desk_pb2_grpc import DeskServiceStub
from cardhall.v1.feed_pb2_grpc import FeedServiceStub
from cardhall.v1.scoring_pb2_grpc import ScoringServiceStub
from cardhall_client.exporting import merged
from cardhall_domain.games import installed_games
from cardhall_domain.rules import Catalog
from cardhall_log import connect, new_table_id
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_runtime.database import open_engine, reading, writing
from cardhall_scoring.main import Scoring
from cardhall_scoring.settings import ScoringSettings
from tests.support.games import TINY_GAMES, InTurn
from tests.support.journal import START, Journal

PATIENCE_SECONDS = 60


async def eventually(look):
    """Await `look()` until it gives something true. A refusal counts as not yet."""
    seen = None
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                try:
                    if seen := await look():
                        return seen
                except HallError as error:
                    seen = error
                await asyncio.sleep(0.01)
    raise AssertionError(f"it never happened; the last look gave {seen!r}")


def id_of(table):
    return table if isinstance(table, str) else table.table.terms.table_id


class Replica:
    def __init__(self, settings, log, games):
        self._stop = asyncio.Event()
        self._listening = asyncio.get_running_loop().create_future()
        scoring = Scoring(settings, log, games)
        self._task = asyncio.create_task(scoring.run(self._stop, self._listening.set_result))

    async def listening(self):
        await asyncio.wait([self._listening, self._task], return_when=asyncio.FIRST_COMPLETED)
        if self._task.done():
            self._task.result()
        self.address = self._listening.result().address
        self._channel = open_channel(self.address)
        self.feed = FeedServiceStub(self._channel)
        self.stub = ScoringServiceStub(self._channel)
        self.desk = DeskServiceStub(self._channel)
        self.accounts = AccountServiceStub(self._channel)

    async def stop(self):
        await self._channel.close()
        self._stop.set()
        await self._task


class ScoringHall:
    """A log of its own, a database, and any number of replicas. Calls go to the newest."""

    def __init__(self, log, database_url, games, settings):
        self.log = log
        self.games = games
        self.keys = settings.pop("token_keys", None) or KeyList.generate()
        self.settings = ScoringSettings(token_keys=self.keys, database_url=database_url, **settings)
        self.tokens = Tokens(self.keys)
        self.engine = open_engine(database_url)
        self.replicas = []
        self.sequences = defaultdict(list)
        """For each table, the sequence of everything appended."""
        self._published = Counter()
        self._seeds = count(1)

    async def start(self, games=None):
        replica = Replica(self.settings, self.log, games or self.games)
        await replica.listening()
        self.replicas.append(replica)
        return replica

    async def stop(self):
        while self.replicas:
            await self.replicas.pop().stop()

    async def call(self, rpc, *, by="olive", role=None, bearing="", **fields):
        """As an operator, or as the player named in `by`. A refusal is raised as a HallError."""
        role = role or (Role.OPERATOR if by == "olive" else Role.PLAYER)
        replica = self.replicas[-1]
        messages, stub = scoring_pb2, replica.stub
        if hasattr(replica.accounts, rpc):
            messages, stub = accounts_pb2, replica.accounts
        elif hasattr(replica.desk, rpc):
            messages, stub = desk_pb2, replica.desk
        request = getattr(messages, f"{rpc}Request")(**fields)
        metadata = bearer(bearing or self.tokens.mint(by, role, 3_600))
        try:
            call = getattr(stub, rpc)(request, metadata=metadata)
            return await (merged(call) if rpc == "ExportPlayer" else call)
        except grpc.aio.AioRpcError as error:
            raise HallError.from_rpc(error) from None

    @contextlib.asynccontextmanager
    async def watching(self, request, valid_s=3_600):
        """The feed's responses, as a service."""
        metadata = bearer(self.tokens.mint("studio", Role.SERVICE, valid_s))
        call = self.replicas[-1].feed.WatchFeed(request, metadata=metadata)
        try:
            yield call
        except grpc.aio.AioRpcError as error:
            raise HallError.from_rpc(error) from None
        finally:
            call.cancel()

    async def lobby(self, rpc, **fields):
        return await self.call(rpc, by="lobby", role=Role.SERVICE, **fields)

    async def refusal(self, rpc, **fields):
        try:
            answer = await self.call(rpc, **fields)
        except HallError as error:
            return error.reason
        raise AssertionError(f"{rpc} was not refused: {answer}")

    def table(self, game=None, seats=0, options=None, **terms):
        """A `Journal` with a real table id. Nothing is in the log until it is published."""
        seed = terms.pop("seed", None) or next(self._seeds)
        terms.setdefault("table_id", self.new_table_id())
        return Journal(game or InTurn(), seats, options, seed=seed, **terms)

    def new_table_id(self):
        return new_table_id(START, next(self._seeds).to_bytes(8))

    async def stake(self, table, player, hold_id, amount):
        """Grant a player exactly a stake, hold it and bind it."""
        await self.lobby("GrantChips", player_id=player, amount=amount)
        await self.hold_and_bind(table, player, hold_id, amount)

    async def hold_and_bind(self, table, player, hold_id, amount):
        await self.lobby("HoldStake", hold_id=hold_id, player_id=player, amount=amount)
        bound = await self.lobby("BindStakes", table_id=id_of(table), hold_ids=[hold_id])
        assert not bound.bad_hold_ids

    async def staked(self, journal):
        for seat in journal.table.seats:
            if seat.hold:
                await self.stake(journal, seat.player, seat.hold, journal.table.terms.stake)
        return journal

    async def append(self, table, *records):
        sequences = self.sequences[id_of(table)]
        for data in records:
            after = sequences[-1] if sequences else 0
            sequences.append(await self.log.append(id_of(table), data, after))

    async def publish(self, journal, most=None):
        """Append the journal's next records: all that it has, or `most`."""
        records = journal.records[self._published[id_of(journal)] :][:most]
        self._published[id_of(journal)] += len(records)
        await self.append(journal, *records)
        return len(records)

    async def result(self, table, when=lambda answer: True):
        """The table's GetResultResponse, once scoring knows the table and `when` holds."""

        async def look():
            answer = await self.call("GetResult", role=Role.REVIEWER, table_id=id_of(table))
            return when(answer) and answer

        return await eventually(look)

    async def ended(self, table):
        return await self.result(table, lambda answer: answer.result.HasField("ending"))

    async def frozen(self, table):
        return await self.result(table, lambda answer: answer.result.frozen)

    async def caught_up(self):
        """Wait until scoring has taken in everything that has been appended."""
        markers = {}
        while len(markers) < self.log.stream_count:
            table_id = self.new_table_id()
            markers[self.log.stream_of(table_id)] = table_id
        for table_id in markers.values():
            marker = self.table(table_id=table_id, entrants=[]).play()
            await self.publish(marker)
            await self.ended(marker)

    async def balances(self, *players):
        found = await self.call("GetPlayers", player_ids=players)
        return [player.balance for player in found.players]

    async def audited(self):
        """The audit's figures, which must show no problem."""
        report = await self.call("Audit")
        assert not report.problems
        return report

    async def rows(self, query):
        async with reading(self.engine) as connection:
            return (await connection.execute(query)).all()

    async def tamper(self, statement):
        async with writing(self.engine) as connection:
            await connection.execute(statement)


@contextlib.asynccontextmanager
async def scoring_hall(nats_url, database_url, *, games=(), streams=1, replicas=1, **settings):
    """It knows the installed games, the tiny ones and `games`. `settings` are scoring's."""
    catalog = Catalog([*installed_games(), *TINY_GAMES, *games])
    async with connect(nats_url, streams=streams, namespace=f"test{secrets.token_hex(6)}") as log:
        await asyncio.wait_for(log.wait_ready(), PATIENCE_SECONDS)
        hall = ScoringHall(log, database_url, catalog, settings)
        try:
            for _ in range(replicas):
                await hall.start()
            yield hall
        finally:
            await hall.stop()
            await hall.engine.dispose()
