"""Stopping a game's code that runs too long, since it holds up every table in the process.

Time is counted in ticks of an interval timer. The ticks that a frozen or starved process misses
arrive as one, so the hall's own delay is not blamed on a game.
"""

import logging
import signal
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from pydantic import Field
from pydantic_settings import BaseSettings

from cardhall_runtime.settings import Settings
from cardhall_runtime.telemetry import troubles

TICK_MS = 25
# Or a hundred tables of a game that loops would each cost the whole limit.
_PROBATION_S = 300
_SHARE_ON_PROBATION = 0.15

_log = logging.getLogger(__name__)


class TimeLimitSettings(BaseSettings):
    model_config = Settings.model_config

    game_time_limit_ms: int = Field(default=500, ge=100, le=60_000)
    """How long a game's code may take over one move."""


class Overran(BaseException):
    """Not an `Exception`, so that a game's own `except Exception` lets it through."""


class _TimeLimit:
    """A block only sets some fields. The timer runs until a tick finds no block to time."""

    def __init__(self) -> None:
        self.limit_ms = 0
        self.game = ""
        self.depth = 0
        self.overran_at: dict[str, float] = {}
        self.total_ms = 0.0
        """All the time that ticks have found in blocks."""
        self.has_overrun = False
        """Whether the latest block did."""
        self._spent_ms = 0.0
        self._is_ticking = False
        self._cpu_s_at_tick = 0.0

    def __enter__(self) -> None:
        self._spent_ms = -TICK_MS  # The first tick may come at once.
        if not self.depth:
            self.has_overrun = False
        self.depth += 1
        if self.limit_ms and not self._is_ticking:
            self._is_ticking, self._cpu_s_at_tick = True, time.thread_time()
            signal.setitimer(signal.ITIMER_REAL, TICK_MS / 1000, TICK_MS / 1000)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.depth -= 1
        if self.has_overrun:
            self.overran_at[self.game] = time.monotonic()
            if kind is not Overran:  # The game caught it.
                raise Overran

    def tick(self, _: int, frame: FrameType | None) -> None:
        if not self.depth:
            self.stop_ticking()
            return
        # A long call into C also gets one tick, but unlike a freeze it uses the processor.
        cpu_s, before_s = time.thread_time(), self._cpu_s_at_tick
        self._cpu_s_at_tick = cpu_s
        tick_ms = max(TICK_MS, 1000 * (cpu_s - before_s))
        self._spent_ms += tick_ms
        self.total_ms += tick_ms
        overran_at = self.overran_at.get(self.game)
        is_on_probation = overran_at is not None and time.monotonic() < overran_at + _PROBATION_S
        if self._spent_ms >= self.limit_ms * (_SHARE_ON_PROBATION if is_on_probation else 1):
            self.has_overrun = True
            # Raising in this module's own code could leave the block open for ever.
            if frame is not None and frame.f_globals is not globals():
                raise Overran

    def stop_ticking(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        self._is_ticking = False


_limit = _TimeLimit()


def time_limit(game: str = "") -> _TimeLimit:
    """A block in which `Overran` is raised once it has run too long.

    Put one move's work in it, on the main thread, and never await or yield there. A block inside
    another starts the count again. It does nothing outside `enforcing_time_limit`.
    """
    if game or not _limit.depth:
        _limit.game = game
    return _limit


@contextmanager
def enforcing_time_limit(limit_ms: int) -> Iterator[None]:
    """Take over SIGALRM and its timer."""
    handler = signal.signal(signal.SIGALRM, _limit.tick)
    _limit.limit_ms = limit_ms
    try:
        yield
    finally:
        _limit.limit_ms = 0
        _limit.stop_ticking()
        _limit.overran_at.clear()
        signal.signal(signal.SIGALRM, handler)


def report_overrun(table_id: str, game: str) -> None:
    """Name the game and its table, if it has one yet, in the log and in `admin status`."""
    _log.error("A game's code ran too long", extra={"table_id": table_id, "game": game})
    place = f" at table {table_id}" if table_id else ""
    troubles.report(
        troubles.Kind.SLOW_GAME,
        f"The game {game} ran too long{place}, and was stopped. "
        "Mend the game, or raise CARDHALL_GAME_TIME_LIMIT_MS.",
        for_s=_PROBATION_S,
    )


def report_fault(table_id: str, game: str, error: BaseException) -> None:
    """The same for whatever a game's code raised, which may be `Overran`."""
    if isinstance(error, Overran):
        report_overrun(table_id, game)
        return
    # Only the error's type and place are told: its message could name a live card.
    kind, where = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
    details = {"table_id": table_id, "game": game, "error": kind, "where": where}
    _log.error("A game's rules failed", extra=details)
    place = f" at table {table_id}" if table_id else ""
    troubles.report(
        troubles.Kind.SLOW_GAME,
        f"The game {game} raised {kind}{place}. The service's log says where. Mend the game.",
        for_s=_PROBATION_S,
    )
