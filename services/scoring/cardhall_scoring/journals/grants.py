"""New chips."""

import secrets
from collections import Counter
from collections.abc import AsyncIterator

import grpc
from sqlalchemy import select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.journal_pb2 import GrantsNote
from cardhall_domain.table.terms import MAX_STAKE
from cardhall_log import LogUnavailable
from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import insert_if_new
from cardhall_runtime.refusals import invalid
from cardhall_scoring import operations
from cardhall_scoring.chips.ledger import MINT, PLAYER, Kind, add_to_balances, balance_of
from cardhall_scoring.journals.follower import Follower
from cardhall_scoring.schema import entries
from cardhall_scoring.store import Store

MAX_GRANTED_BALANCE = 10**15

_GRANTS_IN_A_NOTE = 100
# A caller's request_id is printable, so none can be the same as one that begins with this.
_DRAWN = "\t"


async def grant(
    store: Store,
    journal: Follower[GrantsNote],
    player_id: str,
    amount: int,
    request_id: str,
    operator_id: str,
) -> int:
    """The player's balance afterwards. Raises `LogUnavailable` or `LogFull`."""
    wanted = GrantsNote.Grant(
        player_id=player_id,
        amount=amount,
        request_id=request_id or _DRAWN + secrets.token_hex(16),
        at_ms=now_ms(),
        operator_id=operator_id,
    )
    is_made, balance = await _look_up(store, wanted)
    if is_made:
        return balance
    if balance + amount > MAX_GRANTED_BALANCE:
        sentence = f"A grant cannot take a balance past {MAX_GRANTED_BALANCE:,} chips."
        raise invalid("BAD_AMOUNT", sentence)
    await journal.write(GrantsNote(grants=[wanted]).SerializeToString())
    is_made, balance = await _look_up(store, wanted)
    if not is_made:
        raise LogUnavailable("the journal lost the grant")
    return balance


async def _look_up(store: Store, wanted: GrantsNote.Grant) -> tuple[bool, int]:
    """Whether SQL has the grant, and the player's balance."""
    same = entries.c.player_id == wanted.player_id, entries.c.request_id == wanted.request_id
    async with store.reading() as connection:
        granted = await connection.scalar(select(entries.c.amount).where(*same))
        balance = await balance_of(connection, wanted.player_id)
    if granted not in (None, wanted.amount):
        sentence = f"That request_id has already granted this player {granted:,} chips."
        raise HallError(grpc.StatusCode.ALREADY_EXISTS, "REQUEST_ID_REUSED", sentence)
    return granted is not None, balance


async def apply(connection: AsyncConnection, notes: list[GrantsNote]) -> None:
    grants: dict[tuple[str, str], GrantsNote.Grant] = {}
    for each in (each for note in notes for each in note.grants):
        grants.setdefault((each.player_id, each.request_id), each)
    rows = [
        {
            "at": each.at_ms,
            "kind": Kind.GRANT,
            "debit": MINT,
            "credit": PLAYER + each.player_id,
            "amount": each.amount,
            "player_id": each.player_id,
            "request_id": each.request_id,
        }
        for each in grants.values()
    ]
    once = insert_if_new(connection, entries)
    added = await connection.execute(
        once.returning(entries.c.player_id, entries.c.request_id), rows
    )
    new_keys = {tuple(row) for row in added}
    new = [each for key, each in grants.items() if key in new_keys]
    amounts: Counter[str] = Counter()
    for each in new:
        amounts[each.player_id] += each.amount
    await add_to_balances(connection, amounts)
    for each in new:
        if each.operator_id:
            change = "GrantChips", each.player_id, str(each.amount)
            await operations.add(connection, each.operator_id, *change, at=each.at_ms)


def parse(data: bytes) -> GrantsNote:
    note = GrantsNote.FromString(data)
    if not note.grants or not all(0 < each.amount <= MAX_STAKE for each in note.grants):
        raise ValueError("it grants no amount that could be asked for")
    return note


async def stored_notes(store: Store, since_ms: int) -> AsyncIterator[bytes]:
    """The grants that SQL has, from that moment to this one."""
    key, after = (entries.c.at, entries.c.id), (since_ms, 0)
    query = select(entries).where(entries.c.request_id.is_not(None), entries.c.at <= now_ms())
    query = query.order_by(*key).limit(_GRANTS_IN_A_NOTE)
    while True:
        async with store.reading() as connection:
            rows = (await connection.execute(query.where(tuple_(*key) > after))).all()
        if not rows:
            return
        grants = (
            GrantsNote.Grant(
                player_id=x.player_id, amount=x.amount, request_id=x.request_id, at_ms=x.at
            )
            for x in rows
        )
        yield GrantsNote(grants=grants).SerializeToString()
        after = rows[-1].at, rows[-1].id
