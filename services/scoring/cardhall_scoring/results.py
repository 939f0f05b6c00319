"""Reading a table's stored result."""

import grpc
from sqlalchemy import ColumnElement, exists, select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import GetResultResponse, Payout, ScoredRound, TableResult
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Caller, Role
from cardhall_runtime.refusals import unknown_table
from cardhall_scoring.accounts.identities import id_at
from cardhall_scoring.outcomes import outcome_of
from cardhall_scoring.players import names_of
from cardhall_scoring.requests import NO_RESULT, Page, page_token
from cardhall_scoring.schema import holds, rounds, sittings, tables
from cardhall_scoring.tallies import Stored, tallies_of

MAX_PAYOUTS_SHOWN = 200
OUTCOMES_IN_A_PAGE = 40

_PAST_ANY_SEAT = 2**31 - 1
_ITS_HOLD = holds.c.hold_id == sittings.c.hold_id
_later = sittings.alias("later")
_HAS_SUCCESSOR = exists().where(
    _later.c.table_id == sittings.c.table_id,
    _later.c.seat == sittings.c.seat,
    _later.c.record > sittings.c.record,
)
STAYS = select(
    sittings, holds.c.amount, holds.c.paid, _HAS_SUCCESSOR.label("has_successor")
).select_from(sittings.outerjoin(holds, _ITS_HOLD))
"""With all that `outcome_of` needs."""
RESULT = tables.c.result, tables.c.frozen_reason, tables.c.pruned_at
"""What `result_in` needs."""


async def result_of(
    connection: AsyncConnection, table_id: str, caller: Caller, page: Page
) -> GetResultResponse:
    """A page's key is the last round given, then the last stay's record and seat."""
    query = select(*RESULT).where(tables.c.table_id == table_id)
    row = (await connection.execute(query)).mappings().first()
    if row is None:
        raise unknown_table(NO_RESULT)
    result = result_in(row, caller)
    if result.terms.private and not await _may_see(connection, result, caller):
        sentence = "That table is private, and you did not sit there."
        raise HallError(grpc.StatusCode.PERMISSION_DENIED, "NOT_SEATED", sentence)

    round, record, seat = page.after or (0, 0, 0)
    played = await read_rounds(connection, table_id, page.size + 1, rounds.c.round > round)
    stays = await _stays_after(connection, table_id, record, seat)
    has_more = len(played) > page.size or len(stays) > OUTCOMES_IN_A_PAGE
    played, stays = played[: page.size], stays[:OUTCOMES_IN_A_PAGE]
    response = GetResultResponse(result=result, rounds=map(round_in, played))
    if has_more:
        last_stay = (stays[-1]["record"], stays[-1]["seat"]) if stays else (record, seat)
        response.next_page_token = page_token(played[-1]["round"] if played else round, *last_stay)

    tallies = await tallies_of(connection, stays, result.round_count, played)
    named = await names_of(connection, {stay["player_id"] for stay in stays})
    for stay, tally in zip(stays, tallies, strict=True):
        response.outcomes.append(outcome_of(stay, result, tally))
        response.outcomes[-1].display_name = named.get(stay["player_id"], "")
    if result.terms.stake:
        settled = await connection.execute(
            select(sittings.c.player_id, sittings.c.seat, holds.c.amount, holds.c.paid)
            .join(holds, _ITS_HOLD)
            .where(sittings.c.table_id == table_id, holds.c.paid.is_not(None))
            .order_by(sittings.c.record.desc(), sittings.c.seat.desc())
            .limit(MAX_PAYOUTS_SHOWN)
        )
        response.payouts.extend(map(payout_in, reversed(settled.mappings().all())))
    return response


async def _stays_after(
    connection: AsyncConnection, table_id: str, record: int, seat: int
) -> list[Stored]:
    order = sittings.c.record, sittings.c.seat
    query = STAYS.where(
        sittings.c.table_id == table_id, tuple_(*order) > (record, min(seat, _PAST_ANY_SEAT))
    )
    found = await connection.execute(query.order_by(*order).limit(OUTCOMES_IN_A_PAGE + 1))
    return list(found.mappings())


async def _may_see(connection: AsyncConnection, result: TableResult, caller: Caller) -> bool:
    if caller.role is not Role.PLAYER or caller.player_id in result.player_ids:
        return True
    return await id_at(connection, result.table_id, caller.player_id) is not None


async def read_rounds(
    connection: AsyncConnection, table_id: str, limit: int, *conditions: ColumnElement[bool]
) -> list[Stored]:
    query = select(rounds).where(rounds.c.table_id == table_id, *conditions)
    return list((await connection.execute(query.order_by(rounds.c.round).limit(limit))).mappings())


def round_in(row: Stored) -> ScoredRound:
    same = {name: row[name] for name in ("round", "void", "points", "chips")}
    scored = ScoredRound(**same, player_ids=row["players"])
    scored.started_at.FromMilliseconds(row["started_at"])
    scored.ended_at.FromMilliseconds(row["ended_at"])
    return scored


def result_in(row: Stored, caller: Caller) -> TableResult:
    result = TableResult.FromString(row["result"])
    result.pruned = row["pruned_at"] is not None
    if row["frozen_reason"] is not None:
        result.frozen = True
        if caller.role is Role.REVIEWER:  # It may quote cards that stay private.
            result.frozen_reason = row["frozen_reason"]
    return result


def payout_in(row: Stored) -> Payout:
    return Payout(
        player_id=row["player_id"], seat=row["seat"], stake=row["amount"], paid=row["paid"]
    )
