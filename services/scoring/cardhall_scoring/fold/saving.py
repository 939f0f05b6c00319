"""The transaction that stores many tables' changes and moves a stream's cursor."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, bindparam, func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import TableResult
from cardhall_log import Mark
from cardhall_runtime.database.statements import Values, for_each, overwriting, rows_among, upsert
from cardhall_scoring.accounts.identities import as_accounts
from cardhall_scoring.bests import keep_bests
from cardhall_scoring.feed import tables as table_events
from cardhall_scoring.feed.outbox import emit
from cardhall_scoring.fold.effects import Effect, worth_of_holds
from cardhall_scoring.fold.settling import settle
from cardhall_scoring.fold.table import Changes, Progress
from cardhall_scoring.ratings import rate
from cardhall_scoring.schema import chunks, cursors, rounds, sittings, tables
from cardhall_scoring.signing_keys import keep_signing_keys
from cardhall_scoring.tallies import save_tallies

_PROGRESS = ("anchor", "archived", "frozen_reason")
_RESULT = ("believed", "result", "worth", "ended")

_READ_PROGRESS = select(tables.c.table_id, *(tables.c[name] for name in Progress._fields))
_DEPART = update(sittings).where(
    sittings.c.table_id == bindparam("from_table"),
    sittings.c.seat == bindparam("from_seat"),
    sittings.c.record <= bindparam("by_record"),
    sittings.c.left_at.is_(None),
)
_OLDEST_ANCHOR = (
    select(tables.c.anchor)
    .where(tables.c.stream == bindparam("of_stream"), tables.c.anchor.is_not(None))
    .where(tables.c.resolved_at.is_(None))
    .order_by(tables.c.anchor)
    .limit(1)
    .scalar_subquery()
)
_THIS_CURSOR = cursors.c.stream == bindparam("of_stream")
_COMPARE_AND_SET = (
    update(cursors)
    .where(_THIS_CURSOR, cursors.c.revision == bindparam("expected"))
    .values(revision=cursors.c.revision + 1)
    .returning(cursors.c.revision)
)
_LIMIT = bindparam("limit", type_=cursors.c.sequence.type)
_ADVANCE = {
    dialect: update(cursors)
    .where(_THIS_CURSOR)
    .values(
        sequence=least(func.coalesce(_OLDEST_ANCHOR, _LIMIT), _LIMIT),
        unread=_LIMIT,
        last_sequence=bindparam("marked"),
        last_hash=bindparam("hash"),
    )
    .returning(cursors.c.sequence)
    for dialect, least in (("sqlite", func.min), ("postgresql", func.least))
}
_ADD_CHUNK, _ADD_ROUND, _ADD_SITTING = map(insert, (chunks, rounds, sittings))


class Cursor(NamedTuple):
    stream: int
    sequence: int
    revision: int
    identity: str = ""
    unread: int = 1
    mark: Mark | None = None


def _cursor_in(row: Row[*tuple[Any, ...]]) -> Cursor:
    mark = Mark(row.last_sequence, row.last_hash) if row.last_hash else None
    unread = max(row.sequence, row.unread)
    return Cursor(row.stream, row.sequence, row.revision, row.identity, unread, mark)


class Overtaken(Exception):
    """The cursor is not as this process left it, so what it remembers may be out of date."""


async def claim(connection: AsyncConnection, stream: int, identity: str) -> Cursor:
    """Take a stream's cursor, so that whoever had it can save nothing more.

    A cursor that has never saved anything takes the identity given. Any other keeps its own.
    """
    statement = (
        upsert(connection, cursors)
        .values(stream=stream, sequence=1, revision=1, identity=identity)
        .on_conflict_do_update(
            index_elements=cursors.primary_key, set_={"revision": cursors.c.revision + 1}
        )
    )
    cursor = _cursor_in((await connection.execute(statement.returning(cursors))).one())
    if cursor.identity != identity and cursor.sequence == 1:
        known = select(tables.c.table_id).where(tables.c.stream == stream).limit(1)
        if await connection.scalar(known) is None:
            return await rewind(connection, cursor, identity)
    return cursor


async def rewind(
    connection: AsyncConnection, cursor: Cursor, identity: str, unread: int = 1
) -> Cursor:
    """Have a claimed cursor read on from an earlier place. No table may have an anchor past it."""
    sequence = min(cursor.sequence, unread)
    back = update(cursors).where(_THIS_CURSOR).values(last_sequence=None, last_hash=None)
    place = {"sequence": sequence, "unread": unread, "identity": identity}
    await connection.execute(back.values(place), {"of_stream": cursor.stream})
    return Cursor(cursor.stream, sequence, cursor.revision, identity, unread)


async def all_cursors(connection: AsyncConnection) -> list[Cursor]:
    return [*map(_cursor_in, await connection.execute(select(cursors).order_by(cursors.c.stream)))]


async def anchors_of(connection: AsyncConnection, cursor: Cursor) -> dict[str, int]:
    """The open tables that a fold must take up before it reads on from `unread`."""
    query = select(tables.c.table_id, tables.c.anchor).where(
        tables.c.stream == cursor.stream,
        tables.c.anchor < cursor.unread,
        tables.c.frozen_reason.is_(None),
    )
    return {row.table_id: row.anchor for row in await connection.execute(query)}


async def revision_of(connection: AsyncConnection, stream: int) -> int | None:
    query = select(cursors.c.revision).where(_THIS_CURSOR)
    revision: int | None = await connection.scalar(query, {"of_stream": stream})
    return revision


async def progress_of(connection: AsyncConnection, ids: Collection[str]) -> dict[str, Progress]:
    found = await rows_among(connection, _READ_PROGRESS, tables.c.table_id, ids)
    return {row["table_id"]: Progress(*(row[name] for name in Progress._fields)) for row in found}


async def save(
    connection: AsyncConnection, cursor: Cursor, batch: Sequence[Changes]
) -> tuple[Cursor, dict[str, str]]:
    """The cursor afterwards, and why the ledger froze any tables. Raises `Overtaken`."""
    compared = {"of_stream": cursor.stream, "expected": cursor.revision}
    revision = await connection.scalar(_COMPARE_AND_SET, compared)
    if revision is None:
        raise Overtaken
    accepted, rejected = await settle(connection, batch)
    await for_each(connection, _ADD_CHUNK, [row for each in batch for row in each.chunks])
    await write_history(connection, accepted)
    await keep_signing_keys(connection, [each for changes in batch for each in changes.effects])
    ended = await as_accounts(connection, [x.table for x in accepted if x.table.ending])
    await rate(connection, ended)
    await keep_bests(connection, ended)
    await _tell_the_feed(connection, batch, accepted, rejected)
    await _write_tables(connection, cursor.stream, batch, accepted, rejected)
    return cursor._replace(revision=revision), rejected


async def advance(
    connection: AsyncConnection, cursor: Cursor, unread: int, mark: Mark | None
) -> Cursor:
    """After `save`, move the cursor up to `unread`, but past no unended table's anchor."""
    marked, digest = mark or (None, None)
    place = {"of_stream": cursor.stream, "limit": unread, "marked": marked, "hash": digest}
    moved = await connection.execute(_ADVANCE[connection.dialect.name], place)
    return cursor._replace(sequence=moved.scalar_one(), unread=unread, mark=mark)


async def write_history(connection: AsyncConnection, effects: Sequence[Effect]) -> None:
    await for_each(connection, _ADD_ROUND, [row for each in effects for row in each.rounds])
    await for_each(connection, _ADD_SITTING, [row for each in effects for row in each.arrivals])
    await for_each(connection, _DEPART, [row for each in effects for row in each.departures])
    await save_tallies(connection, (row for each in effects for row in each.rounds))


def result_columns(effect: Effect) -> Values:
    return {
        "believed": effect.record,
        "result": effect.result,
        "worth": worth_of_holds(effect.table),
        "ended": effect.table.ending is not None,
    }


async def _tell_the_feed(
    connection: AsyncConnection,
    batch: Sequence[Changes],
    accepted: Sequence[Effect],
    rejected: Collection[str],
) -> None:
    events = [event for effect in accepted for event in table_events.events_of(effect)]
    frozen = [x.table_id for x in batch if x.frozen_reason is not None or x.table_id in rejected]
    before = await progress_of(connection, frozen)
    newly = (x for x in frozen if before.get(x, Progress()).frozen_reason is None)
    await emit(connection, [*events, *map(table_events.frozen, newly)])


async def _write_tables(
    connection: AsyncConnection,
    stream: int,
    batch: Sequence[Changes],
    accepted: Sequence[Effect],
    rejected: dict[str, str],
) -> None:
    latest = {effect.table.terms.table_id: effect for effect in accepted}
    with_result: list[Values] = []
    without: list[Values] = []
    for changes in batch:
        row = {
            "table_id": changes.table_id,
            "stream": stream,
            "anchor": changes.anchor,
            "archived": changes.archived,
            "frozen_reason": rejected.get(changes.table_id, changes.frozen_reason),
        }
        if effect := latest.get(changes.table_id):
            with_result.append(row | result_columns(effect))
        else:
            without.append(row | _blank_result(changes))
    if with_result:
        await connection.execute(overwriting(connection, tables, _PROGRESS + _RESULT), with_result)
    if without:
        await connection.execute(overwriting(connection, tables, _PROGRESS), without)


def _blank_result(changes: Changes) -> Values:
    """Stored only for a table that is frozen at its opening, whose players will want to know."""
    blank = TableResult(table_id=changes.table_id).SerializeToString()
    result = changes.effects[0].result if changes.effects else blank
    return {"believed": 0, "result": result, "worth": {}, "ended": False}
