"""From a record's bytes to its events."""

from collections.abc import Iterable
from hashlib import sha256

from google.protobuf.message import DecodeError

from cardhall.v1 import game_pb2
from cardhall.v1.log_pb2 import Event, Record
from cardhall_domain.refusal import Reason
from cardhall_domain.rules import Catalog
from cardhall_domain.table import events as e
from cardhall_wire import values
from cardhall_wire.records import checkpoints
from cardhall_wire.records.errors import BadRecord, CannotRead
from cardhall_wire.records.sealing import RoundSeal
from cardhall_wire.records.snapshot import Head
from cardhall_wire.records.writing import FORMAT, SIGNED
from cardhall_wire.splicing import field


def parse_record(data: bytes, expected_number: int = 0) -> Record:
    """A record, read but not believed. `expected_number` names it if it cannot be read."""
    try:
        record = Record.FromString(data)
    except DecodeError:
        raise BadRecord(expected_number, "its bytes are not a record") from None
    if record.format > FORMAT:
        raise CannotRead(f"the log has format {record.format}, and this release reads {FORMAT}")
    if not (record.format and record.number and record.events):
        raise BadRecord(expected_number, "it has no format, number or events")
    return record


def head_of(record: Record, data: bytes) -> Head:
    """A signature names its own record's hash, so the hash leaves it out."""
    if signed := record.signed:
        data = data.removesuffix(field(SIGNED, signed))
    return Head(record.number, sha256(data).digest())


def starts_a_segment(record: Record) -> bool:
    """Whether a reader can start here: at the table's opening, or at a deal."""
    return record.HasField("checkpoint") or record.events[0].HasField("opened")


def ends_the_table(record: Record) -> bool:
    return record.events[-1].HasField("ended")


def revealed_secret(record: Record) -> bytes | None:
    """The secret of the round that this record ends, if it ends one."""
    for event in record.events[:]:
        kind = event.WhichOneof("kind")
        if kind == "round_scored":
            return event.round_scored.secret
        if kind == "round_voided":
            return event.round_voided.secret
    return None


def secret_among(records: Iterable[bytes]) -> bytes | None:
    """The secret of the first round that these records end."""
    return next(filter(None, (revealed_secret(parse_record(data)) for data in records)), None)


def event_from_proto(event: Event, at: int, seal: RoundSeal, games: Catalog) -> e.Event:
    match event.WhichOneof("kind"):
        case "acted":
            acted = event.acted
            move = acted.move
            if acted.HasField("sealed_move"):
                plain = seal.unseal(
                    acted.sealed_move, "move", acted.seat, acted.offer or acted.turn
                )
                move = game_pb2.Move.FromString(plain)
            made, by = values.move_from_proto(move), values.MOVERS.member[acted.by]
            return e.Acted(at, acted.seat, acted.turn, made, by, acted.deadline_ms, acted.offer)
        case "opened":
            opened = event.opened
            return e.Opened(
                at,
                checkpoints.terms_from_proto(opened.terms, games),
                opened.dealer,
                checkpoints.carry_from_proto(opened.carry),
                checkpoints.commitment_from_proto(opened.commitment),
            )
        case "seated":
            seated = event.seated
            return e.Seated(at, seated.seat, seated.player, seated.hold, seated.stake, seated.stack)
        case "topped_up":
            added = event.topped_up
            return e.ToppedUp(at, added.seat, added.hold, added.amount)
        case "turned_away":
            refused = event.turned_away
            return e.TurnedAway(at, refused.player, refused.hold, Reason(refused.reason))
        case "entropy_added":
            return e.EntropyAdded(at, event.entropy_added.seat, event.entropy_added.entropy)
        case "dealt":
            dealt = event.dealt
            text = seal.unseal(dealt.sealed_order, "order").decode()
            pairs = (text[i : i + 2] for i in range(0, len(text), 2))
            order = values.cards_from(text.split() if " " in text else pairs)
            commitment = checkpoints.commitment_from_proto(dealt.commitment)
            return e.Dealt(at, dealt.round, seal.secret, order, dealt.deck_hash, commitment)
        case "timed_out":
            return e.TimedOut(
                at, event.timed_out.seat, event.timed_out.turn, event.timed_out.due_ms
            )
        case "too_late":
            return e.TooLate(at, event.too_late.seat, event.too_late.turn, event.too_late.due_ms)
        case "pause_ended":
            return e.PauseEnded(at)
        case "overtime_began":
            return e.OvertimeBegan(at)
        case "dropped":
            return e.Dropped(at, event.dropped.seat)
        case "reconnected":
            return e.Reconnected(at, event.reconnected.seat)
        case "went_away":
            return e.WentAway(at, event.went_away.seat)
        case "returned":
            return e.Returned(at, event.returned.seat)
        case "sat_out":
            return e.SatOut(at, event.sat_out.seat)
        case "sat_in":
            return e.SatIn(at, event.sat_in.seat)
        case "emoted":
            return e.Emoted(at, event.emoted.seat, event.emoted.name)
        case "left":
            return e.Left(at, event.left.seat, values.LEAVINGS.member[event.left.how])
        case "vacated":
            vacated = event.vacated
            return e.Vacated(at, vacated.seat, vacated.player, vacated.hold, vacated.stack)
        case "replaced":
            return e.Replaced(at, event.replaced.seat)
        case "round_scored":
            over = event.round_scored
            return e.RoundScored(at, over.round, tuple(over.points), tuple(over.chips))
        case "round_voided":
            return e.RoundVoided(at, event.round_voided.round)
        case "cleared":
            return e.Cleared(at)
        case "resumed":
            return e.Resumed(at)
        case "ended":
            standings = tuple(map(values.standing_from_proto, event.ended.standings))
            return e.Ended(at, values.ENDINGS.member[event.ended.reason], standings)
        case _:
            raise ValueError("it holds an event of no known kind")
