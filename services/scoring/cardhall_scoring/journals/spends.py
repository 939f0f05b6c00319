"""Chips that leave play, for a studio's shop or an entry fee, or taken back by staff.

Only SQL can say whether the balance covers a spend, so unlike a grant it is stored there first. It
is then noted in the journal of grants before the caller hears of it. Until the note has been read
back it also waits in `unjournaled`, so that a crash in between leaves it to be noted later.
"""

from sqlalchemy import bindparam, delete, insert, select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.journal_pb2 import GrantsNote
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import Values, for_each, insert_if_new
from cardhall_runtime.refusals import not_now
from cardhall_scoring import operations
from cardhall_scoring.accounts.identities import ids_of
from cardhall_scoring.accounts.standing import add_memo
from cardhall_scoring.chips.entries import PLAYER, SHOP, SPEND_KEY, Kind, entry_event, is_take_back
from cardhall_scoring.chips.ledger import balance_of, refuse_if_reused, take
from cardhall_scoring.feed.outbox import emit
from cardhall_scoring.journals.follower import Follower
from cardhall_scoring.schema import entries, unjournaled
from cardhall_scoring.store import Store

_NOTED_AGAIN_IN_A_PASS = 100
_NOTED_AGAIN_AFTER_MS = 2_000
_THIS_ONE = (
    unjournaled.c.player_id == bindparam("player"),
    unjournaled.c.request_id == bindparam("request"),
)


async def spend(
    store: Store, journal: Follower[GrantsNote], wanted: GrantsNote.Transfer, why: str
) -> int:
    """The player's balance afterwards. After `LogUnavailable` or `LogFull`, the chips are taken.

    A spend's `why` is for the player's statement, and a take-back's only for staff.
    """
    row = row_of(wanted)
    memo, reason = ("", why) if is_take_back(row) else (why, "")
    key = {"player": wanted.player_id, "request": row["request_id"]}
    note: bytes | None = GrantsNote(spends=[wanted]).SerializeToString()
    async with store.writing() as connection:
        once = insert_if_new(connection, entries).returning(entries.c.id)
        is_paid = await _paid_as_a_guest(connection, row)
        if not is_paid and await connection.scalar(once, row | {"memo": memo or None}):
            if reason and wanted.amount > (has := await balance_of(connection, wanted.player_id)):
                sentence = f"They have only {has:,} chips that are not staked. None were taken."
                raise not_now("INSUFFICIENT_CHIPS", sentence)
            balance = await take(connection, wanted.player_id, wanted.amount, "That costs")
            await add_memo(connection, wanted.player_id, wanted.operator_id, action_of(row), reason)
            waiting = {name: row[name] for name in ("player_id", "request_id", "at")}
            await connection.execute(insert(unjournaled), {**waiting, "note": note})
            await emit(connection, [entry_event(row)])
            if wanted.operator_id:
                change = action_of(row), wanted.player_id, str(wanted.amount)
                await operations.add(connection, wanted.operator_id, *change, at=wanted.at_ms)
        else:
            await refuse_if_reused(connection, row)
            balance = await balance_of(connection, wanted.player_id)
            note = await connection.scalar(select(unjournaled.c.note).where(*_THIS_ONE), key)
    if note:
        await journal.append(note)
    return balance


async def _paid_as_a_guest(connection: AsyncConnection, row: Values) -> bool:
    """A repeat may name the account that the guest who paid has since been linked to."""
    for guest_id in (await ids_of(connection, row["player_id"]))[1:]:
        if await refuse_if_reused(connection, {**row, "player_id": guest_id}):
            return True
    return False


def action_of(row: Values) -> str:
    return "TakeBackChips" if is_take_back(row) else "SpendChips"


def row_of(spent: GrantsNote.Transfer) -> Values:
    return {
        "at": spent.at_ms,
        "kind": Kind.SPEND,
        "debit": PLAYER + spent.player_id,
        "credit": SHOP,
        "amount": spent.amount,
        "player_id": spent.player_id,
        "request_id": SPEND_KEY + spent.request_id,
    }


async def mark_journaled(connection: AsyncConnection, rows: list[Values]) -> None:
    keys = [{"player": row["player_id"], "request": row["request_id"]} for row in rows]
    await for_each(connection, delete(unjournaled).where(*_THIS_ONE), keys)


async def note_stragglers(store: Store, journal: Follower[GrantsNote]) -> None:
    """For spends whose call failed after the chips were taken. A second note does no harm."""
    query = select(unjournaled).order_by(*unjournaled.primary_key).limit(_NOTED_AGAIN_IN_A_PASS)
    async with store.reading() as connection:
        waiting = (await connection.execute(query)).all()
    for row in waiting:
        if abs(now_ms() - row.at) >= _NOTED_AGAIN_AFTER_MS:
            await journal.append(row.note)
