"""From a request to a command: who may ask, and what they mean."""

import hmac

from grpc import StatusCode

from cardhall.v1 import table_admin_pb2 as admin
from cardhall.v1 import table_pb2 as pb
from cardhall_domain.interning import shared
from cardhall_domain.refusal import Reason, quoted
from cardhall_domain.table import Ending, Leaving, Table, Terms
from cardhall_domain.table import commands as c
from cardhall_domain.table.terms import settle_season, settle_tags
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import Request
from cardhall_runtime.auth.invites import invite_digest
from cardhall_runtime.auth.tokens import Caller, Role, require_player_id, require_role
from cardhall_runtime.refusals import bad_request, invalid, not_now
from cardhall_table.context import ServerContext
from cardhall_wire.values import move_from_proto

ROLES = {
    rpc: frozenset(roles)
    for rpcs, roles in [
        ("GetView Watch Link GetCaller", [*Role]),
        ("Act Leave Return AddEntropy Emote", [Role.PLAYER]),
        ("OpenTable SeatPlayer RemovePlayer EndTable GetClosure", [Role.SERVICE, Role.OPERATOR]),
        ("ListServers DrainServer CloseHall OpenHall", [Role.OPERATOR]),
        ("ReportTroubles WatchOwners", [Role.SERVICE]),
    ]
    for rpc in rpcs.split()
}
"""Who may make each call, whether by itself or on a link."""
MAX_NAME_CHARACTERS = 128
MAX_ENTRANTS = 64


def player_of(caller: Caller) -> str:
    """Only a player's token has a seat, whatever name another role's token bears."""
    return caller.player_id if caller.role is Role.PLAYER else ""


def check_role(caller: Caller, request: Request | pb.WatchRequest) -> None:
    rpc = type(request).__name__.removesuffix("Request")
    require_role(caller, ROLES[rpc], rpc)


def check_may_look(table: Table, caller: Caller, invite_code: str) -> None:
    digest, player = table.terms.invite_digest, player_of(caller)
    if not digest or not player or table.seat_of(player) is not None:
        return
    if not invite_code or not hmac.compare_digest(invite_digest(invite_code), digest):
        sentence = "This table is private. You need its invite code to watch."
        raise HallError(StatusCode.PERMISSION_DENIED, "INVITE_CODE_NEEDED", sentence)


def command_for(request: Request, player: str, at: int) -> c.Command:
    match request:
        case pb.ActRequest():
            return c.Act(at, player, request.turn, move_from_proto(request.move), request.offer)
        case pb.AddEntropyRequest():
            return c.AddEntropy(at, player, request.secret_hash, request.entropy)
        case pb.LeaveRequest(sit_out=True, forfeit=False):
            return c.SitOut(at, player)
        case pb.LeaveRequest():
            return c.Leave(at, player, Leaving.FORFEIT if request.forfeit else Leaving.FOR_NOW)
        case pb.ReturnRequest():
            return c.Return(at, player)
        case admin.SeatPlayerRequest(top_up=True):
            entrant = _entrant(request.entrant)
            return c.TopUp(at, entrant.player, entrant.hold, entrant.amount)
        case admin.SeatPlayerRequest():
            return c.Sit(at, _entrant(request.entrant))
        case admin.RemovePlayerRequest():
            return c.Leave(at, request.player_id, Leaving.REMOVED)
        case admin.EndTableRequest():
            return c.End(at, Ending.OPERATOR)
        case _:
            raise TypeError(f"a {type(request).__name__} is not a command to an open table")


def emote_for(request: pb.EmoteRequest, player: str, at: int, context: ServerContext) -> c.Emote:
    name = request.name.strip().lower()
    if name not in context.emotes:
        raise invalid(Reason.BAD_EMOTE, f"This hall has no emote {quoted(name)}.")
    if context.is_overloaded():
        raise not_now(Reason.TOO_MANY_EMOTES, "The hall is too busy for emotes just now.")
    return c.Emote(at, player, name, request.number)


def opening_for(request: admin.OpenTableRequest, table_id: str, context: ServerContext) -> c.Open:
    game = context.games.find(request.game)
    game = context.games.find(game.name, context.rules_versions.get(game.name, 0))
    timing = context.timing
    if request.HasField("turn_timeout"):
        seconds, nanos = request.turn_timeout.seconds, request.turn_timeout.nanos
        timing = shared(timing._replace(turn_ms=seconds * 1000 + nanos // 1_000_000))
    if len(request.entrants) > MAX_ENTRANTS:
        raise bad_request(f"A table opens with at most {MAX_ENTRANTS} entrants.")
    if len(request.invite_digest) not in (0, 32):
        raise bad_request("An invite code's digest is 32 bytes.")
    try:
        season = settle_season(request.season)
    except ValueError as error:
        raise bad_request(str(error)) from None
    terms = Terms(
        table_id=table_id,
        game=game,
        seats=request.seats,
        options=dict(request.options),
        timing=timing,
        stake=request.stake,
        pool=_name(request.pool, "A pool's name"),
        invite_digest=request.invite_digest,
        unrated=request.unrated,
        season=season,
        tags=settle_tags(request.tags),
        test=context.rig is not None,
    )
    rig, keyring = context.rig, context.keyring
    dealer = rig.dealer(table_id) if rig else int.from_bytes(keyring.random_bytes(8))
    entrants = tuple(map(_entrant, request.entrants))
    commitment = keyring.commit(table_id, 1, rig.secret(1) if rig else None)
    return c.Open(context.now(), terms, commitment, entrants, dealer)


def _entrant(entrant: admin.Entrant) -> c.Entrant:
    return c.Entrant(
        player=entrant.player_id and require_player_id(entrant.player_id),
        seat=entrant.seat if entrant.HasField("seat") else None,
        hold=_name(entrant.hold_id, "A hold's id"),
        amount=entrant.amount,
    )


def _name(text: str, what: str) -> str:
    if len(text) > MAX_NAME_CHARACTERS:
        raise bad_request(f"{what} has at most {MAX_NAME_CHARACTERS} characters.")
    return text
