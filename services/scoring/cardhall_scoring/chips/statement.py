"""One player's chips: the changes to their balance, and what became of each stake."""

from collections.abc import Collection

from sqlalchemy import RowMapping, and_, case, select, text
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import ListLedgerEntriesResponse, Stake, TableResult
from cardhall_runtime.database.statements import rows_among
from cardhall_scoring.chips.entries import write_entry
from cardhall_scoring.chips.ledger import OPEN_STATES, State, balance_of
from cardhall_scoring.requests import Page, page_token
from cardhall_scoring.schema import HOLD_IS_OPEN, entries, holds, sittings, tables

MAX_OPEN_STAKES_SHOWN = 100

_ITS_SEAT = select(sittings.c.seat).where(
    sittings.c.table_id == holds.c.table_id,
    sittings.c.player_id == holds.c.player_id,
    sittings.c.hold_id == holds.c.hold_id,
)
_IS_TOP_UP = case((and_(holds.c.paid == 0, _ITS_SEAT.limit(1).scalar_subquery().is_(None)), True))
_STAKES = select(holds, tables.c.result, tables.c.worth, _IS_TOP_UP.label("is_top_up")).outerjoin(
    tables, tables.c.table_id == holds.c.table_id
)


async def statement(
    connection: AsyncConnection, player_id: str, page: Page
) -> ListLedgerEntriesResponse:
    # Given one constant, PostgreSQL may look for a busy player's entries among everyone's, by id.
    query = select(entries).where(entries.c.player_id.in_([player_id, player_id]))
    query = query.order_by(entries.c.player_id.desc(), entries.c.id.desc())
    if page.after:
        query = query.where(entries.c.id < page.after[0])
    rows = (await connection.execute(query.limit(page.size + 1))).all()
    stakes = await _stakes(connection, {row.hold_id for row in rows if row.hold_id})
    open_stakes = await _open_stakes(connection, player_id)
    response = ListLedgerEntriesResponse(
        balance=await balance_of(connection, player_id),
        held=sum(each.worth for each in open_stakes),
        open_stakes=open_stakes[:MAX_OPEN_STAKES_SHOWN],
    )
    for row in rows[: page.size]:
        stake = stakes.get(row.hold_id)
        entry = response.entries.add(stake=stake, memo=row.memo)
        write_entry(entry, row._mapping)
        entry.table_id = entry.stake.table_id
    if len(rows) > page.size:
        response.next_page_token = page_token(rows[page.size - 1].id)
    return response


async def _stakes(connection: AsyncConnection, hold_ids: Collection[str]) -> dict[str, Stake]:
    found = await rows_among(connection, _STAKES, holds.c.hold_id, hold_ids)
    return {row["hold_id"]: _stake(row) for row in found}


async def _open_stakes(connection: AsyncConnection, player_id: str) -> list[Stake]:
    query = _STAKES.where(holds.c.player_id == player_id, text(HOLD_IS_OPEN))
    return [*map(_stake, (await connection.execute(query.order_by(holds.c.due_at))).mappings())]


def _stake(row: RowMapping) -> Stake:
    result, amount = TableResult.FromString(row["result"] or b""), row["amount"]
    stake = Stake(
        hold_id=row["hold_id"],
        amount=amount,
        table_id=row["table_id"],
        game=result.terms.game,
        end_reason=result.ending.reason,
    )
    if row["state"] in OPEN_STATES:
        stake.state = Stake.STATE_AT_TABLE if row["state"] == State.SEATED else Stake.STATE_HELD
        stake.worth = (row["worth"] or {}).get(stake.hold_id, amount)
    elif row["paid"] in (None, amount):
        stake.state, stake.paid = Stake.STATE_RETURNED, amount
    elif row["paid"]:
        stake.state, stake.paid = Stake.STATE_PAID, row["paid"]
    else:
        stake.state = Stake.STATE_ADDED_TO_STACK if row["is_top_up"] else Stake.STATE_LOST
    return stake
