"""Doing many tables' work a stage at a time.

A move runs through more code than a processor keeps at hand. Deciding a few dozen moves, then
writing their records, and so on, takes a quarter less time than finishing each before the next.
"""

import asyncio
from collections.abc import Generator
from typing import TypeAlias

Stages: TypeAlias = Generator[bool, None, None]
"""Yields True between its stages, and never raises. Closing it takes it out of the line."""

_ABREAST = 32


class Lockstep:
    def __init__(self) -> None:
        self._line: list[Stages] = []

    def add(self, work: Stages) -> None:
        """It is begun and finished in the loop's next turn."""
        if not self._line:
            asyncio.get_running_loop().call_soon(self._march)
        self._line.append(work)

    def _march(self) -> None:
        line, self._line = self._line, []
        for start in range(0, len(line), _ABREAST):
            rank = line[start : start + _ABREAST]
            while rank:
                rank = [work for work in rank if next(work, False)]
