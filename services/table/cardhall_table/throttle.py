"""Doing many tables' work a stage at a time.

A move runs through more code than a processor keeps at hand. Deciding a few dozen moves, then
writing their records, and so on, takes a quarter less time than finishing each before the next.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Generator
from typing import TypeAlias

from cardhall_runtime.time_limit import TICK_MS, time_limit

Stages: TypeAlias = Generator[bool, None, None]
"""Yields True between its stages. Closing it takes it out of the line."""
_Work: TypeAlias = tuple[Stages, str]

_ABREAST = 64
# Until its append is acknowledged a table is held twice over, so the loop must turn now and then.
_RANKS_IN_A_TURN = 2
_LONG_LINE = 512
_LONG_MS = 2 * TICK_MS
"""Of games' code: in one turn of the loop, or in one stage."""
_REST_PER_MS = 3
"""After a long stage its game rests, so that a slow game gets about a quarter of the time."""

_log = logging.getLogger(__name__)


class Lockstep:
    def __init__(self) -> None:
        self._line: deque[_Work] = deque()
        self._resting: dict[str, list[_Work]] = {}
        self._is_marching = False

    def add(self, work: Stages, game: str = "") -> None:
        """It may wait in line. Its stages run in one turn of the loop, unless a game is slow."""
        self._line.append((work, game))
        self._start()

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

    def _start(self) -> None:
        if self._line and not self._is_marching:
            self._is_marching = True
            asyncio.get_running_loop().call_soon(self._march)

    def _march(self) -> None:
        line, meter = self._line, time_limit()
        until_ms = meter.total_ms + _LONG_MS
        for _ in range(_RANKS_IN_A_TURN):
            rank = deque([line.popleft() for _ in range(min(len(line), _ABREAST))])
            while rank and (began_ms := meter.total_ms) < until_ms:
                work = stages, game = rank.popleft()
                if game in self._resting:
                    self._resting[game].append(work)
                    continue
                try:
                    if next(stages, False):
                        rank.append(work)
                except Exception:  # That work is over, and the rest must go on.
                    _log.exception("A table's work failed")
                if (took_ms := meter.total_ms - began_ms) >= _LONG_MS:
                    # A table that has overrun ends, so its game need only let the others by.
                    self._rest(game, TICK_MS if meter.has_overrun else _REST_PER_MS * took_ms)
            line.extendleft(reversed(rank))
        self._is_marching = False
        self._start()

    def _rest(self, game: str, rest_ms: float) -> None:
        self._resting[game] = []
        asyncio.get_running_loop().call_later(rest_ms / 1000, self._end_rest, game)

    def _end_rest(self, game: str) -> None:
        self._line.extendleft(reversed(self._resting.pop(game)))
        self._start()
