"""What is known of players: names, ratings, bests and balances."""

from collections.abc import Collection, Sequence
from itertools import groupby, islice

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import Player, SoloBest
from cardhall_scoring.accounts.identities import accounts_of
from cardhall_scoring.ratings import rating_in, ratings_in
from cardhall_scoring.schema import balances, bests, names

MAX_BESTS_SHOWN = 50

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
