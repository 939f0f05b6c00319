"""Who may read what."""

import grpc

from cardhall.v1.replay_pb2 import Viewpoint
from cardhall_domain.table import Terms
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Caller, Role, require_player_id
from cardhall_runtime.refusals import invalid
from cardhall_wire.views.viewer import Viewer

READERS = frozenset({Role.PLAYER, Role.REVIEWER, Role.OPERATOR})


def player_for(caller: Caller, named: str) -> str:
    """The player whose rights the call is held to, or "" for the whole table."""
    if caller.role is not Role.PLAYER:
        return named and require_player_id(named)
    if named not in ("", caller.player_id):
        raise _denied("NOT_YOURS", "You can read a table only as yourself.")
    return caller.player_id


def viewer_for(caller: Caller, player: str, viewpoint: Viewpoint, terms: Terms) -> Viewer:
    """`player` is the one from `player_for`, by the id that they had at this table."""
    seat = viewpoint.seat if viewpoint.HasField("seat") else None
    if seat is not None and seat >= terms.seats:
        sentence = f"The seats here are numbered 0 to {terms.seats - 1}."
        raise invalid("BAD_SEATS", sentence)
    if not player and seat is None:
        return Viewer(sees_all=_may_see_hands(caller, terms))
    require_sight_of_hands(caller, terms)
    return Viewer(player, seat)


def require_sight_of_hands(caller: Caller, terms: Terms) -> None:
    """A player passes, being held to their own seat."""
    if not _may_see_hands(caller, terms):
        sentence = f"{terms.game.title} keeps hands private: only a reviewer may see them."
        raise _denied("HANDS_PRIVATE", sentence)


def not_seated(caller: Caller, when: str = "") -> HallError:
    who = "You" if caller.role is Role.PLAYER else "That player"
    return _denied("NOT_SEATED", f"{who} did not have a seat there{when}.")


def _may_see_hands(caller: Caller, terms: Terms) -> bool:
    return caller.role is not Role.OPERATOR or not terms.game.private_hands


def _denied(reason: str, sentence: str) -> HallError:
    return HallError(grpc.StatusCode.PERMISSION_DENIED, reason, sentence)
