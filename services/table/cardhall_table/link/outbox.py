"""What a `Link` still has to send. It holds one view for each watch, however slow the reader."""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence

from cardhall.v1 import table_pb2 as pb
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import PAUSED, EncodedView, LatestView, Public, StopWatching, failure_of
from cardhall_runtime.auth.tokens import Caller
from cardhall_runtime.telemetry.metrics import REFUSED

_ENTRIES_IN_A_RESPONSE = 1_000


class LinkSubscriber(LatestView):
    """It keeps its caller's fields and no `Caller`, since a server may hold a million."""

    __slots__ = (
        "_outbox",
        "_role",
        "_token",
        "expires_at_ms",
        "id",
        "player_id",
        "stop",
    )

    def __init__(self, outbox: "Outbox", watch_id: int, caller: Caller) -> None:
        super().__init__()
        self._outbox = outbox
        self.id = watch_id
        self.player_id = caller.player_id
        self._role = caller.role
        self.expires_at_ms = caller.expires_at_ms
        self._token = caller.token
        self.stop: StopWatching | None = None

    @property
    def caller(self) -> Caller:
        return Caller(self.player_id, self._role, self.expires_at_ms, self._token)

    def will_bring(self, view: EncodedView) -> bool:
        return self.unsent is not None and (self.unsent[0].table, self.unsent[1]) == view

    def on_view(self, *, is_first: bool) -> None:
        if is_first:
            self._outbox.showing.append(self)
            self._outbox.has_mail.set()
        self._outbox.notices.pop(self.id, None)  # a pause that is over before it was told

    def pause(self) -> None:
        self._outbox.notify(pb.LinkNotice(watch_id=self.id, paused=PAUSED))

    def close(self, why: pb.Closed | HallError) -> None:
        self._outbox.watches.pop(self.id, None)
        self.stop = None  # It refers back to this watch, and a cycle waits for the collector.
        if isinstance(why, HallError):
            self._outbox.reply(self.id, why)
        else:
            self._outbox.notify(pb.LinkNotice(watch_id=self.id, closed=why))


class Outbox:
    def __init__(self) -> None:
        self.has_mail = asyncio.Event()
        self.watches: dict[int, LinkSubscriber] = {}
        self.showing: list[LinkSubscriber] = []
        self.notices: dict[int, pb.LinkNotice] = {}
        self._replies: list[tuple[int, EncodedView | HallError | None]] = []
        self._orphans = 0

    def __len__(self) -> int:
        """The entries that the limit on watches does not bound."""
        return len(self._replies) + len(self.notices) + self._orphans

    def end_watch(self, watch_id: int) -> None:
        watch = self.watches.pop(watch_id, None)
        if watch and watch.stop:
            # Its last view must still go, since a reply may refer to it.
            self._orphans += watch.unsent is not None
            watch.stop()
            watch.stop = None

    def reply(self, call_id: int, answer: EncodedView | HallError | None) -> None:
        if not self._replies:
            self.has_mail.set()
        self._replies.append((call_id, answer))

    def notify(self, notice: pb.LinkNotice) -> None:
        self.notices[notice.watch_id] = notice
        self.has_mail.set()

    def empty(self) -> Iterator[pb.LinkResponse]:
        """Take everything out, as one batch or more: all the views go before any reply."""
        showing, replies, notices = self.showing, self._replies, self.notices
        self.showing, self._replies, self.notices, self._orphans = [], [], {}, 0
        self.has_mail.clear()
        # All at once, or a view that came meanwhile could go before the pause that it ends.
        starts = range(0, len(showing) or 1, _ENTRIES_IN_A_RESPONSE)
        batches = deque(_batch_of(showing[n : n + _ENTRIES_IN_A_RESPONSE]) for n in starts)
        while len(batches) > 1:
            yield batches.popleft()
        batch = batches.pop()
        add_reply, room = batch.replies.add, _ENTRIES_IN_A_RESPONSE
        for call_id, answer in replies:
            if answer is None:
                add_reply().id = call_id
            elif isinstance(answer, HallError):
                REFUSED.inc()
                add_reply(id=call_id, failure=failure_of(answer))
            else:
                add_reply(id=call_id, table=answer.table, you=answer.you)
            if not (room := room - 1):
                yield batch
                batch = pb.LinkResponse()
                add_reply, room = batch.replies.add, _ENTRIES_IN_A_RESPONSE
        for notice in notices.values():
            batch.notices.append(notice)
            if len(batch.notices) >= _ENTRIES_IN_A_RESPONSE:
                yield batch
                batch = pb.LinkResponse()
        yield batch


def _batch_of(watches: Sequence[LinkSubscriber]) -> pb.LinkResponse:
    by_table: dict[bytes, tuple[Public, list[int], list[bytes]]] = {}
    for watch in watches:
        public, you = watch.take()
        _, watch_ids, yous = by_table.setdefault(public.table, (public, [], []))
        watch_ids.append(watch.id)
        yous.append(you)
    batch = pb.LinkResponse()
    add = batch.updates.add
    for public, watch_ids, yous in by_table.values():
        add(
            table=public.table,
            watch_ids=watch_ids,
            you=yous,
            version=public.version,
            change=public.change,
        )
    return batch
