"""Spliced views, against a naive encoder that shares neither their code nor their filter."""

import pytest

from cardhall.v1.view_pb2 import SeatView, TableView
from cardhall_domain.games import installed_games
from cardhall_domain.rules import EVERYONE, ZoneKind
from cardhall_domain.table import Phase
from cardhall_domain.table.views import offer_to
from cardhall_wire import encode_views, proof_for, values
from tests.support.games import TINY_GAMES
from tests.support.journal import Journal

GAMES = [*installed_games(), *(game for game in TINY_GAMES if game.name != "faulty")]


def may_see(seat, audience):
    return audience == EVERYONE or (seat is not None and audience & (1 << seat))


def naive_zone(zone, seat):
    audiences = (
        zone.seen_by if isinstance(zone.seen_by, tuple) else [zone.seen_by] * len(zone.cards)
    )
    faces = [
        card.code if may_see(seat, audience) else "??"
        for card, audience in zip(zone.cards, audiences, strict=True)
    ]
    is_blank = zone.kind is not ZoneKind.GRID and set(faces) == {"??"}
    return {
        "name": zone.name,
        "kind": values.ZONE_KINDS.number[zone.kind],
        "seat": zone.seat,
        "count": len(zone.cards),
        "cards": [] if is_blank else faces,
        "played_by": zone.played_by,
        "columns": zone.columns,
        "ordered": zone.ordered,
        "places": zone.places,
        "notes": zone.notes,
    }


def is_insider(seat, seen_by):
    audiences = seen_by if isinstance(seen_by, tuple) else [seen_by]
    return any(may_see(seat, each) and not may_see(None, each) for each in audiences)


def latest_happenings(table, covered):
    """Each with its number and its audience. A card that is face down again is not recalled."""
    numbered = enumerate(table.happenings, table.happenings_dropped + 1)
    return [(n, x, 0 if covered & set(x.positions) else x.seen_by) for n, x in numbered][-8:]


def naive_happening(number, happening, audience, seat):
    cards = happening.cards if may_see(seat, audience) else ()
    hidden = len(happening.cards) - len(cards)
    return values.happening_to_proto(number, happening._replace(cards=cards), hidden)


def naive_public(snapshot, layout):
    table, terms, result = snapshot.table, snapshot.table.terms, snapshot.table.last_result
    zones, facts, covered = layout
    view = TableView(
        table_id=terms.table_id,
        version=snapshot.head.number,
        phase=values.PHASES.number[table.phase],
        round=table.round_number,
        dealer=table.dealer if table.round_number else 0,
        zones=[naive_zone(zone, None) for zone in zones],
        facts=map(values.fact_to_proto, facts),
        happenings=[naive_happening(*each, None) for each in latest_happenings(table, covered)],
        ending=values.ending_to_proto(table) if table.ending else None,
        next_secret_hash=None if table.ending else table.commitment.secret_hash,
    )
    values.write_terms(view.terms, terms)
    for number, seat in enumerate(table.seats):
        turn = table.turn_of(number)
        shown = view.seats.add(
            number=number,
            player_id=seat.player,
            bot=seat.bot,
            score=seat.score,
            stack=seat.stack,
            dropped=seat.dropped,
            sitting_out=seat.sitting_out,
            absence=values.ABSENCES.number[seat.absence],
            to_act=turn is not None,
        )
        if turn and turn.deadline:
            shown.deadline.FromMilliseconds(turn.deadline)
        if seat.return_by:
            shown.return_by.FromMilliseconds(seat.return_by)
    if table.round:
        values.write_deal(view.deal, table.round.deal)
        view.round_started_at.FromMilliseconds(table.round.started_at)
        view.first_happening = table.happenings_dropped + table.round.first_happening + 1
        view.moves = table.round.moves
    for _, player, _, stack, at in table.departures:
        if player and stack > (terms.stake or terms.game.buy_in(terms.options)):
            view.stacks_owed.add(player_id=player, chips=stack).until.FromMilliseconds(
                at + 3_600_000
            )
    if result:
        last = view.last_result
        last.round, last.void = result.round, result.void
        last.points[:], last.chips[:] = result.points, result.chips if terms.game.cash else ()
        last.duration.FromMilliseconds(result.ended_at - result.started_at)
    return view


def naive_private(snapshot, layout, number):
    table, (zones, _, covered) = snapshot.table, layout
    seat, turn = table.seats[number], table.turn_of(number)
    view = SeatView(seat=number, entropy=seat.entropy)
    if table.round and number in table.round.deal.playing:
        for zone in zones:
            if is_insider(number, zone.seen_by):
                view.zones.add(**naive_zone(zone, number))
        for told in latest_happenings(table, covered):
            if is_insider(number, told[2]):
                view.happenings.append(naive_happening(*told, number))
    if turn:
        view.turn, view.prompt = turn.number, turn.prompt
        view.choices.extend(map(values.choice_to_proto, turn.choices))
    if offer := offer_to(table, number):
        view.offer = offer.number
        view.offers.extend(map(values.choice_to_proto, offer.choices))
    if made := seat.proxy_move:
        view.played_for_you.turn, view.played_for_you.by = made.turn, values.MOVERS.number[made.by]
        view.played_for_you.move.CopyFrom(values.move_to_proto(made.move))
    is_stale = table.phase is Phase.PLAYING and table.round.moves >= len(table.seats)
    has_proof = table.last_result and seat.player and not is_stale
    if has_proof and (proof := proof_for(snapshot, number)):
        view.proof.CopyFrom(proof)
    return view


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
def test_a_view_spliced_from_cached_parts_is_what_a_naive_encoder_makes(game):
    for seed, stride in enumerate((1, 1, 3)):
        journal, cache = Journal(game, seed=seed), None
        while journal.table.round_number < 3 and len(journal.records) < 200:
            if journal.table.phase is Phase.ENDED:
                break
            journal.step(mischief=0.15)
        for snapshot in journal.snapshots[::stride]:
            views, table = encode_views(snapshot, cache), snapshot.table
            layout = game.layout(table.round.state) if table.round else ((), (), frozenset())

            assert TableView.FromString(views.table) == naive_public(snapshot, layout)
            for number, own in enumerate(views.seats):
                assert SeatView.FromString(own) == naive_private(snapshot, layout, number)
            cache = views.cache
