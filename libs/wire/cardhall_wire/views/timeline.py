"""A round's steps as moments. Every card in them has passed the filter that makes views."""

from collections.abc import Iterable, Iterator, Sequence

from cardhall.v1 import game_pb2
from cardhall.v1.replay_pb2 import Moment
from cardhall_domain.rules import Mover
from cardhall_domain.rules.sight import see_happening
from cardhall_domain.table import Table, evolve
from cardhall_domain.table import events as e
from cardhall_wire import values
from cardhall_wire.records.replay import Step
from cardhall_wire.views.encoding import encode_views
from cardhall_wire.views.viewer import Viewer

_KINDS = {
    e.Opened: Moment.KIND_OPENED,
    e.Seated: Moment.KIND_SEATED,
    e.TurnedAway: Moment.KIND_TURNED_AWAY,
    e.EntropyAdded: Moment.KIND_ENTROPY_ADDED,
    e.Dealt: Moment.KIND_DEALT,
    e.Acted: Moment.KIND_ACTED,
    e.TimedOut: Moment.KIND_TIMED_OUT,
    e.PauseEnded: Moment.KIND_PAUSE_ENDED,
    e.Dropped: Moment.KIND_DROPPED,
    e.Reconnected: Moment.KIND_RECONNECTED,
    e.WentAway: Moment.KIND_WENT_AWAY,
    e.Returned: Moment.KIND_RETURNED,
    e.Left: Moment.KIND_LEFT,
    e.Vacated: Moment.KIND_VACATED,
    e.Replaced: Moment.KIND_REPLACED,
    e.RoundScored: Moment.KIND_ROUND_SCORED,
    e.RoundVoided: Moment.KIND_ROUND_VOIDED,
    e.Cleared: Moment.KIND_CLEARED,
    e.Resumed: Moment.KIND_RESUMED,
    e.Ended: Moment.KIND_ENDED,
    e.ToppedUp: Moment.KIND_TOPPED_UP,
    e.Emoted: Moment.KIND_EMOTED,
    e.SatOut: Moment.KIND_SAT_OUT,
    e.SatIn: Moment.KIND_SAT_IN,
    e.OvertimeBegan: Moment.KIND_OVERTIME_BEGAN,
}


def timeline(
    steps: Iterable[Step], viewer: Viewer, later: Iterable[e.TooLate] = ()
) -> Iterator[Moment]:
    """A late move is told in the round that it was meant for. `later` came after the next deal."""
    made_for_seats: dict[tuple[int, int], Moment] = {}
    version = 0
    for step in filter(viewer.was_there, steps):
        eyes, version = viewer.eyes(step.snapshot.table), step.snapshot.head.number
        for event, before, after in _event_by_event(step):
            if isinstance(event, e.TooLate):
                yield from _too_late(event, version, made_for_seats)
            elif _is_told(event, viewer, eyes):
                moment = Moment(version=version, kind=_KINDS[type(event)])
                moment.at.FromMilliseconds(event.at)
                moment.happenings.extend(_happening(after, n, eyes) for n in _new(before, after))
                _add_who(moment, event, after)
                _add_details(moment, event, after, step, eyes)
                if isinstance(event, e.Acted) and event.by is not Mover.PLAYER:
                    made_for_seats[event.seat, event.turn] = moment
                yield moment
    for event in later:
        yield from _too_late(event, version, made_for_seats)


def _too_late(
    event: e.TooLate, version: int, made_for_seats: dict[tuple[int, int], Moment]
) -> Iterator[Moment]:
    """Nothing, unless it lost to one of these moves."""
    made = made_for_seats.get((event.seat, event.turn))
    # A seat's next player counts turns afresh, so the times must fit too.
    if made and event.due <= made.at.ToMilliseconds():
        moment = Moment(
            version=version,
            kind=Moment.KIND_TOO_LATE,
            seat=event.seat,
            player_id=made.player_id,
            by=made.by,
            happenings=made.happenings[:1],
        )
        moment.at.FromMilliseconds(event.at)
        moment.deadline.FromMilliseconds(event.due)
        yield moment


def _event_by_event(step: Step) -> Iterator[tuple[e.Event, Table | None, Table]]:
    before = step.before
    for event in step.events[:-1]:
        after = evolve(before, event)
        yield event, before, after
        before = after
    yield step.events[-1], before, step.snapshot.table


def _is_told(event: e.Event, viewer: Viewer, eyes: Sequence[int]) -> bool:
    if isinstance(event, e.EntropyAdded):
        return event.seat in eyes
    return not (isinstance(event, e.TurnedAway) and viewer.player)


def _new(before: Table | None, after: Table) -> Sequence[int]:
    """The indexes of an event's own happenings in `after.happenings`."""
    known = before.happenings_dropped + len(before.happenings) if before else 0
    return range(known - after.happenings_dropped, len(after.happenings))


def _happening(table: Table, index: int, eyes: Sequence[int]) -> game_pb2.Happening:
    sights = (see_happening(table.happenings[index], seat) for seat in (None, *eyes))
    seen = max(sights, key=lambda sight: len(sight.what.cards))
    number = table.happenings_dropped + index + 1
    return values.happening_to_proto(number, seen.what, seen.size - len(seen.what.cards))


def _add_who(moment: Moment, event: e.Event, after: Table) -> None:
    seat = after.dealer if isinstance(event, e.Dealt) else getattr(event, "seat", None)
    if seat is not None:
        moment.seat, moment.player_id = seat, after.seats[seat].player
    if isinstance(event, e.Vacated | e.TurnedAway):
        moment.player_id = event.player


def _add_details(
    moment: Moment, event: e.Event, after: Table, step: Step, eyes: Sequence[int]
) -> None:
    deadline = 0
    match event:
        case e.Dealt():
            views = encode_views(step.snapshot._replace(table=after))
            public = views.of(None).table
            moment.deal.CopyFrom(public.deal)
            moment.facts.extend(public.facts)
            for zone in (zone for seat in eyes for zone in views.of(seat).you.zones):
                if zone not in moment.zones:  # Several seats may see the same one.
                    moment.zones.append(zone)
            moment.player_ids.extend(seat.player for seat in after.seats)
        case e.Acted():
            moment.by, deadline = values.MOVERS.number[event.by], event.deadline
        case e.TimedOut():
            deadline = event.deadline
        case e.Emoted():
            moment.emote = event.name
        case e.ToppedUp():
            moment.chips = event.amount
        case e.Dropped() | e.WentAway():
            deadline = after.seats[event.seat].return_by
        case e.Left():
            moment.how = values.LEAVINGS.number[event.how]
            deadline = after.seats[event.seat].return_by
        case e.RoundScored() | e.RoundVoided():
            moment.result.CopyFrom(encode_views(step.snapshot).of(None).table.last_result)
        case e.Ended():
            moment.ending.CopyFrom(encode_views(step.snapshot).of(None).table.ending)
    if deadline:
        moment.deadline.FromMilliseconds(deadline)
