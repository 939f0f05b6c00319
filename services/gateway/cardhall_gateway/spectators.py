"""Sending to spectators a few at a time, so that a crowd at one table holds up no player."""

import asyncio
from itertools import islice
from typing import Protocol

_FEWEST_IN_A_STEP = 16
_MOST_STEPS = 100
"""To serve all who are waiting, however many they are."""
_STEP_S = 0.001


class Waiting(Protocol):
    def send_view(self) -> None: ...


class SpectatorQueue:
    """One who is shown another view while waiting keeps their place, and gets only the newer."""

    def __init__(self) -> None:
        self._waiting: dict[Waiting, None] = {}
        self._in_a_step = 0
        """0 while no step is due."""

    def add(self, spectator: Waiting) -> None:
        self._waiting[spectator] = None
        if not self._in_a_step:
            self._in_a_step = _FEWEST_IN_A_STEP
            asyncio.get_running_loop().call_soon(self._step)

    def discard(self, spectator: Waiting) -> None:
        self._waiting.pop(spectator, None)

    def _step(self) -> None:
        waiting = self._waiting
        self._in_a_step = max(self._in_a_step, len(waiting) // _MOST_STEPS)
        for spectator in list(islice(waiting, self._in_a_step)):
            del waiting[spectator]
            spectator.send_view()
        if waiting:
            asyncio.get_running_loop().call_later(_STEP_S, self._step)
        else:
            self._in_a_step = 0
