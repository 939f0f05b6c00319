"""Moves as people type them."""

import re
from collections.abc import Sequence

from cardhall_domain.cards import Card, CardError
from cardhall_domain.notation import NotationError, is_word, parse_move
from cardhall_domain.refusal import quoted
from cardhall_domain.rules import Cards, Choice, Move

_NUMBER = re.compile(r"-?[0-9]{1,18}")
# The hall's sentences have these, and a move should read back as it was told.
_FILLERS = ("place", "naming")
_SUGGESTION = re.compile(r"=([0-9]{1,3})")
_SEAT = re.compile(r"\b(?:seat|bot) ([0-9]{1,3})\b")


def read_move(text: str, choices: Sequence[Choice], hand: Cards = ()) -> Move:
    """Read "play QS", "raise 300" or "play 8c hearts". Raises `NotationError`.

    The verb may be cut short, written as its choice's label, or left out where the rest makes it
    plain. A number is an amount or, where the choice is of places, a place counted from 1. So is
    "seat 2", and "=2" is the second of the choices' suggestions. The hall judges what is legal.
    """
    words = text.lstrip("\ufeff").replace(",", " ").replace("|", " | ").lower().split()
    if not words:
        raise NotationError("Type a move.")
    if picked := _SUGGESTION.fullmatch("".join(words)):
        return _suggestion(int(picked[1]), choices)
    words = _with_codes(words, (*hand, *(card for each in choices for card in each.cards)))
    verb, words = _split_verb(words, choices)
    words = [word for word in words if word not in _FILLERS]
    offered = [choice for choice in choices if choice.verb == verb]
    words = _with_word(_with_target(words, offered), offered)
    if any(choice.positions and not choice.amounts for choice in offered):
        words = [_as_position(word) for word in words]
    move = parse_move(" ".join([verb, *words]))
    targets = {target for choice in offered for target in choice.targets or (None,)}
    if move.target is None and len(targets) == 1:
        move = move._replace(target=targets.pop())
    if offered and all(c.amounts for c in offered) and not any(map(_NUMBER.fullmatch, words)):
        return move._replace(amount=_only_amount(verb, offered))
    return move


def _suggestion(number: int, choices: Sequence[Choice]) -> Move:
    suggestions = [move for choice in choices for move in choice.suggestions]
    if not 0 < number <= len(suggestions):
        raise NotationError(f"There is no suggestion {number}.")
    return suggestions[number - 1]


def _with_codes(words: list[str], cards: Cards) -> list[str]:
    """Join "red 3" into the code of one of the cards."""
    codes, joined = {card.code for card in cards}, words[:1]
    for word in words[1:]:
        if (code := f"{joined[-1]}-{word}") in codes:
            joined[-1] = code
        else:
            joined.append(word)
    return joined


def _with_target(words: list[str], offered: Sequence[Choice]) -> list[str]:
    if not any(choice.targets for choice in offered):
        return words
    text = " ".join(words)
    takes_more = any(c.words or c.amounts or c.positions for c in offered)
    is_bare = words and _NUMBER.fullmatch(words[0]) and (words[1:] or not takes_more)
    if is_bare and "@" not in text and not _SEAT.search(text):
        text = f"seat {text}"
    return _SEAT.sub(_as_target, text).split()


def _as_target(seat: re.Match[str]) -> str:
    if not int(seat[1]):
        raise NotationError("There is no seat 0. Seats are numbered from 1.")
    return f"@{int(seat[1]) - 1}"


def _with_word(words: list[str], offered: Sequence[Choice]) -> list[str]:
    """Mark the last word that a choice offers or, failing that, that could be nothing else."""
    known = {word for choice in offered for word in choice.words}
    if not known or any(word.startswith(":") for word in words):
        return words
    takes_others = any(c.amounts or c.positions or c.suits for c in offered)
    strays = [] if takes_others else [w for w in words if is_word(w) and not _is_card(w)]
    meant = [word for word in words if word in known] or strays
    last = max((n for n, word in enumerate(words) if word in meant), default=None)
    return [f":{word}" if n == last else word for n, word in enumerate(words)]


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
    if not word[0].isalpha() or _is_card(word) or any(word in c.words for c in choices):
        return None
    meant = [verb for verb in verbs if verb.startswith(word)]
    if len(meant) > 1:
        raise NotationError(f"{quoted(word)} could be {' or '.join(meant)}.")
    return meant[0] if meant else word


def _verb_implied(words: list[str], choices: Sequence[Choice]) -> str:
    if _is_card(words[0]):
        fitting = [choice for choice in choices if choice.cards]
    else:
        fitting = [c for c in choices if c.amounts or c.positions or words[0] in c.words]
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
