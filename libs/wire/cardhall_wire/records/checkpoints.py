"""A table between rounds, to and from the checkpoint in a round's first record."""

from collections.abc import Mapping
from functools import lru_cache

from cardhall.v1 import game_pb2
from cardhall.v1.log_pb2 import Checkpoint
from cardhall_domain.interning import shared
from cardhall_domain.refusal import Refusal
from cardhall_domain.rules import EVERYONE, NOBODY, Carry, Catalog, Fact, Happening, Mover
from cardhall_domain.table import Commitment, Phase, Table, Terms, Timing
from cardhall_domain.table.state import (
    EDITION,
    Deal,
    Departure,
    MoveMade,
    RoundResult,
    Seat,
    SeatEmote,
    deal_parts,
)
from cardhall_domain.table.terms import shared_options
from cardhall_wire import values
from cardhall_wire.deal.proofs import whole_proof
from cardhall_wire.records.errors import CannotRead
from cardhall_wire.records.snapshot import Head, Snapshot

# A checkpoint has a few dozen facts and happenings, nearly all of which other rounds have had.
_REMEMBERED = 1_024


def terms_to_proto(terms: Terms) -> Checkpoint.Terms:
    return Checkpoint.Terms(
        table_id=terms.table_id,
        game=terms.game.name,
        rules_version=terms.game.version,
        seats=terms.seats,
        options=terms.options,
        stake=terms.stake,
        pool=terms.pool,
        invite_digest=terms.invite_digest,
        practice=terms.practice,
        unrated=terms.unrated,
        season=terms.season,
        tags=dict(terms.tags),
        test=terms.test,
        edition=terms.edition if terms.edition > 1 else 0,
        **terms.timing._asdict(),
    )


def terms_from_proto(terms: Checkpoint.Terms, games: Catalog) -> Terms:
    try:
        game = games.find(terms.game, terms.rules_version)
    except Refusal as refusal:
        raise CannotRead(refusal.sentence) from None
    if terms.edition > EDITION:
        raise CannotRead(f"the table is of edition {terms.edition}, and this release has {EDITION}")
    return Terms(
        table_id=terms.table_id,
        game=game,
        seats=terms.seats,
        options=shared_options(terms.options),
        timing=shared(Timing(*(getattr(terms, name) for name in Timing._fields))),
        stake=terms.stake,
        pool=terms.pool,
        invite_digest=terms.invite_digest,
        practice=terms.practice,
        unrated=terms.unrated,
        season=terms.season,
        tags=tuple(sorted(terms.tags.items())),
        test=terms.test,
        edition=terms.edition or 1,
    )


def commitment_to_proto(commitment: Commitment) -> Checkpoint.Commitment:
    return Checkpoint.Commitment(secret_hash=commitment.secret_hash, sealed=commitment.sealed)


def commitment_from_proto(commitment: Checkpoint.Commitment) -> Commitment:
    return Commitment(commitment.secret_hash, commitment.sealed)


def carry_to_proto(carry: Carry) -> dict[str, Checkpoint.Numbers]:
    return {name: Checkpoint.Numbers(values=numbers) for name, numbers in carry.items()}


def carry_from_proto(carry: Mapping[str, Checkpoint.Numbers]) -> Carry:
    return {name: tuple(numbers.values) for name, numbers in carry.items()}


def write_checkpoint(out: Checkpoint, snapshot: Snapshot) -> None:
    """In place, because a message given to another's constructor is serialized and read again."""
    table = snapshot.table
    out.terms.CopyFrom(terms_to_proto(table.terms))
    out.opened_at_ms, out.at_ms, out.deal_by_ms = table.opened_at, table.at, table.phase_until
    out.dealer, out.rounds = table.dealer, table.round_number
    out.commitment.secret_hash, out.commitment.sealed = table.commitment
    if table.next_dealer is not None:
        out.next_dealer = table.next_dealer
    out.spent_holds.extend(table.spent_holds)
    for number, player, score, stack, at in table.departures:
        out.departures.add(seat=number, player=player, score=score, stack=stack, at_ms=at)
    for name, numbers in table.carry.items():
        out.carry[name].values.extend(numbers)
    for seat in table.seats:
        _add_seat(out, seat)
    for number, happening in enumerate(table.happenings, table.happenings_dropped + 1):
        added = out.happenings.add(number=number)
        added.MergeFromString(_unnumbered(happening))
    if table.last_result:
        _write_result(out.last_result, table.last_result, snapshot)


def checkpoint_from_proto(checkpoint: Checkpoint, head: Head, games: Catalog) -> Snapshot:
    """`head` is the record before the one that holds the checkpoint."""
    result = checkpoint.last_result
    table = Table(
        terms=terms_from_proto(checkpoint.terms, games),
        opened_at=checkpoint.opened_at_ms,
        at=checkpoint.at_ms,
        phase=Phase.DEALING,
        phase_until=checkpoint.deal_by_ms,
        seats=tuple(map(_seat_from_proto, checkpoint.seats)),
        dealer=checkpoint.dealer,
        next_dealer=values.optional(checkpoint, "next_dealer"),
        carry=carry_from_proto(checkpoint.carry),
        commitment=commitment_from_proto(checkpoint.commitment),
        round_number=checkpoint.rounds,
        happenings=tuple(map(_happening_from_proto, checkpoint.happenings)),
        happenings_dropped=checkpoint.happenings[0].number - 1 if checkpoint.happenings else 0,
        last_result=_result_from_proto(result) if checkpoint.HasField("last_result") else None,
        spent_holds=tuple(checkpoint.spent_holds),
        departures=tuple(
            Departure(gone.seat, gone.player, gone.score, gone.stack, gone.at_ms)
            for gone in checkpoint.departures
        ),
    )
    round_end = Head(result.proof.head.number, result.proof.head.hash)
    return Snapshot(table, head, round_end, result.proof.signed.SerializeToString())


def _add_seat(out: Checkpoint, seat: Seat) -> None:
    added = out.seats.add(
        player=seat.player,
        bot=seat.bot,
        hold=seat.hold,
        stack=seat.stack,
        score=seat.score,
        entropy=seat.entropy,
        dropped=seat.dropped,
        absence=values.ABSENCES.number[seat.absence],
        absent_at_ms=seat.absent_at,
        return_by_ms=seat.return_by,
        misses=seat.misses,
        turn=seat.turn,
        too_late=seat.too_late,
        sitting_out=seat.sitting_out,
        has_played=seat.has_played,
        skipped_since_ms=seat.skipped_since,
        top_up=seat.top_up,
    )
    if seat.emote:
        emote = added.emote
        emote.name, emote.number, emote.at_ms, emote.round, emote.in_round = seat.emote
    if seat.own_move:
        _write_made(added.own_move, MoveMade(seat.own_turn, seat.own_move, Mover.PLAYER, 0))
    if seat.proxy_move:
        _write_made(added.proxy_move, seat.proxy_move)
    if seat.offer_taken:
        _write_made(added.offer_taken, MoveMade(*seat.offer_taken, Mover.PLAYER, 0))


def _emote_from_proto(emote: Checkpoint.Emote) -> SeatEmote:
    return SeatEmote(emote.name, emote.number, emote.at_ms, emote.round, emote.in_round)


def _seat_from_proto(seat: Checkpoint.Seat) -> Seat:
    taken = _made_from_proto(seat.offer_taken) if seat.HasField("offer_taken") else None
    return Seat(
        player=seat.player,
        bot=seat.bot,
        hold=seat.hold,
        stack=seat.stack,
        score=seat.score,
        entropy=seat.entropy,
        dropped=seat.dropped,
        absence=values.ABSENCES.member[seat.absence],
        absent_at=seat.absent_at_ms,
        return_by=seat.return_by_ms,
        misses=seat.misses,
        turn=seat.turn,
        own_move=values.move_from_proto(seat.own_move.move) if seat.HasField("own_move") else None,
        own_turn=seat.own_move.turn,
        proxy_move=_made_from_proto(seat.proxy_move) if seat.HasField("proxy_move") else None,
        too_late=seat.too_late,
        sitting_out=seat.sitting_out,
        has_played=seat.has_played,
        skipped_since=seat.skipped_since_ms,
        top_up=seat.top_up,
        emote=_emote_from_proto(seat.emote) if seat.HasField("emote") else None,
        offer_taken=(taken.turn, taken.move) if taken else None,
    )


def _write_made(out: Checkpoint.MoveMade, made: MoveMade) -> None:
    out.turn, out.by, out.due_ms = made.turn, values.MOVERS.number[made.by], made.due
    out.move.MergeFromString(values.serialized_move(made.move))


def _made_from_proto(made: Checkpoint.MoveMade) -> MoveMade:
    move, by = values.move_from_proto(made.move), values.MOVERS.member[made.by]
    return MoveMade(made.turn, move, by, made.due_ms)


@lru_cache(maxsize=_REMEMBERED)
def _unnumbered(happening: Happening) -> bytes:
    hidden = 0 if happening.seen_by == EVERYONE else len(happening.cards)
    return values.happening_to_proto(0, happening, hidden).SerializeToString()


def _happening_from_proto(happening: game_pb2.Happening) -> Happening:
    is_public = happening.cards and not happening.hidden_cards
    return values.happening_from_proto(happening, EVERYONE if is_public else NOBODY)


def _write_result(out: Checkpoint.Result, result: RoundResult, snapshot: Snapshot) -> None:
    out.round, out.void, out.moves = result.round, result.void, result.moves
    out.started_at_ms, out.ended_at_ms = result.started_at, result.ended_at
    out.points.extend(result.points)
    out.chips.extend(result.chips)
    out.MergeFromString(b"".join(map(_stated, result.facts)))
    out.proof.CopyFrom(whole_proof(result, snapshot))
    for positions in result.seen:
        out.seen.add(values=positions)


@lru_cache(maxsize=_REMEMBERED)
def _stated(fact: Fact) -> bytes:
    return Checkpoint.Result(facts=[values.fact_to_proto(fact)]).SerializeToString()


def _result_from_proto(result: Checkpoint.Result) -> RoundResult:
    proof = result.proof
    order = values.cards_from(proof.order)
    parts = deal_parts(proof.secret, proof.deal.deck_hash, order, proof.entropies)
    return RoundResult(
        round=result.round,
        void=result.void,
        points=tuple(result.points),
        chips=tuple(result.chips),
        facts=tuple(map(values.fact_from_proto, result.facts)),
        moves=result.moves,
        started_at=result.started_at_ms,
        ended_at=result.ended_at_ms,
        deal=Deal(tuple(proof.deal.playing), values.hand_size_in(proof.deal), parts),
        seen=tuple(tuple(positions.values) for positions in result.seen),
    )
