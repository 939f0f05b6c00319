"""What went wrong during a stay: timeouts, drops and failovers."""

from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.desk_pb2 import ReviewedSitting
from cardhall.v1.replay_pb2 import Moment
from cardhall.v1.scoring_pb2 import Sitting
from cardhall_scoring import operations
from cardhall_scoring.desk.records import records_in
from cardhall_scoring.pacing import Pacer

MAX_INCIDENTS = 100
MAX_OPERATIONS = 20

_KINDS = {
    "timed_out": Moment.KIND_TIMED_OUT,
    "dropped": Moment.KIND_DROPPED,
    "went_away": Moment.KIND_WENT_AWAY,
    "resumed": Moment.KIND_RESUMED,
}


async def reviewed(connection: AsyncConnection, sitting: Sitting, pacer: Pacer) -> ReviewedSitting:
    table_id = sitting.result.table_id
    found = ReviewedSitting(
        sitting=sitting, operations=await operations.at_table(connection, table_id, MAX_OPERATIONS)
    )
    if sitting.result.pruned:
        return found
    first, last = (sitting.rounds[0].round, sitting.rounds[-1].round) if sitting.rounds else (1, 0)
    sat_at = sitting.sat_at.ToMilliseconds()
    left_at = sitting.left_at.ToMilliseconds() if sitting.HasField("left_at") else float("inf")
    # From the round before, in whose pause they may have dropped.
    for round, record in await records_in(connection, table_id, first - 1, last):
        if pacer.is_due():
            await pacer.give_way()
        for event in record.events if sat_at <= record.at_ms <= left_at else ():
            name = event.WhichOneof("kind")
            if (
                name in _KINDS
                and getattr(getattr(event, name), "seat", sitting.seat) == sitting.seat
            ):
                if len(found.incidents) == MAX_INCIDENTS:
                    found.more_incidents = True
                    return found
                incident = found.incidents.add(
                    kind=_KINDS[name], round=round, version=record.number
                )
                incident.at.FromMilliseconds(record.at_ms)
    return found
