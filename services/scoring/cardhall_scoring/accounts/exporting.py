"""All that is kept about one player, a page at a time, with no long transaction."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

from sqlalchemy import select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.accounts_pb2 import ExportPlayerResponse
from cardhall.v1.scoring_pb2 import ListLedgerEntriesResponse, ListResultsResponse, SoloBest
from cardhall_runtime.auth.tokens import Caller, Role
from cardhall_scoring.accounts.standing import account_of
from cardhall_scoring.chips.statement import statement
from cardhall_scoring.history import Wanted, results_of
from cardhall_scoring.journals.accounts import FOR_GOOD
from cardhall_scoring.players import describe
from cardhall_scoring.ratings import rating_in
from cardhall_scoring.requests import Page, key_in
from cardhall_scoring.schema import bests, memos, season_ratings
from cardhall_scoring.store import Store

_SITTINGS_IN_A_PART = 10
_ROWS_IN_A_PART = 200

_Page = TypeVar("_Page", ListResultsResponse, ListLedgerEntriesResponse)


async def parts(store: Store, player_id: str) -> AsyncIterator[ExportPlayerResponse]:
    async with store.reading() as connection:
        account = await account_of(connection, player_id)
        (profile,) = await describe(connection, [player_id], {player_id})
    del account.memos[:], profile.solo_bests[:]
    yield ExportPlayerResponse(account=account, profile=profile)

    async for rows in _rows(store, bests, player_id, "game", "options"):
        yield ExportPlayerResponse(solo_bests=[SoloBest.FromString(row.best) for row in rows])
    async for rows in _rows(store, season_ratings, player_id, "season", "game"):
        yield ExportPlayerResponse(season_ratings=[rating_in(row._mapping) for row in rows])
    async for rows in _rows(store, memos, player_id, "id"):
        part = ExportPlayerResponse()
        for row in rows:
            part.memos.add(action=row.action, text=row.text).at.FromMilliseconds(row.at)
        yield part

    everything = Wanted(player_id, 0, FOR_GOOD, skip_unplayed=False, skip_solo=False)
    themselves = Caller(player_id, Role.PLAYER, FOR_GOOD)
    async for results in _pages(
        store, _SITTINGS_IN_A_PART, lambda db, page: results_of(db, everything, themselves, page)
    ):
        yield ExportPlayerResponse(sittings=results.sittings)
    for each in (player_id, *account.guest_ids):
        async for ledger in _ledger(store, each):
            yield ExportPlayerResponse(entries=ledger.entries)


def _ledger(store: Store, player_id: str) -> AsyncIterator[ListLedgerEntriesResponse]:
    return _pages(store, _ROWS_IN_A_PART, lambda db, page: statement(db, player_id, page))


async def _pages(
    store: Store, size: int, read: Callable[[AsyncConnection, Page], Awaitable[_Page]]
) -> AsyncIterator[_Page]:
    after: list[Any] = []
    while True:
        async with store.reading() as connection:
            page = await read(connection, Page(size, after))
        yield page
        if not page.next_page_token:
            return
        after = key_in(page.next_page_token)


async def _rows(store: Store, table: Any, player_id: str, *order: str) -> AsyncIterator[Any]:
    key = [table.c[name] for name in order]
    query = first = select(table).where(table.c.player_id == player_id).order_by(*key)
    while True:
        async with store.reading() as connection:
            rows = (await connection.execute(query.limit(_ROWS_IN_A_PART))).all()
        if not rows:
            return
        yield rows
        query = first.where(tuple_(*key) > tuple(getattr(rows[-1], name) for name in order))
