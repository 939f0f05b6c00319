"""Asking a game about the seats and options that a player chose."""

from collections.abc import Mapping

from cardhall_domain.refusal import Refusal
from cardhall_domain.rules import AnyGame
from cardhall_domain.table.terms import settle_game
from cardhall_runtime.refusals import rules_failed
from cardhall_runtime.time_limit import Overran, report_fault, time_limit


def settle_in_time(
    game: AnyGame, seats: int, options: Mapping[str, str]
) -> tuple[int, dict[str, str]]:
    """`settle_game`, but a game that raises or runs too long is named, and the call refused."""
    try:
        with time_limit(game.name):
            return settle_game(game, seats, options)
    except Refusal:
        raise
    except (Exception, Overran) as error:
        report_fault("", game.name, error)
        raise rules_failed() from None
