"""Working out results again from the archive alone, and comparing them with those stored."""

import time
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from google.protobuf.message import DecodeError
from sqlalchemy import Table, delete, func, select, union_all, update
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import RebuildResponse, TableResult
from cardhall_domain.rules import Catalog
from cardhall_runtime.auth.tokens import Caller
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import Values
from cardhall_runtime.time_limit import Overran, report_overrun, time_limit
from cardhall_scoring import operations
from cardhall_scoring.archive import archived
from cardhall_scoring.bests import best_is_wrong
from cardhall_scoring.chips.ledger import State
from cardhall_scoring.fold.effects import Effect, effect_of
from cardhall_scoring.fold.saving import result_columns, write_history
from cardhall_scoring.pacing import Pacer
from cardhall_scoring.packing import DamagedChunk
from cardhall_scoring.pruning import DAY_MS, ended_at
from cardhall_scoring.requests import Page, page_token
from cardhall_scoring.schema import chunks, holds, rounds, sittings, tables
from cardhall_scoring.settings import LEAST_ARCHIVE_KEEP_DAYS
from cardhall_scoring.store import Store
from cardhall_scoring.tallies import Tally
from cardhall_wire import BadRecord, CannotRead, Replayer

_PAGE_TIME_S = 2


class _Pruned(Exception):
    def __init__(self, table: Values) -> None:
        ended, pruned = ended_at(table["result"]), min(table["pruned_at"], now_ms())
        # A day is allowed for clocks that have been put right since.
        self.was_due = 0 < ended <= pruned - (LEAST_ARCHIVE_KEEP_DAYS - 1) * DAY_MS


class _Stored(NamedTuple):
    records: list[bytes]
    table: Values
    rounds: list[Values]
    sittings: list[Values]
    holds: list[Values]


async def rebuild(
    store: Store, games: Catalog, caller: Caller, page: Page, *, repair: bool
) -> RebuildResponse:
    response = RebuildResponse()
    stop_at = time.monotonic() + _PAGE_TIME_S
    table_id = page.after[0] if page.after else ""
    while table_id := await _table_after(store, table_id):
        response.tables += 1
        try:
            stored = await _read(store, table_id)
            effects = await _replay(table_id, stored, games)
        except _Pruned as pruned:
            if pruned.was_due:
                response.pruned_tables += 1
            else:  # Or the mark would hide any change to a recent result.
                detail = "It is marked as pruned, and was too recent to be."
                response.differences.add(table_id=table_id, detail=detail)
        except BadRecord as error:
            # Without the cause, which may quote cards that stay private.
            detail = f"Its archive does not replay at record {error.number}."
            response.differences.add(table_id=table_id, detail=detail)
        except (CannotRead, DamagedChunk) as error:
            detail = f"Its archive does not replay: {error}."
            response.differences.add(table_id=table_id, detail=detail)
        else:
            response.rounds += sum(len(each.rounds) for each in effects)
            if detail := next(_result_differences(stored, effects), ""):
                repaired = repair and await _repair(store, caller, stored, effects, detail)
                response.differences.add(table_id=table_id, detail=detail, repaired=repaired)
            elif detail := next(_payout_differences(stored, effects), "") or await _best_difference(
                store, effects
            ):
                response.differences.add(table_id=table_id, detail=detail)
        if response.tables == page.size or time.monotonic() > stop_at:
            response.next_page_token = page_token(table_id)
            break
    return response


async def _table_after(store: Store, table_id: str) -> str:
    """The next with a result or an archive, since either may be what is missing."""
    nearest = (
        select(func.min(column).label("table_id")).where(column > table_id)
        for column in (tables.c.table_id, chunks.c.table_id)
    )
    both = union_all(*nearest).subquery()
    async with store.reading() as connection:
        return await connection.scalar(select(func.min(both.c.table_id))) or ""


async def _read(store: Store, table_id: str) -> _Stored:
    async def rows(connection: AsyncConnection, table: Table) -> list[Values]:
        query = select(table).where(table.c.table_id == table_id)
        found = [dict(row) for row in (await connection.execute(query)).mappings()]
        return sorted(found, key=itemgetter(*table.primary_key.c.keys()))

    async with store.reading() as connection:
        own = await rows(connection, tables)
        if own and own[0]["pruned_at"] is not None:
            raise _Pruned(own[0])
        records, _ = await archived(connection, table_id)
        others = [await rows(connection, each) for each in (rounds, sittings, holds)]
    return _Stored(records, own[0] if own else {}, *others)


async def _replay(table_id: str, stored: _Stored, games: Catalog) -> list[Effect]:
    """A frozen table is replayed as far as it was accepted."""
    frozen = stored.table.get("frozen_reason") is not None
    last = stored.table["believed"] if frozen else float("inf")
    replayer, pacer = Replayer(games, timed=time_limit), Pacer()
    effects: list[Effect] = []
    for data in stored.records:
        if (replayer.snapshot.head.number if replayer.snapshot else 0) >= last:
            break
        try:
            steps = [step for step in replayer.feed(data) if step.snapshot.head.number <= last]
        except Overran:
            report_overrun(table_id, replayer.game)
            raise CannotRead("its game's code ran too long") from None
        effects += filter(None, map(effect_of, steps))
        if pacer.is_due():
            await pacer.give_way()
    return effects


def _result_differences(stored: _Stored, effects: list[Effect]) -> Iterator[str]:
    if not stored.table:
        yield "It has an archive, and no result."
    elif not effects:
        if stored.table["believed"]:
            yield "It has a result, and no archive."
    else:
        replayed = [row for each in effects for row in each.rounds]
        yield from _compare("Round", ("round",), stored.rounds, replayed)
        yield from _compare("The sitting", ("seat", "record"), stored.sittings, _sittings(effects))
        yield from _tally_differences(stored)
        for column, value in result_columns(effects[-1]).items():
            read = _substance if column == "result" else lambda same: same
            if read(stored.table[column]) != read(value):
                yield f"The table's column {column!r} is not what its archive gives."


def _tally_differences(stored: _Stored) -> Iterator[str]:
    """Once the rounds are known to be sound, so that they are numbered from 1 without a gap."""
    for stay in stored.sittings:
        played = stored.rounds[stay["first_round"] - 1 : stay["tallied_through"]]
        if Tally.saved_in(stay) != Tally().plus(stay, played):
            yield f"The sitting {stay['seat']}/{stay['record']} has totals that its rounds do not."


def _substance(data: bytes) -> TableResult | None:
    """A stored result without its sentence, which another release may word differently."""
    try:
        result = TableResult.FromString(data)
    except DecodeError:
        return None
    if result.HasField("ending"):
        result.ending.message = ""
    result.terms.ClearField("return_window")  # 0.1.0 did not store it.
    return result


def _payout_differences(stored: _Stored, effects: list[Effect]) -> Iterator[str]:
    paid = [
        row for row in stored.holds if row["state"] == State.SETTLED and row["paid"] is not None
    ]
    due = [{"hold_id": x.hold_id, "paid": x.amount} for each in effects for x in each.payments]
    return _compare("The payout", ("hold_id",), paid, due)


async def _best_difference(store: Store, effects: list[Effect]) -> str:
    if effects and effects[-1].table.terms.seats == 1:
        played = [row for each in effects for row in each.rounds]
        async with store.reading() as connection:
            if await best_is_wrong(connection, effects[-1].table, played):
                return "The solo best that names it is not what its archive gives."
    return ""


def _sittings(effects: list[Effect]) -> list[Values]:
    rows: list[Values] = []
    seated: dict[int, Values] = {}
    for each in effects:
        for arrival in each.arrivals:
            rows.append(arrival | {"left_at": None, "last_round": None})
            seated[arrival["seat"]] = rows[-1]
        for departure in each.departures:
            if row := seated.pop(departure["from_seat"], None):
                row.update(left_at=departure["left_at"], last_round=departure["last_round"])
    return rows


def _compare(
    noun: str, key: tuple[str, ...], stored: list[Values], replayed: list[Values]
) -> Iterator[str]:
    def by_name(rows: list[Values]) -> dict[str, Values]:
        return {f"{noun} {'/'.join(repr(row[x]) for x in key)}": row for row in rows}

    unmatched = by_name(stored)
    for name, row in by_name(replayed).items():
        found = unmatched.pop(name, None)
        if found is None:
            yield f"{name} is in the archive, and is not stored."
            continue
        for column, value in row.items():
            if found[column] != value:
                yield f"{name} has {column} {found[column]!r}, and the archive gives {value!r}."
    for name in unmatched:
        yield f"{name} is stored, and is not in the archive."


async def _repair(
    store: Store, caller: Caller, stored: _Stored, effects: list[Effect], detail: str
) -> bool:
    """Only from an archive that is whole, and only if the fold has not moved on meanwhile."""
    if not (stored.table and effects) or effects[-1].record != stored.table["believed"]:
        return False
    table_id = stored.table["table_id"]
    async with store.writing() as connection:
        updated = await connection.execute(
            update(tables)
            .where(tables.c.table_id == table_id, tables.c.archived == stored.table["archived"])
            .values(result_columns(effects[-1]))
        )
        if not updated.rowcount:
            return False
        for table in (rounds, sittings):
            await connection.execute(delete(table).where(table.c.table_id == table_id))
        await write_history(connection, effects)
        await operations.record(connection, caller, "Rebuild", table_id, detail)
    return True
