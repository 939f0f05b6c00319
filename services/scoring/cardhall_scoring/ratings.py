"""A rating for each player and game, and another for each season that they have played in."""

from collections.abc import Mapping, Sequence
from typing import Any

from openskill.models import BradleyTerryFull, BradleyTerryFullRating
from sqlalchemy import Select, select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.feed_pb2 import FeedEvent
from cardhall.v1.scoring_pb2 import Rating
from cardhall_domain.table import Table
from cardhall_domain.table.standings import side_of
from cardhall_runtime.database.statements import Values, insert_if_new, overwriting, rows_among
from cardhall_scoring.erased import erased_since
from cardhall_scoring.feed.outbox import emit, match_changed
from cardhall_scoring.past_places import note_changes
from cardhall_scoring.places import Place, final_places, is_decided
from cardhall_scoring.schema import ratings, season_ratings, seasons

# Under the package's default model, two who tie for first gain less than the third.
_MODEL = BradleyTerryFull()
_SKILL = ("mu", "sigma", "ordinal", "matches")


def is_rated(table: Table) -> bool:
    terms = table.terms
    sides = {side_of(table.terms, standing.seat) for standing in table.standings}
    is_excluded = terms.unrated or terms.practice or terms.game.cash
    return not is_excluded and len(sides) > 1 and is_decided(table)


def ratings_in(season: str) -> Select[*tuple[Any, ...]]:
    """Those of that season or, with none, of all time."""
    if season:
        return select(season_ratings).where(season_ratings.c.season == season)
    return select(ratings)


def rating_in(row: Mapping[Any, Any]) -> Rating:
    return Rating(game=row["game"], season=row.get("season", ""), **{x: row[x] for x in _SKILL})


async def rate(connection: AsyncConnection, ended: Sequence[Table]) -> None:
    """One who has been erased since a match counts as a newcomer in it, and gains no rating."""
    rated = [table for table in ended if is_rated(table)]
    erased = await erased_since(connection, rated) if rated else {}
    boards: dict[tuple[str, str], list[Table]] = {}
    for table in rated:
        for season in {"", table.terms.season}:
            boards.setdefault((table.terms.game.name, season), []).append(table)
    events: list[FeedEvent] = []
    for (game, season), matches in sorted(boards.items()):
        if season:
            begun = {"game": game, "season": season, "began_at": matches[0].at}
            await connection.execute(insert_if_new(connection, seasons), begun)
        events += await _rate_on_board(connection, game, season, matches, erased)
    await emit(connection, events)


async def _rate_on_board(
    connection: AsyncConnection,
    game: str,
    season: str,
    matches: Sequence[Table],
    erased: Mapping[str, set[str]],
) -> list[FeedEvent]:
    players = sorted(
        {
            each.player
            for table in matches
            for each in table.standings
            if each.player not in erased[table.terms.table_id]
        }
    )
    if not players:
        return []
    stored = season_ratings if season else ratings
    board = {"game": game, "season": season} if season else {"game": game}
    rows = {player: _row(player, board, _MODEL.rating(), 0) for player in players}
    # A newcomer has no row to lock, and another stream may be rating them too.
    await connection.execute(insert_if_new(connection, stored), list(rows.values()))
    query = select(stored).filter_by(**board).order_by(stored.c.player_id).with_for_update()
    for row in await rows_among(connection, query, stored.c.player_id, players):
        rows[row["player_id"]] = dict(row)
    await note_changes(
        connection, stored, ((x, x if x["matches"] else None) for x in rows.values())
    )
    events, unknown = [], _row("", board, _MODEL.rating(), 0)
    for table in matches:
        forgotten = erased[table.terms.table_id]
        before = {
            each.seat: unknown if each.player in forgotten else rows[each.player]
            for each in table.standings
        }
        for seat, rating in _after(table, before).items():
            if (player := table.seats[seat].player) not in forgotten:
                rows[player] = _row(player, board, rating, before[seat]["matches"] + 1)
                events.append(_event(table, seat, season, rows[player]))
    await connection.execute(overwriting(connection, stored, _SKILL), list(rows.values()))
    return events


def _event(table: Table, seat: int, season: str, row: Values) -> FeedEvent:
    what, table_id = FeedEvent.Change.WHAT_RATING, table.terms.table_id
    event = match_changed(row["player_id"], what, table_id, table.at, seat, season)
    event.change.rating.CopyFrom(rating_in(row))
    return event


def _after(table: Table, before: dict[int, Values]) -> dict[int, BradleyTerryFullRating]:
    places = final_places(table)
    sides: dict[int, list[int]] = {}
    for seat in places:
        sides.setdefault(side_of(table.terms, seat), []).append(seat)

    def rated(by_side: dict[int, Place]) -> dict[int, BradleyTerryFullRating]:
        teams = [
            [_MODEL.rating(before[seat]["mu"], before[seat]["sigma"]) for seat in seats]
            for seats in sides.values()
        ]
        ranks = [float(sum(x < by_side[side] for x in by_side.values())) for side in sides]
        outcome = zip(sides.values(), _MODEL.rate(teams, ranks=ranks), strict=True)
        return {seat: new for seats, team in outcome for seat, new in zip(seats, team, strict=True)}

    by_side = {side: min(places[seat] for seat in seats) for side, seats in sides.items()}
    after = rated(by_side)
    for seat, place in places.items():
        side = side_of(table.terms, seat)
        if place != by_side[side]:  # A leaver is rated as if their whole side had left.
            after[seat] = rated(by_side | {side: place})[seat]
    return after


def _row(player_id: str, board: Values, rating: BradleyTerryFullRating, matches: int) -> Values:
    skill = rating.mu, rating.sigma, rating.ordinal(), matches
    return {"player_id": player_id, **board, **dict(zip(_SKILL, skill, strict=True))}
