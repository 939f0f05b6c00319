"""A player's best match alone, for each game and set of options."""

import json
from collections.abc import Mapping, Sequence

from sqlalchemy import func, select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.feed_pb2 import FeedEvent
from cardhall.v1.scoring_pb2 import SoloBest
from cardhall_domain.table import Ending, Table
from cardhall_runtime.database.statements import Values, rows_among, upsert
from cardhall_scoring.erased import erased_since
from cardhall_scoring.feed.outbox import emit, match_changed
from cardhall_scoring.past_places import note_changes
from cardhall_scoring.schema import bests, rounds
from cardhall_wire import values

MERIT = ("demerit", "moves", "duration_ms")

_EFFORT = select(
    rounds.c.table_id,
    func.sum(rounds.c.moves).label("moves"),
    func.sum(rounds.c.ended_at - rounds.c.started_at).label("duration_ms"),
).group_by(rounds.c.table_id)


def options_key(options: Mapping[str, str]) -> str:
    return json.dumps(dict(options), sort_keys=True)


async def keep_bests(connection: AsyncConnection, ended: Sequence[Table]) -> None:
    """The tables' rounds must be stored already."""
    counted = list(filter(_counts, ended))
    erased = await erased_since(connection, counted) if counted else {}
    solo = {table.terms.table_id: table for table in counted if not erased[table.terms.table_id]}
    if not solo:
        return
    rows = [
        _row(solo[effort["table_id"]], int(effort["moves"]), int(effort["duration_ms"]))
        for effort in await rows_among(connection, _EFFORT, rounds.c.table_id, solo)
    ]
    rows.sort(key=lambda row: (row["player_id"], row["game"], row["options"], row["achieved_at"]))
    new = upsert(connection, bests)
    is_better = tuple_(*(new.excluded[x] for x in MERIT)) < tuple_(*(bests.c[x] for x in MERIT))
    changes = {name: new.excluded[name] for name in (*MERIT, "achieved_at", "best")}
    keep = new.on_conflict_do_update(
        index_elements=bests.primary_key, set_=changes, where=is_better
    )
    for row in rows:
        held = select(bests).where(*(column == row[column.name] for column in bests.primary_key))
        before = (await connection.execute(held)).mappings().first()
        if (await connection.execute(keep, row)).rowcount:
            await note_changes(connection, bests, [(row, before)])
            await emit(connection, [_event(row)])


def _event(row: Values) -> FeedEvent:
    best, what = SoloBest.FromString(row["best"]), FeedEvent.Change.WHAT_SOLO_BEST
    event = match_changed(row["player_id"], what, best.table_id, row["achieved_at"])
    event.change.solo_best.CopyFrom(best)
    return event


async def best_is_wrong(connection: AsyncConnection, table: Table, played: list[Values]) -> bool:
    """Whether a stored best names this table, and is not what the table and its rounds give."""
    if not _counts(table):
        return False
    duration_ms = sum(each["ended_at"] - each["started_at"] for each in played)
    due = _row(table, sum(each["moves"] for each in played), duration_ms)
    query = select(bests).where(*(column == due[column.name] for column in bests.primary_key))
    stored = (await connection.execute(query)).mappings().first()
    if (
        stored is None
        or (best := SoloBest.FromString(stored["best"])).table_id != table.terms.table_id
    ):
        return False
    return best != SoloBest.FromString(due["best"]) or any(stored[x] != due[x] for x in MERIT)


def _counts(table: Table) -> bool:
    terms = table.terms
    return terms.seats == 1 and not terms.practice and table.ending is Ending.COMPLETED


def _row(table: Table, moves: int, duration_ms: int) -> Values:
    terms, (seat,) = table.terms, table.seats
    best = SoloBest(
        game=terms.game.name,
        options=terms.options,
        table_id=terms.table_id,
        points=seat.score,
        moves=moves,
        facts=map(values.fact_to_proto, table.last_result.facts if table.last_result else ()),
    )
    best.duration.FromMilliseconds(duration_ms)
    best.achieved_at.FromMilliseconds(table.at)
    return {
        "player_id": seat.player,
        "game": best.game,
        "options": options_key(terms.options),
        "demerit": seat.score if terms.game.lowest_wins else -seat.score,
        "moves": moves,
        "duration_ms": duration_ms,
        "achieved_at": table.at,
        "best": best.SerializeToString(),
    }
