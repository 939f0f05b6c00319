"""Moving chips as the log says, for as long as the ledger agrees with it."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_runtime.database.statements import rows_among
from cardhall_scoring.chips import restored
from cardhall_scoring.chips.ledger import Hold, Ledger, State
from cardhall_scoring.fold.effects import Effect, Stake
from cardhall_scoring.fold.table import Changes
from cardhall_scoring.schema import holds

_UNSEATED = select(holds.c.hold_id).where(holds.c.state == State.BOUND)


async def settle(
    connection: AsyncConnection, batch: Sequence[Changes]
) -> tuple[list[Effect], dict[str, str]]:
    """The effects that the ledger accepts, and for each table with one that it rejects, why."""
    effects = [effect for changes in batch for effect in changes.effects]
    ending = {effect.table.terms.table_id for effect in effects if effect.table.ending}
    unseated = await rows_among(connection, _UNSEATED, holds.c.table_id, ending)
    wanted = {row["hold_id"] for row in unseated}
    wanted.update(each.hold_id for effect in effects for each in effect.stakes)
    wanted.update(each.hold_id for effect in effects for each in effect.payments)
    wanted.update(hold_id for changes in batch for hold_id in changes.turned_away)
    ledger = await Ledger.lock(connection, wanted)
    seatings = [
        restored.Seating(x.hold_id, effect.table.at) for effect in effects for x in effect.stakes
    ]
    forgotten = await restored.forgotten(ledger, connection, seatings)

    accepted: list[Effect] = []
    rejected: dict[str, str] = {}
    for changes in batch:
        for effect in changes.effects:
            for hold_id, player_id, amount in effect.stakes:
                if hold_id in forgotten and ledger.holds[hold_id].state == State.RELEASED:
                    ledger.retake(ledger.holds[hold_id], player_id, amount, changes.table_id)
            if objection := _objection_to(effect, ledger):
                rejected[changes.table_id] = f"record {effect.record}: {objection}"
                break
            for stake in effect.stakes:
                ledger.seat(ledger.holds[stake.hold_id])
            for hold_id, amount, kind in effect.payments:
                ledger.pay(ledger.holds[hold_id], amount, kind, State.SETTLED)
            accepted.append(effect)

    sound = [each for each in batch if not each.frozen_reason and each.table_id not in rejected]
    turned_away = {(each.table_id, hold_id) for each in sound for hold_id in each.turned_away}
    ending.intersection_update(each.table_id for each in sound)
    for hold in ledger.holds.values():
        has_no_seat = hold.table_id in ending or (hold.table_id, hold.hold_id) in turned_away
        if hold.state == State.BOUND and has_no_seat:
            ledger.give_back(hold, State.SETTLED)
    await ledger.write()
    return accepted, rejected


def _objection_to(effect: Effect, ledger: Ledger) -> str | None:
    table_id = effect.table.terms.table_id
    seating = {stake.hold_id for stake in effect.stakes}
    if len(seating) < len(effect.stakes):
        return "it seats one hold twice"
    for stake in effect.stakes:
        if fault := _fault_in(stake, ledger.holds.get(stake.hold_id), table_id):
            return f"it seats the hold {stake.hold_id!r}, which {fault}"
    for hold_id in {payment.hold_id for payment in effect.payments} - seating:
        hold = ledger.holds.get(hold_id)
        if hold is None or (hold.state, hold.table_id) != (State.SEATED, table_id):
            return f"it pays the hold {hold_id!r}, which has no seat there"
    return None


def _fault_in(stake: Stake, hold: Hold | None, table_id: str) -> str | None:
    if hold is None:
        return "is unknown"
    if hold.table_id != table_id:
        return "is not bound to this table"
    if hold.state != State.BOUND:
        return f"is {hold.state} already"
    if hold.player_id != stake.player_id:
        return "is another player's"
    if hold.amount != stake.amount:
        return f"is worth {hold.amount:,} chips, not {stake.amount:,}"
    return None
