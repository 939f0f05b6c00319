"""From a studio's request for a match to the table that it would open."""

import secrets
from hashlib import sha256

from cardhall.v1 import lobby_pb2 as pb
from cardhall_domain.refusal import Reason
from cardhall_domain.rules import Catalog
from cardhall_domain.table.terms import check_stake, settle_season, settle_tags
from cardhall_lobby.api.messages import has_ratings
from cardhall_lobby.api.terms import MAX_REQUEST_ID, checking_terms, settle_in_time, turn_ms_of
from cardhall_lobby.codes import new_code
from cardhall_lobby.settings import LobbySettings
from cardhall_lobby.tables import Table
from cardhall_log import new_table_id
from cardhall_runtime.auth.invites import invite_digest
from cardhall_runtime.auth.tokens import Caller, require_player_id
from cardhall_runtime.clock import now_ms
from cardhall_runtime.refusals import bad_request, invalid


def plan_match(
    request: pb.CreateMatchRequest, caller: Caller, games: Catalog, settings: LobbySettings
) -> tuple[Table, dict[str, int]]:
    """Also gives each player's seat."""
    if not 0 < len(request.request_id) <= MAX_REQUEST_ID:
        raise bad_request(f"request_id must be given, in up to {MAX_REQUEST_ID} characters.")
    players = _players(request)
    bot_seats = [number for number, seat in enumerate(request.seats) if seat.bot]
    with checking_terms():
        game = games.find(request.game)
        check_stake(request.stake, practice=bool(bot_seats))
        seats, options = settle_in_time(game, len(request.seats), request.options, request.stake)
        turn_ms, tags = turn_ms_of(request), settle_tags(request.tags)
    if request.rated and (bot_seats or not has_ratings(game, seats)):
        raise bad_request("rated is not for bots, nor for a cash, solo or co-operative game.")
    now = now_ms()
    table_id = new_table_id(now, secrets.token_bytes(16))
    code = new_code(settings.code_keys, table_id)
    table = Table(
        table_id,
        game.name,
        seats,
        options,
        turn_ms,
        request.stake,
        bot_seats,
        created_at=now,
        due_at=now + settings.lobby_sweep_ms,
        invite_digest=None if request.public else invite_digest(code),
        players=[*players],
        unrated=not request.rated,
        season=_season(request),
        arranged_by=caller.player_id,
        request_key=sha256(request.request_id.encode()).hexdigest(),
        request_digest=sha256(request.SerializeToString(deterministic=True)).hexdigest(),
        tags=dict(tags),
    )
    return table, players


def _players(request: pb.CreateMatchRequest) -> dict[str, int]:
    players: dict[str, int] = {}
    for number, seat in enumerate(request.seats):
        if not seat.bot and players.setdefault(require_player_id(seat.player_id), number) != number:
            raise invalid(Reason.BAD_SEATS, f"The player {seat.player_id} is named twice.")
    if not players:
        raise invalid(Reason.BAD_SEATS, "A match needs at least one player.")
    return players


def _season(request: pb.CreateMatchRequest) -> str:
    try:
        season = settle_season(request.season)
    except ValueError as error:
        raise bad_request(str(error)) from None
    if season and not request.rated:
        raise bad_request("Only a rated match can have a season.")
    return season
