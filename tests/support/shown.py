"""All that a table shows, as domain values, for tests of games that need no protobuf."""

from collections import namedtuple

from cardhall_domain.rules.sight import insiders, see_zone
from cardhall_domain.table.views import (
    layout_of,
    playing_seats,
    recent_happenings,
    seats_in,
    split_happening,
)

EncodedView = namedtuple("EncodedView", "zones happenings")
Shown = namedtuple("Shown", "public facts private")


def show(table):
    layout = layout_of(table)
    shown = Shown(EncodedView([], []), layout.facts, [EncodedView([], []) for _ in table.seats])
    for zone in layout.zones:
        shown.public.zones.append(see_zone(zone, None))
        for seat in seats_in(insiders(zone.seen_by) & playing_seats(table)):
            shown.private[seat].zones.append(see_zone(zone, seat))
    recent = recent_happenings(table, layout.covered)
    first = table.happenings_dropped + len(table.happenings) - len(recent) + 1
    for number, happening in enumerate(recent, first):
        public, private = split_happening(happening, playing_seats(table))
        shown.public.happenings.append((number, public))
        for seat, seen in private:
            shown.private[seat].happenings.append((number, seen))
    return shown
