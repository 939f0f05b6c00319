"""Watching `cardhall admin status` on a local hall, and killing its processes."""

import asyncio
import json
import os
import signal

from tests.support.cli import cardhall

PATIENCE_S = 90
LOOK_AGAIN_S = 0.5  # Each look starts a process, which would otherwise take a whole core.


async def problems(hall):
    done = await asyncio.to_thread(
        cardhall, "admin", "status", "--json", "--data", hall.folder.path
    )
    found = json.loads(done.stdout)["problems"]
    assert done.returncode == (1 if found else 0)
    return found


async def problems_when(hall, words, alone=False):
    """Wait for a problem with these words, and with `alone` for no other. None waits for none."""
    give_up_at = asyncio.get_running_loop().time() + PATIENCE_S
    while True:
        found = await problems(hall)
        matching = [each for each in found if words and words in each]
        if (matching or words is None) and (matching == found or not (alone or words is None)):
            return matching
        assert asyncio.get_running_loop().time() < give_up_at, found
        await asyncio.sleep(LOOK_AGAIN_S)


async def kill_and_await(hall, service):
    """`kill -9` a service's first process, and wait until its successor is ready."""
    pid = hall.pids[service][0]
    os.kill(pid, signal.SIGKILL)
    while pid in hall.pids[service]:
        await asyncio.sleep(0.02)
    await hall.ready()
