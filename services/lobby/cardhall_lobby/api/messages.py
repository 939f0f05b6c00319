"""Records and pools as the API shows them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from cardhall.v1 import lobby_pb2 as pb
from cardhall.v1.game_pb2 import CardFace
from cardhall.v1.view_pb2 import ABSENCE_OUT, PHASE_WAITING, TableView
from cardhall_domain.cards import STANDARD
from cardhall_domain.rules import AnyGame, Option
from cardhall_lobby.pools.config import Pool, Pools
from cardhall_lobby.pools.parties import Party
from cardhall_lobby.tables import Table
from cardhall_lobby.tickets import CANCELLED, EXPIRED, Place, State, Ticket
from cardhall_runtime.clock import now_ms
from cardhall_wire.deal.checks import deck_of
from cardhall_wire.values import codes

_STATES: dict[str, pb.TicketState.ValueType] = {
    State.ENTERING: pb.TICKET_STATE_WAITING,
    State.WAITING: pb.TICKET_STATE_WAITING,
    State.MATCHED: pb.TICKET_STATE_MATCHED,
}
_ENDINGS = {CANCELLED.reason: pb.TICKET_STATE_CANCELLED, EXPIRED.reason: pb.TICKET_STATE_EXPIRED}


def seat(ticket: Ticket, invite_code: str = "", table: Table | None = None) -> pb.TableSeat:
    return pb.TableSeat(
        table_id=ticket.table_id or "",
        seat=ticket.seat,
        game=ticket.game,
        stake=ticket.stake,
        pool=ticket.pool,
        invite_code=invite_code,
        arranged=ticket.arranged,
        tags=table.tags if table else None,
    )


def ticket(place: Place) -> pb.Ticket:
    stored = place.ticket
    message = pb.Ticket(
        ticket_id=stored.id,
        position=place.position,
        state=_STATES.get(stored.state) or _ENDINGS.get(stored.reason, pb.TICKET_STATE_CLOSED),
        game=stored.game,
        pool=stored.pool,
        stake=stored.stake,
        message=stored.message,
        reason=stored.reason,
        party_size=stored.party_size,
        party_player_ids=place.party if stored.is_unmatched else (),
    )
    if stored.is_unmatched:
        message.expires_at.FromMilliseconds(stored.expires_at)
    return message


def seat_or_ticket(place: Place) -> dict[str, Any]:
    """The `place` of a response."""
    if place.ticket.state == State.SEATED:
        return {"seat": seat(place.ticket)}
    return {"ticket": ticket(place)}


def party(party: Party, members: Sequence[str] = ()) -> pb.Party:
    pool = party.pool
    are_partners = party.size <= pool.most_partners
    return pb.Party(
        party_code=party.code,
        game=pool.game.name,
        pool=pool.name,
        stake=pool.stake,
        size=party.size,
        player_ids=members,
        partners=are_partners,
        rated=are_partners and pool.rated and has_ratings(pool.game, pool.seats),
    )


def listed(table: Table) -> pb.ListedTable:
    message = pb.ListedTable(
        table_id=table.id,
        game=table.game,
        pool=table.pool,
        stake=table.stake,
        seats=table.seats,
        bots=len(table.bot_seats),
        player_ids=table.players,
        tags=table.tags,
    )
    message.opened_at.FromMilliseconds(table.created_at)
    return message


def preview(table: Table, game: AnyGame, view: TableView | None, player_id: str) -> pb.TablePreview:
    """A table that has ended has no `view`."""
    message = pb.TablePreview(
        table_id=table.id,
        state=pb.TablePreview.STATE_ENDED,
        game=table.game,
        stake=table.stake,
        your_stake=table.stake,
        options={option.name: option.default for option in game.options} | dict(table.options),
        rated=has_ratings(game, table.seats) and not (table.unrated or table.bot_seats),
        seats=table.seats,
        bots=len(table.bot_seats),
    )
    if view is None:
        return message
    message.turn_timeout.CopyFrom(view.terms.turn_timeout)
    message.round = view.round
    for owed in view.stacks_owed:
        if table.stake and owed.player_id == player_id and now_ms() < owed.until.ToMilliseconds():
            message.your_stake = owed.chips
    for number, seat in enumerate(view.seats):
        if not seat.bot and not seat.player_id:
            message.free_seats.append(number)
        elif not seat.bot and seat.absence != ABSENCE_OUT:
            message.player_ids.append(seat.player_id)
            if seat.player_id == player_id:
                message.your_seat = number
    if table.arranged_by:
        del message.free_seats[:]
    if game.cash or view.phase == PHASE_WAITING:
        message.state = message.STATE_OPEN if message.free_seats else message.STATE_FULL
    else:
        message.state = message.STATE_PLAYING
    return message


def has_ratings(game: AnyGame, seats: int) -> bool:
    return seats > 1 and not game.cash and game.teams != 1


def game_list(pools: Pools, emotes: Sequence[str]) -> pb.ListGamesResponse:
    return pb.ListGamesResponse(games=[_game(game, pools) for game in pools.games], emotes=emotes)


def _game(game: AnyGame, pools: Pools) -> pb.GameInfo:
    return pb.GameInfo(
        name=game.name,
        title=game.title,
        faces=[CardFace(**face._asdict()) for face in game.card_faces],
        rules=_paragraphs(game.how_to_play),
        min_seats=game.seats[0],
        max_seats=game.seats[-1],
        default_seats=game.usual_seats,
        cash=game.cash,
        deck=_usual_deck(game),
        options=map(_option, game.options),
        pools=map(_pool, pools.of(game)),
        private_tables=[
            pb.PrivateOffer(
                stakes=offer.stakes, rated=offer.rated and has_ratings(game, game.seats[-1])
            )
            for offer in pools.private_offers(game)
        ],
    )


def _paragraphs(text: str) -> str:
    """One a line, however the game's source wraps and indents them."""
    return "\n".join(" ".join(each.split()) for each in re.split(r"\n\s*\n", text.strip()))


def _usual_deck(game: AnyGame) -> list[str]:
    deck = deck_of(game, game.usual_seats, {}, 1, range(game.usual_seats))
    return [] if Counter(deck) == Counter(STANDARD.cards) else sorted(codes(deck))


def _option(option: Option) -> pb.GameOption:
    return pb.GameOption(
        name=option.name,
        description=option.help,
        default_value=option.default,
        choices=option.words,
        min=option.numbers[0] if option.numbers else None,
        max=option.numbers[-1] if option.numbers else None,
    )


def _pool(pool: Pool) -> pb.Pool:
    message = pb.Pool(
        name=pool.name,
        stake=pool.stake,
        seats=pool.seats,
        options=pool.options,
        by_level=pool.level is not None,
        rated=pool.rated and has_ratings(pool.game, pool.seats),
        season=pool.season,
        max_party=pool.largest_party if pool.largest_party > 1 else 0,
        max_partners=pool.most_partners if pool.most_partners > 1 else 0,
    )
    if pool.turn_ms is not None:
        message.turn_timeout.FromMilliseconds(pool.turn_ms)
    if pool.bots_after_ms is not None:
        message.bots_after.FromMilliseconds(pool.bots_after_ms)
    return message
