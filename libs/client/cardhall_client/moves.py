"""Moves as people type them."""

import re
from collections.abc import Sequence

from cardhall_domain.cards import Card, CardError
from cardhall_domain.notation import NotationError, parse_move
from cardhall_domain.refusal import quoted
from cardhall_domain.rules import Choice, Move

_NUMBER = re.compile(r"-?[0-9]{1,18}")
# The hall's sentences have these, and a move should read back as it was told.
_FILLERS = ("place", "naming")


def read_move(text: str, choices: Sequence[Choice]) -> Move:
    """Read "play QS", "raise 300" or "play 8c hearts". Raises `NotationError`.

    The verb may be cut short, written as its choice's label, or left out where the rest makes it
    plain. A number is an amount or, where the choice is of places, a place counted from 1. The
    hall judges what is legal.
    """
    words = text.lstrip("\ufeff").replace(",", " ").lower().split()
    if not words:
        raise NotationError("Type a move.")
    verb, words = _split_verb(words, choices)
    words = [word for word in words if word not in _FILLERS]
    offered = [choice for choice in choices if choice.verb == verb]
    if any(choice.positions and not choice.amounts for choice in offered):
        words = [_as_position(word) for word in words]
    move = parse_move(" ".join([verb, *words]))
    if offered and all(c.amounts for c in offered) and not any(map(_NUMBER.fullmatch, words)):
        return move._replace(amount=_only_amount(verb, offered))
    return move


def _split_verb(words: list[str], choices: Sequence[Choice]) -> tuple[str, list[str]]:
    for choice in choices:
        label = choice.label.lower().split()
        if label and words[: len(label)] == label:
            return choice.verb, words[len(label) :]
    if verb := _verb_named(words[0], choices):
        return verb, words[1:]
    return _verb_implied(words, choices), words


def _verb_named(word: str, choices: Sequence[Choice]) -> str | None:
    verbs = _verbs(choices)
    if word in verbs:
        return word
    if not word[0].isalpha() or _is_card(word):
        return None
    meant = [verb for verb in verbs if verb.startswith(word)]
    if len(meant) > 1:
        raise NotationError(f"{quoted(word)} could be {' or '.join(meant)}.")
    return meant[0] if meant else word


def _verb_implied(words: list[str], choices: Sequence[Choice]) -> str:
    if _is_card(words[0]):
        fitting = [choice for choice in choices if choice.cards]
    else:
        fitting = [choice for choice in choices if choice.amounts or choice.positions]
    verbs = _verbs(fitting or choices)
    if len(verbs) > 1 or not fitting:
        raise NotationError(
            f"You must {' or '.join(verbs)} now." if verbs else "It is not your turn."
        )
    return verbs[0]


def _verbs(choices: Sequence[Choice]) -> list[str]:
    return list(dict.fromkeys(choice.verb for choice in choices))


def _is_card(word: str) -> bool:
    try:
        Card.parse(word)
    except CardError:
        return False
    return True


def _as_position(word: str) -> str:
    if not _NUMBER.fullmatch(word):
        return word
    if not 0 < int(word) < 10**9:
        raise NotationError(f"There is no place {word}. Places are numbered from 1.")
    return f"#{int(word) - 1}"


def _only_amount(verb: str, offered: Sequence[Choice]) -> int:
    """Without this, a bare "bid" would be a bid of 0."""
    ends = sorted({end for c in offered if c.amounts for end in (c.amounts[0], c.amounts[-1])})
    if len(ends) > 1:
        raise NotationError(f"Say how much, as in '{verb} {ends[0]}'.")
    return ends[0]
