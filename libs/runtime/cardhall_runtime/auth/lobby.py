"""How the other services know the lobby, whose calls for each guest and match go unrecorded."""

from cardhall_runtime.auth.tokens import Caller, Role

LOBBY = "lobby"


def is_lobby(caller: Caller) -> bool:
    return caller.role is Role.SERVICE and caller.player_id == LOBBY
