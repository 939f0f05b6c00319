"""A table's events. Their ids follow from its log, so reading that again gives the same ones."""

from collections.abc import Iterator

from cardhall.v1.feed_pb2 import FeedEvent
from cardhall.v1.scoring_pb2 import TableResult
from cardhall_runtime.clock import now_ms
from cardhall_scoring.feed.outbox import new_event
from cardhall_scoring.fold.effects import Effect
from cardhall_scoring.results import round_in


def events_of(effect: Effect) -> Iterator[FeedEvent]:
    table = effect.table
    table_id = table.terms.table_id

    def told(kind: FeedEvent.Kind.ValueType, *key: int) -> FeedEvent:
        event = new_event(kind, table.at, table_id, *key)
        event.table_id = table_id
        return event

    if effect.record == 1:
        event = told(FeedEvent.KIND_TABLE_OPENED)
        event.terms.CopyFrom(TableResult.FromString(effect.result).terms)
        yield event
    for row in effect.rounds:
        event = told(FeedEvent.KIND_ROUND_SCORED, row["round"])
        event.round.CopyFrom(round_in(row))
        yield event
    for is_arrival, seat, player_id in effect.movements:
        kind = FeedEvent.KIND_PLAYER_SEATED if is_arrival else FeedEvent.KIND_PLAYER_LEFT
        event = told(kind, effect.record, seat)
        event.player_id, event.seat = player_id, seat
        yield event
    if table.ending:
        event = told(FeedEvent.KIND_TABLE_ENDED)
        event.ended.result.MergeFromString(effect.result)
        paid = {payment.hold_id: payment.amount for payment in effect.payments}
        event.ended.paid.update({x.player: paid[x.hold] for x in table.seats if x.hold in paid})
        yield event


def frozen(table_id: str) -> FeedEvent:
    event = new_event(FeedEvent.KIND_TABLE_FROZEN, now_ms(), table_id)
    event.table_id = table_id
    return event
