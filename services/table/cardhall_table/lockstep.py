"""Doing many tables' work a stage at a time.

A move runs through more code than a processor keeps at hand. Deciding a few dozen moves, then
writing their records, and so on, takes a quarter less time than finishing each before the next.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Generator
from typing import TypeAlias

Stages: TypeAlias = Generator[bool, None, None]
"""Yields True between its stages. Closing it takes it out of the line."""

_ABREAST = 64
# Until its append is acknowledged a table is held twice over, so the loop must turn now and then.
_RANKS_IN_A_TURN = 2
_LONG_LINE = 512

_log = logging.getLogger(__name__)


class Lockstep:
    def __init__(self) -> None:
        self._line: deque[Stages] = deque()
        self._is_marching = False

    def add(self, work: Stages) -> None:
        """It may wait in line, but all its stages run in one turn of the loop."""
        self._line.append(work)
        if not self._is_marching:
            self._is_marching = True
            asyncio.get_running_loop().call_soon(self._march)

    @property
    def is_long(self) -> bool:
        """Whether callers had better leave further calls unread, which takes far less memory."""
        return len(self._line) > _LONG_LINE

    async def wait_in_line(self) -> None:
        """Takes as long as a move would now wait to be decided."""
        reached = asyncio.Event()

        def stand() -> Stages:
            reached.set()
            yield False

        self.add(stand())
        await reached.wait()

    def _march(self) -> None:
        line = self._line
        for _ in range(_RANKS_IN_A_TURN):
            rank = [line.popleft() for _ in range(min(len(line), _ABREAST))]
            while rank:
                try:
                    rank = [work for work in rank if next(work, False)]
                except Exception:  # That work is over, and the rest must go on.
                    _log.exception("A table's work failed")
            if not line:
                self._is_marching = False
                return
        asyncio.get_running_loop().call_soon(self._march)
