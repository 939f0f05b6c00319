"""Playing on a whole hall through the SDK."""

import asyncio
import json

from cardhall.v1.replay_pb2 import ExportTableRequest
from cardhall.v1.replay_pb2_grpc import ReplayServiceStub
from cardhall_client import Client
from cardhall_rpc.channels import bearer, open_channel
from cardhall_wire.export.file import line_to_json
from tests.support.cli import cardhall
from tests.support.exports import verified

SERVICES = ("lobby", "table", "scoring")
GIFT = 10_000


def brisk_env(folder, pools):
    """The settings of a hall with these pools, no pauses for effect and a gift for each guest."""
    (folder / "pools.toml").write_text(pools)
    return {
        "CARDHALL_POOLS_FILE": str(folder / "pools.toml"),
        "CARDHALL_GUEST_CHIPS": str(GIFT),
        "CARDHALL_ROUND_PAUSE_MS": "0",
    }


def client_of(hall):
    return Client(hall.lobby, hall.table, hall.scoring)


async def seated_guests(client, count, pool):
    """New guests and their open tables, both in the order of their seats."""
    guests = [await client.guest() for _ in range(count)]
    tables = await asyncio.gather(*(guest.join(pool=pool) for guest in guests))
    by_seat = sorted(zip(guests, tables, strict=True), key=lambda pair: pair[1].view.seat)
    return zip(*by_seat, strict=True)


async def play_out(table, choose=lambda turn: turn.suggest()):
    async for turn in table.turns():
        await turn.play(choose(turn))


async def profile(player):
    return (await player.profiles())[0]


async def command(hall, *arguments):
    """What a command that must succeed prints with --json."""
    done = await asyncio.to_thread(cardhall, *arguments, "--json", "--data", hall.folder.path)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


async def verified_with(hall, token, receipt):
    """The rounds of the table as the token may export it. They must agree with the receipt."""
    async with open_channel(hall.scoring) as channel:
        request = ExportTableRequest(table_id=receipt.table_id)
        parts = ReplayServiceStub(channel).ExportTable(request, metadata=bearer(token))
        lines = [line_to_json(line) async for part in parts for line in part.lines]
    return verified("".join(lines).encode(), receipt).rounds
