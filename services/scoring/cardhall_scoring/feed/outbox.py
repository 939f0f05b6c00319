"""Making events, and storing them with the change that they describe."""

import secrets
from collections.abc import Sequence
from hashlib import blake2b

from sqlalchemy import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.feed_pb2 import FeedEvent, WatchFeedResponse
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import for_each
from cardhall_scoring.schema import feed_outbox

_EVENTS_IN_A_ROW = 50
_ADD = insert(feed_outbox)


async def emit(connection: AsyncConnection, events: Sequence[FeedEvent]) -> None:
    """Call it after making the change: the locks that order two changes then order their events."""
    rows = [
        {"events": WatchFeedResponse(events=events[n : n + _EVENTS_IN_A_ROW]).SerializeToString()}
        for n in range(0, len(events), _EVENTS_IN_A_ROW)
    ]
    await for_each(connection, _ADD, rows)


def new_event(kind: FeedEvent.Kind.ValueType, at_ms: int, *key: str | int) -> FeedEvent:
    """`key` tells it from others of its kind, and must come out the same after a restore."""
    named = "\0".join(map(str, (kind, *key)))
    event = FeedEvent(id=blake2b(named.encode(), digest_size=16).hexdigest(), kind=kind)
    event.at.seconds, event.at.nanos = at_ms // 1000, at_ms % 1000 * 10**6
    return event


def player_changed(
    player_id: str, what: FeedEvent.Change.What.ValueType, *key: str | int, at_ms: int = 0
) -> FeedEvent:
    """Give no `key` for a change that a restore loses. For one from a journal, give its time."""
    key = key or (secrets.token_hex(16),)
    event = new_event(FeedEvent.KIND_PLAYER_CHANGED, at_ms or now_ms(), player_id, what, *key)
    event.player_id, event.change.what = player_id, what
    return event


def match_changed(
    player_id: str,
    what: FeedEvent.Change.What.ValueType,
    table_id: str,
    at_ms: int,
    *key: str | int,
) -> FeedEvent:
    """Its id leaves out the player: read again, a guest's match may count for their account."""
    event = new_event(FeedEvent.KIND_PLAYER_CHANGED, at_ms, what, table_id, *key)
    event.player_id, event.table_id, event.change.what = player_id, table_id, what
    return event
