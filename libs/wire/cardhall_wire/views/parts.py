"""The parts of a view, each serialized by itself."""

from functools import cache, lru_cache
from typing import Any

from cardhall.v1 import game_pb2
from cardhall.v1.view_pb2 import ProxyMove, SeatView, TableView
from cardhall.v1.view_pb2 import Seat as SeatMessage
from cardhall_domain.cards import RED_JOKER, Card
from cardhall_domain.rules import Choice, Fact, Zone, ZoneKind
from cardhall_domain.rules.sight import SeenHappening, faces_seen
from cardhall_domain.table import Table
from cardhall_domain.table.seating import usual_stack
from cardhall_domain.table.state import STACK_REMEMBERED_MS, Seat, Turn
from cardhall_wire import values
from cardhall_wire.deal.proofs import proof_for
from cardhall_wire.records.snapshot import Snapshot
from cardhall_wire.splicing import content_of, field, tag

FACE_DOWN = "??"
# Parts that are alike at many tables are shared. None of these caches knows whose table it was.
SHARED_PARTS = 8_192

HAPPENINGS = tag(TableView.HAPPENINGS_FIELD_NUMBER)
OWN_HAPPENINGS = tag(SeatView.HAPPENINGS_FIELD_NUMBER)
_SEATS = tag(TableView.SEATS_FIELD_NUMBER)
_ZONES = tag(TableView.ZONES_FIELD_NUMBER)
_OWN_ZONES = tag(SeatView.ZONES_FIELD_NUMBER)
_CHOICES = tag(SeatView.CHOICES_FIELD_NUMBER)
_OFFERS = tag(SeatView.OFFERS_FIELD_NUMBER)
_PROMPT = tag(SeatView.PROMPT_FIELD_NUMBER)
_ENTROPY = tag(SeatView.ENTROPY_FIELD_NUMBER)
_PROOF = tag(SeatView.PROOF_FIELD_NUMBER)


class _CardFields(dict[Card | None, bytes]):
    """Each card as one of a message's `cards`. Only games put cards here, so it stays small."""

    def __init__(self, message: type[game_pb2.Zone | game_pb2.Choice]) -> None:
        self._message = message

    def __missing__(self, card: Card | None) -> bytes:
        self[card] = self._message(cards=[card.code if card else FACE_DOWN]).SerializeToString()
        return self[card]


_in_a_zone = _CardFields(game_pb2.Zone).__getitem__
_in_a_choice = _CardFields(game_pb2.Choice).__getitem__


def has_another_setting(before: Table, table: Table) -> bool:
    return (
        before.phase is not table.phase
        or before.round_number != table.round_number
        or before.departures != table.departures
    )


def setting(table: Table) -> bytes:
    """What no move changes."""
    terms, game = table.terms, table.terms.game
    view = TableView(
        table_id=terms.table_id,
        phase=values.PHASES.number[table.phase],
        round=table.round_number,
        dealer=table.dealer if table.round_number else 0,
    )
    values.write_terms(view.terms, terms)
    if table.round:
        values.write_deal(view.deal, table.round.deal)
        view.round_started_at.FromMilliseconds(table.round.started_at)
        view.first_happening = table.happenings_dropped + table.round.first_happening + 1
    if result := table.last_result:
        view.last_result.round, view.last_result.void = result.round, result.void
        view.last_result.points.extend(result.points)
        view.last_result.chips.extend(result.chips if game.cash else ())
        view.last_result.duration.FromMilliseconds(result.ended_at - result.started_at)
    for gone in table.departures:
        if gone.player and gone.stack > usual_stack(terms):
            owed = view.stacks_owed.add(player_id=gone.player, chips=gone.stack)
            owed.until.FromMilliseconds(gone.at + STACK_REMEMBERED_MS)
    if table.ending:
        view.ending.CopyFrom(values.ending_to_proto(table))
    else:
        view.next_secret_hash = table.commitment.secret_hash
    return view.SerializeToString(deterministic=True)


@lru_cache(maxsize=SHARED_PARTS)
def version(number: int) -> bytes:
    return TableView(version=number).SerializeToString()


@cache
def moves(made: int) -> bytes:
    return TableView(moves=made).SerializeToString()


def look_alike(one: Seat, other: Seat) -> bool:
    """Whether two seats agree in all that `seat` and `own_seat` show."""
    return (
        one.player == other.player
        and one.bot == other.bot
        and one.score == other.score
        and one.stack == other.stack
        and one.dropped == other.dropped
        and one.absence is other.absence
        and one.return_by == other.return_by
        and one.sitting_out == other.sitting_out
        and one.emote is other.emote
        and one.entropy == other.entropy
        and one.proxy_move is other.proxy_move
    )


def seat(number: int, seat: Seat) -> bytes:
    message = SeatMessage(
        number=number,
        player_id=seat.player,
        bot=seat.bot,
        score=seat.score,
        stack=seat.stack,
        dropped=seat.dropped,
        sitting_out=seat.sitting_out,
        absence=values.ABSENCES.number[seat.absence],
    )
    if seat.return_by:
        message.return_by.FromMilliseconds(seat.return_by)
    if seat.emote:
        message.emote.name, message.emote.number = seat.emote.name, seat.emote.number
        message.emote.at.FromMilliseconds(seat.emote.at)
    return field(_SEATS, message.SerializeToString())


def awaited(seat: bytes, deadline: int) -> bytes:
    """A seat's part, with what it has besides while it is to act."""
    # In front, where the length changes too, so that a delta has one edit to make and not two.
    return field(_SEATS, _to_act(deadline) + content_of(seat))


@lru_cache(maxsize=64)
def _to_act(deadline: int) -> bytes:
    message = SeatMessage(to_act=True)
    if deadline:
        stamp = message.deadline
        stamp.seconds, stamp.nanos = deadline // 1000, deadline % 1000 * 1_000_000
    return message.SerializeToString()


@lru_cache(maxsize=SHARED_PARTS)
def fact(fact: Fact) -> bytes:
    return TableView(facts=[values.fact_to_proto(fact)]).SerializeToString()


def zone(zone: Zone, seat: int | None) -> bytes:
    """As a seat sees it in its own part, or with None as everyone does."""
    frame = _zone_frame(zone.name, zone.kind, len(zone.cards), zone[4:])
    faces = faces_seen(zone, seat)
    if seat is None and not faces:
        return _face_down_zone(frame)
    return field(_ZONES if seat is None else _OWN_ZONES, frame + b"".join(map(_in_a_zone, faces)))


@lru_cache(maxsize=SHARED_PARTS)
def _face_down_zone(frame: bytes) -> bytes:
    return field(_ZONES, frame)


@lru_cache(maxsize=SHARED_PARTS)
def _zone_frame(name: str, kind: ZoneKind, size: int, rest: tuple[Any, ...]) -> bytes:
    seat, played_by, columns, ordered, places, notes = rest
    return game_pb2.Zone(
        name=name,
        kind=values.ZONE_KINDS.number[kind],
        seat=seat,
        count=size,
        played_by=played_by,
        columns=columns,
        ordered=ordered,
        places=places,
        notes=notes,
    ).SerializeToString()


@lru_cache(maxsize=SHARED_PARTS)
def numbered(number: int) -> bytes:
    return game_pb2.Happening(number=number).SerializeToString()


def happening(seen: SeenHappening) -> bytes:
    """All of it but its number."""
    hidden = seen.size - len(seen.what.cards)
    return values.happening_to_proto(0, seen.what, hidden).SerializeToString()


def own_seat(number: int, seat: Seat) -> bytes:
    """A seat's private part, but for its cards, its turn and its proof."""
    made = _seat_number(number) + (seat.entropy and field(_ENTROPY, seat.entropy))
    if proxy := seat.proxy_move:
        move, by = values.move_to_proto(proxy.move), values.MOVERS.number[proxy.by]
        played = ProxyMove(turn=proxy.turn, move=move, by=by)
        return made + SeatView(played_for_you=played).SerializeToString()
    return made


@cache
def _seat_number(number: int) -> bytes:
    return SeatView(seat=number).SerializeToString()


def proofs(snapshot: Snapshot) -> list[bytes]:
    """Each seat's proof of the latest finished round."""
    seats = len(snapshot.table.seats)
    readers = range(seats if snapshot.table.terms.game.private_hands else 1)
    found = (proof_for(snapshot, number) for number in readers)
    made = [field(_PROOF, proof.SerializeToString()) if proof else b"" for proof in found]
    return made * (seats // len(made))


def own_turn(turn: Turn) -> bytes:
    made = _turn_number(turn.number) + _choices(_CHOICES, turn.choices)
    return made + field(_PROMPT, turn.prompt.encode()) if turn.prompt else made


def own_offer(offer: Turn) -> bytes:
    return SeatView(offer=offer.number).SerializeToString() + _choices(_OFFERS, offer.choices)


def _choices(tag: bytes, choices: tuple[Choice, ...]) -> bytes:
    made = b""
    for choice in choices:
        cards = choice.cards
        frame = _choice_frame(choice.verb, bool(cards), choice[2:])
        made += field(tag, frame + b"".join(map(_in_a_choice, cards)))
    return made


@lru_cache(maxsize=SHARED_PARTS)
def _turn_number(number: int) -> bytes:
    return SeatView(turn=number).SerializeToString()


@lru_cache(maxsize=1_024)
def _choice_frame(verb: str, has_cards: bool, rest: tuple[Any, ...]) -> bytes:
    """All of a choice but its cards."""
    frame = values.choice_to_proto(Choice(verb, (RED_JOKER,) * has_cards, *rest))
    del frame.cards[:]
    return frame.SerializeToString()
