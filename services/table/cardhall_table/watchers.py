"""Those who are watching one table."""

from collections.abc import Callable, Iterable
from typing import Protocol

from cardhall.v1 import table_pb2 as pb
from cardhall_domain.table import Table, viewing_seat
from cardhall_domain.table.state import Absence
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import Public
from cardhall_runtime.auth.tokens import Caller
from cardhall_runtime.limits import too_many_requests
from cardhall_runtime.subscriber import Subscriber

MAX_SPECTATORS = 1_000
MAX_SPECTATORS_PER_CALLER = 16
"""Or one caller could take every place, and make each move cost a thousand views."""

REPLACED = pb.Closed(
    reason=pb.CLOSE_REASON_REPLACED, message="You have opened this table somewhere else."
)


class TableSubscriber(Subscriber):
    """It keeps its caller's fields and no `Caller`, since a server may hold a million."""

    __slots__ = (
        "_role",
        "_token",
        "block_key",
        "caller_id",
        "expires_at_ms",
        "issued_at_ms",
        "on_leaving",
        "player",
        "seat",
        "table",
    )

    def __init__(self, caller: Caller, request: pb.WatchRequest, since_ms: int) -> None:
        super().__init__(request, since_ms)
        self.caller_id, self._role, self._token = caller.player_id, caller.role, caller.token
        self.issued_at_ms, self.expires_at_ms = caller.issued_at_ms, caller.expires_at_ms
        self.block_key = caller.block_key
        self.player = ""
        """Empty for one who asked to be a spectator."""
        self.seat: int | None = None
        """Where the player last was, which saves looking for them at every move."""
        self.table: Watched | None = None
        self.on_leaving: Callable[[], None] | None = None

    @property
    def caller(self) -> Caller:
        return Caller(
            self.caller_id,
            self._role,
            self.expires_at_ms,
            self._token,
            self.issued_at_ms,
            self.block_key,
        )

    def leave(self) -> None:
        """Its `detach`, while a table of this server feeds it."""
        if self.table:
            self.table.unwatch(self)
        self._forget_the_table()

    def close(self, why: pb.Closed | HallError) -> None:
        self._forget_the_table()
        super().close(why)

    def is_newer_than(self, other: "TableSubscriber") -> bool:
        """The network may deliver a client's watches in any order, so its own count comes first."""
        mine, theirs = self.request, other.request
        if mine.client_id and mine.client_id == theirs.client_id and mine.attempt != theirs.attempt:
            return mine.attempt > theirs.attempt
        return self.since_ms > other.since_ms

    def _forget_the_table(self) -> None:
        if self.on_leaving:
            self.on_leaving()
        self.table = self.on_leaving = None


def show(
    watches: Iterable[TableSubscriber], table: Table, public: Public, own: list[bytes]
) -> None:
    seats = table.seats
    for watch in watches:
        number = watch.seat
        if watch.player and (
            number is None
            or seats[number].player != watch.player
            or seats[number].absence is Absence.OUT
        ):
            number = watch.seat = viewing_seat(table, watch.player)
        watch.show(public, b"" if number is None else own[number])


class Watched(Protocol):
    def unwatch(self, watch: TableSubscriber) -> None: ...


class Watchers:
    __slots__ = ("_watches",)

    def __init__(self) -> None:
        self._watches: list[TableSubscriber] = []

    def admit(self, watch: TableSubscriber, table: Table) -> bool:
        """Let a watch in, in place of its seat's older one. False if it is itself the older."""
        seat = table.seat_of(watch.player)
        if seat is None:
            own = sum(other.caller_id == watch.caller_id for other in self._watches)
            spectators = sum(other.seat is None for other in self._watches)
            if spectators >= MAX_SPECTATORS or own >= MAX_SPECTATORS_PER_CALLER:
                raise too_many_requests(retry_after_ms=5_000)
        else:
            watch.player = watch.caller_id = table.seats[seat].player  # One copy will do.
            rivals = [other for other in self._watches if other.player == watch.player]
            if any(rival.is_newer_than(watch) for rival in rivals):
                watch.close(REPLACED)
                return False
            for rival in rivals:
                self._watches.remove(rival)
                rival.close(REPLACED)
        self._watches.append(watch)
        return True

    def dismiss(self, watch: TableSubscriber) -> bool:
        """Let a watch go. True if that leaves its player with none."""
        if watch not in self._watches:
            return False
        self._watches.remove(watch)
        return all(other.player != watch.player for other in self._watches)

    def players(self) -> set[str]:
        return {watch.player for watch in self._watches}

    def show(self, table: Table, public: Public, own: list[bytes]) -> None:
        show(self._watches, table, public, own)

    def pause(self) -> None:
        for watch in self._watches:
            watch.pause()

    def close(self, why: pb.Closed | HallError) -> None:
        watches, self._watches = self._watches, []
        for watch in watches:
            watch.close(why)
