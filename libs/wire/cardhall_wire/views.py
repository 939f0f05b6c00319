"""The one path from a table to the bytes that anyone is sent: live, on request and in replay.

A view is its parts joined, and a move changes few of them. So the parts are kept for the next view,
and those that it makes anew are also its change from the one before.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, count
from operator import add, is_not, ne

from cardhall.v1.view_pb2 import TableView, View
from cardhall_domain.rules import Audience, Fact, Happening, Zone
from cardhall_domain.rules.sight import insiders
from cardhall_domain.table import Table
from cardhall_domain.table.state import HAPPENINGS_SHOWN, PLAYING
from cardhall_domain.table.views import (
    layout_of,
    playing_seats,
    recent_happenings,
    seats_in,
    split_happening,
)
from cardhall_domain.value import value
from cardhall_wire import view_parts as parts
from cardhall_wire.splicing import after_first, field
from cardhall_wire.tip import Tip

_Change = bytes | None
"""The public parts that differ from before, or None if they cannot tell the whole difference."""


@value
class _Seats:
    public: list[bytes]
    """As each is while it is not to act."""
    own: list[bytes]


@value
class _Cards:
    zones: Sequence[Zone]
    public: list[bytes]
    insiders: list[Audience]
    own: list[bytes]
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


@value
class Kept:
    """A view's parts and their source, for the next view to use again."""

    tip: Tip
    setting: bytes
    seats: _Seats
    shown: list[bytes]
    """The seats, with those that are to act."""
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
    kept: Kept

    def of(self, seat: int | None) -> View:
        """What a seat, or with None a spectator, is sent."""
        view = View(table=TableView.FromString(self.table))
        if seat is not None:
            view.you.MergeFromString(self.seats[seat])
        return view


def encode_views(tip: Tip, kept: Kept | None = None) -> Views:
    """What was kept of the same table's views makes this quicker, and alters only `change`."""
    table = tip.table
    before = kept.tip.table if kept else table
    seats = _seats(table, before, kept.seats if kept else None)
    shown, own = _awaiting(table, seats.public), seats.own
    moves = parts.moves(table.round.moves if table.round else 0)
    change = None
    if kept and before.phase is table.phase and before.round_number == table.round_number:
        setting, cards, told = kept.setting, kept.cards, kept.told
        laid: _Change = b""
        if table.round is not before.round:
            cards, laid = _cards(table, cards)
            if cards.covered or kept.cards.covered:
                told, laid = _retold(table, cards), None
            else:
                told, news = _told(table, table.happenings, told)
                laid = None if laid is None else moves + laid + news
        if laid is not None and tip.head.number == kept.tip.head.number + 1:
            change = laid + b"".join(compress(shown, map(ne, shown, kept.shown)))
    else:
        setting, cards = parts.setting(table), _cards(table, None)[0]
        told = _retold(table, cards)

    own = list(map(add, own, cards.own))
    for turn in table.turns:
        own[turn.seat] += parts.own_turn(turn)
    for _, seat, part in told.own:
        own[seat] += part
    if proofs := _proofs(tip, kept):
        own = [
            x + proof if seat.player else x
            for x, proof, seat in zip(own, proofs, table.seats, strict=True)
        ]
    version = parts.version(tip.head.number)
    public = b"".join([setting, version, moves, cards.stated, *shown, *cards.public, told.public])
    return Views(public, own, change, Kept(tip, setting, seats, shown, cards, told, proofs))


def _seats(table: Table, before: Table, kept: _Seats | None) -> _Seats:
    seats = table.seats
    if kept is None:
        return _Seats(
            list(map(parts.seat, count(), seats)), list(map(parts.own_seat, count(), seats))
        )
    for number in compress(count(), map(is_not, before.seats, seats)):
        seat = seats[number]
        if not parts.look_alike(before.seats[number], seat):
            public, own = kept.public.copy(), kept.own.copy()
            public[number], own[number] = parts.seat(number, seat), parts.own_seat(number, seat)
            kept = _Seats(public, own)
    return kept


def _awaiting(table: Table, resting: list[bytes]) -> list[bytes]:
    shown = resting.copy()
    for turn in table.turns:
        shown[turn.seat] = parts.awaited(shown[turn.seat], turn.deadline)
    return shown


def _proofs(tip: Tip, kept: Kept | None) -> list[bytes] | None:
    """Shown long enough for everyone to see it on their first turn. It is half of a view."""
    table = tip.table
    round, result = table.round, table.last_result
    if result is None or (round and round.moves >= len(table.seats) and table.phase is PLAYING):
        return None
    if kept and kept.proofs and kept.tip.table.last_result is result:
        return kept.proofs
    return parts.proofs(tip)


def _cards(table: Table, kept: _Cards | None) -> tuple[_Cards, _Change]:
    zones, facts, covered = layout_of(table)
    change: _Change = b""
    if kept is None or len(kept.zones) != len(zones):
        public = [parts.zone(zone, None) for zone in zones]
        audiences = [insiders(zone.seen_by) for zone in zones]
        own, stale, change = [b""] * len(table.seats), -1, None
    else:
        public, audiences, own, stale = kept.public.copy(), kept.insiders, kept.own, 0
        for number in compress(count(), map(ne, kept.zones, zones)):
            old, zone = kept.zones[number], zones[number]
            part = parts.zone(zone, None)
            # By its bytes, or that it is told at all would give hidden cards away.
            if part != public[number]:
                public[number] = part
                is_same_zone = old.name == zone.name and old.seat == zone.seat
                change = change + part if is_same_zone and change is not None else None
            stale |= audiences[number]
            if old.seen_by != zone.seen_by:
                audiences = audiences.copy()
                audiences[number] = insiders(zone.seen_by)
                stale |= audiences[number]
    if stale:
        own = own.copy()
        for seat in seats_in(stale, playing_seats(table)):
            own[seat] = b""
            for number, audience in enumerate(audiences):
                if audience >> seat & 1:
                    own[seat] += parts.zone(zones[number], seat)
    if kept and facts == kept.facts:
        stated = kept.stated
    else:
        stated = b"".join(map(parts.fact, facts))
        change = change + stated if stated and change is not None else None
    return _Cards(zones, public, audiences, own, facts, stated, covered), change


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


def _retold(table: Table, cards: _Cards) -> _Told:
    return _told(table, recent_happenings(table, cards.covered), _Told(0, b"", ()))[0]


@lru_cache(maxsize=parts.SHARED_PARTS)
def _sides_of(
    happening: Happening, playing: tuple[int, ...]
) -> tuple[bytes, tuple[tuple[int, bytes], ...]]:
    everyone, insiders = split_happening(happening, playing)
    return parts.happening(everyone), tuple((n, parts.happening(seen)) for n, seen in insiders)
