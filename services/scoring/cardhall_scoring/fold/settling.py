"""Moving chips as the log says, for as long as the ledger agrees with it."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_runtime.database.statements import rows_among
from cardhall_scoring.chips import restored
from cardhall_scoring.chips.books import Books, Hold, State
from cardhall_scoring.fold.news import News, Stake
from cardhall_scoring.fold.table import Changes
from cardhall_scoring.schema import holds

_UNSEATED = select(holds.c.hold_id).where(holds.c.state == State.BOUND)


async def settle(
    connection: AsyncConnection, batch: Sequence[Changes]
) -> tuple[list[News], dict[str, str]]:
    """The news that is believed, and for each table whose news is not, the reason."""
    all_news = [news for changes in batch for news in changes.news]
    ending = {news.table.terms.table_id for news in all_news if news.table.ending}
    unseated = await rows_among(connection, _UNSEATED, holds.c.table_id, ending)
    wanted = {row["hold_id"] for row in unseated}
    wanted.update(each.hold_id for news in all_news for each in news.stakes)
    wanted.update(each.hold_id for news in all_news for each in news.payments)
    wanted.update(hold_id for changes in batch for hold_id in changes.turned_away)
    books = await Books.lock(connection, wanted)
    seatings = [
        restored.Seating(x.hold_id, news.table.at) for news in all_news for x in news.stakes
    ]
    forgotten = await restored.forgotten(books, connection, seatings)

    believed: list[News] = []
    doubted: dict[str, str] = {}
    for changes in batch:
        for news in changes.news:
            for hold_id, player_id, amount in news.stakes:
                if hold_id in forgotten and books.holds[hold_id].state == State.RELEASED:
                    books.retake(books.holds[hold_id], player_id, amount, changes.table_id)
            if objection := _objection_to(news, books):
                doubted[changes.table_id] = f"record {news.record}: {objection}"
                break
            for stake in news.stakes:
                books.seat(books.holds[stake.hold_id])
            for hold_id, amount, kind in news.payments:
                books.pay(books.holds[hold_id], amount, kind, State.SETTLED)
            believed.append(news)

    sound = [each for each in batch if not each.frozen_reason and each.table_id not in doubted]
    turned_away = {(each.table_id, hold_id) for each in sound for hold_id in each.turned_away}
    ending.intersection_update(each.table_id for each in sound)
    for hold in books.holds.values():
        has_no_seat = hold.table_id in ending or (hold.table_id, hold.hold_id) in turned_away
        if hold.state == State.BOUND and has_no_seat:
            books.give_back(hold, State.SETTLED)
    await books.write()
    return believed, doubted


def _objection_to(news: News, books: Books) -> str | None:
    table_id = news.table.terms.table_id
    seating = {stake.hold_id for stake in news.stakes}
    if len(seating) < len(news.stakes):
        return "it seats one hold twice"
    for stake in news.stakes:
        if fault := _fault_in(stake, books.holds.get(stake.hold_id), table_id):
            return f"it seats the hold {stake.hold_id!r}, which {fault}"
    for hold_id in {payment.hold_id for payment in news.payments} - seating:
        hold = books.holds.get(hold_id)
        if hold is None or (hold.state, hold.table_id) != (State.SEATED, table_id):
            return f"it pays the hold {hold_id!r}, which has no seat there"
    return None


def _fault_in(stake: Stake, hold: Hold | None, table_id: str) -> str | None:
    if hold is None:
        return "is unknown"
    if hold.table_id != table_id:
        return "is not bound to this table"
    if hold.state != State.BOUND:
        return f"is {hold.state} already"
    if hold.player_id != stake.player_id:
        return "is another player's"
    if hold.amount != stake.amount:
        return f"is worth {hold.amount:,} chips, not {stake.amount:,}"
    return None
