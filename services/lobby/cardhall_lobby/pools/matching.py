"""Who sits with whom, and where. Nothing here does I/O.

A party is the tickets that must sit at one table. A player who came alone is a party of one.
"""

import heapq
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TypeAlias

from cardhall_lobby.pools.config import Level, Pool
from cardhall_lobby.tables import Table
from cardhall_lobby.tickets import Ticket

Avoided: TypeAlias = Mapping[str, Collection[str]]
"""For a player, those whom they will not sit with."""

_Party: TypeAlias = Sequence[Ticket]
_NOBODY: Avoided = MappingProxyType({})


def vacancies(
    waiting: Sequence[Ticket], tables: Iterable[Table], avoided: Avoided = _NOBODY
) -> Iterator[tuple[Ticket, str]]:
    """Send the oldest tickets to the fullest tables, but nobody to one that they are leaving.

    A table admits players one at a time and may turn any away, so a party opens its own.
    """
    left = [ticket for ticket in waiting if not ticket.party]
    for table in sorted(tables, key=lambda table: (table.free_seats, table.created_at)):
        players, free = list(table.players), table.free_seats
        for ticket in list(left):
            if not free:
                break
            if ticket.player_id not in players and _may_sit(ticket.player_id, players, avoided):
                left.remove(ticket)
                players, free = [*players, ticket.player_id], free - 1
                yield ticket, table.id


def in_turn(
    pool: Pool, waiting: Sequence[Ticket], now: int, avoided: Avoided = _NOBODY
) -> Iterator[Sequence[Ticket]]:
    """Fill tables with the oldest tickets that fit."""
    left = {party[0].id: party for party in _whole(waiting)}
    for key, seeker in list(left.items()):
        if key in left:
            others = (party for party in left.values() if party is not seeker)
            group = _fill(pool, seeker, others, avoided)
            if _can_start(pool, group, now):
                for ticket in group:
                    left.pop(ticket.id, None)
                yield sorted(group, key=lambda ticket: ticket.number)


def by_level(
    pool: Pool,
    level: Level,
    seekers: Iterable[Ticket],
    waiting: Iterable[Ticket],
    now: int,
    avoided: Avoided = _NOBODY,
) -> Iterator[Sequence[Ticket]]:
    """Give each seeker in turn the closest ratings within its reach, if they are enough."""
    ranked = sorted(_whole(waiting), key=_by_rating)
    for seeker in seekers:
        place = bisect_left(ranked, _by_rating([seeker]), key=_by_rating)
        if place == len(ranked) or ranked[place][0].id != seeker.id:
            continue  # An earlier seeker took it, or it does not lead its party.
        nearest = _nearest(ranked, place, level.reach(now - seeker.created_at))
        group = _fill(pool, ranked[place], nearest, avoided)
        if _can_start(pool, group, now):
            taken = {ticket.id for ticket in group}
            ranked = [party for party in ranked if party[0].id not in taken]
            yield sorted(group, key=lambda ticket: _by_rating([ticket]))


def seat_plan(pool: Pool, group: Sequence[Ticket], seats: Sequence[int]) -> dict[str, int] | None:
    """A seat for each ticket, taken in the order of `seats`. None if partners would be parted."""
    if len(group) > len(seats):
        return None
    plan: dict[str, int] = {}
    if (teams := pool.game.teams) > 1:
        sides = [[n for n in seats if n % teams == side] for side in _sides_in(seats, teams)]
        most = pool.most_partners
        parties = (party for party in _parties(group) if len(party) > 1)
        parts = [party[n : n + most] for party in parties for n in range(0, len(party), most)]
        for partners in sorted(parts, key=len, reverse=True):
            side = min((x for x in sides if len(x) >= len(partners)), key=len, default=None)
            if side is None:
                return None
            plan |= {ticket.id: side.pop(0) for ticket in partners}
    free = [seat for seat in seats if seat not in plan.values()]
    return plan | dict(zip((x.id for x in group if x.id not in plan), free, strict=False))


def has_rival_friends(pool: Pool, group: Iterable[Ticket]) -> bool:
    return any(ticket.party_size > pool.most_partners for ticket in group)


def _sides_in(seats: Sequence[int], teams: int) -> Iterable[int]:
    return dict.fromkeys(seat % teams for seat in seats)


def _parties(tickets: Iterable[Ticket]) -> Iterable[_Party]:
    parties: dict[str, list[Ticket]] = {}
    for ticket in tickets:
        parties.setdefault(ticket.party or ticket.id, []).append(ticket)
    return parties.values()


def _whole(waiting: Iterable[Ticket]) -> list[_Party]:
    return [party for party in _parties(waiting) if len(party) >= party[0].party_size]


def _fill(pool: Pool, seeker: _Party, others: Iterable[_Party], avoided: Avoided) -> list[Ticket]:
    group, seats = list(seeker), range(pool.seats)
    for party in others:
        if len(group) == pool.seats:
            break
        players = [ticket.player_id for ticket in group]
        gets_on = all(_may_sit(ticket.player_id, players, avoided) for ticket in party)
        # One who is alone fits any free seat, however the others are placed.
        if gets_on and (len(party) == 1 or seat_plan(pool, [*group, *party], seats)):
            group += party
    return group


def _may_sit(player: str, others: Sequence[str], avoided: Avoided) -> bool:
    own = avoided.get(player, ())
    return not avoided or not any(x in own or player in avoided.get(x, ()) for x in others)


def _nearest(ranked: Sequence[_Party], place: int, reach: float) -> Iterator[_Party]:
    def distance(other: int) -> float:
        return abs(ranked[other][0].rating - ranked[place][0].rating)

    below, above = range(place - 1, -1, -1), range(place + 1, len(ranked))
    for other in heapq.merge(below, above, key=distance):
        if distance(other) > reach:
            break
        yield ranked[other]


def _by_rating(party: _Party) -> tuple[float, int]:
    return party[0].rating, party[0].number


def _can_start(pool: Pool, group: Sequence[Ticket], now: int) -> bool:
    if seat_plan(pool, group, range(pool.seats)) is None:
        return False  # The pool has been edited, and this party no longer fits it.
    if len(group) >= (pool.game.seats[0] if pool.game.cash else pool.seats):
        return True
    waited_ms = now - min(ticket.created_at for ticket in group)
    return pool.bots_after_ms is not None and waited_ms >= pool.bots_after_ms
