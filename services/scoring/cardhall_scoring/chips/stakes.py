"""Chips before a table has them: held, bound, released or expired."""

from collections.abc import Sequence

import grpc
from sqlalchemy import insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import insert_if_new
from cardhall_runtime.refusals import not_now
from cardhall_scoring.chips.entries import HOLD, PLAYER, Kind, Step, entry_event
from cardhall_scoring.chips.ledger import Ledger, State, balance_of, take
from cardhall_scoring.feed.outbox import emit
from cardhall_scoring.schema import entries, holds, tables
from cardhall_scoring.store import Store

SWEEP_LIMIT = 1_000


async def hold(
    connection: AsyncConnection, hold_id: str, player_id: str, amount: int, ttl_ms: int
) -> int:
    """The player's balance afterwards."""
    now = now_ms()
    if not await _add_hold(connection, hold_id, player_id, amount, State.HELD, now + ttl_ms):
        await _renew(connection, hold_id, player_id, amount, now + ttl_ms)
        return await balance_of(connection, player_id)
    balance = await take(connection, player_id, amount, "The stake is")
    entry = {
        "at": now,
        "kind": Kind.HOLD,
        "debit": PLAYER + player_id,
        "credit": HOLD + hold_id,
        "amount": amount,
        "player_id": player_id,
        "hold_id": hold_id,
    }
    await connection.execute(insert(entries), entry)
    await emit(connection, [entry_event(entry, Step.HELD)])
    return balance


async def _add_hold(
    connection: AsyncConnection,
    hold_id: str,
    player_id: str,
    amount: int,
    state: State,
    due_at: int,
) -> bool:
    once = insert_if_new(connection, holds).returning(holds.c.hold_id)
    row = {"hold_id": hold_id, "player_id": player_id, "amount": amount, "state": state}
    return await connection.scalar(once, {**row, "due_at": due_at}) is not None


async def _renew(
    connection: AsyncConnection, hold_id: str, player_id: str, amount: int, due_at: int
) -> None:
    known = (await Ledger.lock(connection, [hold_id])).holds[hold_id]
    if known.player_id and (known.player_id, known.amount) != (player_id, amount):
        sentence = "That hold_id is in use for another player or amount."
        raise HallError(grpc.StatusCode.ALREADY_EXISTS, "HOLD_ID_REUSED", sentence)
    if known.state in (State.SETTLED, State.RELEASED):
        raise not_now("HOLD_CLOSED", "That stake has been given back or settled. Join again.")
    if known.state == State.HELD:
        await connection.execute(
            update(holds).where(holds.c.hold_id == hold_id).values(due_at=due_at)
        )


async def bind(connection: AsyncConnection, table_id: str, hold_ids: Sequence[str]) -> list[str]:
    """The holds that are no longer good. If there are none, all are bound."""
    now, locked = now_ms(), (await Ledger.lock(connection, hold_ids)).holds.values()
    free = {each.hold_id for each in locked if each.state == State.HELD and each.due_at > now}
    ours = {each.hold_id for each in locked if each.table_id == table_id}
    ours -= {each.hold_id for each in locked if each.state == State.RELEASED}
    query = select(tables.c.ended, tables.c.frozen_reason).where(tables.c.table_id == table_id)
    ended, frozen_reason = (await connection.execute(query)).first() or (False, None)
    if ended or (frozen_reason and free):
        raise not_now("TABLE_ENDED", "That table takes no more stakes.")
    bad = [hold_id for hold_id in dict.fromkeys(hold_ids) if hold_id not in free | ours]
    if free and not bad:
        await connection.execute(
            update(holds)
            .where(holds.c.hold_id.in_(free))
            .values(state=State.BOUND, table_id=table_id, due_at=now)
        )
    return bad


async def release(connection: AsyncConnection, hold_id: str) -> None:
    if await _add_hold(connection, hold_id, "", 0, State.RELEASED, now_ms()):
        return
    ledger = await Ledger.lock(connection, [hold_id])
    known = ledger.holds[hold_id]
    if known.state in (State.BOUND, State.SEATED):
        raise not_now("HOLD_BOUND", "That stake is bound to a table, which will settle it.")
    if known.state == State.HELD:
        ledger.give_back(known, State.RELEASED)
        await ledger.write()


async def sweep(store: Store) -> int:
    """Give back some expired holds, and any that was bound in the instant that its table ended."""
    now = now_ms()
    expired = select(holds.c.hold_id).where(holds.c.state == State.HELD, holds.c.due_at <= now)
    stranded = (
        select(holds.c.hold_id)
        .join(tables, tables.c.table_id == holds.c.table_id)
        .where(holds.c.state == State.BOUND, tables.c.ended, tables.c.frozen_reason.is_(None))
    )
    async with store.reading() as connection:
        late = set(await connection.scalars(stranded.limit(SWEEP_LIMIT)))
        found = late.union(await connection.scalars(expired.limit(SWEEP_LIMIT)))
    if found:
        async with store.writing() as connection:
            ledger = await Ledger.lock(connection, found)
            for each in ledger.holds.values():
                if each.state == State.HELD and each.due_at <= now:
                    ledger.give_back(each, State.RELEASED)
                elif each.state == State.BOUND and each.hold_id in late:
                    ledger.give_back(each, State.SETTLED)
            await ledger.write()
    return len(found)
