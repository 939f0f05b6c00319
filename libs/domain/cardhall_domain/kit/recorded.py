"""A round that another engine refereed, read from one line of JSON."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

from cardhall_domain.cards import Card, CardError
from cardhall_domain.notation import NotationError, parse_move, read_legal
from cardhall_domain.refusal import quoted
from cardhall_domain.rules import AnyGame, Cards, Carry, Move
from cardhall_domain.table.state import MAX_MOVES_IN_A_ROUND

_T = TypeVar("_T")
_KINDS = {int: "a whole number", str: "text", list: "a list", dict: "an object"}
_MAX_NUMBER = 10**18


class RecordError(ValueError):
    """The line is not a recorded round, or not one that the game can be set up for."""


class RecordedMove(NamedTuple):
    seat: int
    move: Move
    text: str
    legal: frozenset[str] | None
    """Spelled as `legal_moves` spells them. None where the record does not say."""
    allowed: tuple[Move, ...] = ()
    """Samples of the other legal moves, where there are too many to list."""
    refused: tuple[Move, ...] = ()


class Difference(NamedTuple):
    """The first point at which the rules and a record disagree."""

    move: int | None
    """Counted from 1. None for the deal, or for what follows the last move."""
    sentence: str


class RecordedRound(NamedTuple):
    game: str
    options: Mapping[str, str]
    stacks: tuple[int, ...]
    carry: Carry
    seats: int
    dealer: int
    hands: tuple[Cards, ...]
    stock: Cards
    moves: tuple[RecordedMove, ...]
    scores: tuple[int, ...]

    @classmethod
    def parse(cls, line: str) -> "RecordedRound":
        """An option that is a list is starting state: `stacks`, or else part of the carry."""
        fields = _object(_json(line), "A round")
        seats = _field(fields, "seats", int)
        options, carry = _options(_object(fields.get("options", {}), "'options'"), seats)
        moves = _field(fields, "moves", list)
        if len(moves) > MAX_MOVES_IN_A_ROUND:
            raise RecordError(f"A round has at most {MAX_MOVES_IN_A_ROUND:,} moves.")
        hands = _per_seat(_field(fields, "hands", list), "'hands'", seats)
        return cls(
            game=_field(fields, "game", str),
            options=options,
            stacks=carry.pop("stacks", ()),
            carry=carry,
            seats=seats,
            dealer=_seat(fields, "dealer", seats),
            hands=tuple(_cards(hand, "A hand") for hand in hands),
            stock=_cards(fields.get("stock", []), "'stock'"),
            moves=tuple(_move(move, number, seats) for number, move in enumerate(moves, 1)),
            scores=_numbers(_field(fields, "scores", list), "'scores'", seats),
        )

    def options_for(self, game: AnyGame) -> dict[str, str]:
        """The game's `recorded` preset, under the record's own options."""
        return {**game.recorded, **self.options}


def _json(line: str) -> object:
    try:
        return json.loads(line, parse_float=_whole_if_it_is, parse_constant=str)
    except json.JSONDecodeError as error:
        where = f"{error.msg} at column {error.colno}"
        raise RecordError(f"This is not JSON ({where}). Write one whole round a line.") from None
    except (RecursionError, ValueError):
        raise RecordError("This JSON is nested too deeply, or a number is too long.") from None


def _whole_if_it_is(text: str) -> float:
    """Some tools write 3 as 3.0."""
    return int(text.partition(".")[0]) if re.fullmatch(r"-?[0-9]+\.0+", text) else float(text)


def _typed(value: object, kind: type[_T], what: str) -> _T:
    if not isinstance(value, kind) or isinstance(value, bool):
        raise RecordError(f"{what} must be {_KINDS[kind]}, not {quoted(json.dumps(value))}.")
    if isinstance(value, int) and abs(value) >= _MAX_NUMBER:
        raise RecordError(f"{what} may have at most 18 digits.")
    return value


def _object(value: object, what: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, entry in _typed(value, dict, what).items():
        if entry is not None and fields.setdefault(name.strip().lower(), entry) != entry:
            raise RecordError(f"{what} has two values for {quoted(name)}.")
    return fields


def _field(fields: Mapping[str, object], name: str, kind: type[_T]) -> _T:
    if name not in fields:
        raise RecordError(f"{name!r} is missing.")
    return _typed(fields[name], kind, repr(name))


def _seat(fields: Mapping[str, object], name: str, seats: int) -> int:
    seat = _field(fields, name, int)
    if seat not in range(seats):
        raise RecordError(f"{name!r} must be from 0 to {seats - 1}, not {seat}.")
    return seat


def _per_seat(values: list[_T], what: str, seats: int) -> list[_T]:
    if len(values) != seats:
        raise RecordError(f"{what} has {len(values)} entries for {seats} seats.")
    return values


def _numbers(values: list[object], what: str, seats: int) -> tuple[int, ...]:
    return tuple(_typed(each, int, f"Each of {what}") for each in _per_seat(values, what, seats))


def _cards(value: object, what: str) -> Cards:
    try:
        return tuple(Card.parse(_typed(card, str, "A card")) for card in _typed(value, list, what))
    except CardError as error:
        raise RecordError(str(error)) from None


def _options(
    given: Mapping[str, object], seats: int
) -> tuple[dict[str, str], dict[str, tuple[int, ...]]]:
    options, carry = {}, {}
    for name, value in given.items():
        if isinstance(value, list):
            carry[name] = _numbers(value, quoted(name), seats)
        else:
            options[name] = value if isinstance(value, str) else json.dumps(value)
    return options, carry


def _move(value: object, number: int, seats: int) -> RecordedMove:
    try:
        fields = _object(value, "A move")
        text, legal = _field(fields, "move", str), None
        if "legal" in fields:
            listed = _field(fields, "legal", list)
            legal = frozenset(read_legal(_typed(each, str, "A legal move") for each in listed))
        move = parse_move(text)
        samples = (_samples(fields, name) for name in ("allowed", "refused"))
        seat = _seat(fields, "seat", seats)
        return RecordedMove(seat, move, " ".join(text.split()), legal, *samples)
    except (RecordError, NotationError) as error:
        raise RecordError(f"Move {number}: {error}") from None


def _samples(fields: Mapping[str, object], name: str) -> tuple[Move, ...]:
    listed = _typed(fields.get(name, []), list, repr(name))
    return tuple(parse_move(_typed(each, str, f"Each of {name!r}")) for each in listed)
