"""An open table, as one player or spectator follows it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress

import grpc

from cardhall.v1 import table_pb2 as pb
from cardhall.v1.receipt_pb2 import Receipt
from cardhall.v1.view_pb2 import ABSENCE_AWAY, Seat, SeatView, TableView
from cardhall_client.audit import Audit
from cardhall_client.connection import Connection
from cardhall_client.credential import Credential
from cardhall_client.feed import Feed
from cardhall_client.view import History, View
from cardhall_domain.rules import Move
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import EncodedView, PlayerRequest
from cardhall_wire.deal.checks import DealCheck
from cardhall_wire.values import move_to_proto
from cardhall_wire.views.sights import happenings_after

_NO_LONGER_PLAYING = frozenset({"TABLE_ENDED", "TABLE_CLOSED", "SEAT_FORFEITED", "NOT_SEATED"})


class Table:
    """Made by a `Player`. It stays connected, adds entropy and checks each deal by itself.

    Whatever waits on it raises `DealMismatch` once for each bad deal, and `HallError` if the
    table cannot be followed: for the reason REPLACED, the player has opened it somewhere else.
    """

    view: View
    """The newest view. It never goes back to an older one."""

    def __init__(self, connection: Connection, token: Credential, request: pb.WatchRequest) -> None:
        self.id = request.table_id
        self.invite_code = request.invite_code
        self.muted: set[str] = set()
        """The ids of the players whose emotes `emotes` leaves out."""
        self._version = 0
        self._history = History(0)
        self._last_told = 0
        self._waiters: dict[asyncio.Future[None], Callable[[], object]] = {}
        self._feed = Feed(connection, token, request, self._take, self._wake)
        self._audit = Audit(connection, token, self._feed.call, self._wake)

    @property
    def paused(self) -> str:
        """Why play has stopped for now, in a sentence; empty while it goes on."""
        return self._feed.paused

    @property
    def receipts(self) -> Sequence[Receipt]:
        """One for each of the player's sittings that this `Table` has seen, oldest first."""
        return self._audit.receipts

    @property
    def receipt(self) -> Receipt:
        """That of the latest sitting. A spectator's is empty."""
        return self.receipts[-1] if self.receipts else Receipt()

    @property
    def checks(self) -> Sequence[DealCheck]:
        """The verdict on each round that the player was dealt into, as they are reached."""
        return self._audit.checks

    async def turns(self) -> AsyncIterator[View]:
        """A view for each of the seat's turns, until the table ends or the seat is given up.

        Asking for a turn shows that the player is there, so a seat marked away comes back.
        """
        answered = (0, 0)

        def has_new_turn() -> bool:
            # Each seat counts its own turns, and a player may come back to another.
            you = self.view.you
            return bool(you.turn) and (you.seat, you.turn) != answered

        def is_due() -> bool:
            return has_new_turn() or self._is_away() or self.view.seat is None

        while await self._until(is_due) and self.view.seat is not None:
            if self._feed.is_closed:
                break
            if self._is_away():
                await self._send_if_playing(pb.ReturnRequest(table_id=self.id))
            if has_new_turn():
                answered = self.view.you.seat, self.view.you.turn
                yield self.view
        await self._until(lambda: not self._audit.proofs_awaited)

    async def views(self) -> AsyncIterator[View]:
        """The newest view, now and whenever it, `paused` or `checks` changes, to the last."""
        shown = None

        def state() -> tuple[int, str, int]:
            return self._version, self.paused, len(self.checks)

        def is_new() -> bool:
            return state() != shown

        while await self._until(is_new):
            shown = state()
            yield self.view

    async def until(self, wanted: Callable[[View], object]) -> View:
        """Wait for a view that is `wanted` or, failing that, for the last."""
        await self._until(lambda: wanted(self.view))
        return self.view

    async def leave(self, *, forfeit: bool = False) -> None:
        """Step away while the server plays the seat, or with `forfeit` leave for good."""
        await self._send_if_playing(pb.LeaveRequest(table_id=self.id, forfeit=forfeit))

    async def sit_out(self) -> None:
        """At a cash table, finish the round and be dealt into no more, until `come_back`."""
        await self._send_if_playing(pb.LeaveRequest(table_id=self.id, sit_out=True))

    async def come_back(self) -> None:
        """End an absence, or sitting out."""
        await self._feed.call(pb.ReturnRequest(table_id=self.id))

    async def emote(self, name: str) -> bool:
        """Send one of `Player.emotes()`. False if it was dropped, as one too many is."""
        if self.view.seat is None:
            return False
        number = self.view.table.seats[self.view.seat].emote.number + 1
        try:
            await self._feed.call(pb.EmoteRequest(table_id=self.id, name=name, number=number))
        except HallError as error:
            if error.reason not in _NO_LONGER_PLAYING | {"TOO_MANY_EMOTES", "NO_EMOTES"}:
                raise
            return False
        return True

    async def emotes(self) -> AsyncIterator[Seat]:
        """Each seat as its `emote` changes from now on, but for the players in `muted`."""
        heard = [seat.emote for seat in self.view.table.seats]

        def speakers() -> list[int]:
            seats = self.view.table.seats
            return [n for n, seat in enumerate(seats) if seat.emote != heard[n]]

        while await self._until(speakers, alarms=False):
            seat = self.view.table.seats[speakers()[0]]
            heard[seat.number] = seat.emote
            if seat.emote.name and seat.player_id not in self.muted:
                yield seat

    def close(self) -> None:
        """Stop following the table. The hall takes it for a drop, and keeps the seat a while."""
        self._feed.end()

    async def _act(self, turn: int, move: Move, offer: int) -> bool:
        request = pb.ActRequest(table_id=self.id, turn=turn, move=move_to_proto(move), offer=offer)
        try:
            return await self._send_if_playing(request)
        except HallError as error:
            if error.reason != "TURN_OVER":
                raise
            return False

    async def _send_if_playing(self, request: PlayerRequest) -> bool:
        try:
            await self._feed.call(request)
        except HallError as error:
            if error.reason not in _NO_LONGER_PLAYING:
                raise
            if not isinstance(request, pb.LeaveRequest):
                await self._until(lambda: self.view.seat is None or self.view.has_ended)
            return False
        return True

    def _is_away(self) -> bool:
        if self.view.seat is None:
            return False
        seat = self.view.table.seats[self.view.seat]
        return seat.absence == ABSENCE_AWAY and not seat.sitting_out

    def _take(self, seen: EncodedView, server_time_ms: int) -> None:
        table = TableView.FromString(seen.table)
        if table.version <= self._version:
            return
        you = SeatView.FromString(seen.you)
        if table.round != self._history.round:
            self._history = History(table.round)
        if table.HasField("deal"):
            known = max(self._last_told, table.first_happening - 1)
            for told in happenings_after(known, table, you):
                self._history.told.append(told.SerializeToString())
                self._last_told = told.number
        self._version = table.version
        self.view = View(table, you, server_time_ms, self._history, self._act)
        self._audit.observe(table, you)
        if self.view.has_ended:
            self.close()

    async def _until(self, check: Callable[[], object], *, alarms: bool = True) -> bool:
        """Wait until the check holds, or return False once nothing more can change."""
        while True:
            if alarms and self._audit.alarms:
                raise self._audit.alarms.pop(0)
            if self._feed.failure:
                raise self._feed.failure
            if check():
                return True
            if self._is_settled():
                return False
            woken = asyncio.get_running_loop().create_future()
            self._waiters[woken] = check
            try:
                await woken
            finally:
                del self._waiters[woken]

    def _is_settled(self) -> bool:
        return self._feed.is_closed and not self._audit.proofs_awaited

    def _wake(self) -> None:
        """Checked here, so that a task that waits for its turn sleeps through everyone else's."""
        wakes_all = self._feed.is_closed or self._audit.alarms
        for woken, check in self._waiters.items():
            if not woken.done():
                try:
                    if wakes_all or check():
                        woken.set_result(None)
                except Exception as error:
                    woken.set_exception(error)


async def open_table(connection: Connection, token: Credential, request: pb.WatchRequest) -> Table:
    table = Table(connection, token, request)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(connection.patience_s):
                await table._until(lambda: table._version, alarms=False)
    finally:
        if not table._version:
            table.close()
    if not table._version:
        sentence = "The table service cannot be reached."
        raise HallError(grpc.StatusCode.UNAVAILABLE, "TABLE_UNAVAILABLE", sentence)
    return table
