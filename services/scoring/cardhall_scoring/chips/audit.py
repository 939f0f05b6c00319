"""Checking that chips are neither made nor lost."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from sqlalchemy import ColumnElement, case, exists, func, literal, or_, select, union_all
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import AuditResponse, WatchAuditResponse
from cardhall_log import TOMBSTONE, LogUnavailable, TableLog
from cardhall_runtime.clock import now_ms
from cardhall_scoring.chips.entries import HOLD, MINT, PLAYER, SHOP, TABLE, Kind
from cardhall_scoring.chips.ledger import OPEN_STATES, State
from cardhall_scoring.chips.unopened import UNOPENED_AFTER_MS
from cardhall_scoring.schema import balances, entries, holds, tables
from cardhall_scoring.store import Store

_MAX_PROBLEMS_OF_A_KIND = 20
_MAX_LISTED = 100
_UNSEATED_AFTER_MS = 2 * 60 * 60 * 1000
_MAX_ASKED_OF_THE_LOG = 1_000
_PROGRESS_INTERVAL_S = 0.5

_UNSEATED = holds.c.state.in_((State.HELD, State.BOUND))
_EVER_SEATED = or_(holds.c.state == State.SEATED, holds.c.paid.is_not(None))
_LEFT_ON_TABLE = holds.c.amount - func.coalesce(holds.c.paid, 0)
_AT_ITS_TABLE = tables.c.table_id == holds.c.table_id


class Audit:
    """One audit. It reads one snapshot, or transfers in progress would look like faults."""

    def __init__(self, store: Store, log: TableLog) -> None:
        self._store = store
        self._log = log
        self._progress = WatchAuditResponse()

    async def run(self) -> AuditResponse:
        report = AuditResponse()
        steps = {
            "Listing stuck stakes": self._list_stuck,
            "Listing frozen tables and overdrawn players": _list_frozen_and_overdrawn,
            "Adding up grants, balances and holds": _add_up,
            "Checking each account": _check_accounts,
            "Checking balances": _check_balances,
            "Checking what each table paid": _check_tables,
            "Checking ended tables": _check_ended_tables,
        }
        self._progress.steps = len(steps)
        async with self._store.reading(at_length=True) as connection:
            for doing, step in steps.items():
                self._progress.doing = doing
                await step(connection, report)
                self._progress.steps_done += 1
        return report

    async def watch(self) -> AsyncIterator[WatchAuditResponse]:
        running = asyncio.create_task(self.run())
        try:
            while not (await asyncio.wait([running], timeout=_PROGRESS_INTERVAL_S))[0]:
                yield self._progress
            self._progress.report.CopyFrom(running.result())
            yield self._progress
        finally:
            running.cancel()

    async def _list_stuck(self, connection: AsyncConnection, report: AuditResponse) -> None:
        now = now_ms()
        bound = select(holds.c.hold_id, holds.c.table_id).where(holds.c.state == State.BOUND)
        bound = bound.order_by(holds.c.due_at)
        unseated = bound.where(holds.c.due_at < now - _UNSEATED_AFTER_MS)
        stuck = list(await connection.scalars(unseated.limit(_MAX_LISTED)))
        unheard_of = bound.where(
            holds.c.due_at.between(now - _UNSEATED_AFTER_MS, now - UNOPENED_AFTER_MS),
            ~exists().where(_AT_ITS_TABLE),
        )
        suspects = (await connection.execute(unheard_of.limit(_MAX_ASKED_OF_THE_LOG))).all()
        # Scoring may only be behind. While the log is away, every suspect is listed.
        opened: set[str] = set()
        with suppress(LogUnavailable):
            for table_id in {row.table_id for row in suspects}:
                if (last := await self._log.last(table_id)) and last.data != TOMBSTONE:
                    opened.add(table_id)
        stuck += (row.hold_id for row in suspects if row.table_id not in opened)
        report.stuck_hold_ids.extend(stuck[:_MAX_LISTED])


async def _list_frozen_and_overdrawn(connection: AsyncConnection, report: AuditResponse) -> None:
    frozen = (
        select(holds.c.table_id)
        .join(tables, _AT_ITS_TABLE)
        .where(holds.c.state.in_(OPEN_STATES), tables.c.frozen_reason.is_not(None))
    )
    report.frozen_table_ids.extend(await connection.scalars(frozen.distinct().limit(_MAX_LISTED)))
    overdrawn = select(balances.c.player_id).where(balances.c.overdrawn).order_by("player_id")
    report.overdrawn_player_ids.extend(await connection.scalars(overdrawn.limit(_MAX_LISTED)))


async def _add_up(connection: AsyncConnection, report: AuditResponse) -> None:
    async def total(column: ColumnElement[Any], *conditions: ColumnElement[bool]) -> int:
        return int(await connection.scalar(select(func.sum(column)).where(*conditions)) or 0)

    report.chips_granted = await total(entries.c.amount, entries.c.kind == Kind.GRANT)
    report.chips_spent = await total(entries.c.amount, entries.c.kind == Kind.SPEND)
    report.sum_of_balances = await total(balances.c.balance)
    report.chips_held = await total(holds.c.amount, _UNSEATED)
    report.chips_held += await total(_LEFT_ON_TABLE, _EVER_SEATED)
    report.open_holds = await total(literal(1), holds.c.state.in_(OPEN_STATES))
    if report.chips_granted != report.sum_of_balances + report.chips_held + report.chips_spent:
        report.problems.append(
            f"{report.chips_granted:,} chips were granted, but {report.sum_of_balances:,} are in "
            f"balances, {report.chips_held:,} are held and {report.chips_spent:,} were spent."
        )


async def _check_accounts(connection: AsyncConnection, report: AuditResponse) -> None:
    """Each account's entries must add up to what its balance or its holds say that it has."""
    nothing = literal(0)
    lines = union_all(
        select(
            entries.c.credit.label("account"),
            entries.c.amount.label("entered"),
            nothing.label("kept"),
        ),
        select(entries.c.debit, -entries.c.amount, nothing),
        select(literal(MINT), nothing, -entries.c.amount).where(entries.c.kind == Kind.GRANT),
        select(literal(SHOP), nothing, entries.c.amount).where(entries.c.kind == Kind.SPEND),
        select(PLAYER + balances.c.player_id, nothing, balances.c.balance),
        select(HOLD + holds.c.hold_id, nothing, holds.c.amount).where(_UNSEATED),
        select(TABLE + holds.c.table_id, nothing, _LEFT_ON_TABLE).where(_EVER_SEATED),
    ).subquery()
    entered, kept = func.sum(lines.c.entered), func.sum(lines.c.kept)
    query = select(lines.c.account, entered, kept).group_by(lines.c.account).having(entered != kept)
    found = await connection.execute(query.order_by(lines.c.account).limit(_MAX_PROBLEMS_OF_A_KIND))
    report.problems.extend(
        f"The entries of {account!r} add up to {entered:,} chips, but it has {kept:,}."
        for account, entered, kept in found
    )


async def _check_balances(connection: AsyncConnection, report: AuditResponse) -> None:
    unexplained = balances.c.balance < 0, ~balances.c.overdrawn
    query = select(balances).where(*unexplained).limit(_MAX_PROBLEMS_OF_A_KIND)
    found = await connection.execute(query)
    report.problems.extend(f"The balance of {row.player_id!r} is {row.balance:,}." for row in found)


async def _check_tables(connection: AsyncConnection, report: AuditResponse) -> None:
    left = func.sum(_LEFT_ON_TABLE)
    seated = func.sum(case((holds.c.state == State.SEATED, 1), else_=0))
    query = (
        select(holds.c.table_id, left)
        .where(_EVER_SEATED)
        .group_by(holds.c.table_id)
        .having(or_(left < 0, (left > 0) & (seated == 0)))
        .limit(_MAX_PROBLEMS_OF_A_KIND)
    )
    found = await connection.execute(query)
    report.problems.extend(
        f"Table {table_id} paid out {abs(left):,} chips {'more' if left < 0 else 'fewer'} "
        "than it took."
        for table_id, left in found
    )


async def _check_ended_tables(connection: AsyncConnection, report: AuditResponse) -> None:
    query = (
        select(holds.c.hold_id, holds.c.table_id)
        .join(tables, _AT_ITS_TABLE)
        .where(holds.c.state == State.SEATED, tables.c.ended, tables.c.frozen_reason.is_(None))
        .limit(_MAX_PROBLEMS_OF_A_KIND)
    )
    found = await connection.execute(query)
    report.problems.extend(
        f"Table {table_id} has ended, but the hold {hold_id!r} is still seated there."
        for hold_id, table_id in found
    )
