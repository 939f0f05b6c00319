"""Random legal players of Oh Hell. They share the machine with the hall, so they do little."""

import asyncio
import math
import os
import random
from array import array
from collections import Counter
from dataclasses import dataclass, field
from time import perf_counter
from typing import Protocol

from cardhall.v1.gateway_pb2 import ClientFrame
from cardhall.v1.table_pb2 import Failure, LinkCall, WatchRequest
from cardhall.v1.view_pb2 import SeatView, TableView
from cardhall_domain.deal import ENTROPY_BYTES
from cardhall_rpc.tables import error_of

_RETRY_S = 0.5


class Line(Protocol):
    """One bot's connection. It watches the bot's table, and watches again if it breaks."""

    def next_call(self) -> LinkCall | ClientFrame:
        """A call to fill in at once. It is sent when the loop next turns."""

    def redial(self) -> None:
        """Drop, and come back."""


class Public(Protocol):
    @property
    def table(self) -> bytes:
        """A serialized TableView, which is not even copied unless it is needed."""


@dataclass(slots=True)
class Pace:
    """What all of a crowd's bots share."""

    think_ms: float | None = None
    """The mean pause before a move. None until play begins."""
    actions: int = 0
    attached: int = 0
    latencies_ms: "array[float] | None" = None
    refusals: Counter[str] = field(default_factory=Counter)


class Party:
    """The bots at one table."""

    __slots__ = ("actions", "bots", "dealt", "last_action", "over", "table_id", "trouble")

    def __init__(self, table_id: str) -> None:
        loop = asyncio.get_running_loop()
        self.table_id = table_id
        self.bots: list[Bot] = []
        self.actions = 0
        self.last_action = math.inf
        """Its bots make no move beyond this many."""
        self.dealt: asyncio.Future[None] = loop.create_future()
        self.over: asyncio.Future[None] = loop.create_future()
        self.trouble = ""
        """Why a bot had to give up, if one did."""

    def halt(self) -> None:
        """Make no more moves."""
        self.last_action = 0
        for bot in self.bots:
            bot.rest()

    def has_paused(self) -> bool:
        return self.actions >= self.last_action or self.over.done()

    def is_still(self) -> bool:
        return not any(bot.is_moving for bot in self.bots)

    def finish(self, trouble: str = "") -> None:
        self.trouble = self.trouble or trouble
        for stage in (self.dealt, self.over):
            if not stage.done():
                stage.set_result(None)


class Bot:
    __slots__ = (
        "_attempts",
        "_client_id",
        "_move",
        "_pace",
        "_secret_hash",
        "_sent_at",
        "_timer",
        "_turn",
        "_you",
        "line",
        "party",
        "token",
    )

    line: Line

    def __init__(self, party: Party, token: str, pace: Pace) -> None:
        self.party = party
        self.token = token
        self._client_id, self._attempts = 1 + random.getrandbits(31), 0
        self._pace = pace
        self._you: bytes | None = None
        self._turn = 0
        self._move = ("", "", 0)
        self._sent_at = 0.0
        self._secret_hash = b""
        self._timer: asyncio.TimerHandle | None = None

    @property
    def is_attached(self) -> bool:
        return self._you is not None

    @property
    def is_moving(self) -> bool:
        return bool(self._sent_at)

    def next_watch(self) -> WatchRequest:
        self._attempts += 1
        table_id = self.party.table_id
        return WatchRequest(table_id=table_id, client_id=self._client_id, attempt=self._attempts)

    def see(self, you: bytes, public: Public) -> None:
        if you == self._you:
            return
        is_back, self._you = self._you is None, you
        self._pace.attached += is_back
        view = SeatView.FromString(you)
        if not view.entropy:
            self._add_entropy(TableView.FromString(public.table).next_secret_hash)
        if view.turn != self._turn:
            self._close_turn(by_own_move=view.played_for_you.turn != self._turn)
            if view.turn:
                self._open_turn(view)
        elif is_back:
            self._repeat()

    def wake(self, *, stagger: bool = False) -> None:
        """Think about an open turn. To `stagger` is to be found part of the way through that."""
        think_ms = self._pace.think_ms
        is_busy = self._sent_at or self._timer
        if (
            think_ms is None
            or not self._turn
            or is_busy
            or self.party.actions >= self.party.last_action
        ):
            return
        if think_ms:
            delay_s = think_ms * (random.random() + (0 if stagger else 0.5)) / 1000
            self._timer = asyncio.get_running_loop().call_later(delay_s, self._act)
        else:
            self._act()

    def rest(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def detach(self) -> None:
        """The line has lost its watch, and any calls in flight."""
        self._pace.attached -= self.is_attached
        self._you, self._secret_hash = None, b""

    def leave(self, trouble: str = "") -> None:
        """The watch is over for good."""
        self.detach()
        self._close_turn(by_own_move=False)
        self.party.finish(trouble)

    def refused(self, failure: Failure) -> None:
        error = error_of(failure)
        self._pace.refusals[error.reason] += 1
        if error.retryable:
            self._secret_hash = b""
            delay_s = (error.retry_after_ms or 0) / 1000 or _RETRY_S
            asyncio.get_running_loop().call_later(delay_s, self._repeat)

    def _open_turn(self, view: SeatView) -> None:
        choice = random.choice(view.choices)
        if cards := choice.cards:
            self._move = choice.verb, random.choice(cards), 0
        else:
            self._move = choice.verb, "", random.randint(choice.min_amount, choice.max_amount)
        self._turn = view.turn
        if not self.party.dealt.done():
            self.party.dealt.set_result(None)
        self.wake()

    def _close_turn(self, *, by_own_move: bool) -> None:
        if self._sent_at and by_own_move:
            pace = self._pace
            pace.actions += 1
            self.party.actions += 1
            if pace.latencies_ms is not None:
                pace.latencies_ms.append((perf_counter() - self._sent_at) * 1000)
        self.rest()
        self._turn, self._sent_at = 0, 0.0

    def _act(self) -> None:
        self._timer, self._sent_at = None, perf_counter()
        self._repeat()

    def _repeat(self) -> None:
        if self._sent_at and self._you is not None:
            act = self.line.next_call().act
            act.table_id, act.turn = self.party.table_id, self._turn
            move = act.move
            move.verb, card, move.amount = self._move
            if card:
                move.cards.append(card)

    def _add_entropy(self, secret_hash: bytes) -> None:
        if secret_hash and secret_hash != self._secret_hash:
            request = self.line.next_call().add_entropy
            request.table_id, request.entropy = self.party.table_id, os.urandom(ENTROPY_BYTES)
            request.secret_hash = self._secret_hash = secret_hash
