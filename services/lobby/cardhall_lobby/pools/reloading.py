"""Following the pools file while the lobby runs."""

import asyncio
import logging
from pathlib import Path
from typing import NoReturn

from cardhall_domain.rules import Catalog
from cardhall_lobby.pools.config import BadPools, parse_pools, read_file
from cardhall_runtime.clock import now_ms
from cardhall_runtime.dozing import doze
from cardhall_runtime.settings import SettingsError
from cardhall_runtime.telemetry import troubles

_LOOK_S = 1

_log = logging.getLogger(__name__)


class PoolsFile:
    """It is read by its path each time, since Kubernetes changes a file by swapping a symlink."""

    def __init__(self, games: Catalog, path: Path | None, *, by_lot: bool = True) -> None:
        self._path = path
        self._by_lot = by_lot
        try:
            content = read_file(path) if path else None
            self.pools = parse_pools(games, content, by_lot=by_lot)
        except BadPools as error:
            raise SettingsError(f"CARDHALL_POOLS_FILE ({path}): {error}") from None
        self._seen: bytes | str | None = content
        self._judged: bytes | str | None = content
        self._mistakes = ""

    async def follow(self) -> NoReturn:
        while True:
            await asyncio.sleep(_LOOK_S)
            if self._seen == self._judged:
                await doze()
            await self.look()

    async def look(self) -> None:
        """Take a change once two looks in a row agree, or half a file might be taken for all."""
        if self._path is None:
            return
        before, self._seen = self._seen, await asyncio.to_thread(_look_at, self._path)
        if self._seen == before != self._judged:
            self._judged = self._seen
            self._mistakes = self._seen if isinstance(self._seen, str) else self._take(self._seen)
            if self._mistakes:
                _log.warning("The pools file is refused", extra={"mistakes": self._mistakes})
            else:
                _log.info("The pools have changed", extra={"pools": len(self.pools.by_queue)})
                troubles.clear(troubles.Kind.POOLS_REFUSED)
        if self._mistakes:
            sentence = "Its pools file is refused, so it keeps its old pools and could not restart"
            troubles.report(troubles.Kind.POOLS_REFUSED, f"{sentence}: {self._mistakes}")

    def _take(self, content: bytes) -> str:
        try:
            self.pools.take(parse_pools(self.pools.games, content, by_lot=self._by_lot), now_ms())
        except BadPools as error:
            return str(error)
        except Exception as error:  # A plug-in's code checks the options.
            _log.exception("A game failed on the pools file")
            return f"a game's code raised {type(error).__name__}."
        return ""


def _look_at(path: Path) -> bytes | str:
    """Its content, or why there is none."""
    try:
        return read_file(path)
    except BadPools as error:
        return str(error)
