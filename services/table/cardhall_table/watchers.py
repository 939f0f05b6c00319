"""Those who are watching one table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from cardhall.v1 import table_pb2 as pb
from cardhall_domain.table import Table, viewing_seat
from cardhall_domain.table.state import Absence
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import Public, Watcher
from cardhall_runtime.limits import too_many_requests

MAX_SPECTATORS = 1_000
MAX_SPECTATORS_PER_CALLER = 16
"""Or one caller could take every place, and make each move cost a thousand views."""

REPLACED = pb.Closed(
    reason=pb.CLOSE_REASON_REPLACED, message="You have opened this table somewhere else."
)


@dataclass(slots=True, eq=False)
class Subscription:
    watcher: Watcher
    player: str
    """Empty for one who asked to be a spectator."""
    since_ms: int
    caller: str
    client_id: int
    attempt: int
    seat: int | None = None
    """Where the player last was, which saves looking for them at every move."""
    table: "Watched | None" = None
    on_end: Callable[[], None] | None = None

    def __call__(self) -> None:
        """Stop it."""
        if self.table:
            self.table.unwatch(self)
        if self.on_end:
            self.on_end()

    def close(self, why: pb.Closed | HallError) -> None:
        if self.on_end:
            self.on_end()
        self.watcher.close(why)

    def is_newer_than(self, other: "Subscription") -> bool:
        """The network may deliver a client's watches in any order, so its own count comes first."""
        if self.client_id and self.client_id == other.client_id and self.attempt != other.attempt:
            return self.attempt > other.attempt
        return self.since_ms > other.since_ms


def show(watches: Iterable[Subscription], table: Table, public: Public, own: list[bytes]) -> None:
    seats = table.seats
    for watch in watches:
        number = watch.seat
        if (
            number is None
            or seats[number].player != watch.player
            or seats[number].absence is Absence.OUT
        ):
            number = watch.seat = viewing_seat(table, watch.player)
        watch.watcher.show(public, b"" if number is None else own[number])


class Watched(Protocol):
    def unwatch(self, watch: Subscription) -> None: ...


class Watchers:
    __slots__ = ("_watches",)

    def __init__(self) -> None:
        self._watches: list[Subscription] = []

    def admit(self, watch: Subscription, table: Table) -> bool:
        """Let a watch in, in place of its seat's older one. False if it is itself the older."""
        seat = table.seat_of(watch.player)
        if seat is None:
            own = sum(other.caller == watch.caller for other in self._watches)
            if len(self._watches) >= MAX_SPECTATORS or own >= MAX_SPECTATORS_PER_CALLER:
                raise too_many_requests(retry_after_ms=5_000)
        else:
            watch.player = watch.caller = table.seats[seat].player  # One copy of the id will do.
            rivals = [other for other in self._watches if other.player == watch.player]
            if any(rival.is_newer_than(watch) for rival in rivals):
                watch.close(REPLACED)
                return False
            for rival in rivals:
                self._watches.remove(rival)
                rival.close(REPLACED)
        self._watches.append(watch)
        return True

    def dismiss(self, watch: Subscription) -> bool:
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
            watch.watcher.pause()

    def close(self, why: pb.Closed | HallError) -> None:
        watches, self._watches = self._watches, []
        for watch in watches:
            watch.close(why)
