"""A table's cards, split into what everyone sees and what each seat sees besides."""

from collections.abc import Sequence
from functools import lru_cache

from cardhall_domain.rules import NOBODY, Audience, Game, Happening, Layout, Sight, only
from cardhall_domain.rules.sight import SeenHappening, insiders, see_happening, see_zone
from cardhall_domain.table.state import HAPPENINGS_SHOWN, Absence, Ending, Phase, Table, Turn

NO_LAYOUT = Layout(())
_RULES_FAILED = Ending.RULES_FAILED
_NO_OFFERS = Game.optional_choices
_OFFERS_IN_A_ROUND = 4_096
"""More than a round has moves, overtime included."""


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


def has_offers(table: Table) -> bool:
    """Whether any seat could have optional moves now."""
    if type(table.terms.game).optional_choices is _NO_OFFERS or table.round is None:
        return False
    is_open = table.phase is Phase.PLAYING and bool(table.turns or table.round.paused_until)
    return is_open and not table.round.is_overtime


def offer_number(table: Table) -> int:
    """It changes with every move and pause, whoever has offers, so it gives nothing away."""
    moves = table.round.moves if table.round else 0
    return (table.round_number * _OFFERS_IN_A_ROUND + moves) % (2**32 - 1) + 1


def offer_to(table: Table, seat: int) -> Turn | None:
    """A seat's optional moves, as a turn that nobody waits for."""
    if not has_offers(table) or table.round is None or seat not in table.round.deal.playing:
        return None
    choices = table.terms.game.optional_choices(table.round.state, seat)
    return Turn(seat, offer_number(table), 0, 0, choices, 0) if choices else None


def offers_at(table: Table) -> list[Turn]:
    seats = range(len(table.seats)) if has_offers(table) else ()
    return [offer for seat in seats if (offer := offer_to(table, seat))]


def sight_of(table: Table, seat: int) -> Sight:
    layout, turn, offer = layout_of(table), table.turn_of(seat), offer_to(table, seat)
    history = table.happenings[table.round.first_happening :] if table.round else ()
    return Sight(
        seat=seat,
        seats=table.terms.seats,
        options=table.terms.options,
        zones=tuple(see_zone(zone, seat) for zone in layout.zones),
        facts=layout.facts,
        choices=turn.choices if turn else (),
        history=tuple(see_happening(happening, seat).what for happening in history),
        offers=offer.choices if offer else (),
        prompt=turn.prompt if turn else "",
    )


def seats_in(audience: Audience) -> list[int]:
    """`audience` must name its seats, as `EVERYONE` does not."""
    return [seat for seat in range(audience.bit_length()) if audience >> seat & 1]
