"""A watch, as a server holds it: one object, from its reader's request to its close."""

import grpc

from cardhall.v1.table_pb2 import Closed, WatchRequest
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import Public, StopWatching
from cardhall_runtime.auth.tokens import Caller


class Following:
    """The subscribers that a router keeps attached to one partition's owner."""

    def __init__(self) -> None:
        self.attached: dict[Subscriber, None] = {}
        self.loose: dict[Subscriber, None] = {}

    def forget(self, subscriber: "Subscriber") -> None:
        self.attached.pop(subscriber, None)
        self.loose.pop(subscriber, None)


class Subscriber:
    """A `Watcher` that a backend feeds. A subclass says where its news goes."""

    __slots__ = ("_request", "detach", "following", "is_paused", "since_ms")

    def __init__(self, request: WatchRequest, since_ms: int) -> None:
        # Not the message, which would keep alive the whole batch that it came in.
        self._request = request.SerializeToString()
        self.since_ms = since_ms
        self.is_paused = False
        self.detach: StopWatching | None = None
        """Set by the backend that feeds it."""
        self.following: Following | None = None
        """Set by a router. Then it outlives a failover: it pauses, and is attached again."""

    @property
    def request(self) -> WatchRequest:
        return WatchRequest.FromString(self._request)

    @property
    def caller(self) -> Caller:
        raise NotImplementedError

    def show(self, public: Public, you: bytes) -> None:
        """Take a newer view in place of any that is unsent, and clear `is_paused`."""
        raise NotImplementedError

    def on_pause(self) -> None:
        raise NotImplementedError

    def on_close(self, why: Closed | HallError) -> None:
        raise NotImplementedError

    def pause(self) -> None:
        if not self.is_paused:
            self.is_paused = True
            self.on_pause()

    def close(self, why: Closed | HallError) -> None:
        """Its backend has let go of it."""
        self.detach = None
        if self.following:
            self.following.forget(self)
            if isinstance(why, HallError) and why.code is grpc.StatusCode.UNAVAILABLE:
                self.following.loose[self] = None
                self.pause()
                return
        self.on_close(why)

    def stop(self) -> None:
        """Its reader has let go of it."""
        if self.following:
            self.following.forget(self)
        detach, self.detach = self.detach, None
        if detach:
            detach()
