"""Who sits with whom. Nothing here does I/O."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from cardhall_lobby.pools.config import Level, Pool
from cardhall_lobby.tables import Table
from cardhall_lobby.tickets import Ticket


def vacancies(waiting: Sequence[Ticket], tables: Iterable[Table]) -> Iterator[tuple[Ticket, str]]:
    """Send the oldest tickets to the fullest tables, but nobody to one that they are leaving."""
    left = list(waiting)
    for table in sorted(tables, key=lambda table: (table.free_seats, table.created_at)):
        eligible = [ticket for ticket in left if ticket.player_id not in table.players]
        for ticket in eligible[: table.free_seats]:
            left.remove(ticket)
            yield ticket, table.id


def in_turn(pool: Pool, waiting: Sequence[Ticket], now: int) -> Iterator[Sequence[Ticket]]:
    """Fill tables with the oldest tickets first."""
    for start in range(0, len(waiting), pool.seats):
        group = waiting[start : start + pool.seats]
        if _can_start(pool, group, now):
            yield group


def by_level(
    pool: Pool, level: Level, seekers: Iterable[Ticket], waiting: Iterable[Ticket], now: int
) -> Iterator[Sequence[Ticket]]:
    """Give each seeker in turn the closest ratings within its reach, if they are enough."""
    ranked = sorted(waiting, key=_by_rating)
    for seeker in seekers:
        low = bisect_left(ranked, _by_rating(seeker), key=_by_rating)
        if low == len(ranked) or ranked[low].id != seeker.id:
            continue  # An earlier seeker took it.
        high, reach = low + 1, level.reach(now - seeker.created_at)
        while high - low < pool.seats:
            down = seeker.rating - ranked[low - 1].rating if low else float("inf")
            up = ranked[high].rating - seeker.rating if high < len(ranked) else float("inf")
            if min(down, up) > reach:
                break
            low, high = (low - 1, high) if down <= up else (low, high + 1)
        if _can_start(pool, group := ranked[low:high], now):
            del ranked[low:high]
            yield group


def _by_rating(ticket: Ticket) -> tuple[float, int]:
    return ticket.rating, ticket.number


def _can_start(pool: Pool, group: Sequence[Ticket], now: int) -> bool:
    if len(group) >= (pool.game.seats[0] if pool.game.cash else pool.seats):
        return True
    waited_ms = now - min(ticket.created_at for ticket in group)
    return pool.bots_after_ms is not None and waited_ms >= pool.bots_after_ms
