"""The one path from a table to the bytes that anyone is sent: live, on request and in replay.

A view is its parts joined, and a move changes few of them. So the parts are kept for the next view,
and those that it makes anew are also its change from the one before.
"""

from collections.abc import Callable, Generator, Sequence
from functools import lru_cache
from itertools import compress, count
from marshal import dumps, loads
from operator import is_not, ne, or_
from typing import Any

from cardhall.v1.view_pb2 import TableView, View
from cardhall_domain.rules import (
    EVERYONE,
    NOBODY,
    Audience,
    Cards,
    Fact,
    Happening,
    Layout,
    Zone,
    only,
)
from cardhall_domain.rules.sight import insiders
from cardhall_domain.table import Table
from cardhall_domain.table.state import HAPPENINGS_SHOWN, PLAYING
from cardhall_domain.table.views import (
    NO_LAYOUT,
    layout_of,
    playing_seats,
    recent_happenings,
    split_happening,
)
from cardhall_domain.value import shared, value
from cardhall_wire.records.snapshot import Snapshot
from cardhall_wire.splicing import after_first, field
from cardhall_wire.views import parts

_Change = bytes | None
"""The public parts that differ from before, or None if they cannot tell the whole difference."""
_NO_ZONES = ((),) * len(Zone._fields)


@value
class _Cards:
    """A layout, without its `Zone`s, which would be a fifteenth of a table's memory."""

    shape: tuple[Any, ...]
    """The zones' names and seats, and then all else that a move seldom changes."""
    insiders: tuple[Audience, ...]
    cards: tuple[Cards, ...]
    played_by: tuple[tuple[int, ...], ...]
    public: list[bytes]
    facts: tuple[Fact, ...]
    stated: bytes
    covered: frozenset[int]


@value
class _Told:
    last: int
    """The latest happening's number."""
    public: bytes
    own: tuple[tuple[int, int, bytes], ...]
    """A happening's number, a seat that sees more of it than a spectator, and what it sees."""


_NOTHING_TOLD = _Told(0, b"", ())


@value
class ViewCache:
    """A view's parts and their source, for the next view to use again."""

    snapshot: Snapshot
    setting: bytes
    seats: bytes
    """Three lists, marshalled to save memory: each seat's public part while it is not to act, the
    same as it was shown, and its private part but for its turn, happenings and proof."""
    cards: _Cards
    told: _Told
    proofs: list[bytes] | None


@value
class Views:
    """A serialized TableView, and a serialized SeatView for each seat."""

    table: bytes
    seats: list[bytes]
    change: bytes | None
    """As `LinkUpdate.change`."""
    kept: ViewCache

    def of(self, seat: int | None) -> View:
        """What a seat, or with None a spectator, is sent."""
        view = View(table=TableView.FromString(self.table))
        if seat is not None:
            view.you.MergeFromString(self.seats[seat])
        return view


def encode_views(snapshot: Snapshot, kept: ViewCache | None = None) -> Views:
    """What was kept of the same table's views makes this quicker, and alters only `change`."""
    stages = views_in_stages(snapshot, kept)
    try:
        while True:
            next(stages)
    except StopIteration as done:
        views: Views = done.value
        return views


def views_in_stages(
    snapshot: Snapshot, kept: ViewCache | None, lay_out: Callable[[Table], Layout] = layout_of
) -> Generator[bool, None, Views]:
    """`encode_views`, for a server that takes many tables through each stage together.

    Only `lay_out` runs the game's code.
    """
    table = snapshot.table
    before = kept.snapshot.table if kept else table
    rested, was_shown, own = loads(kept.seats) if kept else (None, (), [])
    resting, stale = _seats(table, before, rested)
    shown = resting.copy()
    for turn in table.turns:
        shown[turn.seat] = parts.awaited(shown[turn.seat], turn.deadline)
    proofs = _proofs(snapshot, kept)
    if before.phase is not table.phase or before.round_number != table.round_number:
        kept = None
    has_moved = kept is None or table.round is not before.round
    yield True

    layout = lay_out(table) if has_moved or stale else NO_LAYOUT
    yield True

    laid: _Change
    if kept and not has_moved:
        cards, laid = kept.cards, b""
    else:
        cards, laid, looked_at = _cards(layout, kept.cards if kept else None)
        stale |= looked_at
    yield True

    if kept and not cards.covered and not kept.cards.covered:
        told, news = _told(table, table.happenings, kept.told)
    else:
        told, news = _told(table, recent_happenings(table, cards.covered), _NOTHING_TOLD)
        laid = None
    yield True

    if kept is None:
        own = [b""] * len(shown)
    if stale:
        _renew_own(table, layout.zones, cards, own, stale)
    yield True

    moves, change = parts.moves(table.round.moves if table.round else 0), None
    if kept and laid is not None and snapshot.head.number == kept.snapshot.head.number + 1:
        reseated = compress(shown, map(ne, shown, was_shown))
        change = b"".join([moves if has_moved else b"", *reseated, laid, news])
    setting = kept.setting if kept else parts.setting(table)
    version = parts.version(snapshot.head.number)
    public = b"".join([setting, version, moves, cards.stated, *shown, *cards.public, told.public])
    kept = ViewCache(snapshot, setting, dumps((resting, shown, own)), cards, told, proofs)
    _complete(own, table, kept)
    return Views(public, own, change, kept)


def _seats(table: Table, before: Table, kept: list[bytes] | None) -> tuple[list[bytes], Audience]:
    """Each seat's public part, and the seats whose private parts are out of date."""
    seats, stale = table.seats, NOBODY
    if kept is None:
        return list(map(parts.seat, count(), seats)), EVERYONE
    for number in compress(count(), map(is_not, before.seats, seats)):
        if not parts.look_alike(before.seats[number], seats[number]):
            stale |= only(number)
            kept[number] = parts.seat(number, seats[number])
    return kept, stale


def _renew_own(
    table: Table, zones: Sequence[Zone], cards: _Cards, own: list[bytes], stale: Audience
) -> None:
    playing = playing_seats(table)
    for seat, places in _own_places(stale, len(own), cards.insiders, playing):
        made = parts.own_seat(seat, table.seats[seat])
        for place in places:
            made += parts.zone(zones[place], seat)
        own[seat] = made


@lru_cache(maxsize=1_024)
def _own_places(
    among: Audience, seats: int, insiders: tuple[Audience, ...], playing: Audience
) -> list[tuple[int, list[int]]]:
    """For some seats, the places in a layout of the zones where each sees more than a spectator."""
    return [
        (seat, [n for n, each in enumerate(insiders) if each & playing & only(seat)])
        for seat in range(seats)
        if among & only(seat)
    ]


def _complete(own: list[bytes], table: Table, kept: ViewCache) -> None:
    """Give each seat's private part its turn, happenings and proof."""
    for turn in table.turns:
        own[turn.seat] += parts.own_turn(turn)
    for _, number, part in kept.told.own:
        own[number] += part
    for number, proof in enumerate(kept.proofs or ()):
        if table.seats[number].player:
            own[number] += proof


def _proofs(snapshot: Snapshot, kept: ViewCache | None) -> list[bytes] | None:
    """Shown long enough for everyone to see it on their first turn. It is half of a view."""
    table = snapshot.table
    round, result = table.round, table.last_result
    if result is None or (round and round.moves >= len(table.seats) and table.phase is PLAYING):
        return None
    if kept and kept.proofs and kept.snapshot.table.last_result is result:
        return kept.proofs
    return parts.proofs(snapshot)


def _cards(layout: Layout, kept: _Cards | None) -> tuple[_Cards, _Change, Audience]:
    """Also gives the seats whose private parts are out of date."""
    zones, facts, covered = layout
    names, kinds, cards, seen_by, seats, played_by, columns = (
        zip(*zones, strict=True) if zones else _NO_ZONES
    )
    shape = names, seats, kinds, seen_by, columns
    change: _Change
    if kept and shape == kept.shape:
        shape, audiences, public, stale = kept.shape, kept.insiders, kept.public.copy(), NOBODY
        parts_moved = b""
        has_moved = map(or_, map(ne, kept.cards, cards), map(ne, kept.played_by, played_by))
        for number in compress(count(), has_moved):
            stale |= audiences[number]
            # By its bytes, or that it is told at all would give hidden cards away.
            if (part := parts.zone(zones[number], None)) != public[number]:
                public[number] = part
                parts_moved += part
        change = parts_moved
    else:
        shape, audiences, stale = shared(shape), shared(tuple(map(insiders, seen_by))), EVERYONE
        public = [parts.zone(zone, None) for zone in zones]
        is_alike = kept and shape[:2] == kept.shape[:2]
        change = (
            b"".join(compress(public, map(ne, public, kept.public))) if kept and is_alike else None
        )
    if kept and facts == kept.facts:
        facts, stated = kept.facts, kept.stated
    else:
        stated = b"".join(map(parts.fact, facts))
        change = change + stated if stated and change is not None else None
    played_by = shared(played_by)
    return _Cards(shape, audiences, cards, played_by, public, facts, stated, covered), change, stale


def _told(table: Table, happenings: Sequence[Happening], kept: _Told) -> tuple[_Told, bytes]:
    """`happenings` end with the table's latest. Also gives the public parts of the new ones."""
    last, playing = table.happenings_dropped + len(table.happenings), playing_seats(table)
    public, own, news = kept.public, kept.own, b""
    shown = min(kept.last, HAPPENINGS_SHOWN) if public else 0
    for number in range(max(kept.last, last - HAPPENINGS_SHOWN) + 1, last + 1):
        everyone, insiders = _sides_of(happenings[number - last - 1], playing)
        numbered = parts.numbered(number)
        news += field(parts.HAPPENINGS, numbered + everyone)
        for seat, seen in insiders:
            own += ((number, seat, field(parts.OWN_HAPPENINGS, numbered + seen)),)
        if shown == HAPPENINGS_SHOWN:
            public = after_first(public)
        else:
            shown += 1
    if own:
        own = tuple([each for each in own if each[0] > last - HAPPENINGS_SHOWN])
    return _Told(last, public + news, own), news


@lru_cache(maxsize=parts.SHARED_PARTS)
def _sides_of(
    happening: Happening, playing: Audience
) -> tuple[bytes, tuple[tuple[int, bytes], ...]]:
    everyone, insiders = split_happening(happening, playing)
    return parts.happening(everyone), tuple((n, parts.happening(seen)) for n, seen in insiders)
