"""Who beat whom at an ended table, and what that is worth."""

from typing import NamedTuple

from cardhall_domain.table import Ending, Table, Terms
from cardhall_domain.table.standings import side_of


class Place(NamedTuple):
    """The lesser is the better."""

    out: bool
    """The player left, and wins nothing."""
    standing: int


def is_decided(table: Table) -> bool:
    """Whether an ended table has winners and losers: by a scored round, or by a forfeit."""
    result = table.last_result
    has_scored = result is not None and (not result.void or result.round > 1)
    terms = table.terms
    has_a_leaver = any(standing.left and standing.place > 1 for standing in table.standings)
    loses_a_stake = has_a_leaver and bool(terms.stake) and terms.edition > 1 and not terms.game.cash
    return has_scored or table.ending is Ending.FORFEIT or loses_a_stake


def final_places(table: Table) -> dict[int, Place]:
    """By seat. If everyone left, those whom no bot had replaced yet count as having stayed."""
    anyone_stayed = not all(standing.left for standing in table.standings)
    own = {
        each.seat: Place(table.seats[each.seat].bot or (each.left and anyone_stayed), each.place)
        for each in table.standings
    }
    best_of_side: dict[int, Place] = {}
    for seat, place in own.items():
        side = side_of(table.terms, seat)
        best_of_side[side] = min(place, best_of_side.get(side, place))
    return {
        seat: place if place.out else best_of_side[side_of(table.terms, seat)]
        for seat, place in own.items()
    }


def share_pot(pot: int, places: dict[int, Place], terms: Terms) -> dict[int, int]:
    """Each seat that stayed gets one share for each seat that it beat. If all tie, one each.

    Odd chips go one at a time to the best places, and among equals to the lowest seats.
    """

    def has_beaten(seat: int, other: int) -> bool:
        # Or a side that was losing could get chips back by having one partner quit.
        is_partner = terms.edition > 1 and side_of(terms, seat) == side_of(terms, other)
        if is_partner and places[seat] != min(places.values()):
            return False
        return places[seat] < places[other]

    shares = {
        seat: 0 if place.out else sum(has_beaten(seat, other) for other in places)
        for seat, place in places.items()
    }
    if not any(shares.values()):
        shares = dict.fromkeys(places, 1)
    paid = {seat: pot * count // sum(shares.values()) for seat, count in shares.items()}
    odd_chips = pot - sum(paid.values())
    for seat in sorted(places, key=lambda seat: (places[seat], seat))[:odd_chips]:
        paid[seat] += 1
    return paid
