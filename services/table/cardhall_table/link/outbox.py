"""What a `Link` still has to send. It holds one view for each watch, however slow the reader."""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence

from cardhall.v1 import table_pb2 as pb
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import PAUSED, EncodedView, Public, failure_of
from cardhall_runtime.auth.tokens import Caller
from cardhall_runtime.telemetry.metrics import REFUSED
from cardhall_table.watchers import TableSubscriber

_ENTRIES_IN_A_RESPONSE = 1_000

_View = tuple[Public, bytes]


class LinkSubscriber(TableSubscriber):
    __slots__ = ("_outbox", "id")

    def __init__(self, outbox: "Outbox", call: pb.LinkCall, caller: Caller, since_ms: int) -> None:
        super().__init__(caller, call.watch, since_ms)
        self._outbox = outbox
        self.id = call.id

    def will_bring(self, view: EncodedView) -> bool:
        unsent = self._outbox.views.get(self)
        return unsent is not None and (unsent[0].table, unsent[1]) == view

    def show(self, public: Public, you: bytes) -> None:
        outbox = self._outbox
        if not outbox.views:
            outbox.has_mail.set()
        outbox.views[self] = public, you
        if self.is_paused:
            self.is_paused = False
            outbox.notices.pop(self.id, None)  # The pause may be over before it was told.

    def on_pause(self) -> None:
        self._outbox.notify(pb.LinkNotice(watch_id=self.id, paused=PAUSED))

    def on_close(self, why: pb.Closed | HallError) -> None:
        self._outbox.watches.pop(self.id, None)
        if isinstance(why, HallError):
            self._outbox.reply(self.id, why)
        else:
            self._outbox.notify(pb.LinkNotice(watch_id=self.id, closed=why))


class Outbox:
    def __init__(self) -> None:
        self.has_mail = asyncio.Event()
        self.watches: dict[int, LinkSubscriber] = {}
        self.views: dict[LinkSubscriber, _View] = {}
        self.notices: dict[int, pb.LinkNotice] = {}
        self._replies: list[tuple[int, EncodedView | HallError | None]] = []
        self._orphans = 0

    def __len__(self) -> int:
        """The entries that the limit on watches does not bound."""
        return len(self._replies) + len(self.notices) + self._orphans

    def end_watch(self, watch_id: int) -> None:
        if watch := self.watches.pop(watch_id, None):
            # Its last view must still go, since a reply may refer to it.
            self._orphans += watch in self.views
            watch.stop()

    def reply(self, call_id: int, answer: EncodedView | HallError | None) -> None:
        if not self._replies:
            self.has_mail.set()
        self._replies.append((call_id, answer))

    def notify(self, notice: pb.LinkNotice) -> None:
        self.notices[notice.watch_id] = notice
        self.has_mail.set()

    def empty(self) -> Iterator[pb.LinkResponse]:
        """Take everything out, as one batch or more: all the views go before any reply."""
        showing, replies, notices = list(self.views.items()), self._replies, self.notices
        self.views, self._replies, self.notices, self._orphans = {}, [], {}, 0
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


def _batch_of(views: Sequence[tuple[LinkSubscriber, _View]]) -> pb.LinkResponse:
    by_table: dict[bytes, tuple[Public, list[int], list[bytes]]] = {}
    for watch, (public, you) in views:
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
