"""Joins a second, time to a seat, and a join's cost as the queue grows. See bench/README.md."""

import argparse
import asyncio
import json
import os
import secrets
import statistics
import tempfile
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cardhall.v1 import lobby_pb2 as pb
from cardhall.v1.lobby_pb2_grpc import LobbyServiceStub
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import insert_new
from cardhall_lobby.tickets import State, Ticket
from cardhall_local.hall import LocalHall
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.retry import retrying
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database import open_engine, writing
from cardhall_tooling import loop
from tests.support.postgres import PostgresServer

if TYPE_CHECKING:
    from cardhall.v1.lobby_pb2_grpc import LobbyServiceAsyncStub

SERVICES = ("lobby", "table", "scoring")
SEATS = 6
QUEUE_LENGTHS = (1_000, 10_000)
WARM_UP_JOINS = 300
PATIENCE_S = 120
POOLS = f"""
[[pools]]
name = "plain"
game = "oh_hell"
seats = {SEATS}
turn_timeout_s = 600

[[pools]]
name = "level"
game = "oh_hell"
seats = {SEATS}
turn_timeout_s = 600
by_level = true
level_range = 0
level_widening_per_s = 0
"""


def cpu_s(pid: int) -> float:
    """A process's CPU time so far. Without /proc it is not a number."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except FileNotFoundError:
        return float("nan")
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


async def measure(hall: LocalHall, pool: str, joins: int, clients: int) -> dict[str, float]:
    signer = Tokens(KeyList.parse(hall.env["CARDHALL_TOKEN_KEYS"]))
    joins -= joins % SEATS
    tokens = [signer.mint(secrets.token_hex(8), Role.PLAYER, 3_600) for _ in range(joins)]
    waits_ms: list[float] = []
    seats: set[tuple[str, int]] = set()

    async def client(lobby: "LobbyServiceAsyncStub") -> None:
        while tokens:
            metadata, began = bearer(tokens.pop()), time.perf_counter()
            join = partial(lobby.Join, pb.JoinRequest(pool=pool), metadata=metadata)
            answer = await retrying(join, give_up_after_s=PATIENCE_S)
            seat = answer.seat
            if answer.HasField("ticket"):
                watch = pb.WatchTicketRequest(ticket_id=answer.ticket.ticket_id)
                async for update in lobby.WatchTicket(watch, metadata=metadata):
                    seat = update.seat
            waits_ms.append(1000 * (time.perf_counter() - began))
            if seat.table_id:
                seats.add((seat.table_id, seat.seat))

    (pid,) = hall.pids["lobby"]
    async with open_channel(hall.lobby) as channel, asyncio.timeout(PATIENCE_S + joins / 10):
        lobby = LobbyServiceStub(channel)
        cpu_before, began = cpu_s(pid), time.perf_counter()
        await asyncio.gather(*(client(lobby) for _ in range(clients)))
        elapsed_s, spent_s = time.perf_counter() - began, cpu_s(pid) - cpu_before
    if len(seats) != joins:
        raise SystemExit(f"{joins} joins led to {len(seats)} different seats.")
    percentiles = statistics.quantiles(waits_ms, n=100)
    return {
        "joins_per_s": round(joins / elapsed_s),
        "seat_p50_ms": round(percentiles[49]),
        "seat_p99_ms": round(percentiles[98]),
        "lobby_cpu_ms_per_join": round(1000 * spent_s / joins, 2),
    }


async def add_waiting_tickets(database_url: str, numbers: range) -> None:
    """Tickets on both sides of a newcomer's rating, which match nobody."""
    now, queue = now_ms(), "level:oh_hell:0"
    later = now + 3_600_000
    tickets = [
        Ticket(
            id=secrets.token_hex(16),
            player_id=f"waiting-{n}",
            slot="pools",
            request_key=None,
            game="oh_hell",
            stake=0,
            created_at=now,
            expires_at=later,
            due_at=later,
            pool="level",
            queue=queue,
            state=State.WAITING,
            waiting_in=queue,
            number=n - QUEUE_LENGTHS[-1] - 1,
            rating=25 + (-1) ** n * n / 1000,
        )
        for n in numbers
    ]
    engine = open_engine(database_url)
    async with writing(engine) as connection:
        await insert_new(connection, schema.tickets, tickets)
    await engine.dispose()


async def run(database: str, options: argparse.Namespace) -> None:
    async def report(pool: str, waiting: int) -> None:
        figures = await measure(hall, pool, options.joins, options.clients)
        line = {"database": database, "pool": pool, "waiting": waiting, **figures}
        plain = "  ".join(f"{name} {value}" for name, value in line.items())
        print(json.dumps(line) if options.json else plain, flush=True)

    server = PostgresServer() if database == "postgres" else None
    with tempfile.TemporaryDirectory() as name, server or nullcontext():
        pools = Path(name, "pools.toml")
        await asyncio.to_thread(pools.write_text, POOLS)
        url = server.new_database() if server else None
        env = {"CARDHALL_POOLS_FILE": str(pools)}
        async with LocalHall(
            Path(name, "hall"), env=env, database_url=url, services=SERVICES
        ) as hall:
            await measure(hall, "plain", WARM_UP_JOINS, options.clients)
            await report("plain", 0)
            for shorter, length in zip((0, *QUEUE_LENGTHS), QUEUE_LENGTHS, strict=False):
                lobby_url = url or f"sqlite:///{hall.folder.sql}/lobby.db"
                await add_waiting_tickets(lobby_url, range(shorter + 1, length + 1))
                await report("level", length)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=["sqlite", "postgres"], help="default: both")
    parser.add_argument("--joins", type=int, default=6_000, help="for each line (default: 6000)")
    parser.add_argument("--clients", type=int, default=256, help="joins at once (default: 256)")
    parser.add_argument("--json", action="store_true", help="print each line as JSON")
    options = parser.parse_args()
    if min(options.joins, options.clients) < SEATS:
        parser.error(f"--joins and --clients must be at least {SEATS}, to fill a table")
    for database in [options.database] if options.database else ["sqlite", "postgres"]:
        loop.run(run(database, options))


if __name__ == "__main__":
    main()
