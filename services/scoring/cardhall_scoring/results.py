"""Reading stored results."""

from typing import Any, TypeAlias

import grpc
from sqlalchemy import ColumnElement, Row, or_, select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import (
    GetResultResponse,
    ListResultsResponse,
    Payout,
    ScoredRound,
    Sitting,
    TableResult,
)
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Caller, Role
from cardhall_runtime.refusals import unknown_table
from cardhall_scoring.requests import NO_RESULT, Page, page_token
from cardhall_scoring.schema import holds, rounds, sittings, tables

MAX_PAYOUTS_SHOWN = 200
MAX_ROUNDS_OF_A_SITTING = 200

_Row: TypeAlias = Row[*tuple[Any, ...]]
_ITS_HOLD = holds.c.hold_id == sittings.c.hold_id


async def result_of(
    connection: AsyncConnection, table_id: str, caller: Caller, page: Page
) -> GetResultResponse:
    query = select(tables.c.result, tables.c.frozen_reason).where(tables.c.table_id == table_id)
    row = (await connection.execute(query)).first()
    if row is None:
        raise unknown_table(NO_RESULT)
    result = _result(row, caller)
    if result.terms.private and not await _may_see(connection, result, caller):
        sentence = "That table is private, and you did not sit there."
        raise HallError(grpc.StatusCode.PERMISSION_DENIED, "NOT_SEATED", sentence)

    later = rounds.c.round > (page.after[0] if page.after else 0)
    found = await _rounds(connection, table_id, page.size + 1, later)
    response = GetResultResponse(result=result, rounds=found[: page.size])
    if len(found) > page.size:
        response.next_page_token = page_token(found[page.size - 1].round)
    if result.terms.stake:
        settled = await connection.execute(
            select(sittings.c.player_id, sittings.c.seat, holds.c.amount, holds.c.paid)
            .join(holds, _ITS_HOLD)
            .where(sittings.c.table_id == table_id, holds.c.paid.is_not(None))
            .order_by(sittings.c.record.desc(), sittings.c.seat.desc())
            .limit(MAX_PAYOUTS_SHOWN)
        )
        response.payouts.extend(map(_payout, reversed(settled.all())))
    return response


async def results_of(
    connection: AsyncConnection, player_id: str, start: int, end: int, caller: Caller, page: Page
) -> ListResultsResponse:
    key = sittings.c.sat_at, sittings.c.table_id, sittings.c.record
    theirs = (
        select(sittings, tables.c.result, tables.c.frozen_reason, holds.c.amount, holds.c.paid)
        .join(tables, tables.c.table_id == sittings.c.table_id)
        .outerjoin(holds, _ITS_HOLD)
        .where(sittings.c.player_id == player_id)
        .order_by(*(column.desc() for column in key))
        .limit(page.size + 1)
    )
    if page.after:
        theirs = theirs.where(tuple_(*key) < tuple(page.after))
        newest = min(end, page.after[0])
    else:
        newest = end
    # Of the stays that began earlier than this, only one that is still open can touch the range.
    oldest = start - await _longest_stay(connection, player_id)
    is_open = sittings.c.left_at.is_(None)
    recent = theirs.where(
        sittings.c.sat_at.between(oldest, newest), or_(is_open, sittings.c.left_at >= start)
    )
    rows = list(await connection.execute(recent))
    if len(rows) <= page.size:
        earlier = sittings.c.sat_at <= min(oldest - 1, newest)
        rows += await connection.execute(theirs.where(is_open, earlier))
    response = ListResultsResponse()
    for row in rows[: page.size]:
        response.sittings.append(await _sitting(connection, row, start, end, caller))
    if len(rows) > page.size:
        last = rows[page.size - 1]
        response.next_page_token = page_token(last.sat_at, last.table_id, last.record)
    return response


async def _longest_stay(connection: AsyncConnection, player_id: str) -> int:
    length = sittings.c.left_at - sittings.c.sat_at
    ended = select(length).where(sittings.c.player_id == player_id, length > 0)
    return await connection.scalar(ended.order_by(length.desc()).limit(1)) or 0


async def _may_see(connection: AsyncConnection, result: TableResult, caller: Caller) -> bool:
    if caller.role is not Role.PLAYER or caller.player_id in result.player_ids:
        return True
    sat = sittings.c.table_id == result.table_id, sittings.c.player_id == caller.player_id
    # Without the order, PostgreSQL may scan in the hope of an early match.
    first = select(sittings.c.seat).where(*sat).order_by(sittings.c.first_round).limit(1)
    return await connection.scalar(first) is not None


async def _sitting(
    connection: AsyncConnection, row: _Row, start: int, end: int, caller: Caller
) -> Sitting:
    sitting = Sitting(result=_result(row, caller), seat=row.seat)
    sitting.sat_at.FromMilliseconds(row.sat_at)
    first, last = row.first_round, sitting.result.round_count
    if row.left_at is not None:
        sitting.left_at.FromMilliseconds(row.left_at)
        last = row.last_round
    if start > row.sat_at:
        first = await _round_shortly_before(connection, row.table_id, start, first, last)
    wanted = (
        rounds.c.round.between(first, min(last, first + 2 * MAX_ROUNDS_OF_A_SITTING + 1)),
        rounds.c.ended_at >= start,
        rounds.c.started_at <= end,
    )
    found = await _rounds(connection, row.table_id, MAX_ROUNDS_OF_A_SITTING + 1, *wanted)
    sitting.rounds.extend(found[:MAX_ROUNDS_OF_A_SITTING])
    sitting.more_rounds = len(found) > MAX_ROUNDS_OF_A_SITTING
    if row.paid is not None:
        sitting.payout.CopyFrom(_payout(row))
    return sitting


async def _round_shortly_before(
    connection: AsyncConnection, table_id: str, moment: int, low: int, high: int
) -> int:
    """At most `MAX_ROUNDS_OF_A_SITTING` before the first round that had not ended by then."""
    ended_at = select(rounds.c.ended_at).where(rounds.c.table_id == table_id)
    while high - low > MAX_ROUNDS_OF_A_SITTING:
        middle = (low + high) // 2
        if (await connection.scalar(ended_at.where(rounds.c.round == middle)) or moment) < moment:
            low = middle + 1
        else:
            high = middle
    return low


async def _rounds(
    connection: AsyncConnection, table_id: str, limit: int, *conditions: ColumnElement[bool]
) -> list[ScoredRound]:
    query = select(rounds).where(rounds.c.table_id == table_id, *conditions)
    return list(map(_round, await connection.execute(query.order_by(rounds.c.round).limit(limit))))


def _round(row: _Row) -> ScoredRound:
    scored = ScoredRound(
        round=row.round, void=row.void, points=row.points, chips=row.chips, player_ids=row.players
    )
    scored.started_at.FromMilliseconds(row.started_at)
    scored.ended_at.FromMilliseconds(row.ended_at)
    return scored


def _result(row: _Row, caller: Caller) -> TableResult:
    result = TableResult.FromString(row.result)
    if row.frozen_reason is not None:
        result.frozen = True
        if caller.role is Role.REVIEWER:  # It may quote cards that stay private.
            result.frozen_reason = row.frozen_reason
    return result


def _payout(row: _Row) -> Payout:
    return Payout(player_id=row.player_id, seat=row.seat, stake=row.amount, paid=row.paid)
