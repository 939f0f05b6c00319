"""A plug-in game that a test can make slow while real service processes run it.

Give a `LocalHall` `env=slow.env`, or call `slow.install(monkeypatch)` before starting a hall that
inherits the environment. Then, at any time, `slow.switch("loop", "play")`.
"""

import os
import time
from pathlib import Path

from tests.support.games import InTurn

_SWITCH = "SLOW_GAME_SWITCH"
_ROOT = Path(__file__).parents[2]


def dawdle(how, seconds):
    if how == "sleep":
        time.sleep(seconds)
    elif how == "raise":
        raise RuntimeError("a planted fault")
    else:
        until = float("inf") if how == "loop" else time.thread_time() + seconds
        while time.thread_time() < until:
            pass


def _as_switched(method):
    switch = os.environ.get(_SWITCH)
    if switch and (words := Path(switch).read_text().split()) and method in words[2:]:
        dawdle(words[0], float(words[1]))


class Sluggish(InTurn):
    """In Turn, except in the methods that the switch names."""

    name = "sluggish"
    title = "Sluggish"

    def check(self, *arguments):
        _as_switched("check")
        return super().check(*arguments)

    def start(self, *arguments):
        _as_switched("start")
        return super().start(*arguments)

    def play(self, *arguments):
        _as_switched("play")
        return super().play(*arguments)

    def layout(self, *arguments):
        _as_switched("layout")
        return super().layout(*arguments)

    def bot_move(self, *arguments):
        _as_switched("bot_move")
        return super().bot_move(*arguments)


class SlowGames:
    """Gives processes the games `sluggish` and, never slow, `in_turn`."""

    def __init__(self, folder):
        plugins = folder / "plugins"
        package = plugins / "slow_games-1.dist-info"
        package.mkdir(parents=True)
        (package / "METADATA").write_text("Metadata-Version: 2.1\nName: slow-games\nVersion: 1\n")
        (package / "entry_points.txt").write_text(
            "[cardhall.games]\n"
            "sluggish = tests.support.slow_games:Sluggish\n"
            "in_turn = tests.support.games:InTurn\n"
        )
        self._switch = plugins / "switch"
        self._switch.touch()
        self.env = {"PYTHONPATH": f"{plugins}{os.pathsep}{_ROOT}", _SWITCH: str(self._switch)}

    def install(self, monkeypatch):
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)

    def switch(self, how, *methods, seconds=2):
        """From now on those methods "sleep" or "spin" for that long, "loop" or "raise"."""
        draft = self._switch.with_suffix(".new")
        draft.write_text(" ".join([how, str(seconds), *methods]))
        draft.replace(self._switch)

    def mend(self):
        self._switch.write_text("")
