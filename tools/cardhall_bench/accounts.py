"""Checking the actions that the bots counted against the log and against scoring."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

import grpc

from cardhall.v1.game_pb2 import MOVER_PLAYER
from cardhall.v1.log_pb2 import Record
from cardhall.v1.scoring_pb2 import GetResultRequest, GetResultResponse
from cardhall.v1.scoring_pb2_grpc import ScoringServiceStub
from cardhall_bench.crowd import MOVES_IN_A_ROUND, PATIENCE_S, for_each
from cardhall_bench.probe import scrape
from cardhall_local.hall import LocalHall
from cardhall_log import Entry, JetStreamLog, LogUnavailable
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import retrying
from cardhall_runtime.jetstream import open_log
from cardhall_runtime.settings import NatsSettings
from cardhall_tooling.errors import CommandError
from cardhall_tooling.hall import Hall

if TYPE_CHECKING:
    from cardhall.v1.scoring_pb2_grpc import ScoringServiceAsyncStub

_MOST_RESULTS_READ = 2_000
_POLL_S = 0.2
_CONNECT_S = 20


class Unaccounted(CommandError):
    """The hall's books do not agree with what it showed the bots."""


class Accounts:
    """Call `begin` before any table opens, and a check once they have all ended.

    `counted` gives the actions that the bots saw accepted at each table, by its id.
    """

    def __init__(self, hall: Hall, token: str, patience_s: float = PATIENCE_S) -> None:
        self._hall = hall
        self._token = token
        self._patience_s = patience_s
        self._log_began: list[int] = []
        given = {name.removeprefix("CARDHALL_").lower(): value for name, value in hall.env.items()}
        wanted = {name: given[name] for name in given.keys() & NatsSettings.model_fields.keys()}
        self._nats = NatsSettings.model_validate(wanted) if "nats_url" in wanted else None

    async def begin(self) -> None:
        if self._nats:
            async with _reading(self._nats) as log:
                self._log_began = [(await log.bounds(n))[1] for n in range(log.stream_count)]

    async def check(self, counted: Mapping[str, int]) -> list[str]:
        """Raise `Unaccounted`, or return the names of those who accounted for every action."""
        if self._nats:
            await self.check_log(counted)
        await self.check_scoring(counted)
        return ["log", "scoring"] if self._nats else ["scoring"]

    async def check_log(self, counted: Mapping[str, int]) -> None:
        """The log must hold exactly as many players' moves for each table."""
        assert self._nats is not None
        logged: Counter[str] = Counter()
        async with _reading(self._nats) as log:
            for stream, read_to in enumerate(self._log_began):
                async for table_id, _, data in _entries_after(log, stream, read_to):
                    if table_id in counted:
                        events = Record.FromString(data).events
                        logged[table_id] += sum(each.acted.by == MOVER_PLAYER for each in events)
        for table_id, actions in counted.items():
            if logged[table_id] != actions:
                raise Unaccounted(
                    f"The bots counted {actions:,} actions at table {table_id}, "
                    f"and the log holds {logged[table_id]:,}."
                )

    async def check_scoring(self, counted: Mapping[str, int]) -> None:
        """Scoring must have replayed each table to its end, and scored the rounds that were played.

        A hall of our own also tells how many moves it replayed, so a sample of its tables will do.
        """
        table_ids = list(counted)
        if isinstance(self._hall, LocalHall):
            await self._check_moves(self._hall, sum(counted.values()))
            table_ids = table_ids[:: len(table_ids) // _MOST_RESULTS_READ + 1]
        async with open_channel(self._hall.scoring, self._hall.authorities) as channel:
            stub = ScoringServiceStub(channel)
            await for_each(table_ids, lambda each: self._check_result(stub, each, counted[each]))

    async def _check_moves(self, hall: LocalHall, actions: int) -> None:
        deadline, read = time.monotonic() + self._patience_s, 0.0
        while True:
            scoring = await scrape(hall, "scoring")
            if (moves := scoring.total("cardhall_scoring_moves_total")) >= actions:
                return
            if read < (read := scoring.total("cardhall_scoring_records_total")):
                deadline = time.monotonic() + self._patience_s
            if time.monotonic() > deadline:
                raise Unaccounted(
                    f"The bots counted {actions:,} actions, and scoring replayed {moves:,.0f}."
                )
            await asyncio.sleep(_POLL_S)

    async def _check_result(
        self, stub: "ScoringServiceAsyncStub", table_id: str, actions: int
    ) -> None:
        request = GetResultRequest(table_id=table_id, page_size=1)
        call = partial(stub.GetResult, request, metadata=bearer(self._token))
        deadline, result = time.monotonic() + self._patience_s, GetResultResponse().result
        while not (result.HasField("ending") or result.frozen):
            if time.monotonic() > deadline:
                raise Unaccounted(f"Scoring has no final result for table {table_id}.")
            try:
                result = (await retrying(call, give_up_after_s=PATIENCE_S)).result
            except HallError as error:
                if error.code is not grpc.StatusCode.NOT_FOUND:
                    raise
            if not result.HasField("ending"):
                await asyncio.sleep(_POLL_S)
        # A round that was cut short by the table's end is stored too, as void.
        needed = -(-actions // MOVES_IN_A_ROUND)
        if result.frozen:
            raise Unaccounted(f"Scoring could not replay table {table_id}.")
        if result.round_count < needed:
            raise Unaccounted(
                f"The bots counted {actions:,} actions at table {table_id}, which is "
                f"{needed:,} rounds, and scoring has {result.round_count:,}."
            )


@asynccontextmanager
async def _reading(settings: NatsSettings) -> AsyncIterator[JetStreamLog]:
    try:
        async with open_log(settings) as log:
            await asyncio.wait_for(log.wait_ready(), _CONNECT_S)
            yield log
    except (TimeoutError, LogUnavailable) as error:
        cause = str(error) or "it did not answer in time"
        raise CommandError(f"The log at CARDHALL_NATS_URL cannot be read: {cause}.") from None


async def _entries_after(log: JetStreamLog, stream: int, sequence: int) -> AsyncIterator[Entry]:
    first, last = await log.bounds(stream)
    sequence, deadline = max(sequence, first - 1), time.monotonic() + PATIENCE_S
    async with aclosing(log.follow(stream, sequence + 1)) as batches:
        while sequence < last:
            if entries := await anext(batches):
                sequence, deadline = entries[-1].sequence, time.monotonic() + PATIENCE_S
            elif time.monotonic() > deadline:
                raise TimeoutError
            for entry in entries:
                yield entry
