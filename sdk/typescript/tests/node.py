"""Running Node in the installed project."""

import asyncio
from contextlib import asynccontextmanager
from pathlib import Path

from tests.support.cli import clean_env

ROOT = Path(__file__).parents[3]
LIMIT_S = 150


@asynccontextmanager
async def node(project, *arguments, **env):
    process = await asyncio.create_subprocess_exec(
        *("node", *arguments),
        cwd=project,
        env=clean_env(**env),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        async with asyncio.timeout(LIMIT_S):
            yield process
    finally:
        if process.returncode is None:
            process.kill()
            await process.communicate()


async def output_of(process, given=""):
    """What a program that must succeed prints. It must also exit by itself."""
    printed, complaints = await process.communicate(given.encode())
    assert process.returncode == 0, (printed + complaints).decode()
    return printed.decode()


async def run(project, *arguments, given="", **env):
    async with node(project, *arguments, **env) as process:
        return await output_of(process, given)
