"""New chips, and the journal that keeps them and spends."""

import secrets
from collections import Counter
from collections.abc import AsyncIterator

from sqlalchemy import func, select, tuple_, update
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.journal_pb2 import GrantsNote
from cardhall_domain.table.terms import MAX_STAKE
from cardhall_log import LogUnavailable
from cardhall_runtime.auth.tokens import GUEST_GIFT_ID
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import Values, insert_if_new
from cardhall_runtime.refusals import invalid
from cardhall_scoring import operations
from cardhall_scoring.accounts.identities import accounts_of, ids_of
from cardhall_scoring.chips.entries import DRAWN_KEY, MINT, PLAYER, SPEND_KEY, Kind, entry_event
from cardhall_scoring.chips.ledger import add_to_balances, balance_of, refuse_if_reused
from cardhall_scoring.feed.outbox import emit
from cardhall_scoring.journals import spends
from cardhall_scoring.journals.follower import Follower
from cardhall_scoring.schema import entries, erasures
from cardhall_scoring.store import Store

MAX_GRANTED_BALANCE = 10**15

_GRANTS_IN_A_NOTE = 100


async def grant(
    store: Store, journal: Follower[GrantsNote], wanted: GrantsNote.Transfer, memo: str
) -> int:
    """The balance afterwards: for a linked guest, the account's.

    Raises `LogUnavailable` or `LogFull`.
    """
    wanted.request_id = wanted.request_id or DRAWN_KEY + secrets.token_hex(16)
    paid_to, account, balance = await _look_up(store, wanted)
    if not paid_to:
        if balance + wanted.amount > MAX_GRANTED_BALANCE:
            sentence = f"A grant cannot take a balance past {MAX_GRANTED_BALANCE:,} chips."
            raise invalid("BAD_AMOUNT", sentence)
        wanted.player_id = account
        await journal.write(GrantsNote(grants=[wanted]).SerializeToString())
        paid_to, account, balance = await _look_up(store, wanted)
    if not paid_to:
        raise LogUnavailable("the journal lost the grant")
    if memo:
        wanted.player_id = paid_to
        await _add_memo(store, wanted, memo)
    return balance


async def _add_memo(store: Store, granted: GrantsNote.Transfer, memo: str) -> None:
    """Not by way of the journal, which no erasure could take it out of."""
    erased_at = select(erasures.c.at).where(erasures.c.player_id == granted.player_id)
    unexplained = update(entries).where(
        entries.c.player_id == granted.player_id,
        entries.c.request_id == granted.request_id,
        entries.c.memo.is_(None),
        entries.c.at > func.coalesce(erased_at.scalar_subquery(), 0),
    )
    async with store.writing() as connection:
        await connection.execute(unexplained.values(memo=memo))


async def _look_up(store: Store, wanted: GrantsNote.Transfer) -> tuple[str, str, int]:
    """The id under which SQL has the grant, if any; the id that it is due to; and that balance.

    An account and its guests are one player, so a request id pays only one of them.
    """
    named = account = wanted.player_id
    ids = [named]
    async with store.reading() as connection:
        if wanted.request_id != GUEST_GIFT_ID:  # Each guest has one, and only a link moves it.
            account = (await accounts_of(connection, ids)).get(named, named)
            ids += await ids_of(connection, account)
        for each in dict.fromkeys(ids):
            if await refuse_if_reused(connection, _row_of(wanted) | {"player_id": each}):
                return each, account, await balance_of(connection, account)
        return "", account, await balance_of(connection, account)


def _row_of(granted: GrantsNote.Transfer) -> Values:
    return {
        "at": granted.at_ms,
        "kind": Kind.GRANT,
        "debit": MINT,
        "credit": PLAYER + granted.player_id,
        "amount": granted.amount,
        "player_id": granted.player_id,
        "request_id": granted.request_id,
    }


async def apply(connection: AsyncConnection, notes: list[GrantsNote]) -> None:
    """A spend is new only after a restore. It may overdraw, until the winnings for it are back."""
    noted: dict[tuple[str, str], tuple[Values, str]] = {}
    for note in notes:
        for row_of, transfers in ((_row_of, note.grants), (spends.row_of, note.spends)):
            for each in transfers:
                row = row_of(each)
                noted.setdefault((each.player_id, row["request_id"]), (row, each.operator_id))
    rows = [row for row, _ in noted.values()]
    once = insert_if_new(connection, entries).returning(entries.c.player_id, entries.c.request_id)
    new_keys = {tuple(key) for key in await connection.execute(once, rows)}
    new = [each for key, each in noted.items() if key in new_keys]
    amounts: Counter[str] = Counter()
    for row, operator_id in new:
        is_grant = row["kind"] is Kind.GRANT
        amounts[row["player_id"]] += row["amount"] if is_grant else -row["amount"]
        if operator_id:
            action = "GrantChips" if is_grant else spends.action_of(row)
            change = action, row["player_id"], str(row["amount"])
            await operations.add(connection, operator_id, *change, at=row["at"])
    await add_to_balances(connection, amounts)
    await emit(connection, [entry_event(row) for row, _ in new])
    await spends.mark_journaled(connection, [row for row in rows if row["kind"] is Kind.SPEND])


def parse(data: bytes) -> GrantsNote:
    note = GrantsNote.FromString(data)
    amounts = [each.amount for each in (*note.grants, *note.spends)]
    if not amounts or not all(0 < amount <= MAX_STAKE for amount in amounts):
        raise ValueError("it moves no amount that could be asked for")
    return note


async def stored_notes(store: Store, since_ms: int) -> AsyncIterator[bytes]:
    """The grants and spends that SQL has, from that moment to this one."""
    key, after = (entries.c.at, entries.c.id), (since_ms, 0)
    query = select(entries).where(entries.c.request_id.is_not(None), entries.c.at <= now_ms())
    query = query.order_by(*key).limit(_GRANTS_IN_A_NOTE)
    while True:
        async with store.reading() as connection:
            rows = (await connection.execute(query.where(tuple_(*key) > after))).all()
        if not rows:
            return
        note = GrantsNote()
        for row in rows:
            (note.grants if row.kind == Kind.GRANT else note.spends).add(
                player_id=row.player_id,
                amount=row.amount,
                request_id=row.request_id.removeprefix(SPEND_KEY),
                at_ms=row.at,
            )
        yield note.SerializeToString()
        after = rows[-1].at, rows[-1].id
