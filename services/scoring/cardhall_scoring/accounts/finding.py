"""Finding players by id or by name."""

from sqlalchemy import Column, select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.accounts_pb2 import Candidate, FindPlayersResponse
from cardhall.v1.scoring_pb2 import TableResult
from cardhall_scoring.accounts.identities import accounts_of
from cardhall_scoring.accounts.likeness import plain, skeleton
from cardhall_scoring.accounts.names import TAG_SIGN
from cardhall_scoring.accounts.standing import is_known
from cardhall_scoring.players import names_of
from cardhall_scoring.schema import names, sittings, tables

MAX_COMPARED = 200
"""Of each fit. Among more who share a name, the one who played last may be missed."""

_IDS_IN_A_QUERY = 50
_AFTER_ALL_TEXT = b"\xff"


async def find(connection: AsyncConnection, query: str, limit: int) -> FindPlayersResponse:
    fits: dict[str, Candidate.Fit.ValueType] = {}
    if await is_known(connection, query):
        fits[(await accounts_of(connection, [query])).get(query, query)] = Candidate.FIT_ID
    typed, looks = plain(query).encode(), skeleton(query).encode()
    for fit, column, key in (
        (Candidate.FIT_NAME, names.c.plain, typed),
        (Candidate.FIT_LOOK_ALIKE, names.c.skeleton, looks),
    ):
        tag = key + TAG_SIGN.encode()
        for low, high in ((key, key), (tag, tag + _AFTER_ALL_TEXT)) if key else ():
            for player_id in await _between(connection, column, low, high):
                fits.setdefault(player_id, fit)
    if typed and len(fits) <= limit:
        for player_id in await _between(connection, names.c.plain, typed, typed + _AFTER_ALL_TEXT):
            fits.setdefault(player_id, Candidate.FIT_START)

    last_sat = await _last_sat(connection, list(fits))
    best = sorted(fits, key=lambda each: (fits[each], -last_sat.get(each, 0), each))[:limit]
    named = await names_of(connection, best)
    response = FindPlayersResponse(more=len(fits) > limit)
    for player_id in best:
        found = response.candidates.add(
            player_id=player_id, display_name=named.get(player_id), fit=fits[player_id]
        )
        if player_id in last_sat:
            found.last_sat_at.FromMilliseconds(last_sat[player_id])
            found.last_game = await _game_at(connection, player_id, last_sat[player_id])
    return response


async def _between(
    connection: AsyncConnection, column: Column[bytes], low: bytes, high: bytes
) -> list[str]:
    query = select(names.c.player_id).where(column.between(low, high)).order_by(column)
    return list(await connection.scalars(query.limit(MAX_COMPARED)))


async def _last_sat(connection: AsyncConnection, player_ids: list[str]) -> dict[str, int]:
    """A column for each, so that each is one step into an index, however much they have played."""
    latest = select(sittings.c.sat_at).order_by(sittings.c.sat_at.desc()).limit(1)
    found: dict[str, int | None] = {}
    for start in range(0, len(player_ids), _IDS_IN_A_QUERY):
        some = player_ids[start : start + _IDS_IN_A_QUERY]
        columns = (latest.where(sittings.c.player_id == each).scalar_subquery() for each in some)
        found.update(zip(some, (await connection.execute(select(*columns))).one(), strict=True))
    return {player_id: at for player_id, at in found.items() if at is not None}


async def _game_at(connection: AsyncConnection, player_id: str, sat_at: int) -> str:
    query = select(tables.c.result).join(sittings, sittings.c.table_id == tables.c.table_id)
    query = query.where(sittings.c.player_id == player_id, sittings.c.sat_at == sat_at)
    return TableResult.FromString(await connection.scalar(query.limit(1)) or b"").terms.game
