"""Which tokens a request to revoke means."""

from cardhall.v1.accounts_pb2 import RevokeTokensRequest
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.blocks import mark_of
from cardhall_runtime.auth.tokens import (
    GUEST_PREFIX,
    Caller,
    Role,
    Tokens,
    require_player_id,
    require_role,
)
from cardhall_runtime.refusals import bad_request, invalid
from cardhall_scoring.journals.accounts import FOR_GOOD, Kind, Restriction

# They sign their own tokens. Revoking those would stop the hall, and shut nobody out.
_OWN_SERVICES = ("lobby", "table", "scoring", "gateway")


def wanted(
    request: RevokeTokensRequest, caller: Caller, tokens: Tokens
) -> tuple[list[Restriction], str]:
    """The restrictions, and a few words on them for the list of operations."""
    match request.WhichOneof("tokens"):
        case "player_id":
            player_id = require_player_id(request.player_id)
            changes = [_all_of(player_id, role) for role in _roles(request.role)]
        case "token":
            changes = [_one(request.token, tokens)]
        case _:
            raise bad_request("Name a player_id or a token.")
    changes = [x for x in changes if x.role != Role.SERVICE or x.player_id not in _OWN_SERVICES]
    if not changes:
        raise bad_request("The hall's own services sign their tokens. Rotate the keys instead.")
    if any(each.role != Role.PLAYER for each in changes):
        require_role(caller, {Role.OPERATOR}, 'RevokeTokens, except for the role "player"')
    if request.undo:
        for each in changes:
            each.until_ms = 0
    which = "one token" if changes[0].token else "all tokens"
    roles = ", ".join(each.role for each in changes)
    return changes, f"{which} as {roles}{', undone' * request.undo}"


def _roles(named: str) -> list[Role]:
    try:
        return [Role(named.strip().lower())] if named else list(Role)
    except ValueError:
        raise bad_request(f"role must be empty, or one of {', '.join(Role)}.") from None


def _all_of(player_id: str, role: Role) -> Restriction:
    return Restriction(player_id=player_id, kind=Kind.REVOKED, role=role, until_ms=FOR_GOOD)


def _one(token: str, tokens: Tokens) -> Restriction:
    try:
        bearer = tokens.read(token.strip())
    except HallError as error:
        if error.retryable:
            raise
        raise invalid("BAD_TOKEN", error.message.replace("Your", "That", 1)) from None
    if bearer.player_id.startswith(GUEST_PREFIX):
        return _all_of(bearer.player_id, bearer.role)
    return Restriction(
        player_id=bearer.player_id,
        kind=Kind.ONE_REVOKED,
        role=bearer.role,
        token=mark_of(bearer),
        until_ms=bearer.expires_at_ms,
    )
