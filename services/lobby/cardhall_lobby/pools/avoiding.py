"""Whom each player will not be matched with."""

from collections.abc import Sequence

import sqlalchemy as sql
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_lobby.pools.matching import Avoided
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import KEYS, Store
from cardhall_runtime.database.statements import upsert
from cardhall_runtime.refusals import bad_request, not_now

MAX_AVOIDED = 100

_list = schema.avoided.c
_LISTS = sql.select(schema.avoided).where(_list.id.in_(KEYS))


async def avoided_by(connection: AsyncConnection, players: Sequence[str]) -> Avoided:
    rows = await connection.execute(_LISTS, {"keys": players})
    return {row.id: frozenset(row.player_ids) for row in rows}


async def list_avoided(store: Store, player_id: str) -> list[str]:
    return [other for row in await store.rows(_LISTS, keys=[player_id]) for other in row.player_ids]


async def avoid(store: Store, player_id: str, other: str, *, undo: bool) -> None:
    if other == player_id:
        raise bad_request("You cannot avoid yourself.")
    own = _list.id == player_id
    async with store.writing() as connection:
        # An update that changes nothing still locks the row, and returns it.
        lock = upsert(connection, schema.avoided).values(id=player_id, player_ids=[])
        lock = lock.on_conflict_do_update(index_elements=[_list.id], set_={"id": player_id})
        before = (await connection.execute(lock.returning(_list.player_ids))).scalar_one()
        after = [x for x in before if x != other] if undo else [*dict.fromkeys([*before, other])]
        if len(after) > MAX_AVOIDED:
            sentence = f"You avoid {MAX_AVOIDED} players already. Take one off your list first."
            raise not_now("TOO_MANY_AVOIDED", sentence)
        change = schema.avoided.update().values(player_ids=after)
        await connection.execute((change if after else schema.avoided.delete()).where(own))
