"""What is known of players: names, ratings, bests and balances."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby, islice
from typing import Any

from sqlalchemy import Row, Select, select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import GetLeaderboardResponse, Player, SoloBest
from cardhall_scoring.accounts.identities import accounts_of
from cardhall_scoring.bests import MERIT, options_key
from cardhall_scoring.ratings import rating_in, ratings_in
from cardhall_scoring.requests import Page, page_token
from cardhall_scoring.schema import balances, bests, names, seasons

MAX_BESTS_SHOWN = 50
MAX_SEASONS_SHOWN = 100
LOWEST_PLACE_SHOWN = 10_000

_BESTS_IN_A_READ = 10 * MAX_BESTS_SHOWN


async def describe(
    connection: AsyncConnection,
    player_ids: Sequence[str],
    with_balance: Collection[str],
    season: str = "",
) -> list[Player]:
    players = {player_id: Player(player_id=player_id) for player_id in player_ids}
    for player_id, name in (await names_of(connection, players)).items():
        players[player_id].display_name = name
    rated = ratings_in(season)
    of = rated.selected_columns
    for row in await connection.execute(rated.where(of.player_id.in_(players))):
        players[row.player_id].ratings.append(rating_in(row._mapping))
    for player in players.values():
        player.ratings.sort(key=lambda rating: rating.game)
    for player_id, latest in (await _latest_bests(connection, set(players))).items():
        players[player_id].solo_bests.extend(map(SoloBest.FromString, latest))

    if with_balance:
        query = select(balances).where(balances.c.player_id.in_(with_balance))
        stored = {row.player_id: row.balance for row in await connection.execute(query)}
        for player_id in with_balance:
            players[player_id].balance = stored.get(player_id, 0)
    return [players[player_id] for player_id in player_ids]


async def names_of(connection: AsyncConnection, player_ids: Collection[str]) -> dict[str, str]:
    """A guest who has been linked goes by the account's name."""
    query = select(names.c.player_id, names.c.display_name)
    found = await connection.execute(query.where(names.c.player_id.in_(player_ids)))
    named = {row.player_id: row.display_name for row in found}
    if linked := await accounts_of(connection, set(player_ids) - named.keys()):
        accounts = await names_of(connection, set(linked.values()))
        named |= {guest: accounts[each] for guest, each in linked.items() if each in accounts}
    return named


async def _latest_bests(connection: AsyncConnection, unread: set[str]) -> dict[str, list[bytes]]:
    """Reads many players at a time, and skips the rest of one who has more than are shown."""
    query = select(bests.c.player_id, bests.c.best).limit(_BESTS_IN_A_READ)
    query = query.order_by(bests.c.player_id.desc(), bests.c.achieved_at.desc())
    latest: dict[str, list[bytes]] = {}
    while unread:
        rows = (await connection.execute(query.where(bests.c.player_id.in_(unread)))).all()
        for player_id, theirs in groupby(rows, key=lambda row: row.player_id):
            latest[player_id] = [row.best for row in islice(theirs, MAX_BESTS_SHOWN)]
        if len(rows) < _BESTS_IN_A_READ:
            break
        last = rows[-1].player_id
        cut_short = {last} if len(latest[last]) < MAX_BESTS_SHOWN else set()
        unread = (unread - latest.keys()) | cut_short
    return latest


async def best_rated(
    connection: AsyncConnection, game: str, season: str, page: Page
) -> GetLeaderboardResponse:
    rated = ratings_in(season)
    of = rated.selected_columns
    query = rated.where(of.game == game).order_by(of.ordinal.desc(), of.player_id)
    response, rows = await _leaders(connection, query, page)
    for leader, row in zip(response.leaders, rows, strict=True):
        leader.rating.CopyFrom(rating_in(row._mapping))
    latest = select(seasons.c.season).where(seasons.c.game == game).limit(MAX_SEASONS_SHOWN)
    latest = latest.order_by(seasons.c.began_at.desc(), seasons.c.season.desc())
    response.seasons.extend(await connection.scalars(latest))
    return response


async def best_alone(
    connection: AsyncConnection, game: str, options: Mapping[str, str], page: Page
) -> GetLeaderboardResponse:
    query = (
        select(bests.c.player_id, bests.c.best)
        .where(bests.c.game == game, bests.c.options == options_key(options))
        .order_by(*(bests.c[name] for name in MERIT), bests.c.achieved_at, bests.c.player_id)
    )
    response, rows = await _leaders(connection, query, page)
    for leader, row in zip(response.leaders, rows, strict=True):
        leader.solo_best.CopyFrom(SoloBest.FromString(row.best))
    return response


async def _leaders(
    connection: AsyncConnection, ranked: Select[*tuple[Any, ...]], page: Page
) -> tuple[GetLeaderboardResponse, Sequence[Row[*tuple[Any, ...]]]]:
    above = min(page.after[0], LOWEST_PLACE_SHOWN) if page.after else 0
    size = min(page.size, LOWEST_PLACE_SHOWN - above)
    rows = (await connection.execute(ranked.offset(above).limit(size + 1))).all()
    named = await names_of(connection, [row.player_id for row in rows])
    response = GetLeaderboardResponse()
    for place, row in enumerate(rows[:size], above + 1):
        response.leaders.add(
            place=place, player_id=row.player_id, display_name=named.get(row.player_id)
        )
    if len(rows) > size and above + size < LOWEST_PLACE_SHOWN:
        response.next_page_token = page_token(above + size)
    return response, rows[:size]
