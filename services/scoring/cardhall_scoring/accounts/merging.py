"""What a link moves from a guest to an account."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Row, Table, delete, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.feed_pb2 import FeedEvent
from cardhall.v1.journal_pb2 import AccountsNote
from cardhall_runtime.database.statements import Values, insert_if_new
from cardhall_scoring.bests import MERIT
from cardhall_scoring.chips.entries import DRAWN_KEY, LINK, PLAYER, Kind, entry_event
from cardhall_scoring.chips.ledger import add_to_balances
from cardhall_scoring.feed.outbox import emit, player_changed
from cardhall_scoring.past_places import note_changes
from cardhall_scoring.schema import (
    bests,
    entries,
    links,
    memos,
    names,
    ratings,
    restrictions,
    season_ratings,
)

_Row = Row[*tuple[Any, ...]]


async def apply(connection: AsyncConnection, link: AccountsNote.Link) -> None:
    """One from the journal is new only after a restore. It may then overdraw the guest, until the
    winnings that it moved have been read from the log again."""
    if not await merge(connection, link, None):
        theirs = update(links).where(links.c.guest_id == link.guest_id)
        await connection.execute(theirs.values(unjournaled=None))


async def merge(
    connection: AsyncConnection, link: AccountsNote.Link, unjournaled: bytes | None
) -> bool:
    """False, having done nothing, if the guest is linked already."""
    row = {"guest_id": link.guest_id, "player_id": link.player_id, "chips": link.chips}
    once = insert_if_new(connection, links).returning(links.c.guest_id)
    if not await connection.scalar(once, row | {"at": link.at_ms, "unjournaled": unjournaled}):
        return False
    if link.chips:
        await _move_chips(connection, link)
    # Not the higher rating, or a lucky guest would wipe out a long record.
    for table in (ratings, season_ratings):
        await _keep_better(connection, table, link, lambda row: (-row.matches,))
    await _keep_better(connection, bests, link, lambda row: tuple(getattr(row, x) for x in MERIT))
    await _move_name(connection, link)
    await connection.execute(
        update(memos).where(memos.c.player_id == link.guest_id).values(player_id=link.player_id)
    )
    linked = FeedEvent.Change.WHAT_LINKED
    event = player_changed(link.player_id, linked, link.guest_id, at_ms=link.at_ms)
    event.change.guest_id = link.guest_id
    await emit(connection, [event])
    return True


async def _move_chips(connection: AsyncConnection, link: AccountsNote.Link) -> None:
    """In two entries, so that each statement has one."""
    guest, account, between = link.guest_id, link.player_id, LINK + link.guest_id
    both: Values = {"at": link.at_ms, "kind": Kind.LINK, "amount": link.chips}
    rows = [
        both | {"player_id": guest, "debit": PLAYER + guest, "credit": between},
        both | {"player_id": account, "debit": between, "credit": PLAYER + account},
    ]
    await connection.execute(insert(entries), rows)
    await add_to_balances(connection, {guest: -link.chips, account: link.chips})
    await emit(connection, [entry_event(x | {"request_id": DRAWN_KEY + between}) for x in rows])


async def _keep_better(
    connection: AsyncConnection,
    table: Table,
    link: AccountsNote.Link,
    demerit: Callable[[_Row], tuple[int, ...]],
) -> None:
    """Where both have a row, the account keeps its own unless the guest's has less demerit."""
    guests = select(table).where(table.c.player_id == link.guest_id).with_for_update()
    for row in (await connection.execute(guests)).all():
        same = [x == getattr(row, x.name) for x in table.primary_key if x.name != "player_id"]
        accounts = *same, table.c.player_id == link.player_id
        own = (await connection.execute(select(table).where(*accounts).with_for_update())).first()
        await note_changes(connection, table, [(row._mapping, row._mapping)])
        if own is None or demerit(row) < demerit(own):
            moved = row._asdict() | {"player_id": link.player_id}
            await note_changes(connection, table, [(moved, own._mapping if own else None)])
            await connection.execute(delete(table).where(*accounts))
            await connection.execute(insert(table), moved)
    await connection.execute(delete(table).where(table.c.player_id == link.guest_id))


async def _move_name(connection: AsyncConnection, link: AccountsNote.Link) -> None:
    """Unless the account has one, or staff have kept it from having one."""
    named = select(names.c.player_id).where(names.c.player_id == link.player_id)
    locked = select(restrictions.c.until).where(
        restrictions.c.player_id == link.player_id, restrictions.c.kind == "name_locked"
    )
    guests = names.c.player_id == link.guest_id
    if await connection.scalar(named) or await connection.scalar(locked):
        await connection.execute(delete(names).where(guests))
    else:
        await connection.execute(update(names).where(guests).values(player_id=link.player_id))
