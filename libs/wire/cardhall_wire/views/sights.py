"""From a view back to the domain's `Sight`, so that a game's own bot can play as a client."""

from collections.abc import Iterable

from cardhall.v1 import game_pb2
from cardhall.v1.view_pb2 import SeatView, TableView
from cardhall_domain.cards import Card
from cardhall_domain.rules import EVERYONE, Happening, SeenZone, Sight, ZoneKind
from cardhall_wire import values
from cardhall_wire.views.parts import FACE_DOWN


def sight_from_view(table: TableView, you: SeatView, history: Iterable[Happening]) -> Sight:
    """`history` is the round's happenings so far, which no one view holds."""
    return Sight(
        seat=you.seat,
        seats=len(table.seats),
        options=dict(table.terms.options),
        zones=seen_zones(table, you),
        facts=tuple(map(values.fact_from_proto, table.facts)),
        choices=tuple(map(values.choice_from_proto, you.choices)),
        history=tuple(history),
        offers=tuple(map(values.choice_from_proto, you.offers)),
        prompt=you.prompt,
    )


def seen_zones(table: TableView, you: SeatView) -> tuple[SeenZone, ...]:
    """The public zones, each replaced by the seat's own where it sees more."""
    zones = map(_seen_zone, (*table.zones, *you.zones))
    return tuple({(zone.name, zone.seat): zone for zone in zones}.values())


def happenings_after(number: int, table: TableView, you: SeatView) -> list[game_pb2.Happening]:
    """The view's later happenings, each replaced by the seat's own where it sees more."""
    later = {}
    for happenings in (table.happenings, you.happenings):
        for told in reversed(happenings):  # Most have been read before, and each costs a wrapper.
            if told.number <= number:
                break
            later[told.number] = told
    return [later[each] for each in sorted(later)]


def seen_happening(told: game_pb2.Happening) -> Happening:
    return values.happening_from_proto(told, EVERYONE)


def _seen_zone(zone: game_pb2.Zone) -> SeenZone:
    return SeenZone(
        name=zone.name,
        kind=values.ZONE_KINDS.member.get(zone.kind, ZoneKind.ROW),
        seat=zone.seat if zone.HasField("seat") else None,
        size=zone.count,
        cards=tuple(None if card == FACE_DOWN else Card.parse(card) for card in zone.cards),
        played_by=tuple(zone.played_by),
        columns=zone.columns,
        ordered=zone.ordered,
        places=zone.places,
        notes=tuple(zone.notes),
    )
