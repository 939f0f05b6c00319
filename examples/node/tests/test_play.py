import asyncio
import os
import re
import signal
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import pytest_asyncio

from cardhall.v1 import game_pb2, replay_pb2, replay_pb2_grpc, view_pb2
from cardhall_local.hall import LocalHall
from cardhall_rpc.channels import bearer, open_channel
from tests.support.cli import clean_env
from tests.support.halls import brisk_env, client_of, play_out, seated_guests

pytestmark = pytest.mark.asyncio(loop_scope="module")

EXAMPLE = Path(__file__).parents[1]
README = (EXAMPLE / "README.md").read_text()
AGAINST_BOTS, IN_A_POOL = map(str.split, re.findall(r"^node play.js ([^#]+)", README, re.MULTILINE))
POOLS = """pools = [
    { name = "short", game = "oh_hell", seats = 3, options = { rounds = 3 } },
]"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def hall(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hall")
    env = brisk_env(folder, POOLS) | {"CARDHALL_BOT_DELAY_MS": "0"}
    services = ("lobby", "table", "scoring")
    async with LocalHall(folder, table_servers=2, env=env, services=services) as running:
        yield running


@asynccontextmanager
async def node(hall, *arguments):
    process = await asyncio.create_subprocess_exec(
        *("node", "play.js", *arguments),
        cwd=EXAMPLE,
        env=clean_env(CARDHALL_LOBBY_ADDRESS=hall.lobby, CARDHALL_TABLE_ADDRESS=hall.table),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


async def stored(hall, printed):
    """The result and the timeline of the table that the client printed."""
    (table_id,) = re.findall(r"at table (\S+)", printed)
    token, moments = hall.mint("rita", "reviewer"), []
    async with client_of(hall) as client, open_channel(hall.scoring) as channel:
        result = (await client.player(token).result(table_id)).result
        for number in range(1, result.round_count + 1):
            request = replay_pb2.GetHistoryRequest(table_id=table_id, round=number)
            replay = replay_pb2_grpc.ReplayServiceStub(channel)
            moments += (await replay.GetHistory(request, metadata=bearer(token))).moments
    return result, moments


async def test_it_joins_a_pool_and_plays_through_the_death_of_each_table_server(hall):
    # The client is connected to the first, and one of the two owns its table.
    first, second = hall.pids["table"]
    victims = {2: second, 5: first}
    async with node(hall, *IN_A_POOL) as client, client_of(hall) as rivals:
        _, (table, other) = await seated_guests(rivals, 2, "short")
        playing = asyncio.create_task(play_out(other))
        # The match waits on this player, so each death comes in mid-round.
        async for turn in table.turns():
            if victim := victims.pop(turn.you.turn, None):
                os.kill(victim, signal.SIGKILL)
            await turn.play(turn.suggest())
        await playing
        printed = (await client.stdout.read()).decode()
        assert await client.wait() == 0, printed

    result, moments = await stored(hall, printed)
    assert not victims
    assert "Reconnecting." in printed
    assert replay_pb2.Moment.KIND_RESUMED in {moment.kind for moment in moments}
    assert result.ending.reason == view_pb2.END_REASON_COMPLETED
    assert printed.splitlines()[-1] == " ".join(["Scores:", *map(str, result.totals)])
    seat = int(re.search(r"Seat (\d)", printed)[1])
    movers = [m.by for m in moments if m.kind == m.KIND_ACTED and m.seat == seat]
    assert movers == [game_pb2.MOVER_PLAYER] * printed.count(", turn ")


@pytest.mark.parametrize("arguments", [(), AGAINST_BOTS])
async def test_it_plays_a_match_against_bots_and_adds_entropy(hall, arguments):
    await hall.ready()
    async with node(hall, *arguments) as client:
        printed = (await client.stdout.read()).decode()
        assert await client.wait() == 0, printed

    result, moments = await stored(hall, printed)
    assert result.ending.reason == view_pb2.END_REASON_COMPLETED
    assert sum(moment.kind == moment.KIND_ENTROPY_ADDED for moment in moments) == result.round_count


async def test_it_reads_the_reason_of_a_refusal(hall):
    async with node(hall, "whist") as client:
        printed = (await client.stdout.read()).decode()

        assert await client.wait() == 1
    assert printed.endswith("(UNKNOWN_GAME)\n")
