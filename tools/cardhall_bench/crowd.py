"""Opening tables, seating bots at them, and setting their pace."""

import asyncio
import math
import secrets
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from itertools import count
from typing import Protocol, TypeVar

from cardhall.v1.table_admin_pb2 import EndTableRequest, Entrant, OpenTableRequest
from cardhall_bench.bots import Bot, Pace, Party
from cardhall_bench.framing import Framing
from cardhall_bench.links import Links
from cardhall_bench.sockets import Sockets
from cardhall_local.hall import LocalHall
from cardhall_log import new_table_id
from cardhall_rpc.channels import open_channel
from cardhall_rpc.link import Link
from cardhall_rpc.retry import retrying
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.lobby import LOBBY
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_runtime.clock import now_ms
from cardhall_tooling.errors import CommandError, printable
from cardhall_tooling.hall import TOKEN_TTL_S, Hall

SEATS = 6
TRICKS = 8
MOVES_IN_A_ROUND = SEATS * (1 + TRICKS)
PATIENCE_S = 120
"""The longest that any one step waits for the hall."""

_ENDLESS_ROUNDS = 10_000
# The longest allowed, so that the first tables do not time out while the last are being seated.
LONG_TURN_S = 600
_AT_ONCE = 50
# It has no factor in common with a round's moves, and takes even a few tables all over the round.
_STRIDE = 23

_Item = TypeVar("_Item")


class _Transport(Protocol):
    def attach(self, bot: Bot) -> None: ...

    def bytes_down(self) -> int | None: ...

    async def aclose(self) -> None: ...


class Crowd:
    """Six-seat Oh Hell of eight tricks, as the rivals' harness plays it. Close it after use."""

    def __init__(self, hall: Hall, via: str = "grpc", framing: Framing | None = None) -> None:
        self.pace = Pace()
        self.parties: dict[str, Party] = {}
        self.token = hall.mint("bench", Role.OPERATOR)
        self._tokens = Tokens(KeyList.parse(hall.env["CARDHALL_TOKEN_KEYS"]))
        self._players = map(f"bench-{secrets.token_hex(3)}-{{}}".format, count())
        self._channel = open_channel(hall.table, hall.authorities)
        self._desk = Link(self._channel, lambda: self.token)
        self._transport: _Transport = (
            Links(hall.table, hall.authorities, _link_token(hall))
            if via == "grpc"
            else Sockets(hall.gateway, framing or Framing())
        )

    def bytes_down(self) -> int | None:
        return self._transport.bytes_down()

    async def open(
        self,
        *,
        rounds: int = _ENDLESS_ROUNDS,
        turn_s: int = LONG_TURN_S,
        insist: bool = True,
        moves: float = math.inf,
    ) -> Party:
        """One more table, once it has dealt. Unless we `insist`, a refusal is raised at once."""
        players = [next(self._players) for _ in range(SEATS)]
        request = OpenTableRequest(
            table_id=new_table_id(now_ms(), secrets.token_bytes(16)),
            game="oh_hell",
            seats=SEATS,
            options={"tricks": str(TRICKS), "rounds": str(rounds)},
            entrants=[Entrant(player_id=player) for player in players],
        )
        request.turn_timeout.FromSeconds(turn_s)
        call = partial(self._desk.call, request)
        await (retrying(call, give_up_after_s=PATIENCE_S) if insist else call())
        party = self.parties[request.table_id] = Party(request.table_id)
        party.last_action = moves
        for player in players:
            bot = Bot(party, self._tokens.mint(player, Role.PLAYER, TOKEN_TTL_S), self.pace)
            party.bots.append(bot)
            self._transport.attach(bot)
        await asyncio.wait([party.dealt], timeout=PATIENCE_S)
        if party.trouble or not party.dealt.done():
            cause = printable(party.trouble) or f"It did not deal within {PATIENCE_S} s."
            raise CommandError(f"A table could not start. {cause}")
        return party

    async def seat(self, tables: int) -> None:
        await for_each(range(tables), lambda _: self.open())
        await self._wait_for_views()

    async def spread(self, tables: int) -> None:
        """Seat tables, and play each a different way into its round, as real tables would be.

        In step, a short window would hold all the tables' deals and scoring, or none.
        """

        async def seat(number: int) -> None:
            party = await self.open(moves=number * _STRIDE % MOVES_IN_A_ROUND)
            await until(party.has_paused, "a table's first moves")

        self.play(0)
        await for_each(range(tables), seat)
        for party in self.parties.values():
            party.last_action = math.inf
        await self._wait_for_views()

    async def _wait_for_views(self) -> None:
        await until(lambda: self.pace.attached == SEATS * len(self.parties), "every seat's view")

    def play(self, think_ms: float, *, stagger: bool = False) -> None:
        """Set the pace. Bots that are thinking already go on, unless all are to `stagger`."""
        self.pace.think_ms = think_ms
        for party in self.parties.values():
            for bot in party.bots:
                if stagger:
                    bot.rest()
                bot.wake(stagger=stagger)

    async def end(self, parties: Sequence[Party]) -> None:
        """See each move in flight through first, or it would be unknown whether it was made."""

        async def end(party: Party) -> None:
            await until(party.is_still, "a table's last move")
            call = partial(self._desk.call, EndTableRequest(table_id=party.table_id))
            await retrying(call, give_up_after_s=PATIENCE_S)

        for party in parties:
            party.halt()
        await for_each(parties, end)

    async def finish(self) -> dict[str, int]:
        """End every table, and give the actions that were counted at each."""
        await self.end(list(self.parties.values()))
        return {table_id: party.actions for table_id, party in self.parties.items()}

    async def aclose(self) -> None:
        await self._transport.aclose()
        await self._desk.aclose()
        await self._channel.close()


def _link_token(hall: Hall) -> str:
    """Where one server has every table, link to it as a gateway does. Elsewhere it must relay."""
    is_alone = isinstance(hall, LocalHall) and len(hall.pids["table"]) == 1
    return hall.mint(LOBBY, Role.SERVICE) if is_alone else hall.mint("bench", Role.OPERATOR)


async def for_each(items: Iterable[_Item], job: Callable[[_Item], Awaitable[object]]) -> None:
    """Do the jobs some at a time, and stop at the first that fails."""
    remaining = iter(items)

    async def work() -> None:
        for item in remaining:
            await job(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(_AT_ONCE):
                group.create_task(work())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def until(is_done: Callable[[], object], what: str, limit_s: float = PATIENCE_S) -> None:
    deadline = time.monotonic() + limit_s
    while not is_done():
        if time.monotonic() > deadline:
            raise CommandError(f"Gave up after waiting {limit_s:g} s for {what}.")
        await asyncio.sleep(0.05)
