"""Moves as text: a verb, then any cards, positions (from #0), amount and suit.

>>> parse_move("play 8c hearts")
Move(verb='play', cards=(Card.parse('8C'),), positions=(), amount=0, suit=<Suit.HEARTS: 'H'>)
>>> write_move(parse_move("FLIP #3"))
'flip #3'
>>> sorted(read_legal(["bid 1", "bid 0", "bid 3", "raise 200..900"]))
['bid 0..1', 'bid 3', 'raise 200..900']
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, product
from math import comb

from cardhall_domain.cards import Card, CardError, Suit
from cardhall_domain.refusal import quoted
from cardhall_domain.rules import Choice, Move
from cardhall_domain.rules.moves import has_gaps

MAX_MOVE_CHARACTERS = 1_000
MAX_LISTED_MOVES = 100_000

_AMOUNTS = re.compile(r"(-?[0-9]{1,18})(?:\.\.(-?[0-9]{1,18}))?")
_POSITION = re.compile(r"#([0-9]{1,9})")


class NotationError(ValueError):
    """The text is not a move, or the moves are too many to list."""


def parse_move(text: str) -> Move:
    move, amounts = _read(text)
    if amounts is not None and len(amounts) > 1:
        raise NotationError(f"{quoted(text)} has a range, but a move has one amount.")
    return move._replace(amount=amounts[0]) if amounts else move


def write_move(move: Move, choices: Iterable[Choice] = ()) -> str:
    """An amount of 0 is written only if the `choices` show that the verb takes an amount."""
    counted = any(each.verb == move.verb and each.amounts is not None for each in choices)
    return _write(move, str(move.amount) if move.amount or counted else "")


def legal_moves(choices: Iterable[Choice]) -> set[str]:
    """Every move that the choices allow, with a run of amounts as one range: "raise 200..900"."""
    offered = [(move, choice.amounts) for choice in choices for move in picks(choice)]
    if any(has_gaps(amounts) for _, amounts in offered):
        raise NotationError("A choice's amounts must rise by 1.")
    return _listed(offered)


def read_legal(texts: Iterable[str]) -> set[str]:
    """A list of moves and ranges, spelled as `legal_moves` would spell it."""
    return _listed(map(_read, texts))


def count_picks(choice: Choice) -> int:
    """At most how many moves `picks` gives."""
    ways = len(choice.suits) or 1
    for offered in (choice.cards, choice.positions):
        ways *= comb(len(offered), choice.count) if offered else 1
    return ways


def picks(choice: Choice) -> list[Move]:
    """Each way to take a choice's cards, positions and suit. The amount is left at 0."""
    if count_picks(choice) > MAX_LISTED_MOVES:
        raise NotationError(f"There are over {MAX_LISTED_MOVES:,} ways to {choice.verb}.")
    ways = product(
        combinations(choice.cards, choice.count if choice.cards else 0),
        combinations(choice.positions, choice.count if choice.positions else 0),
        choice.suits or (None,),
    )
    moves = (Move(choice.verb, cards, at, 0, suit).normalised() for cards, at, suit in ways)
    return list(dict.fromkeys(moves))


def _read(text: str) -> tuple[Move, range | None]:
    if len(text) > MAX_MOVE_CHARACTERS:
        raise NotationError(f"A move is at most {MAX_MOVE_CHARACTERS:,} characters long.")
    verb, *words = text.replace(",", " ").split() or [""]
    if not re.fullmatch(r"[^\W\d][\w-]*", verb):
        raise NotationError(f"{quoted(text)} is not a move. Start with a verb, as in 'play QS'.")
    move, amounts = Move(verb.lower()), None
    for word in words:
        if position := _POSITION.fullmatch(word):
            move = move._replace(positions=(*move.positions, int(position[1])))
        elif span := _AMOUNTS.fullmatch(word):
            if amounts is not None:
                raise NotationError(f"{quoted(text)} has two amounts.")
            amounts = range(int(span[1]), int(span[2] or span[1]) + 1)
            if not amounts:
                raise NotationError(f"The range in {quoted(text)} runs backwards.")
        elif isinstance(named := _card_or_suit(word), Card):
            move = move._replace(cards=(*move.cards, named))
        elif move.suit is None:
            move = move._replace(suit=named)
        else:
            raise NotationError(f"{quoted(text)} names two suits.")
    return move.normalised(), amounts


def _card_or_suit(word: str) -> Card | Suit:
    for parse in (Card.parse, Suit.parse):
        try:
            return parse(word)
        except CardError:
            continue
    raise NotationError(f"{quoted(word)} is not a card (QS), suit (H), amount or position (#3).")


def _write(move: Move, amount: str) -> str:
    words = [move.verb, *map(str, move.cards), *(f"#{at}" for at in move.positions), amount]
    return " ".join(filter(None, [*words, move.suit.value if move.suit else ""]))


def _listed(entries: Iterable[tuple[Move, range | None]]) -> set[str]:
    texts: set[str] = set()
    runs: defaultdict[Move, list[range]] = defaultdict(list)
    for move, amounts in entries:
        if amounts is None:
            texts.add(_write(move, ""))
        elif amounts:
            runs[move].append(amounts)
    for move, spans in runs.items():
        for low, high in _merged(spans):
            texts.add(_write(move, str(low) if low == high else f"{low}..{high}"))
    return texts


def _merged(spans: list[range]) -> Iterator[tuple[int, int]]:
    (low, high), *later = sorted((span[0], span[-1]) for span in spans)
    for start, end in later:
        if start > high + 1:
            yield low, high
            low = start
        high = max(high, end)
    yield low, high
