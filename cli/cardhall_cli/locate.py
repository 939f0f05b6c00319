"""Finding the hall that a command is about, from its `--data` option and the environment."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from cardhall_cli.options import DEFAULT_DATA
from cardhall_local.folder import DataFolder, FolderInUse
from cardhall_local.hall import LocalHall
from cardhall_tooling.errors import CommandError
from cardhall_tooling.hall import Hall
from cardhall_tooling.services import SERVICE_NAMES, address_variable

_REMOTE_VARIABLES = (*map(address_variable, SERVICE_NAMES), "CARDHALL_TOKEN", "CARDHALL_TOKEN_KEYS")
_TURN_WAIT_SECONDS = 60


def locate_hall(data: Path | None) -> Hall:
    """The hall, without starting anything. A stopped local one has keys, and no addresses."""
    if remote := remote_hall(data):
        return remote
    folder = DataFolder(data or DEFAULT_DATA)
    return Hall(folder.announced() or {"CARDHALL_TOKEN_KEYS": folder.secrets().token_keys})


@asynccontextmanager
async def reach_hall(
    data: Path | None, *, services: Collection[str] = SERVICE_NAMES, create: bool = False
) -> AsyncIterator[Hall]:
    """The hall, reachable: if it is local and stopped, `services` run until the block ends.

    Ask for no more than is needed, since a table server carries on any unfinished match. A folder
    with no hall in it is an error, unless `create` is true.
    """
    if remote := remote_hall(data):
        yield remote
        return
    folder = DataFolder(data or DEFAULT_DATA) if create else existing_folder(data)
    async with AsyncExitStack() as stack:
        yield await _join_or_start(folder, services, stack)


def existing_folder(data: Path | None) -> DataFolder:
    folder = DataFolder(data or DEFAULT_DATA)
    if not folder.holds_a_hall:
        raise CommandError(f"There is no hall in {folder.path}. Name its folder with --data.")
    return folder


async def _join_or_start(
    folder: DataFolder, services: Collection[str], stack: AsyncExitStack
) -> Hall:
    deadline = time.monotonic() + _TURN_WAIT_SECONDS
    while (env := folder.announced()) is None:
        try:
            # Unannounced, or another command could be using it when this one stops it.
            hall = LocalHall(folder.path, services=services, announce=False)
            return await stack.enter_async_context(hall)
        except FolderInUse:
            if time.monotonic() > deadline:
                raise CommandError(
                    f"Another command is using the data folder {folder.path}. "
                    "To share a hall between commands, start it with `cardhall up`."
                ) from None
            await asyncio.sleep(0.1)
    return Hall(env)


def remote_hall(data: Path | None) -> Hall | None:
    """The hall that the CARDHALL_* variables name, unless a folder is named."""
    env = {
        name: value.strip()
        for name, value in os.environ.items()
        if name.startswith("CARDHALL_") and value.strip()
    }
    return Hall(env) if data is None and not env.keys().isdisjoint(_REMOTE_VARIABLES) else None
