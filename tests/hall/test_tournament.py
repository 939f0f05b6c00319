"""examples/tournament, with the example and scoring killed in its course."""

import asyncio
import json
import os
import signal
import sys
from collections import Counter
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import pytest

from cardhall.v1.feed_pb2 import FeedEvent
from cardhall_local.hall import LocalHall
from tests.support.halls import GIFT, SERVICES, brisk_env, client_of, command
from tests.support.tables import until

EXAMPLE = Path(__file__).parents[2] / "examples" / "tournament"
FEE = 100


async def events_so_far(studio):
    events = []
    async for batch in studio.feed():
        events += batch.events
        if batch.caught_up:
            break
    return events


@pytest.mark.slow
async def test_sixteen_players_give_one_champion_who_is_paid_once(tmp_path):
    async with AsyncExitStack() as stack:
        env = brisk_env(tmp_path, "pools = []")
        hall = await stack.enter_async_context(LocalHall(tmp_path, env=env, services=SERVICES))
        token = hall.mint("studio", "service")

        async def stop(process):
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

        async def start(script, *arguments):
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, EXAMPLE / script, *arguments),
                cwd=tmp_path,
                env=os.environ | hall.env | {"STUDIO_TOKEN": token},
                stdout=asyncio.subprocess.PIPE,
            )
            stack.push_async_callback(stop, process)
            return process

        players = (await (await start("entrants.py", "16")).stdout.readline()).decode().split()
        arguments = "tournament.py", "cup", *players, "pauper", "--option", "target", "1"

        async def until_decided(matches):
            async def is_so():
                saved = tmp_path / "cup.json"
                return saved.exists() and len(json.loads(saved.read_text())["winners"]) >= matches

            await until(is_so)

        first = await start(*arguments)
        await until_decided(1)
        await stop(first)
        assert len(json.loads((tmp_path / "cup.json").read_text())["winners"]) < 15
        second = await start(*arguments)
        await until_decided(9)
        os.kill(hall.pids["scoring"][0], signal.SIGKILL)
        assert second.returncode is None
        said = (await second.communicate())[0].decode().splitlines()[-1]
        again = (await (await start(*arguments)).communicate())[0].decode().splitlines()[-1]

        champion = said.split()[0]
        assert said == again == f"{champion} is the champion, and wins {16 * FEE} chips."
        client = await stack.enter_async_context(client_of(hall))
        profiles = await client.player(token).profiles(players)
        balances = {each.player_id: each.balance for each in profiles}
        assert balances == dict.fromkeys(players, GIFT - FEE) | {champion: GIFT + 15 * FEE}
        events = await events_so_far(client.studio(token))
        opened = [x.terms.tags["match"] for x in events if x.kind == FeedEvent.KIND_TABLE_OPENED]
        assert len(set(opened)) == len(opened)
        assert len({match.partition("/")[0] for match in opened}) == 15
        lost = Counter(
            each.player_id
            for event in events
            for each in event.ended.result.ending.standings
            if each.place > 1
        )
        assert lost == Counter(set(players) - {champion})
        assert not (await command(hall, "admin", "audit"))["problems"]
