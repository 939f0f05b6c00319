"""Stakes after the database has been restored from a backup.

The log seats holds that such a database has never heard of, which would freeze their tables. Once
an operator has declared the restore, a seat taken before it is accepted and its stake taken again.
"""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import func, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_log import JetStreamLog
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import for_each, insert_if_new
from cardhall_runtime.refusals import unavailable
from cardhall_scoring import operations, schema
from cardhall_scoring.chips.ledger import Hold, Ledger, State
from cardhall_scoring.feed.pages import begin_era
from cardhall_scoring.schema import holds
from cardhall_scoring.store import Store

_ACTION = "DeclareRestore"
_CLOCK_SKEW_MS = 300_000
_DECLARED_AT = select(func.max(schema.operations.c.at)).where(schema.operations.c.action == _ACTION)


class Seating(NamedTuple):
    hold_id: str
    at: int


async def declare(connection: AsyncConnection, operator_id: str, note: str) -> int:
    """Give back every unbound hold, since its ticket is stale, and return how many there were."""
    unbound = await connection.scalars(select(holds.c.hold_id).where(holds.c.state == State.HELD))
    ledger = await Ledger.lock(connection, unbound.all())
    held = [hold for hold in ledger.holds.values() if hold.state == State.HELD]
    for hold in held:
        ledger.give_back(hold, State.RELEASED)
    await ledger.write()
    await begin_era(connection)
    await connection.execute(update(schema.journals).values(restored=True))
    await operations.add(connection, operator_id, _ACTION, "", note)
    return len(held)


async def require_reread(store: Store, log: JetStreamLog) -> None:
    """Until the log has been read again, balances still have chips that were staked and lost."""
    async with store.reading() as connection:
        declared_at = await connection.scalar(_DECLARED_AT)
        if declared_at is None:
            return
        places = select(schema.cursors.c.stream, schema.cursors.c.unread)
        unread = {row.stream: row.unread for row in await connection.execute(places)}
    for stream in range(log.stream_count):
        first, last = await log.bounds(stream)
        oldest = max(first, unread.get(stream, 1))
        if oldest <= last and await log.age_ms(stream, oldest) > now_ms() - declared_at:
            sentence = "The hall's database was restored, and is catching up. Try again shortly."
            raise unavailable("CATCHING_UP", sentence)


async def forgotten(
    ledger: Ledger, connection: AsyncConnection, seatings: Collection[Seating]
) -> set[str]:
    """The holds among these that a declared restore has lost. Each is left in `ledger`, closed."""
    suspects = [each for each in seatings if _was_never_bound(ledger.holds.get(each.hold_id))]
    declared_at = await connection.scalar(_DECLARED_AT) if suspects else None
    if declared_at is None:
        return set()
    lost = {each.hold_id for each in suspects if each.at <= declared_at + _CLOCK_SKEW_MS}
    unknown = sorted(lost - ledger.holds.keys())
    closed = {"player_id": "", "amount": 0, "state": State.RELEASED, "due_at": declared_at}
    once = insert_if_new(connection, holds)
    await for_each(connection, once, [{"hold_id": hold_id, **closed} for hold_id in unknown])
    ledger.holds.update((await Ledger.lock(connection, unknown)).holds)
    return lost


def _was_never_bound(hold: Hold | None) -> bool:
    return hold is None or (hold.state, hold.table_id) == (State.RELEASED, None)
