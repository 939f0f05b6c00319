"""Leaderboards. A page after the first shows the board as it stood when the first was read."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, Table, and_, exists, or_, select, tuple_, union
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import GetLeaderboardResponse, SoloBest
from cardhall_runtime.clock import now_ms
from cardhall_runtime.refusals import bad_request
from cardhall_scoring.bests import MERIT, options_key
from cardhall_scoring.past_places import (
    KEPT_MS,
    RANK,
    Rank,
    Stored,
    board_of,
    latest_change,
    rank_of,
)
from cardhall_scoring.players import names_of
from cardhall_scoring.ratings import rating_in
from cardhall_scoring.requests import Page, page_token
from cardhall_scoring.schema import bests, past_places, ratings, season_ratings, seasons

LOWEST_PLACE_SHOWN = 10_000
MAX_SEASONS_SHOWN = 100
PAGE_KEY = (int, int, int, int, str, str, int, int, int)

# The same results in another order can give ratings that differ in their last bits.
_DECIMALS_COMPARED = 9


class _Line(NamedTuple):
    player_id: str
    rank: Rank
    row: Stored


class _Reader(NamedTuple):
    """How far somebody has read, and of which moment."""

    as_of: int
    began_at: int
    seen: int = 0
    place: int = 0
    last: _Line | None = None

    def token(self) -> str:
        assert self.last is not None
        first, *rest = self.last.rank
        return page_token(*self[:4], self.last.player_id, repr(first), *map(int, rest))


async def best_rated(
    connection: AsyncConnection, game: str, season: str, page: Page
) -> GetLeaderboardResponse:
    table, board = (season_ratings, {"season": season}) if season else (ratings, {})
    response = await _page(connection, table, board | {"game": game}, page)
    latest = select(seasons.c.season).where(seasons.c.game == game).limit(MAX_SEASONS_SHOWN)
    latest = latest.order_by(seasons.c.began_at.desc(), seasons.c.season.desc())
    response.seasons.extend(await connection.scalars(latest))
    return response


async def best_alone(
    connection: AsyncConnection, game: str, options: Mapping[str, str], page: Page
) -> GetLeaderboardResponse:
    return await _page(connection, bests, {"game": game, "options": options_key(options)}, page)


async def _page(
    connection: AsyncConnection, table: Table, board: dict[str, str], page: Page
) -> GetLeaderboardResponse:
    reader = await _reader(connection, page)
    size = min(page.size, LOWEST_PLACE_SHOWN - reader.seen)
    lines = await _lines(connection, table, board, reader, size + 1)
    named = await names_of(connection, [line.player_id for line in lines])
    response = GetLeaderboardResponse()
    for line in lines[:size]:
        is_tied = reader.last is not None and _merit(reader.last.rank) == _merit(line.rank)
        count = reader.seen + 1
        reader = reader._replace(seen=count, place=reader.place if is_tied else count, last=line)
        leader = response.leaders.add(
            place=reader.place, player_id=line.player_id, display_name=named.get(line.player_id)
        )
        if table is bests:
            leader.solo_best.CopyFrom(SoloBest.FromString(line.row["best"]))
        else:
            leader.rating.CopyFrom(rating_in(line.row))
    if len(lines) > size and reader.seen < LOWEST_PLACE_SHOWN:
        response.next_page_token = reader.token()
    return response


async def _reader(connection: AsyncConnection, page: Page) -> _Reader:
    now = _Reader(await latest_change(connection), now_ms())
    if not page.after:
        return now
    as_of, began_at, count, place, player_id, first, *rest = page.after
    try:
        if not (
            math.isfinite(rank := float(first))
            and abs(rank) < 2**62
            and place <= count <= LOWEST_PLACE_SHOWN
        ):
            raise ValueError(first)
    except ValueError:
        raise bad_request("page_token is not one that this call gave.") from None
    last = _Line(player_id, (rank, rest[0], rest[1], rest[2]), {})
    if began_at < now.began_at - KEPT_MS:  # That moment is forgotten, so it goes on from now.
        as_of, began_at = now[:2]
    return _Reader(as_of, began_at, count, place, last)


async def _lines(
    connection: AsyncConnection, table: Table, board: dict[str, str], reader: _Reader, limit: int
) -> list[_Line]:
    """The rows that have not changed since the reader's moment, with the others as they were."""
    query = select(table).filter_by(**board).order_by(*_order(table), table.c.player_id)
    name, past = board_of(table, board), past_places.c
    if reader.last:
        changed = exists().where(
            past.board == name, past.player_id == table.c.player_id, past.id > reader.as_of
        )
        query = query.where(_after(table, reader.last), ~changed)
    rows = (await connection.execute(query.limit(limit))).mappings()
    lines = [_Line(row["player_id"], rank_of(table, row), row) for row in rows]
    if reader.last is None:
        return lines

    key, earlier = [*(past[x] for x in RANK), past.player_id], past_places.alias().c
    is_first_since = ~exists().where(
        earlier.board == name,
        earlier.player_id == past.player_id,
        earlier.id > reader.as_of,
        earlier.id < past.id,
    )
    were = select(past_places).where(past.board == name, past.id > reader.as_of, is_first_since)
    were = were.where(tuple_(*key) > (*reader.last.rank, reader.last.player_id))
    if len(lines) == limit:
        were = were.where(tuple_(*key) < (*lines[-1].rank, lines[-1].player_id))
    found = (await connection.execute(were.order_by(*key).limit(limit))).all()
    if not found:
        return lines
    # Ties go by the database's order of ids, which need not be Python's.
    ids = union(
        select(past.player_id).where(past.id.in_([row.id for row in found])),
        select(table.c.player_id)
        .filter_by(**board)
        .where(table.c.player_id.in_([line.player_id for line in lines])),
    )
    in_order = list(await connection.scalars(ids.order_by("player_id")))
    lines += (
        _Line(x.player_id, (x.rank_1, x.rank_2, x.rank_3, x.rank_4), x.rating or {"best": x.best})
        for x in found
    )
    return sorted(lines, key=lambda line: (line.rank, in_order.index(line.player_id)))[:limit]


def _order(table: Table) -> list[ColumnElement[int]]:
    if table is bests:
        return [bests.c[name] for name in (*MERIT, "achieved_at")]
    return [table.c.ordinal.desc()]


def _after(table: Table, last: _Line) -> ColumnElement[bool]:
    first, *rest = last.rank
    if table is bests:
        return tuple_(*_order(table), table.c.player_id) > (int(first), *rest, last.player_id)
    ordinal = table.c.ordinal
    return and_(ordinal <= -first, or_(ordinal < -first, table.c.player_id > last.player_id))


def _merit(rank: Rank) -> tuple[float, int, int]:
    return round(rank[0], _DECIMALS_COMPARED), rank[1], rank[2]
