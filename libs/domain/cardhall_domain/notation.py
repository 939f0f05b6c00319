"""Moves as text: a verb, then any cards, positions (from #0), amount, suit, @seat and :word.

A bar begins each further group of cards.

>>> write_move(parse_move("play 8c hearts")), write_move(parse_move("hint :Red @1"))
('play 8C H', 'hint @1 :red')
>>> write_move(parse_move("knock qs | 7h 7d 7s|2c 3c 4c"))
'knock QS | 2C 3C 4C | 7D 7H 7S'
>>> write_move(parse_move("FLIP #3"))
'flip #3'
>>> sorted(read_legal(["bid 1", "bid 0", "bid 3", "raise 200..900"]))
['bid 0..1', 'bid 3', 'raise 200..900']
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, product
from math import comb, prod
from typing import TypeVar

from cardhall_domain.cards import Card, CardError, Suit, parse_cards
from cardhall_domain.refusal import quoted
from cardhall_domain.rules import Cards, Choice, Move
from cardhall_domain.rules.moves import MAX_WORD_CHARACTERS, has_gaps

MAX_MOVE_CHARACTERS = 1_000
MAX_LISTED_MOVES = 100_000

_Item = TypeVar("_Item")
_AMOUNTS = re.compile(r"(-?[0-9]{1,18})(?:\.\.(-?[0-9]{1,18}))?")
_POSITION = re.compile(r"#([0-9]{1,9})")
_TARGET = re.compile(r"@([0-9]{1,9})")
_VERB = re.compile(r"[^\W\d][\w-]*")
_WORD = re.compile(r"[\w-]+")


class NotationError(ValueError):
    """The text is not a move, or the moves are too many to list."""


def is_verb(text: str) -> bool:
    """Whether a move with this verb can be written, and reads back the same."""
    return is_word(text) and bool(_VERB.fullmatch(text))


def is_word(text: str) -> bool:
    return len(text) <= MAX_WORD_CHARACTERS and text == text.lower() and bool(_WORD.fullmatch(text))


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
    """Every move that the choices allow, with a run of amounts as one range: "raise 200..900".

    Of a judged choice, only the suggestions are known.
    """
    offered = [(move, _amounts(move, choice)) for choice in choices for move in picks(choice)]
    if any(has_gaps(amounts) for _, amounts in offered):
        raise NotationError("A choice's amounts must rise by 1.")
    return _listed(offered)


def read_legal(texts: Iterable[str]) -> set[str]:
    """A list of moves and ranges, spelled as `legal_moves` would spell it."""
    return _listed(map(_read, texts))


def count_picks(choice: Choice) -> int:
    """At most how many moves `picks` gives."""
    if choice.judged:
        return len(choice.suggestions)
    ways = prod(len(named) or 1 for named in (choice.suits, choice.targets, choice.words))
    for offered in (choice.cards, choice.positions):
        ways *= sum(comb(len(offered), count) for count in choice.counts) if offered else 1
    return ways


def picks(choice: Choice) -> list[Move]:
    """Each way to take a choice, with the amount left at 0, or a judged choice's suggestions."""
    if choice.judged:
        return [move.normalised() for move in choice.suggestions]
    if count_picks(choice) > MAX_LISTED_MOVES:
        raise NotationError(f"There are over {MAX_LISTED_MOVES:,} ways to {choice.verb}.")
    ways = product(
        _subsets(choice.cards, choice.counts),
        _subsets(choice.positions, choice.counts),
        (0,),
        choice.suits or (None,),
        choice.targets or (None,),
        choice.words or ("",),
    )
    return list(dict.fromkeys(Move(choice.verb, *way).normalised() for way in ways))


def _subsets(offered: tuple[_Item, ...], counts: range) -> list[tuple[_Item, ...]]:
    return [each for count in counts for each in combinations(offered, count)] if offered else [()]


def _amounts(move: Move, choice: Choice) -> range | None:
    is_fixed = choice.judged and choice.amounts is not None
    return range(move.amount, move.amount + 1) if is_fixed else choice.amounts


def _read(text: str) -> tuple[Move, range | None]:
    if len(text) > MAX_MOVE_CHARACTERS:
        raise NotationError(f"A move is at most {MAX_MOVE_CHARACTERS:,} characters long.")
    head, *groups = text.replace(",", " ").split("|")
    verb, *words = head.split() or [""]
    if not _VERB.fullmatch(verb):
        raise NotationError(f"{quoted(text)} is not a move. Start with a verb, as in 'play QS'.")
    move, amounts = Move(verb.lower(), groups=tuple(map(_group, groups))), None
    for word in words:
        if span := _AMOUNTS.fullmatch(word):
            if amounts is not None:
                raise NotationError(f"{quoted(text)} has two amounts.")
            amounts = range(int(span[1]), int(span[2] or span[1]) + 1)
            if not amounts:
                raise NotationError(f"The range in {quoted(text)} runs backwards.")
        else:
            move = _with(move, word, text)
    return move.normalised(), amounts


def _with(move: Move, word: str, text: str) -> Move:
    if position := _POSITION.fullmatch(word):
        return move._replace(positions=(*move.positions, int(position[1])))
    if target := _TARGET.fullmatch(word):
        if move.target is not None:
            raise NotationError(f"{quoted(text)} names two seats.")
        return move._replace(target=int(target[1]))
    if word.startswith(":") and is_word(word[1:].lower()):
        if move.word:
            raise NotationError(f"{quoted(text)} has two words.")
        return move._replace(word=word[1:].lower())
    if isinstance(named := _card_or_suit(word), Card):
        return move._replace(cards=(*move.cards, named))
    if move.suit:
        raise NotationError(f"{quoted(text)} names two suits.")
    return move._replace(suit=named)


def _group(text: str) -> Cards:
    try:
        return parse_cards(text)
    except CardError as error:
        raise NotationError(f"Only cards may follow a bar. {error}") from None


def _card_or_suit(word: str) -> Card | Suit:
    for parse in (Card.parse, Suit.parse):
        try:
            return parse(word)
        except CardError:
            continue
    raise NotationError(
        f"{quoted(word)} is not a card (QS), suit (H), amount, position (#3), seat (@1) or "
        "word (:red)."
    )


def _write(move: Move, amount: str) -> str:
    words = [move.verb, *map(str, move.cards), *(f"#{at}" for at in move.positions), amount]
    words.append(move.suit.value if move.suit else "")
    words += "" if move.target is None else f"@{move.target}", move.word and f":{move.word}"
    words += (" ".join(["|", *map(str, group)]) for group in move.groups)
    return " ".join(filter(None, words))


def _listed(entries: Iterable[tuple[Move, range | None]]) -> set[str]:
    texts: set[str] = set()
    runs: defaultdict[Move, list[range]] = defaultdict(list)
    for move, amounts in entries:
        if amounts is None:
            texts.add(_write(move, ""))
        elif amounts:
            runs[move._replace(amount=0)].append(amounts)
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
