"""Bans, revocations, name locks and links."""

from collections.abc import AsyncIterator, Sequence
from enum import StrEnum
from typing import TypeAlias

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.feed_pb2 import FeedEvent
from cardhall.v1.journal_pb2 import AccountsNote
from cardhall.v1.scoring_pb2 import Operation
from cardhall_log import LogUnavailable
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import overwriting
from cardhall_scoring import operations
from cardhall_scoring.accounts import merging
from cardhall_scoring.feed.outbox import emit, player_changed
from cardhall_scoring.journals.follower import Follower
from cardhall_scoring.schema import links, names, restrictions
from cardhall_scoring.store import Store

FOR_GOOD = 2**62

Restriction: TypeAlias = AccountsNote.Restriction

_RESTRICTIONS_IN_A_NOTE = 100
_NOTED_AGAIN_AFTER_MS = 2_000
_KEY = "player_id", "kind", "role", "token"


class Kind(StrEnum):
    BANNED = "banned"
    REVOKED = "revoked"
    ONE_REVOKED = "one_revoked"
    LINKED = "linked"
    NAME_LOCKED = "name_locked"
    RENAMED = "renamed"
    """The new name is only in SQL. This keeps a restore from bringing the old one back."""


_IN_THE_FEED: dict[str, FeedEvent.Change.What.ValueType] = {
    Kind.BANNED: FeedEvent.Change.WHAT_BAN,
    Kind.REVOKED: FeedEvent.Change.WHAT_TOKENS,
    Kind.ONE_REVOKED: FeedEvent.Change.WHAT_TOKENS,
    Kind.LINKED: FeedEvent.Change.WHAT_LINKED,
    Kind.NAME_LOCKED: FeedEvent.Change.WHAT_NAME_LOCK,
    Kind.RENAMED: FeedEvent.Change.WHAT_NAME,
}


async def restrict(
    store: Store, journal: Follower[AccountsNote], wanted: Sequence[Restriction], why: Operation
) -> int:
    """Returns the time that they were given. Raises `LogUnavailable` or `LogFull`."""
    # Whatever the clock says, each must be later than the one that it replaces.
    at = max(now_ms(), *(before + 1 for before in await _times(store, wanted)))
    note = AccountsNote(restrictions=wanted, operation=why)
    note.operation.at.FromMilliseconds(at)
    for each in note.restrictions:
        each.at_ms = at
    await journal.write(note.SerializeToString())
    if min(await _times(store, wanted)) < at:
        raise LogUnavailable("the journal lost the change")
    return at


async def _times(store: Store, wanted: Sequence[Restriction]) -> list[int]:
    async with store.reading() as connection:
        return [await _stored_at(connection, each) for each in wanted]


async def _stored_at(connection: AsyncConnection, like: Restriction) -> int:
    same: list[ColumnElement[bool]] = [restrictions.c[name] == getattr(like, name) for name in _KEY]
    return await connection.scalar(select(restrictions.c.at).where(*same)) or 0


async def apply(connection: AsyncConnection, notes: list[AccountsNote]) -> None:
    """One replica does this at a time, so revisions are stored in order."""
    revision = await connection.scalar(select(func.max(restrictions.c.revision))) or 0
    store = overwriting(connection, restrictions, ["at", "until", "revision"])
    for note in notes:
        for link in note.links:
            await merging.apply(connection, link)
        new = [x for x in note.restrictions if x.at_ms > await _stored_at(connection, x)]
        for each in new:
            revision += 1
            key = {name: getattr(each, name) for name in _KEY}
            await connection.execute(
                store, key | {"at": each.at_ms, "until": each.until_ms, "revision": revision}
            )
            if each.kind == Kind.RENAMED:
                older = names.c.player_id == each.player_id, names.c.set_at < each.at_ms
                await connection.execute(delete(names).where(*older))
        await emit(connection, [_event(each) for each in new if each.role == Role.PLAYER])
        if new and note.HasField("operation"):
            why = note.operation
            change = why.operator_id, why.action, why.subject, why.detail
            await operations.add(connection, *change, at=why.at.ToMilliseconds())


def _event(new: Restriction) -> FeedEvent:
    key = new.kind, new.token, new.at_ms
    return player_changed(new.player_id, _IN_THE_FEED[new.kind], *key, at_ms=new.at_ms)


async def stored_notes(store: Store) -> AsyncIterator[bytes]:
    """Every link and restriction that SQL has."""
    async for note in _stored_links(store):
        yield note
    query = select(restrictions).order_by(restrictions.c.revision).limit(_RESTRICTIONS_IN_A_NOTE)
    after = 0
    while True:
        async with store.reading() as connection:
            rows = (await connection.execute(query.where(restrictions.c.revision > after))).all()
        if not rows:
            return
        noted = (
            Restriction(**{name: getattr(x, name) for name in _KEY}, at_ms=x.at, until_ms=x.until)
            for x in rows
        )
        yield AccountsNote(restrictions=noted).SerializeToString()
        after = rows[-1].revision


async def _stored_links(store: Store) -> AsyncIterator[bytes]:
    """One that still waits has a note of its own, with the block that SQL does not have yet."""
    query = select(links).where(links.c.unjournaled.is_(None)).order_by(links.c.guest_id)
    query, after = query.limit(_RESTRICTIONS_IN_A_NOTE), ""
    while True:
        async with store.reading() as connection:
            rows = (await connection.execute(query.where(links.c.guest_id > after))).all()
        if not rows:
            return
        noted = (
            AccountsNote.Link(guest_id=x.guest_id, player_id=x.player_id, chips=x.chips, at_ms=x.at)
            for x in rows
        )
        yield AccountsNote(links=noted).SerializeToString()
        after = rows[-1].guest_id


async def note_stragglers(store: Store, journal: Follower[AccountsNote]) -> None:
    """For links whose call failed after SQL had them. A second note does no harm."""
    waiting = select(links.c.unjournaled).where(
        links.c.unjournaled.is_not(None), links.c.at < now_ms() - _NOTED_AGAIN_AFTER_MS
    )
    async with store.reading() as connection:
        notes = (await connection.scalars(waiting.limit(_RESTRICTIONS_IN_A_NOTE))).all()
    for note in notes:
        await journal.append(note)
