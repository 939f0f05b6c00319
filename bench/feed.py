"""What the feed adds to scoring's CPU, and how fast it is read. See bench/README.md."""

import argparse
import asyncio
import json
import os
import secrets
import sys
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from bench.script import between, markdown, run, say, verdict
from cardhall.v1 import scoring_pb2 as pb
from cardhall.v1.scoring_pb2_grpc import ScoringServiceStub
from cardhall_client import Client, Studio
from cardhall_domain.table.commands import Entrant
from cardhall_local.ports import HOST, free_port
from cardhall_log import JetStreamLog, connect, new_table_id
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.retry import retrying
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_runtime.clock import now_ms
from cardhall_runtime.tasks import running
from cardhall_tooling.errors import CommandError
from tests.support.cli import clean_env
from tests.support.journal import Journal
from tests.support.nats import NatsServer
from tests.support.postgres import PostgresServer

TARGET_PCT = 10
SEATS, STAKE = 6, 100

_TURN_S = 0.025
_RECORDS_BETWEEN_OPENINGS = 3
_PATIENCE_S = 120
_READING_S = 2


class Side:
    """One scoring process with a log and a database of its own. It gets what a hall would send."""

    def __init__(self, pid: int, log: JetStreamLog, address: str, token: str, stub: Any) -> None:
        self.address, self.token = address, token
        self._process, self._log, self._stub = psutil.Process(pid), log, stub
        self._sequences: dict[str, int] = {}

    def cpu_s(self) -> float:
        return sum(self._process.cpu_times()[:2])

    async def call(self, rpc: str, **fields: Any) -> None:
        request, send = getattr(pb, f"{rpc}Request")(**fields), getattr(self._stub, rpc)
        metadata = bearer(self.token)
        await retrying(lambda: send(request, metadata=metadata), give_up_after_s=_PATIENCE_S)

    async def play(self, match: Any, records: Sequence[bytes]) -> None:
        """Append a match's next records. Its stakes are held and bound before the first."""
        table_id, seats = match.table.terms.table_id, match.table.seats
        if table_id not in self._sequences:
            holds = ({"hold_id": x.hold, "player_id": x.player, "amount": STAKE} for x in seats)
            await asyncio.gather(*(self.call("HoldStake", **hold) for hold in holds))
            await self.call("BindStakes", table_id=table_id, hold_ids=[x.hold for x in seats])
        for data in records:
            after = self._sequences.get(table_id, 0)
            self._sequences[table_id] = await self._log.append(table_id, data, after)


@asynccontextmanager
async def _side(nats_url: str, database_url: str, module: str) -> AsyncIterator[Side]:
    keys, address, namespace = KeyList.generate(), f"{HOST}:{free_port()}", secrets.token_hex(6)
    env = clean_env(
        CARDHALL_NATS_URL=nats_url,
        CARDHALL_DATABASE_URL=database_url,
        CARDHALL_LOG_NAMESPACE=f"bench{namespace}",
        CARDHALL_LOG_STREAMS="1",
        CARDHALL_LOG_LEVEL="error",
        CARDHALL_TOKEN_KEYS=keys.reveal(),
        CARDHALL_LISTEN=address,
    )
    command = sys.executable, "-m", module, "serve", "scoring"
    process = await asyncio.create_subprocess_exec(*command, env=env, stdout=sys.stderr)
    try:
        async with (
            connect(nats_url, streams=1, namespace=f"bench{namespace}") as log,
            open_channel(address) as channel,
        ):
            await log.wait_ready()
            token = Tokens(keys).mint("bench", Role.SERVICE, 86_400)
            yield Side(process.pid, log, address, token, ScoringServiceStub(channel))
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()


def _match(number: int, rounds: int) -> Any:
    table_id = new_table_id(now_ms(), os.urandom(16))
    entrants = [Entrant(f"p{number % 10}-{n}", hold=f"{table_id}-{n}") for n in range(SEATS)]
    terms = {"table_id": table_id, "stake": STAKE, "seed": number, "at": now_ms()}
    return Journal("oh_hell", SEATS, {"rounds": str(rounds)}, entrants=entrants, **terms).play()


async def _play_by_turns(sides: Sequence[Side], matches: Sequence[Any], stride: int) -> None:
    """In a turn, one side gets the next `stride` records of each match that is under way."""
    turns: dict[int, dict[Any, list[bytes]]] = {}
    for place, match in enumerate(matches):
        for number, data in enumerate(match.records, place * _RECORDS_BETWEEN_OPENINGS):
            turns.setdefault(number // stride, {}).setdefault(match, []).append(data)
    for _, turn in sorted(turns.items()):
        for side in sides:
            await asyncio.gather(asyncio.sleep(_TURN_S), *(side.play(*x) for x in turn.items()))
    for side in sides:
        async with Client(scoring=side.address, patience_s=_PATIENCE_S) as client:
            for match in turn:
                await client.player(side.token).result(match.table.terms.table_id)


async def _count_events(studio: Studio) -> int:
    count = 0
    async with aclosing(studio.feed()) as feed:
        async for batch in feed:
            count += len(batch.events)
            if batch.caught_up:
                break
    return count


async def _follow(studio: Studio) -> None:
    async for _ in studio.feed():
        pass


async def _measure(
    without: Side, with_feed: Side, matches: Sequence[Any], stride: int
) -> dict[str, float]:
    sides = without, with_feed
    players = {seat.player for match in matches for seat in match.table.seats}
    for player in players:
        for side in sides:
            await side.call("GrantChips", player_id=player, amount=10**6, request_id="welcome")
    async with Client(scoring=with_feed.address) as client, Client(scoring=without.address) as off:
        studio = client.studio(with_feed.token)
        async with running(_follow(studio)):
            before, began = [side.cpu_s() for side in sides], time.monotonic()
            await _play_by_turns(sides, matches, stride)
            plain_s, fed_s = (x.cpu_s() - at for x, at in zip(sides, before, strict=True))
            played_s = time.monotonic() - began
        if await _count_events(off.studio(without.token)):
            raise CommandError("The side without a feed made events.")
        made = await _count_events(studio) - len(players)
        read, began, before_s = 0, time.monotonic(), with_feed.cpu_s()
        while (reading_s := time.monotonic() - began) < _READING_S:
            read += await _count_events(studio)
        reading_cpu_s = with_feed.cpu_s() - before_s
    records = sum(len(match.records) for match in matches)
    return {
        "records_per_s": round(records / played_s),
        "events_per_s": round(made / played_s),
        "cpu_us_per_record_without": round(1e6 * plain_s / records),
        "cpu_us_per_record_with": round(1e6 * fed_s / records),
        "added_cpu_pct": round(100 * (fed_s / plain_s - 1), 1),
        "catching_up_events_per_s": round(read / reading_s),
        "catching_up_cpu_us_per_event": round(1e6 * reading_cpu_s / read, 1),
    }


async def _compare(options: argparse.Namespace) -> None:
    say(f"Making {options.matches} matches.")
    matches = [_match(number, options.rounds) for number in range(options.matches)]
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="cardhall-bench-")))
        nats = stack.enter_context(NatsServer(folder))
        postgres = None if options.sqlite else stack.enter_context(PostgresServer())
        sides = []
        for module in ("bench.without_feed", "cardhall_cli"):
            url = postgres.new_database() if postgres else f"sqlite:///{folder}/{module}.db"
            sides.append(await stack.enter_async_context(_side(nats.url, url, module)))
        say("Scoring them by turns, without the feed and with it.")
        figures = await _measure(sides[0], sides[1], matches, options.stride)
    print(markdown(("Measure", "Figure"), figures.items()))
    print(f"\nAdds under {TARGET_PCT}%: {verdict(figures['added_cpu_pct'] < TARGET_PCT)}")
    print(json.dumps(figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=between(1, 2_000), default=100)
    parser.add_argument("--rounds", type=between(1, 100), default=8)
    parser.add_argument("--stride", type=between(1, 100), default=10, help="1 is a quiet hall")
    parser.add_argument("--sqlite", action="store_true", help="in place of PostgreSQL")
    run(_compare(parser.parse_args()))


if __name__ == "__main__":
    main()
