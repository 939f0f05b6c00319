"""What a replayed record means for results and chips. No I/O."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cardhall.v1.deal_pb2 import SignedRound
from cardhall.v1.scoring_pb2 import TableResult
from cardhall_domain.table import Table
from cardhall_domain.table import events as e
from cardhall_runtime.database.statements import Values
from cardhall_scoring.chips.entries import Kind
from cardhall_scoring.chips.ledger import MAX_HOLD_ID_CHARACTERS, is_hold_id
from cardhall_scoring.places import final_places, is_decided, share_pot
from cardhall_wire import BadRecord, Step, values
from cardhall_wire.evidence.signatures import PUBLIC_KEY_BYTES

_EVENTS_WITH_EFFECTS = frozenset(
    {e.Opened, e.Seated, e.ToppedUp, e.Vacated, e.Replaced, e.RoundScored, e.RoundVoided, e.Ended}
)
_YEAR_9999_MS = 253_370_764_800_000


class Stake(NamedTuple):
    hold_id: str
    player_id: str
    amount: int


class Payment(NamedTuple):
    hold_id: str
    amount: int
    kind: Kind


class Movement(NamedTuple):
    is_arrival: bool
    seat: int
    player_id: str


@dataclass(slots=True)
class Effect:
    """The rows and transfers that one record leads to."""

    record: int
    table: Table
    result: bytes
    """A serialized TableResult."""
    rounds: list[Values] = field(default_factory=list)
    arrivals: list[Values] = field(default_factory=list)
    departures: list[Values] = field(default_factory=list)
    movements: list[Movement] = field(default_factory=list)
    """Arrivals, and departures before the ending, in order."""
    stakes: list[Stake] = field(default_factory=list)
    payments: list[Payment] = field(default_factory=list)
    signed_by: bytes = b""
    """The public key on the round that it ends."""


def effect_of(step: Step) -> Effect | None:
    """None for most records, which change no result. Raises `BadRecord`."""
    if _EVENTS_WITH_EFFECTS.isdisjoint(map(type, step.events)):
        return None
    table, number = step.snapshot.table, step.snapshot.head.number
    if not 0 <= table.opened_at <= table.at < _YEAR_9999_MS:
        raise BadRecord(number, "its time is not on the calendar")
    if not table.terms.season.isprintable() or len(table.terms.season) > 64:
        raise BadRecord(number, "its season is not a name")
    effect = Effect(number, table, _result(table).SerializeToString(deterministic=True))
    for event in step.events:
        match event:
            case e.Seated() if event.player:
                _arrive(effect, event)
                effect.movements.append(Movement(True, event.seat, event.player))
            case e.ToppedUp() if _is_for_chips(table):
                _top_up(effect, event)
            case e.Replaced():
                _depart(effect, event.seat)
                effect.movements.append(Movement(False, event.seat, table.seats[event.seat].player))
            case e.Vacated():
                _depart(effect, event.seat)
                if event.player:
                    effect.movements.append(Movement(False, event.seat, event.player))
                if event.hold and _is_for_chips(table):
                    effect.payments.append(_cashed_out(table, event.hold, event.stack))
            case e.RoundScored() | e.RoundVoided():
                effect.rounds.append(_round(table))
                key = SignedRound.FromString(step.snapshot.signed).public_key
                effect.signed_by = key if len(key) == PUBLIC_KEY_BYTES else b""
            case e.Ended():
                for standing in event.standings:
                    _depart(effect, standing.seat)
                effect.payments += _final_payments(table)
    return effect


def worth_of_holds(table: Table) -> dict[str, int]:
    """What each seated hold takes away if the table is called off."""
    seats = (seat for seat in table.seats if seat.hold)
    return {seat.hold: _cashed_out(table, seat.hold, seat.stack).amount for seat in seats}


def _is_for_chips(table: Table) -> bool:
    return bool(table.terms.stake) and not table.terms.practice


def _arrive(effect: Effect, event: e.Seated) -> None:
    table = effect.table
    if not is_hold_id(event.player) or (event.hold and not is_hold_id(event.hold)):
        cause = f"an id is not up to {MAX_HOLD_ID_CHARACTERS} printable characters"
        raise BadRecord(effect.record, cause)
    for_chips = _is_for_chips(table)
    if for_chips:
        if table.terms.game.cash and event.stack != event.stake:
            raise BadRecord(effect.record, "a stack is not the stake that bought it")
        effect.stakes.append(Stake(event.hold, event.player, event.stake))
    effect.arrivals.append(
        {
            "table_id": table.terms.table_id,
            "seat": event.seat,
            "record": effect.record,
            "player_id": event.player,
            "hold_id": event.hold if for_chips else "",
            "sat_at": event.at,
            "first_round": table.round_number + 1,
        }
    )


def _top_up(effect: Effect, event: e.ToppedUp) -> None:
    """Its hold closes at once, since the seat's own hold pays out the whole stack."""
    player = effect.table.seats[event.seat].player
    effect.stakes.append(Stake(event.hold, player, event.amount))
    effect.payments.append(Payment(event.hold, 0, Kind.PAYOUT))


def _depart(effect: Effect, seat: int) -> None:
    table = effect.table
    effect.departures.append(
        {
            "from_table": table.terms.table_id,
            "from_seat": seat,
            "by_record": effect.record,
            "left_at": table.at,
            "last_round": table.round_number,
        }
    )


def _cashed_out(table: Table, hold_id: str, stack: int) -> Payment:
    if table.terms.game.cash:
        return Payment(hold_id, stack, Kind.PAYOUT)
    return Payment(hold_id, table.terms.stake, Kind.REFUND)


def _final_payments(table: Table) -> list[Payment]:
    if not _is_for_chips(table):
        return []
    staked = {number: seat for number, seat in enumerate(table.seats) if seat.hold}
    if table.terms.game.cash or not is_decided(table):
        return [_cashed_out(table, seat.hold, seat.stack) for seat in staked.values()]
    paid = share_pot(table.terms.stake * len(staked), final_places(table), table.terms)
    return [Payment(seat.hold, paid[number], Kind.PAYOUT) for number, seat in staked.items()]


def _round(table: Table) -> Values:
    result = table.last_result
    assert result is not None  # a round has just ended
    return {
        "table_id": table.terms.table_id,
        "round": result.round,
        "void": result.void,
        "points": list(result.points),
        "chips": list(result.chips) if table.terms.game.cash else [],
        "players": [
            seat.player if number in result.deal.playing and not seat.bot else ""
            for number, seat in enumerate(table.seats)
        ],
        "moves": result.moves,
        "started_at": result.started_at,
        "ended_at": result.ended_at,
    }


def _result(table: Table) -> TableResult:
    result = TableResult(
        table_id=table.terms.table_id,
        round_count=table.last_result.round if table.last_result else 0,
        totals=[seat.score for seat in table.seats],
        player_ids=[seat.player for seat in table.seats],
    )
    result.opened_at.FromMilliseconds(table.opened_at)
    values.write_terms(result.terms, table.terms)
    if table.ending:
        result.ended_at.FromMilliseconds(table.at)
        result.ending.CopyFrom(values.ending_to_proto(table))
    return result
