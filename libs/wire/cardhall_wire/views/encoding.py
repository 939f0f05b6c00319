"""The one path from a table to the bytes that anyone is sent: live, on request and in replay.

A view is its serialized parts joined, and a move changes about five of forty. So the parts are
cached for the next view, and those that it makes anew are also its change from the one before.
That takes a move of Oh Hell from 121 µs to 51, which saves about a tenth of the whole hall's CPU.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, count
from operator import ne, or_
from typing import Any, NamedTuple

from cardhall.v1.view_pb2 import TableView, View
from cardhall_domain.interning import shared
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
from cardhall_domain.table.state import HAPPENINGS_SHOWN, Phase
from cardhall_domain.table.views import (
    NO_LAYOUT,
    has_offers,
    layout_of,
    offers_at,
    playing_seats,
    recent_happenings,
    split_happening,
)
from cardhall_wire.records.snapshot import Snapshot
from cardhall_wire.splicing import after_first, field
from cardhall_wire.views import parts

_Change = bytes | None
"""The public parts that differ from before, or None if they cannot tell the whole difference."""
_NO_ZONES = ((),) * len(Zone._fields)


class _Cards(NamedTuple):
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


class _Story(NamedTuple):
    """The happenings that a view shows."""

    last: int
    """The latest happening's number."""
    public: bytes
    own: tuple[tuple[int, int, bytes], ...]
    """A happening's number, a seat that sees more of it than a spectator, and what it sees."""
    room: int
    """For how many happenings."""


class ViewCache(NamedTuple):
    """A view's parts and their source, for the next view to use again."""

    snapshot: Snapshot
    setting: bytes
    resting: list[bytes]
    """Each seat's public part while it is not to act."""
    shown: list[bytes]
    """The same as it was shown."""
    own: list[bytes]
    """Each seat's private part, but for its turn, happenings and proof."""
    cards: _Cards
    story: _Story
    proofs: list[bytes] | None


class Views(NamedTuple):
    """A serialized TableView, and a serialized SeatView for each seat."""

    table: bytes
    seats: list[bytes]
    change: bytes | None
    """As `LinkUpdate.change`."""
    cache: ViewCache

    def of(self, seat: int | None) -> View:
        """What a seat, or with None a spectator, is sent."""
        view = View(table=TableView.FromString(self.table))
        if seat is not None:
            view.you.MergeFromString(self.seats[seat])
        return view


def encode_views(snapshot: Snapshot, cache: ViewCache | None = None) -> Views:
    """The cache of the same table's earlier views makes this quicker, and alters only `change`."""
    table = snapshot.table
    resting, stale = _seats(table, cache)
    shown = resting.copy()
    for turn in table.turns:
        shown[turn.seat] = parts.awaited(shown[turn.seat], turn.deadline)
    proofs = _proofs(snapshot, cache)

    before = cache.snapshot.table if cache else table
    if parts.has_another_setting(before, table):
        cache = None
    has_moved = cache is None or table.round is not before.round
    layout = layout_of(table) if has_moved or stale else NO_LAYOUT

    changed_cards: _Change
    if cache and not has_moved:
        cards, changed_cards = cache.cards, b""
    else:
        cards, changed_cards, sees_other_cards = _cards(layout, cache.cards if cache else None)
        stale |= sees_other_cards

    room = snapshot.happenings_shown
    is_usual = cache and room == cache.story.room == HAPPENINGS_SHOWN
    if cache and is_usual and not cards.covered and not cache.cards.covered:
        story, added = _story(table, table.happenings, cache.story)
    else:
        recent = recent_happenings(table, cards.covered, room)
        story, added = _story(table, recent, _Story(0, b"", (), room))
        changed_cards = None

    own = cache.own.copy() if cache else [b""] * len(shown)
    if stale:
        _renew_own(table, layout.zones, cards, own, stale)

    number = snapshot.head.number
    moves, change = parts.moves(table.round.moves if table.round else 0), None
    if cache and changed_cards is not None and number == cache.snapshot.head.number + 1:
        changed_seats = (now for now, then in zip(shown, cache.shown, strict=True) if now != then)
        change = b"".join([moves if has_moved else b"", *changed_seats, changed_cards, added])
    setting = cache.setting if cache else parts.setting(table)
    # What every move changes comes last and together, which makes a delta smaller.
    public = [
        setting,
        cards.stated,
        *shown,
        *cards.public,
        story.public,
        parts.version(number),
        moves,
    ]
    cache = ViewCache(snapshot, setting, resting, shown, own, cards, story, proofs)
    return Views(b"".join(public), _private_parts(table, cache), change, cache)


def _seats(table: Table, cache: ViewCache | None) -> tuple[list[bytes], Audience]:
    """Each seat's public part, and the seats whose private parts are out of date."""
    if cache is None:
        return [parts.seat(number, seat) for number, seat in enumerate(table.seats)], EVERYONE
    resting, stale = cache.resting.copy(), NOBODY
    for number, (was, seat) in enumerate(zip(cache.snapshot.table.seats, table.seats, strict=True)):
        if was is not seat and not parts.look_alike(was, seat):
            stale |= only(number)
            resting[number] = parts.seat(number, seat)
    return resting, stale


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


def _private_parts(table: Table, cache: ViewCache) -> list[bytes]:
    """Each seat's cached part, with its turn, offers, happenings and proof."""
    own = cache.own.copy()
    for turn in table.turns:
        own[turn.seat] += parts.own_turn(turn)
    if has_offers(table):
        for offer in offers_at(table):
            own[offer.seat] += parts.own_offer(offer)
    for _, number, part in cache.story.own:
        own[number] += part
    for number, proof in enumerate(cache.proofs or ()):
        if table.seats[number].player:
            own[number] += proof
    return own


def _proofs(snapshot: Snapshot, cache: ViewCache | None) -> list[bytes] | None:
    """Shown long enough for everyone to see it on their first turn. It is half of a view."""
    table = snapshot.table
    round, result = table.round, table.last_result
    if result is None or (
        round and round.moves >= len(table.seats) and table.phase is Phase.PLAYING
    ):
        return None
    if cache and cache.proofs and cache.snapshot.table.last_result is result:
        return cache.proofs
    return parts.proofs(snapshot)


def _cards(layout: Layout, cache: _Cards | None) -> tuple[_Cards, _Change, Audience]:
    """Also gives the seats whose private parts are out of date."""
    zones, facts, covered = layout
    names, kinds, cards, seen_by, seats, played_by, *looks = (
        zip(*zones, strict=True) if zones else _NO_ZONES
    )
    shape = names, seats, kinds, seen_by, *looks
    change: _Change
    if cache and shape == cache.shape:
        shape, audiences, public, stale = cache.shape, cache.insiders, cache.public.copy(), NOBODY
        parts_moved = b""
        has_moved = map(or_, map(ne, cache.cards, cards), map(ne, cache.played_by, played_by))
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
        is_alike = cache and shape[:2] == cache.shape[:2]
        change = (
            b"".join(compress(public, map(ne, public, cache.public)))
            if cache and is_alike
            else None
        )
    if cache and facts == cache.facts:
        facts, stated = cache.facts, cache.stated
    else:
        stated = b"".join(map(parts.fact, facts))
        change = change + stated if stated and change is not None else None
    played_by = shared(played_by)
    return _Cards(shape, audiences, cards, played_by, public, facts, stated, covered), change, stale


def _story(table: Table, happenings: Sequence[Happening], cache: _Story) -> tuple[_Story, bytes]:
    """`happenings` end with the table's latest. Also gives the public parts of the new ones."""
    last, playing = table.happenings_dropped + len(table.happenings), playing_seats(table)
    public, own, room, added = cache.public, cache.own, cache.room, b""
    shown = min(cache.last, room) if public else 0
    for number in range(max(cache.last, last - room, table.happenings_dropped) + 1, last + 1):
        everyone, insiders = _sides_of(happenings[number - last - 1], playing)
        numbered = parts.numbered(number)
        added += field(parts.HAPPENINGS, everyone + numbered)
        for seat, seen in insiders:
            own += ((number, seat, field(parts.OWN_HAPPENINGS, numbered + seen)),)
        if shown == room:
            public = after_first(public)
        else:
            shown += 1
    if own:
        own = tuple([each for each in own if each[0] > last - room])
    return _Story(last, public + added, own, room), added


@lru_cache(maxsize=parts.SHARED_PARTS)
def _sides_of(
    happening: Happening, playing: Audience
) -> tuple[bytes, tuple[tuple[int, bytes], ...]]:
    everyone, insiders = split_happening(happening, playing)
    return parts.happening(everyone), tuple((n, parts.happening(seen)) for n, seen in insiders)
