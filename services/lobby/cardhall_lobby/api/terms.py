"""Checking the terms that a caller chose for a table."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from cardhall.v1.lobby_pb2 import CreateMatchRequest, CreateTableRequest
from cardhall_domain.refusal import Refusal
from cardhall_domain.rules import AnyGame
from cardhall_domain.table.terms import check_buy_in, check_turn_timeout, settle_game
from cardhall_runtime.refusals import error_for, rules_failed
from cardhall_runtime.time_limit import Overran, report_fault, time_limit

MAX_REQUEST_ID = 128


@contextmanager
def checking_terms() -> Iterator[None]:
    """Give the domain's refusals of a game, seats, options, timing or stake their status."""
    try:
        yield
    except Refusal as refusal:
        raise error_for(refusal) from None


def settle_in_time(
    game: AnyGame, seats: int, options: Mapping[str, str], stake: int
) -> tuple[int, dict[str, str]]:
    """`settle_game`, but a game that raises or runs too long is named, and the call refused."""
    try:
        with time_limit(game.name):
            seats, settled = settle_game(game, seats, options)
            check_buy_in(game, settled, stake)
            return seats, settled
    except Refusal:
        raise
    except (Exception, Overran) as error:
        report_fault("", game.name, error)
        raise rules_failed() from None


def turn_ms_of(request: CreateTableRequest | CreateMatchRequest) -> int | None:
    if not request.HasField("turn_timeout"):
        return None
    turn_ms = request.turn_timeout.seconds * 1000 + request.turn_timeout.nanos // 10**6
    check_turn_timeout(turn_ms)
    return turn_ms
