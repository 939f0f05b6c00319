"""Whom each player will not be matched with."""

from collections.abc import Sequence

import sqlalchemy as sql
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_lobby.pools.matching import Avoided
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import KEYS, Store
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import insert_if_new, upsert
from cardhall_runtime.refusals import bad_request, not_now

MAX_AVOIDED = 100

_list = schema.avoided.c
_LISTS = sql.select(schema.avoided).where(_list.id.in_(KEYS))
_LINKS = sql.select(schema.links).where(schema.links.c.player_id.in_(KEYS))


async def avoided_by(connection: AsyncConnection, players: Sequence[str]) -> Avoided:
    """Among these players. Whoever avoids a guest avoids the account that has taken them in."""
    rows = (await connection.execute(_LISTS, {"keys": players})).all()
    links = await connection.execute(_LINKS, {"keys": players}) if rows else ()
    accounts = {link.guest_id: link.player_id for link in links}
    return {row.id: frozenset(accounts.get(x, x) for x in row.named_at) for row in rows}


async def list_avoided(store: Store, player_id: str) -> list[str]:
    return [other for row in await store.rows(_LISTS, keys=[player_id]) for other in row.named_at]


async def avoid(store: Store, player_id: str, other: str, *, undo: bool) -> None:
    if other == player_id:
        raise bad_request("You cannot avoid yourself.")
    async with store.writing() as connection:
        named_at = await _lock(connection, player_id)
        if undo:
            named_at.pop(other, None)
        elif other in named_at or len(named_at) < MAX_AVOIDED:
            named_at[other] = now_ms()
        else:
            sentence = (
                f"You can avoid {MAX_AVOIDED} players at most. Take some off your list first."
            )
            raise not_now("TOO_MANY_AVOIDED", sentence)
        await _save(connection, player_id, named_at)


async def link(connection: AsyncConnection, guest_id: str, player_id: str) -> None:
    """The account gets the guest's whole list, even if that takes it over the limit."""
    made = {"guest_id": guest_id, "player_id": player_id}
    await connection.execute(insert_if_new(connection, schema.links), made)
    both = await _lock(connection, guest_id) | await _lock(connection, player_id)
    others = {other: at for other, at in both.items() if other not in (guest_id, player_id)}
    await _save(connection, guest_id, {})
    await _save(connection, player_id, others)


async def erase(connection: AsyncConnection, player_id: str, erased_at: int) -> None:
    """An erasure may be heard of late or twice, so whoever was named after it stays."""
    named_at = await _lock(connection, player_id)
    await _save(connection, player_id, {x: at for x, at in named_at.items() if at > erased_at})


async def _lock(connection: AsyncConnection, player_id: str) -> dict[str, int]:
    # An update that changes nothing still locks the row, and returns it.
    lock = upsert(connection, schema.avoided).values(id=player_id, named_at={})
    lock = lock.on_conflict_do_update(index_elements=[_list.id], set_={"id": player_id})
    return dict((await connection.execute(lock.returning(_list.named_at))).scalar_one())


async def _save(connection: AsyncConnection, player_id: str, named_at: dict[str, int]) -> None:
    change = schema.avoided.update().values(named_at=named_at)
    own = _list.id == player_id
    await connection.execute((change if named_at else schema.avoided.delete()).where(own))
