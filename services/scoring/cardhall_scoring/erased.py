"""Keeping what was erased from coming back when the fold reads a match late, or again."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_domain.table import Table
from cardhall_runtime.database.statements import rows_among
from cardhall_scoring.schema import erasures, journals

# An erasure holds this row while it is stored, so it comes wholly before the fold's save or after.
_HOLD_OFF_ERASURES = (
    select(journals.c.name).where(journals.c.name == "erasures").with_for_update(read=True)
)


async def erased_since(connection: AsyncConnection, ended: Sequence[Table]) -> dict[str, set[str]]:
    """For each table's id, those of its players who were erased after it had ended."""
    await connection.execute(_HOLD_OFF_ERASURES)
    players = {seat.player for table in ended for seat in table.seats}
    found = await rows_among(connection, select(erasures), erasures.c.player_id, players)
    erased_at = {row["player_id"]: row["at"] for row in found}
    return {
        table.terms.table_id: {
            seat.player for seat in table.seats if table.at <= erased_at.get(seat.player, -1)
        }
        for table in ended
    }
