"""Whom a caller may ask about."""

import grpc

from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Caller, Role, require_player_id


def own(player_id: str, caller: Caller, *, unless: frozenset[Role]) -> str:
    """The player asked about, who must be the caller unless the caller has one of these roles."""
    player_id = require_player_id(player_id or caller.player_id)
    if player_id != caller.player_id and caller.role not in unless:
        sentence = "You may ask that only about yourself."
        raise HallError(grpc.StatusCode.PERMISSION_DENIED, "NOT_YOURS", sentence)
    return player_id
