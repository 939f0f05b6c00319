"""How many tables one player may look on at, on one server."""

from collections.abc import Callable

from cardhall.v1.table_pb2 import Closed
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import Public, StopWatching, Watcher
from cardhall_runtime.limits import Quota
from cardhall_table.watchers import Watch

MAX_SPECTATED = 64


class Spectators:
    def __init__(self) -> None:
        self._watches = Quota(MAX_SPECTATED, "watches as a spectator")

    def admit(self, watch: Watch, attach: Callable[[Watch], StopWatching]) -> StopWatching:
        """Count the watch against its caller until either end stops it."""
        give_back = self._watches.take(watch.caller)
        watch.watcher = _Counted(watch.watcher, give_back)
        try:
            detach = attach(watch)
        except BaseException:
            give_back()
            raise

        def stop() -> None:
            give_back()
            detach()

        return stop


class _Counted:
    __slots__ = ("_give_back", "_watcher")

    def __init__(self, watcher: Watcher, give_back: Callable[[], None]) -> None:
        self._watcher = watcher
        self._give_back = give_back

    def show(self, public: Public, you: bytes) -> None:
        self._watcher.show(public, you)

    def pause(self) -> None:
        self._watcher.pause()

    def close(self, why: Closed | HallError) -> None:
        self._give_back()
        self._watcher.close(why)
