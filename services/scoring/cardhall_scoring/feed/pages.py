"""The feed as it is stored: pages numbered without gaps, in the order that they became visible."""

import secrets
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, NamedTuple

import grpc
from sqlalchemy import Row, bindparam, delete, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_scoring.feed.cursors import Head, Place, unknown_cursor
from cardhall_scoring.schema import feed_head, feed_outbox, feed_pages
from cardhall_scoring.store import Store

ROWS_IN_A_PASS = 500
PAGES_IN_A_READ = 32
PAGES_IN_A_TRIM = 200

_PAGE_BYTES = 64 * 1024
_READ_BYTES = 512 * 1024
_ERAS_KEPT = 100

_HEAD = select(feed_head)
_LOCK_HEAD = _HEAD.with_for_update()
_MOVE_HEAD = update(feed_head)
_ANY_WAITING = select(feed_outbox.c.id).where(feed_outbox.c.id > 0).order_by("id").limit(1)
_GLANCE = select(feed_head.c.tag, _ANY_WAITING.scalar_subquery()).where(feed_head.c.id == 1)
_WAITING = select(feed_outbox).order_by(feed_outbox.c.id).limit(ROWS_IN_A_PASS)
# By id, not by range: a row with a lower id may have been committed meanwhile.
_TAKEN = delete(feed_outbox).where(feed_outbox.c.id.in_(bindparam("ids", expanding=True)))
_ADD_PAGE = insert(feed_pages)
_IN_ORDER = select(feed_pages).order_by(feed_pages.c.page)
_AFTER = _IN_ORDER.where(feed_pages.c.page > bindparam("after")).limit(PAGES_IN_A_READ)
_OLDEST = _IN_ORDER.with_only_columns(feed_pages.c.page, feed_pages.c.follows, feed_pages.c.at)


class Reading(NamedTuple):
    events: bytes
    """A serialized WatchFeedResponse, with nothing else in it."""
    cursor: str
    tag: int
    is_last: bool
    is_rewound: bool


async def publish(store: Store) -> int:
    """Put the events that have been committed into pages, and give the newest page's tag."""
    async with store.reading() as connection:
        tag, waiting = (await connection.execute(_GLANCE)).one()
    has_more = waiting is not None
    while has_more:
        async with store.writing() as connection:
            tag, has_more = await _publish_some(connection)
    return int(tag)


async def _publish_some(connection: AsyncConnection) -> tuple[int, bool]:
    _, page, tag = _head_in((await connection.execute(_LOCK_HEAD)).one()).newest
    waiting = (await connection.execute(_WAITING)).all()
    if waiting:
        new, now = [], now_ms()
        for events in _joined(row.events for row in waiting):
            page, follows, tag = page + 1, tag, _draw()
            new.append({"page": page, "tag": tag, "follows": follows, "at": now, "events": events})
        await connection.execute(_ADD_PAGE, new)
        await connection.execute(_TAKEN, {"ids": [row.id for row in waiting]})
        await connection.execute(_MOVE_HEAD, {"page": page, "tag": tag})
    return tag, len(waiting) == ROWS_IN_A_PASS


def _joined(messages: Iterable[bytes]) -> Iterator[bytes]:
    """Protobuf reads two messages that are written end to end as one with the events of both."""
    page = bytearray()
    for message in messages:
        if page and len(page) + len(message) > _PAGE_BYTES:
            yield bytes(page)
            page.clear()
        page += message
    yield bytes(page)


async def read(connection: AsyncConnection, cursor: list[Place], *, from_now: bool) -> Reading:
    """The next pages. `from_now` matters only if there is no cursor."""
    head = _head_in((await connection.execute(_HEAD)).one())
    if cursor:
        _, page, tag = head.shared_with(cursor)
    elif not from_now and (oldest := (await connection.execute(_OLDEST.limit(1))).first()):
        page, tag = oldest.page - 1, oldest.follows
    else:
        _, page, tag = head.newest
    is_rewound = bool(cursor) and tag != cursor[0].tag

    rows = (await connection.execute(_AFTER, {"after": page})).all()
    if page < head.newest.page and (not rows or rows[0].page != page + 1):
        sentence = (
            "Events after that cursor are no longer kept. "
            "Start again with no cursor, for the oldest that are."
        )
        raise HallError(grpc.StatusCode.OUT_OF_RANGE, "CURSOR_EXPIRED", sentence)
    if tag != (rows[0].follows if rows else head.newest.tag):
        raise unknown_cursor()
    events = bytearray()
    for row in rows:
        if len(events) < _READ_BYTES:
            events += row.events
            page, tag = row.page, row.tag
    is_last = page == head.newest.page
    return Reading(bytes(events), head.cursor_at(page, tag), tag, is_last, is_rewound)


async def trim(store: Store, older_than_ms: int) -> int:
    """Drop some pages, and return how many. It leaves no hole, whatever the clocks have said."""
    async with store.reading() as connection:
        oldest = await connection.execute(_OLDEST.limit(PAGES_IN_A_TRIM))
        old = [row.page for row in takewhile(lambda row: row.at < older_than_ms, oldest)]
    if old:
        async with store.writing() as connection:
            await connection.execute(delete(feed_pages).where(feed_pages.c.page <= old[-1]))
    return len(old)


async def begin_era(connection: AsyncConnection) -> None:
    """In a database that has just been restored, and has published nothing since."""
    head = _head_in((await connection.execute(_LOCK_HEAD)).one())
    ends = [head.newest, *head.ends][:_ERAS_KEPT]
    await connection.execute(_MOVE_HEAD, {"era": _draw(), "ends": ends})


def _head_in(row: Row[*tuple[Any, ...]]) -> Head:
    return Head(Place(row.era, row.page, row.tag), [Place(*end) for end in row.ends])


def _draw() -> int:
    return secrets.randbits(63)
