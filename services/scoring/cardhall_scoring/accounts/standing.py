"""How one player stands."""

from sqlalchemy import insert, select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.accounts_pb2 import Account
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.clock import now_ms
from cardhall_scoring.accounts.identities import accounts_of, ids_of
from cardhall_scoring.journals.accounts import Kind
from cardhall_scoring.players import names_of
from cardhall_scoring.schema import balances, erasures, links, memos, names, restrictions, sittings

MAX_MEMOS_SHOWN = 100


async def is_known(connection: AsyncConnection, player_id: str) -> bool:
    for table in (names, balances, sittings, restrictions, erasures, links):
        theirs = select(table.c.player_id).where(table.c.player_id == player_id)
        if await connection.scalar(theirs.limit(1)):
            return True
    return False


async def account_of(connection: AsyncConnection, player_id: str) -> Account:
    account = Account(
        player_id=player_id,
        known=await is_known(connection, player_id),
        display_name=(await names_of(connection, [player_id])).get(player_id, ""),
        linked_to=(await accounts_of(connection, [player_id])).get(player_id, ""),
        guest_ids=(await ids_of(connection, player_id))[1:],
    )
    standing = select(restrictions).where(
        restrictions.c.player_id == player_id,
        restrictions.c.role == Role.PLAYER,
        restrictions.c.until > now_ms(),
    )
    for row in await connection.execute(standing):
        match row.kind:
            case Kind.BANNED:
                account.banned_until.FromMilliseconds(row.until)
            case Kind.REVOKED:
                account.tokens_revoked_at.FromMilliseconds(row.at)
            case Kind.NAME_LOCKED:
                account.name_locked = True
    erasure = select(erasures.c.at).where(erasures.c.player_id == player_id)
    if erased_at := await connection.scalar(erasure):
        account.erased_at.FromMilliseconds(erased_at)
    written = select(memos).where(memos.c.player_id == player_id).order_by(memos.c.id.desc())
    for row in await connection.execute(written.limit(MAX_MEMOS_SHOWN)):
        memo = account.memos.add(operator_id=row.operator_id, action=row.action, text=row.text)
        memo.at.FromMilliseconds(row.at)
    return account


async def add_memo(
    connection: AsyncConnection, player_id: str, operator_id: str, action: str, text: str
) -> None:
    if text:
        row = {"player_id": player_id, "operator_id": operator_id, "action": action}
        await connection.execute(insert(memos), {**row, "at": now_ms(), "text": text})
