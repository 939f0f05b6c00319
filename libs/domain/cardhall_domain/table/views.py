"""A table's cards, split into what everyone sees and what each seat sees besides."""

from collections.abc import Sequence
from functools import lru_cache

from cardhall_domain.rules import NOBODY, Audience, Happening, Layout, Sight, only
from cardhall_domain.rules.sight import SeenHappening, insiders, see_happening, see_zone
from cardhall_domain.table.state import HAPPENINGS_SHOWN, Absence, Ending, Table

NO_LAYOUT = Layout(())
_RULES_FAILED = Ending.RULES_FAILED


def viewing_seat(table: Table, player: str) -> int | None:
    """The seat whose private part a player gets. One who is out for good is a spectator."""
    number = table.seat_of(player)
    return None if number is None or table.seats[number].absence is Absence.OUT else number


def layout_of(table: Table) -> Layout:
    """Rules that have failed are not asked again: this may be what failed."""
    if table.round is None or table.ending is _RULES_FAILED:
        return NO_LAYOUT
    return table.terms.game.layout(table.round.state)


def recent_happenings(
    table: Table, covered: frozenset[int], shown: int = HAPPENINGS_SHOWN
) -> Sequence[Happening]:
    """The happenings that views show, given the layout's covered places."""
    return [
        told if covered.isdisjoint(told.positions) else told._replace(seen_by=NOBODY)
        for told in table.happenings[-shown:]
    ]


def playing_seats(table: Table) -> Audience:
    """The only seats that may see more than a spectator."""
    return _audience_of(table.round.deal.playing) if table.round else NOBODY


@lru_cache(maxsize=1_024)
def _audience_of(seats: tuple[int, ...]) -> Audience:
    return sum(map(only, seats))


def split_happening(
    happening: Happening, playing: Audience
) -> tuple[SeenHappening, list[tuple[int, SeenHappening]]]:
    """A happening as a spectator sees it, and as each seat does that sees more."""
    seats = seats_in(insiders(happening.seen_by) & playing)
    return see_happening(happening, None), [(n, see_happening(happening, n)) for n in seats]


def sight_of(table: Table, seat: int) -> Sight:
    layout, turn = layout_of(table), table.turn_of(seat)
    history = table.happenings[table.round.first_happening :] if table.round else ()
    return Sight(
        seat=seat,
        seats=table.terms.seats,
        options=table.terms.options,
        zones=tuple(see_zone(zone, seat) for zone in layout.zones),
        facts=layout.facts,
        choices=turn.choices if turn else (),
        history=tuple(see_happening(happening, seat).what for happening in history),
    )


def seats_in(audience: Audience) -> list[int]:
    """`audience` must name its seats, as `EVERYONE` does not."""
    return [seat for seat in range(audience.bit_length()) if audience >> seat & 1]
