"""FeedService."""

from collections.abc import AsyncIterator, Callable
from zlib import crc32

from cardhall.v1 import feed_pb2
from cardhall.v1.feed_pb2 import FeedEvent, WatchFeedRequest, WatchFeedResponse
from cardhall_runtime.auth.tokens import Caller, Role, Tokens
from cardhall_runtime.limits import Quota
from cardhall_runtime.refusals import bad_request
from cardhall_runtime.serving import Service
from cardhall_scoring.feed import pages
from cardhall_scoring.feed.cursors import read_cursor
from cardhall_scoring.feed.publisher import Publisher
from cardhall_scoring.store import Store

MAX_STREAMS = 64
MAX_PARTS = 1_024

_HEARTBEAT_S = 4
_KINDS = frozenset(FeedEvent.Kind.values()) - {FeedEvent.KIND_UNSPECIFIED}
_OF_A_PLAYER = FeedEvent.KIND_LEDGER_ENTRY, FeedEvent.KIND_PLAYER_CHANGED


def feed_service(store: Store, publisher: Publisher, tokens: Tokens) -> Service:
    descriptor = feed_pb2.DESCRIPTOR.services_by_name["FeedService"]
    access = {"WatchFeed": {Role.SERVICE, Role.OPERATOR}}
    return Service(descriptor, _Feed(store, publisher, tokens), access)


class _Feed:
    def __init__(self, store: Store, publisher: Publisher, tokens: Tokens) -> None:
        self._store = store
        self._publisher = publisher
        self._tokens = tokens
        self._streams = Quota(MAX_STREAMS, "feeds")

    async def WatchFeed(
        self, request: WatchFeedRequest, caller: Caller
    ) -> AsyncIterator[WatchFeedResponse]:
        """While a consumer is slow, this holds one response and no connection to the database."""
        is_wanted = _filter_of(request)
        cursor = read_cursor(text) if (text := request.cursor.strip()) else []
        give_back = self._streams.take(caller.player_id)
        try:
            await pages.publish(self._store)
            while True:
                self._tokens.verify(caller.token)
                async with self._store.reading() as connection:
                    reading = await pages.read(connection, cursor, from_now=request.from_now)
                yield _response(reading, is_wanted)
                cursor = read_cursor(reading.cursor)
                if reading.is_last:
                    await self._publisher.wait_for_more(reading.tag, _HEARTBEAT_S)
        finally:
            give_back()


def _response(
    reading: pages.Reading, is_wanted: Callable[[FeedEvent], bool] | None
) -> WatchFeedResponse:
    response = WatchFeedResponse.FromString(reading.events)
    if is_wanted:
        response = WatchFeedResponse(events=filter(is_wanted, response.events))
    response.cursor = reading.cursor
    response.caught_up, response.rewound = reading.is_last, reading.is_rewound
    return response


def _filter_of(request: WatchFeedRequest) -> Callable[[FeedEvent], bool] | None:
    kinds, part, parts = set(request.kinds), request.part, request.parts or 1
    if unknown := kinds - _KINDS:
        raise bad_request(f"kinds has {min(unknown)}, which is no kind of event in this release.")
    if parts > MAX_PARTS:
        raise bad_request(f"parts may be {MAX_PARTS:,} at most, not {parts:,}.")
    if part >= parts:
        raise bad_request(f"part counts from 0, so it must be below parts, which is {parts}.")

    def is_wanted(event: FeedEvent) -> bool:
        if kinds and event.kind not in kinds:
            return False
        subject = event.player_id if event.kind in _OF_A_PLAYER else event.table_id
        return crc32(subject.encode()) % parts == part

    return is_wanted if kinds or parts > 1 else None
