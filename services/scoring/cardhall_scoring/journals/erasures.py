"""Forgetting players."""

from collections.abc import AsyncIterator

from sqlalchemy import delete, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.feed_pb2 import FeedEvent
from cardhall.v1.journal_pb2 import ErasuresNote
from cardhall_log import LogUnavailable
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import for_each, overwriting, rows_among
from cardhall_scoring import operations
from cardhall_scoring.accounts.identities import ids_of, refuse_if_linked
from cardhall_scoring.feed.outbox import emit, player_changed
from cardhall_scoring.journals.follower import Follower
from cardhall_scoring.schema import (
    bests,
    entries,
    erasures,
    memos,
    names,
    past_places,
    ratings,
    season_ratings,
)
from cardhall_scoring.store import Store

_ERASURES_IN_A_NOTE = 100


async def erase(
    store: Store, journal: Follower[ErasuresNote], player_id: str, operator_id: str
) -> None:
    """With their linked guests. Raises `LogUnavailable` or `LogFull`."""
    async with store.reading() as connection:
        await refuse_if_linked(connection, player_id)
        ids = await ids_of(connection, player_id)
    # Whatever the clock says, it must be later than their last erasure, or it would not count.
    at = max(now_ms(), *[await _erased_at(store, each) + 1 for each in ids])
    note = ErasuresNote(erasures=[ErasuresNote.Erasure(player_id=each, at_ms=at) for each in ids])
    note.erasures[0].operator_id = operator_id
    await journal.write(note.SerializeToString())
    if await _erased_at(store, player_id) < at:
        raise LogUnavailable("the journal lost the erasure")


async def _erased_at(store: Store, player_id: str) -> int:
    query = select(erasures.c.at).where(erasures.c.player_id == player_id)
    async with store.reading() as connection:
        return await connection.scalar(query) or 0


async def apply(connection: AsyncConnection, notes: list[ErasuresNote]) -> None:
    noted = [each for note in notes for each in note.erasures]
    players = {each.player_id for each in noted}
    stored = await rows_among(connection, select(erasures), erasures.c.player_id, players)
    known = {row["player_id"]: row["at"] for row in stored}
    new: dict[str, int] = {}
    for each in noted:
        if each.at_ms > known.get(each.player_id, 0):
            known[each.player_id] = new[each.player_id] = each.at_ms
            if each.operator_id:
                change = "ErasePlayer", each.player_id, ""
                await operations.add(connection, each.operator_id, *change, at=each.at_ms)
    rows = [{"player_id": player_id, "at": at} for player_id, at in new.items()]
    await for_each(connection, overwriting(connection, erasures, ["at"]), rows)
    for table in (ratings, season_ratings, bests, past_places, names, memos) if new else ():
        await connection.execute(delete(table).where(table.c.player_id.in_(new)))
    if new:
        theirs = entries.c.player_id.in_(new), entries.c.memo.is_not(None)
        await connection.execute(update(entries).where(*theirs).values(memo=None))
    erased = FeedEvent.Change.WHAT_ERASED
    await emit(connection, [player_changed(x, erased, at, at_ms=at) for x, at in new.items()])


async def stored_notes(store: Store) -> AsyncIterator[bytes]:
    """Every erasure that SQL has."""
    query, after = select(erasures).order_by(erasures.c.player_id).limit(_ERASURES_IN_A_NOTE), ""
    while True:
        async with store.reading() as connection:
            rows = (await connection.execute(query.where(erasures.c.player_id > after))).all()
        if not rows:
            return
        noted = (ErasuresNote.Erasure(player_id=row.player_id, at_ms=row.at) for row in rows)
        yield ErasuresNote(erasures=noted).SerializeToString()
        after = rows[-1].player_id
