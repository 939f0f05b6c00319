"""Checking what a table is asked to open with."""

import re
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType

from cardhall_domain.refusal import Reason, Refusal, quoted
from cardhall_domain.rules import AnyGame
from cardhall_domain.rules.options import settle_options

TURN_MS = range(1_000, 600_001)
MAX_STAKE = 10**12
MAX_TAGS = 8
MAX_TAG_VALUE = 64


def settle_game(
    game: AnyGame, seats: int, options: Mapping[str, str]
) -> tuple[int, dict[str, str]]:
    """The number of seats (0 asks for the usual) and every option's value, or a refusal."""
    seats = seats or game.usual_seats
    if seats not in game.seats:
        fewest, most = game.seats[0], game.seats[-1]
        span = str(most) if fewest == most else f"{fewest} to {most}"
        raise Refusal(Reason.BAD_SEATS, f"{game.title} is for {span} seats, not {seats}.")
    settled = settle_options(game.options, options)
    if objection := game.check(settled, seats):
        raise Refusal(Reason.BAD_OPTION, objection)
    return seats, settled


def shared_options(options: Mapping[str, str]) -> Mapping[str, str]:
    """One copy for all the tables that have them."""
    return _as_mapping(tuple(options.items()))


@lru_cache(maxsize=256)
def _as_mapping(pairs: tuple[tuple[str, str], ...]) -> Mapping[str, str]:
    return MappingProxyType(dict(pairs))


def check_turn_timeout(turn_ms: int) -> None:
    if turn_ms not in TURN_MS:
        sentence = f"A turn lasts from {TURN_MS[0] // 1000} to {TURN_MS[-1] // 1000} seconds."
        raise Refusal(Reason.BAD_TIMING, sentence)


def settle_season(text: str) -> str:
    """A season's name as it is stored, or "" for none. Raises `ValueError`."""
    if not re.fullmatch(r"([A-Za-z0-9][A-Za-z0-9_.-]{0,63})?", text.strip()):
        raise ValueError(
            "A season's name is up to 64 letters, digits, dots, dashes and underscores."
        )
    return text.strip().lower()


def settle_tags(tags: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    """They are in every view and checkpoint, so they are few and short."""
    if len(tags) > MAX_TAGS:
        raise Refusal(Reason.BAD_TAG, f"A match has at most {MAX_TAGS} tags, not {len(tags)}.")
    for key, value in tags.items():
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,32}", key):
            rule = "1 to 32 letters, digits, dots, dashes and underscores"
            raise Refusal(Reason.BAD_TAG, f"A tag's key is {rule}, not {quoted(key)}.")
        if len(value) > MAX_TAG_VALUE or not value.isprintable():
            sentence = f"The tag {quoted(key)} can have up to {MAX_TAG_VALUE} printable characters."
            raise Refusal(Reason.BAD_TAG, sentence)
    return tuple(sorted(tags.items()))


def check_stake(stake: int, *, practice: bool) -> None:
    if not 0 <= stake <= MAX_STAKE:
        raise Refusal(Reason.BAD_STAKE, f"A stake is from 0 to {MAX_STAKE:,} chips.")
    if stake and practice:
        raise Refusal(Reason.BAD_STAKE, "A table with bots is for practice, and has no stake.")


def check_buy_in(game: AnyGame, options: Mapping[str, str], stake: int) -> None:
    """`options` are settled."""
    if not game.cash:
        return
    stack, least = stake or game.buy_in(options), game.least_buy_in(options)
    if stack < least:
        sentence = f"With these options a player needs at least {least:,} chips, not {stack:,}."
        raise Refusal(Reason.BAD_STAKE if stake else Reason.BAD_OPTION, sentence)
