"""Tickets after the database has been restored from a backup."""

import sqlalchemy as sql
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import fetch_tickets, save
from cardhall_lobby.tables import Stage
from cardhall_lobby.tickets import EXPIRED, State
from cardhall_runtime.clock import now_ms

_ticket = schema.tickets.c


async def end_stale_tickets(connection: AsyncConnection) -> int:
    """End every ticket that has no seat, or its player could be staked at a table unasked."""
    now = now_ms()
    # These lapse as any ticket does, which keeps their queues in order.
    unmatched = _ticket.state.in_((State.ENTERING, State.WAITING))
    lapsing = schema.tickets.update().where(unmatched).values(expires_at=0, due_at=now)
    lapsed = (await connection.execute(lapsing)).rowcount
    query = sql.select(schema.tickets).where(_ticket.state == State.MATCHED)
    matched = {ticket.id: ticket for ticket in await fetch_tickets(connection, query)}
    closed = {key: ticket.closed(EXPIRED, now) for key, ticket in matched.items()}
    await save(connection, schema.tickets, matched, closed)
    # Releasing a founder's stake gives its table up, so no other ticket may be sent there.
    unopened = schema.tables.update().where(schema.tables.c.stage == Stage.OPENING)
    await connection.execute(unopened.values(fills_from=None))
    return lapsed + len(closed)
