"""An account and the guests who were linked to it. The log knows each by the id that they had."""

from collections.abc import Collection, Sequence

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_domain.table import Table
from cardhall_runtime.auth.tokens import GUEST_PREFIX
from cardhall_runtime.database.statements import rows_among
from cardhall_runtime.refusals import not_now
from cardhall_scoring.schema import links, sittings


async def ids_of(connection: AsyncConnection, player_id: str) -> list[str]:
    """Their own, and then their guests'."""
    if player_id.startswith(GUEST_PREFIX):
        return [player_id]
    query = select(links.c.guest_id).where(links.c.player_id == player_id)
    return [player_id, *await connection.scalars(query.order_by(links.c.guest_id))]


async def accounts_of(connection: AsyncConnection, player_ids: Collection[str]) -> dict[str, str]:
    """For those of them who are linked guests, the account."""
    guests = [each for each in player_ids if each.startswith(GUEST_PREFIX)]
    query = select(links.c.guest_id, links.c.player_id)
    found = await rows_among(connection, query, links.c.guest_id, guests)
    return {row["guest_id"]: row["player_id"] for row in found}


async def refuse_if_linked(connection: AsyncConnection, player_id: str) -> None:
    """For a change that would seem to work, and leave the person's account as it was."""
    if account := (await accounts_of(connection, [player_id])).get(player_id):
        sentence = f"That guest has been linked to the account {account}. Name the account."
        raise not_now("PLAYER_LINKED", sentence, player_id=player_id, linked_to=account)


async def id_at(connection: AsyncConnection, table_id: str, player_id: str) -> str | None:
    """The id under which the player sat at a table, if scoring has seen them there."""
    # Without the order, PostgreSQL may scan in the hope of an early match.
    first = select(sittings.c.seat).order_by(sittings.c.first_round).limit(1)
    for each in await ids_of(connection, player_id):
        sat = sittings.c.table_id == table_id, sittings.c.player_id == each
        if await connection.scalar(first.where(*sat)) is not None:
            return each
    return None


async def as_accounts(connection: AsyncConnection, ended: Sequence[Table]) -> list[Table]:
    """For ratings and bests, since a restored database reads a guest's matches after their link."""
    linked = await accounts_of(connection, {x.player for table in ended for x in table.seats})
    if not linked:
        return list(ended)
    return [
        table._replace(
            seats=tuple(x._replace(player=linked.get(x.player, x.player)) for x in table.seats),
            standings=tuple(
                x._replace(player=linked.get(x.player, x.player)) for x in table.standings
            ),
        )
        for table in ended
    ]
