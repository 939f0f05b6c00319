"""From a decision to the bytes of its record."""

from hashlib import sha256
from typing import assert_never

from cardhall.v1.log_pb2 import Event, Record
from cardhall_domain.table import Decision, Ending, Table
from cardhall_domain.table import events as e
from cardhall_wire import values
from cardhall_wire.evidence.signatures import Signer
from cardhall_wire.evidence.statements import FinishedRound
from cardhall_wire.records import checkpoints
from cardhall_wire.records.sealing import RandomBytes, RoundSeal
from cardhall_wire.records.snapshot import NO_HEAD, Head, Snapshot, advanced, has_ended_a_round
from cardhall_wire.splicing import field, tag

FORMAT = 2
"""The highest that is read. A record has the lowest that can hold it, for older replicas' sake."""

_CHECKPOINTS = (e.Opened, e.Dealt)
_EVENTS = tag(Record.EVENTS_FIELD_NUMBER)
SIGNED = tag(Record.SIGNED_FIELD_NUMBER)
_ACTED = tag(Event.ACTED_FIELD_NUMBER)
_SEALED_MOVE = tag(Event.Acted.SEALED_MOVE_FIELD_NUMBER)
_MOVE = tag(Event.Acted.MOVE_FIELD_NUMBER)


def is_checkpoint(decision: Decision) -> bool:
    """Whether a reader can start from this decision's record."""
    return type(decision.events[0]) in _CHECKPOINTS


def write_record(
    snapshot: Snapshot | None,
    decision: Decision,
    checkpoint_sequence: int,
    random_bytes: RandomBytes,
    signer: Signer | None,
) -> tuple[bytes, Snapshot]:
    """The record that follows `snapshot`, and the snapshot once that record is in the log."""
    head, table = snapshot.head if snapshot else NO_HEAD, decision.table
    record, number = Record(), head.number + 1
    record.format, record.number, record.at_ms = _format_for(table), number, table.at
    record.previous_hash = head.hash
    if snapshot and signer and has_ended_a_round(snapshot.table, table):
        record.format = 2
    else:
        signer = None
    if not is_checkpoint(decision):
        record.checkpoint_sequence = checkpoint_sequence
    elif snapshot:
        checkpoints.write_checkpoint(record.checkpoint, snapshot)
    data = record.SerializeToString(deterministic=True)
    for event in decision.events:
        if isinstance(event, e.Acted):
            written = field(_ACTED, _acted(event, table, random_bytes))
        else:
            message = _event_to_proto(event, table, random_bytes)
            written = message.SerializeToString(deterministic=True)
        data += field(_EVENTS, written)
    head = Head(number, sha256(data).digest())
    if snapshot and signer and (signed := _signed(snapshot, decision, head, signer)):
        return data + field(SIGNED, signed), advanced(snapshot, table, head, signed)
    return data, advanced(snapshot, table, head)


def _signed(before: Snapshot, decision: Decision, head: Head, signer: Signer) -> bytes:
    follows_unsigned = before.table.last_result is not None and not before.signed
    try:
        finished = FinishedRound(before.table, decision.events, decision.table)
        return signer.sign(finished.statement(head, follows_unsigned=follows_unsigned))
    except (ValueError, TypeError, AttributeError):
        # A game that told of something which cannot be written must still be able to end.
        if decision.table.ending is not Ending.RULES_FAILED:
            raise
        return b""


def _format_for(table: Table) -> int:
    return 2 if table.terms.edition > 1 or table.ending is Ending.GAVE_WAY else 1


def _secret_of(table: Table) -> bytes:
    latest = table.round or table.last_result
    return latest.deal.secret if latest else b""


def _seal_of(table: Table) -> RoundSeal:
    return RoundSeal(_secret_of(table), table.terms.table_id, table.round_number)


def _acted(event: e.Acted, table: Table, random_bytes: RandomBytes) -> bytes:
    acted = Event.Acted()
    acted.seat, acted.turn, acted.deadline_ms = event.seat, event.turn, event.deadline
    acted.by = values.MOVERS.number[event.by]
    if event.offer:
        acted.offer = event.offer
    if event.move.verb in table.terms.game.open_verbs:
        return acted.SerializeToString() + field(_MOVE, values.serialized_move(event.move))
    plain, number = values.padded_move(event.move), event.offer or event.turn
    sealed = _seal_of(table).seal(plain, random_bytes, "move", event.seat, number)
    return acted.SerializeToString() + field(_SEALED_MOVE, sealed)


def _event_to_proto(event: e.Event, table: Table, random_bytes: RandomBytes) -> Event:
    match event:
        case e.Opened(_, terms, dealer, carry, commitment):
            opened = Event.Opened(
                terms=checkpoints.terms_to_proto(terms),
                dealer=dealer,
                carry=checkpoints.carry_to_proto(carry),
                commitment=checkpoints.commitment_to_proto(commitment),
            )
            return Event(opened=opened)
        case e.Seated(_, seat, player, hold, stake, stack):
            seated = Event.Seated(seat=seat, player=player, hold=hold, stake=stake, stack=stack)
            return Event(seated=seated)
        case e.ToppedUp(_, seat, hold, amount):
            return Event(topped_up=Event.ToppedUp(seat=seat, hold=hold, amount=amount))
        case e.TurnedAway(_, player, hold, reason):
            return Event(turned_away=Event.TurnedAway(player=player, hold=hold, reason=reason))
        case e.EntropyAdded(_, seat, entropy):
            return Event(entropy_added=Event.EntropyAdded(seat=seat, entropy=entropy))
        case e.Dealt(_, round, _, order, deck_hash, commitment):
            gap = "" if all(card.is_standard for card in order) else " "
            plain = (gap.join(values.codes(order)) + gap).encode()
            dealt = Event.Dealt(
                round=round,
                sealed_order=_seal_of(table).seal(plain, random_bytes, "order"),
                deck_hash=deck_hash,
                commitment=checkpoints.commitment_to_proto(commitment),
            )
            return Event(dealt=dealt)
        case e.TimedOut(_, seat, turn, deadline):
            return Event(timed_out=Event.Overdue(seat=seat, turn=turn, due_ms=deadline))
        case e.TooLate(_, seat, turn, due):
            return Event(too_late=Event.Overdue(seat=seat, turn=turn, due_ms=due))
        case e.PauseEnded():
            return Event(pause_ended=Event.AtTable())
        case e.OvertimeBegan():
            return Event(overtime_began=Event.AtTable())
        case e.Dropped(_, seat):
            return Event(dropped=Event.AtSeat(seat=seat))
        case e.Reconnected(_, seat):
            return Event(reconnected=Event.AtSeat(seat=seat))
        case e.WentAway(_, seat):
            return Event(went_away=Event.AtSeat(seat=seat))
        case e.Returned(_, seat):
            return Event(returned=Event.AtSeat(seat=seat))
        case e.SatOut(_, seat):
            return Event(sat_out=Event.AtSeat(seat=seat))
        case e.SatIn(_, seat):
            return Event(sat_in=Event.AtSeat(seat=seat))
        case e.Emoted(_, seat, name):
            return Event(emoted=Event.Emoted(seat=seat, name=name))
        case e.Left(_, seat, how):
            return Event(left=Event.Left(seat=seat, how=values.LEAVINGS.number[how]))
        case e.Vacated(_, seat, player, hold, stack):
            return Event(vacated=Event.Vacated(seat=seat, player=player, hold=hold, stack=stack))
        case e.Replaced(_, seat):
            return Event(replaced=Event.AtSeat(seat=seat))
        case e.RoundScored(_, round, points, chips):
            secret = _secret_of(table)
            over = Event.RoundOver(round=round, secret=secret, points=points, chips=chips)
            return Event(round_scored=over)
        case e.RoundVoided(_, round):
            return Event(round_voided=Event.RoundOver(round=round, secret=_secret_of(table)))
        case e.Cleared():
            return Event(cleared=Event.AtTable())
        case e.Resumed():
            return Event(resumed=Event.AtTable())
        case e.Ended(_, why, standings):
            reason, places = values.ENDINGS.number[why], map(values.standing_to_proto, standings)
            return Event(ended=Event.Ended(reason=reason, standings=places))
        case e.Acted():
            raise TypeError("a move is spliced together, because it is the common case")
        case _:
            assert_never(event)
