"""The terms in which a table is called and watched, the same over a link and inside a server."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import grpc

from cardhall.v1 import table_admin_pb2 as admin
from cardhall.v1 import table_pb2 as pb
from cardhall.v1.view_pb2 import TableView, View
from cardhall_rpc.errors import HallError

HEARTBEAT_S = 2
SILENCE_S = 8
"""A peer that has sent nothing for this long is gone."""
MAX_TABLE_REQUEST_BYTES = 16 * 1024

PlayerRequest: TypeAlias = (
    pb.ActRequest | pb.LeaveRequest | pb.ReturnRequest | pb.AddEntropyRequest | pb.EmoteRequest
)
AdminRequest: TypeAlias = (
    admin.OpenTableRequest
    | admin.SeatPlayerRequest
    | admin.RemovePlayerRequest
    | admin.EndTableRequest
)
Request: TypeAlias = pb.GetViewRequest | PlayerRequest | AdminRequest
StopWatching: TypeAlias = Callable[[], object]

PAUSED = pb.Paused(message="Play is paused while the hall recovers. Nobody will be timed out.")


class EncodedView(NamedTuple):
    """One reader's view, still serialized. `you` is empty for a spectator."""

    table: bytes
    you: bytes

    def parsed(self, server_time_ms: int) -> View:
        view = View(table=TableView.FromString(self.table))
        if self.you:
            view.you.MergeFromString(self.you)
        view.server_time.FromMilliseconds(server_time_ms)
        return view


@dataclass(slots=True, eq=False)
class Public:
    """What all the watches of a table are shown of one version, as `LinkUpdate` has it."""

    table: bytes
    version: int
    change: bytes | None = None


class Watcher(Protocol):
    """Where a watch's views go. No method may block or raise."""

    def show(self, public: Public, you: bytes) -> None:
        """A newer view. `you` is empty for a spectator."""

    def pause(self) -> None:
        """Play has stopped until the next view."""

    def close(self, why: pb.Closed | HallError) -> None:
        """The last call. After a retryable error, watch again."""


def table_unavailable() -> HallError:
    return HallError(
        grpc.StatusCode.UNAVAILABLE,
        "TABLE_UNAVAILABLE",
        "The table cannot be reached just now. Send the same request again.",
    )


def checked_size(request: Request | pb.WatchRequest) -> int:
    """A request's size in bytes. One too large is refused before it can break a shared link."""
    size = request.ByteSize()
    if size > MAX_TABLE_REQUEST_BYTES:
        sentence = f"A request to a table has at most {MAX_TABLE_REQUEST_BYTES:,} bytes."
        raise HallError(grpc.StatusCode.INVALID_ARGUMENT, "BAD_REQUEST", sentence)
    return size


def failure_of(error: HallError) -> pb.Failure:
    failure = pb.Failure(
        code=error.code.value[0],
        reason=error.reason,
        message=error.message,
        metadata=error.metadata,
    )
    if error.retry_after_ms is not None:
        failure.retry_delay.FromMilliseconds(error.retry_after_ms)
    return failure


def error_of(failure: pb.Failure) -> HallError:
    codes = (code for code in grpc.StatusCode if code.value[0] == failure.code)
    delay_ms = failure.retry_delay.ToMilliseconds() if failure.HasField("retry_delay") else None
    code = next(codes, grpc.StatusCode.UNKNOWN)
    return HallError(code, failure.reason, failure.message, failure.metadata, delay_ms)
