"""An operator's settlement of stakes that the log will not settle."""

from sqlalchemy import select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import ResolveSettlementResponse
from cardhall_log import TableLog
from cardhall_runtime.clock import now_ms
from cardhall_runtime.refusals import not_found, not_now, unknown_table
from cardhall_scoring.archive import readable, records_of
from cardhall_scoring.chips.entries import Kind
from cardhall_scoring.chips.ledger import OPEN_STATES, Ledger, State
from cardhall_scoring.requests import NO_RESULT, needing_the_log
from cardhall_scoring.schema import holds, tables
from cardhall_scoring.store import Store

_IN_PLAY = "That stake has a seat. End its table or, if that is frozen, resolve the table."


async def resolve_table(connection: AsyncConnection, table_id: str, /) -> ResolveSettlementResponse:
    this = tables.c.table_id == table_id
    table = (await connection.execute(select(tables).where(this).with_for_update())).first()
    if table is None:
        raise unknown_table(NO_RESULT)
    if table.frozen_reason is None:
        raise not_now("NOT_FROZEN", "That table is not frozen, so its log will settle it.")
    there = select(holds.c.hold_id).where(
        holds.c.table_id == table_id, holds.c.state.in_(OPEN_STATES)
    )
    ledger = await Ledger.lock(connection, (await connection.scalars(there)).all())
    given: list[int] = []
    for hold in ledger.holds.values():
        if hold.state == State.SEATED:
            given.append(table.worth[hold.hold_id])
            ledger.pay(hold, given[-1], Kind.REFUND, State.RELEASED)
        elif hold.state == State.BOUND:
            given.append(hold.amount)
            ledger.give_back(hold, State.RELEASED)
    await ledger.write()
    if table.resolved_at is None:
        await connection.execute(update(tables).where(this).values(resolved_at=now_ms()))
    return ResolveSettlementResponse(holds=len(given), chips=sum(given))


async def refuse_if_in_play(store: Store, log: TableLog, hold_id: str) -> None:
    """Ask the log itself: the ledger hears of a seat taken in mid-round only at the round's end."""
    async with store.reading() as connection:
        bound = holds.c.hold_id == hold_id, holds.c.state == State.BOUND
        table_id = await connection.scalar(select(holds.c.table_id).where(*bound))
    if table_id is None:
        return
    with needing_the_log():
        records = await records_of(store.engine, log, table_id)
    wanted = hold_id.encode()
    for record in (readable(data) for data in records if wanted in data):
        if record and any(hold_id in (x.seated.hold, x.topped_up.hold) for x in record.events):
            raise not_now("HOLD_IN_PLAY", _IN_PLAY)


async def resolve_hold(connection: AsyncConnection, hold_id: str, /) -> ResolveSettlementResponse:
    ledger = await Ledger.lock(connection, [hold_id])
    hold = ledger.holds.get(hold_id)
    if hold is None:
        raise not_found("UNKNOWN_HOLD", "No hold has that id.")
    if hold.state == State.HELD:
        raise not_now("HOLD_NOT_BOUND", "That stake is bound to no table, and expires by itself.")
    if hold.state == State.SEATED:
        raise not_now("HOLD_IN_PLAY", _IN_PLAY)
    if hold.state != State.BOUND:
        return ResolveSettlementResponse()
    ledger.give_back(hold, State.RELEASED)
    await ledger.write()
    return ResolveSettlementResponse(holds=1, chips=hold.amount)
