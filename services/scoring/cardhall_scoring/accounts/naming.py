"""Storing names, so that no two look the same."""

import asyncio
import logging
from contextlib import suppress

from grpc import StatusCode
from sqlalchemy import delete, select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.feed_pb2 import FeedEvent
from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import insert_if_new
from cardhall_runtime.tasks import stop_if_cancelled
from cardhall_scoring.accounts.likeness import can_be_seen, plain, skeleton
from cardhall_scoring.accounts.names import is_reserved, tagged
from cardhall_scoring.feed.outbox import emit, player_changed
from cardhall_scoring.journals.accounts import Kind
from cardhall_scoring.schema import journals, names, restrictions
from cardhall_scoring.store import Store

_KEYED_AT_ONCE = 50
_KEYING_INTERVAL_S = 60
# A lock is stored under this row's lock, so it comes wholly before a renaming or after it.
_HOLD_OFF_LOCKS = (
    select(journals.c.name).where(journals.c.name == "accounts").with_for_update(read=True)
)

_log = logging.getLogger(__name__)


async def refuse_if_locked(connection: AsyncConnection, player_id: str) -> None:
    await connection.execute(_HOLD_OFF_LOCKS)
    if await is_locked(connection, player_id):
        sentence = "Staff have locked this name, so it cannot be changed."
        raise HallError(StatusCode.PERMISSION_DENIED, "NAME_LOCKED", sentence)


async def is_locked(connection: AsyncConnection, player_id: str) -> bool:
    lock = restrictions.c.player_id == player_id, restrictions.c.kind == Kind.NAME_LOCKED
    return bool(await connection.scalar(select(restrictions.c.until).where(*lock)))


async def set_name(connection: AsyncConnection, player_id: str, name: str, at: int = 0) -> str:
    """Returns it as stored: with a tag, if another player's looks the same."""
    forget = delete(names).where(names.c.player_id == player_id)
    before = await connection.scalar(forget.returning(names.c.display_name)) or ""
    shown = await _add_name(connection, player_id, name, at) if name else ""
    if shown != before:
        await emit(connection, [player_changed(player_id, FeedEvent.Change.WHAT_NAME)])
    return shown


async def _add_name(connection: AsyncConnection, player_id: str, name: str, at: int) -> str:
    forget = delete(names).where(names.c.player_id == player_id)
    once = insert_if_new(connection, names).returning(names.c.player_id)
    # Only an earlier release can have stored one that is reserved.
    for shown in [name] * (not is_reserved(name)) + list(tagged(name, player_id)):
        row = {"player_id": player_id, "display_name": shown, "set_at": at or now_ms()}
        keys = {"skeleton": skeleton(shown).encode(), "plain": plain(shown).encode()}
        if await connection.scalar(once, row | keys):
            return shown
        await connection.execute(forget)  # What was in the way may be a call like this one.
    raise RuntimeError("Every tag of a name is taken.")


async def keep_keying(store: Store) -> None:
    """Hold the names that an earlier release stored to today's rules."""
    while True:
        stop_if_cancelled()
        keyed = 0
        try:
            with suppress(HallError):
                keyed = await _key_some(store)
        except Exception:
            _log.exception("Indexing old names failed")
        await asyncio.sleep(0.01 if keyed else _KEYING_INTERVAL_S)


async def _key_some(store: Store) -> int:
    query = select(names).where(names.c.skeleton.is_(None)).limit(_KEYED_AT_ONCE)
    async with store.writing() as connection:
        rows = (await connection.execute(query.with_for_update(skip_locked=True))).all()
        for row in rows:
            name = row.display_name if can_be_seen(row.display_name) else ""
            await set_name(connection, row.player_id, name, at=row.set_at or 1)
    return len(rows)
