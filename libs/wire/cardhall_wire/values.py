"""The small values that views and records share, to and from protobuf."""

from collections.abc import Iterable
from enum import Enum
from functools import lru_cache
from typing import Any, Generic, TypeVar

from cardhall.v1 import deal_pb2, game_pb2, log_pb2, view_pb2
from cardhall_domain.cards import Card, CardError, Suit
from cardhall_domain.cards.card import MAX_CODE_CHARACTERS
from cardhall_domain.deal import HandSize
from cardhall_domain.refusal import Reason, Refusal
from cardhall_domain.rules import Audience, Cards, Choice, Fact, Happening, Move, Mover, ZoneKind
from cardhall_domain.rules.moves import MAX_PICKS, MAX_WORD_CHARACTERS, has_gaps
from cardhall_domain.table import Absence, Ending, Leaving, Phase, Table, Terms, wording
from cardhall_domain.table.state import Deal, Standing

_USUAL_MOVE_BYTES = 64

_Member = TypeVar("_Member", bound=Enum)


class _Pairing(Generic[_Member]):
    """Pairs a domain enum with a protobuf one by name. A member that has none there is 0."""

    def __init__(self, members: type[_Member], proto: Any, prefix: str) -> None:
        numbers = dict(proto.items())
        self.number: dict[_Member, Any] = {m: numbers.get(prefix + m.name, 0) for m in members}
        self.member: dict[int, _Member] = {number: m for m, number in self.number.items()}


ABSENCES = _Pairing(Absence, view_pb2.Absence, "ABSENCE_")
ENDINGS = _Pairing(Ending, view_pb2.EndReason, "END_REASON_")
LEAVINGS = _Pairing(Leaving, log_pb2.Event.Left.How, "HOW_")
MOVERS = _Pairing(Mover, game_pb2.Mover, "MOVER_")
PHASES = _Pairing(Phase, view_pb2.Phase, "PHASE_")
ZONE_KINDS = _Pairing(ZoneKind, game_pb2.ZoneKind, "ZONE_KIND_")


def optional(message: Any, name: str) -> Any:
    return getattr(message, name) if message.HasField(name) else None


def codes(cards: Iterable[Card]) -> list[str]:
    return [card.code for card in cards]


def cards_from(texts: Iterable[str]) -> Cards:
    return tuple(map(Card.parse, texts))


def move_to_proto(move: Move) -> game_pb2.Move:
    return game_pb2.Move(
        verb=move.verb,
        cards=codes(move.cards),
        positions=move.positions,
        amount=move.amount,
        suit=move.suit.value if move.suit else "",
        target=move.target,
        word=move.word,
        groups=[game_pb2.CardGroup(cards=codes(group)) for group in move.groups],
    )


@lru_cache(maxsize=1_024)
def serialized_move(move: Move) -> bytes:
    return move_to_proto(move).SerializeToString()


@lru_cache(maxsize=1_024)
def padded_move(move: Move) -> bytes:
    """For sealing: its length does not tell "red" from "yellow". Reading drops the padding."""
    message = move_to_proto(move)
    message.word = move.word and move.word.ljust(MAX_WORD_CHARACTERS)
    for cards in (message.cards, *(group.cards for group in message.groups)):
        cards[:] = [code.ljust(MAX_CODE_CHARACTERS) if "-" in code else code for code in cards]
    return message.SerializeToString()


def move_from_proto(move: game_pb2.Move) -> Move:
    """Read a move as a client wrote it, or refuse it as BAD_CARD or BAD_MOVE."""
    data = move.SerializeToString()
    return _usual_move(data) if len(data) <= _USUAL_MOVE_BYTES else _move(move)


@lru_cache(maxsize=1_024)
def _usual_move(data: bytes) -> Move:
    return _move(game_pb2.Move.FromString(data))


def _move(move: game_pb2.Move) -> Move:
    verb = move.verb.strip().lower()
    if not 0 < len(verb) <= MAX_WORD_CHARACTERS:
        raise Refusal(Reason.BAD_MOVE, "A move needs the verb of one of your choices.")
    word = move.word.strip().lower()
    if len(word) > MAX_WORD_CHARACTERS:
        raise Refusal(Reason.BAD_MOVE, f"A word has at most {MAX_WORD_CHARACTERS} characters.")
    picked = len(move.cards) + sum(len(group.cards) for group in move.groups)
    if max(picked, len(move.positions), len(move.groups)) > MAX_PICKS:
        raise Refusal(Reason.BAD_MOVE, f"A move names at most {MAX_PICKS} cards or positions.")
    try:
        cards, suit = cards_from(move.cards), Suit.parse(move.suit) if move.suit else None
        groups = tuple(cards_from(group.cards) for group in move.groups)
    except CardError as error:
        raise Refusal(Reason.BAD_CARD, str(error)) from None
    target = optional(move, "target")
    return Move(verb, cards, tuple(move.positions), move.amount, suit, target, word, groups)


def choice_to_proto(choice: Choice) -> game_pb2.Choice:
    if has_gaps(choice.amounts):
        raise ValueError("a choice's amounts must rise by 1")
    return game_pb2.Choice(
        verb=choice.verb,
        cards=codes(choice.cards),
        positions=choice.positions,
        count=choice.count if choice.cards or choice.positions else 0,
        min_amount=choice.amounts[0] if choice.amounts else None,
        max_amount=choice.amounts[-1] if choice.amounts else None,
        suits=[suit.value for suit in choice.suits],
        label=choice.label,
        barred=choice.barred,
        max_count=choice.most,
        targets=choice.targets,
        words=choice.words,
        zone=choice.zone,
        zone_seat=choice.zone_seat,
        max_groups=choice.groups,
        group_label=choice.group_label,
        judged=choice.judged,
        suggestions=map(move_to_proto, choice.suggestions),
    )


def choice_from_proto(choice: game_pb2.Choice) -> Choice:
    has_amounts = choice.HasField("min_amount")
    return Choice(
        verb=choice.verb,
        cards=cards_from(choice.cards),
        positions=tuple(choice.positions),
        count=choice.count if choice.cards or choice.positions else 1,
        amounts=range(choice.min_amount, choice.max_amount + 1) if has_amounts else None,
        suits=tuple(map(Suit.parse, choice.suits)),
        label=choice.label,
        barred=choice.barred,
        most=choice.max_count,
        targets=tuple(choice.targets),
        words=tuple(choice.words),
        zone=choice.zone,
        zone_seat=optional(choice, "zone_seat"),
        groups=choice.max_groups,
        group_label=choice.group_label,
        judged=choice.judged,
        suggestions=tuple(map(move_from_proto, choice.suggestions)),
    )


def fact_to_proto(fact: Fact) -> game_pb2.Fact:
    if isinstance(fact.value, str):
        return game_pb2.Fact(name=fact.name, seat=fact.seat, text=fact.value)
    return game_pb2.Fact(name=fact.name, seat=fact.seat, number=int(fact.value))


def fact_from_proto(fact: game_pb2.Fact) -> Fact:
    value = fact.number if fact.HasField("number") else fact.text
    return Fact(fact.name, value, fact.seat if fact.HasField("seat") else None)


def happening_to_proto(number: int, happening: Happening, hidden_cards: int) -> game_pb2.Happening:
    """With all the cards that it holds: filter it first."""
    is_own = happening.by is Mover.PLAYER
    return game_pb2.Happening(
        number=number,
        verb=happening.verb,
        seat=happening.seat,
        cards=codes(happening.cards),
        hidden_cards=hidden_cards,
        amount=happening.amount,
        suit=happening.suit.value if happening.suit else "",
        positions=happening.positions,
        by=game_pb2.MOVER_UNSPECIFIED if is_own else MOVERS.number[happening.by],
        target=happening.target,
        word=happening.word,
        zone=happening.zone,
        zone_seat=happening.zone_seat,
        sentence=happening.sentence,
    )


def happening_from_proto(told: game_pb2.Happening, seen_by: Audience) -> Happening:
    return Happening(
        verb=told.verb,
        seat=optional(told, "seat"),
        cards=cards_from(told.cards),
        seen_by=seen_by,
        amount=optional(told, "amount"),
        suit=Suit.parse(told.suit) if told.suit else None,
        positions=tuple(told.positions),
        by=MOVERS.member.get(told.by, Mover.PLAYER),
        target=optional(told, "target"),
        word=told.word,
        zone=told.zone,
        zone_seat=optional(told, "zone_seat"),
        sentence=told.sentence,
    )


def standing_to_proto(standing: Standing) -> view_pb2.Standing:
    seat, player, place, score, stack, left = standing
    return view_pb2.Standing(
        seat=seat, player_id=player, place=place, score=score, stack=stack, left=left
    )


def standing_from_proto(s: view_pb2.Standing) -> Standing:
    return Standing(s.seat, s.player_id, s.place, s.score, s.stack, s.left)


def write_terms(out: view_pb2.TableTerms, terms: Terms) -> None:
    """What everyone is told of them."""
    game = terms.game
    out.game, out.rules_version, out.stake = game.name, game.version, terms.stake
    out.options.update(terms.options)
    out.tags.update(terms.tags)
    out.unrated, out.season = terms.unrated, terms.season
    out.turn_timeout.FromMilliseconds(terms.timing.turn_ms)
    out.return_window.FromMilliseconds(terms.timing.return_window_ms)
    out.private, out.practice, out.test = bool(terms.invite_digest), terms.practice, terms.test
    out.cash, out.lowest_wins, out.teams = game.cash, game.lowest_wins, game.teams


def ending_to_proto(table: Table) -> view_pb2.Ending:
    assert table.ending is not None
    return view_pb2.Ending(
        reason=ENDINGS.number[table.ending],
        message=wording.ending(table),
        standings=map(standing_to_proto, table.standings),
        won_together=table.is_won_together,
    )


def write_deal(out: deal_pb2.Deal, deal: Deal) -> None:
    """Only the part that is shown before play."""
    out.deck_hash = deal.deck_hash
    out.playing.extend(deal.playing)
    if isinstance(deal.hand_size, int):
        out.hand_size = deal.hand_size
    else:
        out.hand_size = max(deal.hand_size)
        out.hand_sizes.extend(deal.hand_size)


def hand_size_in(deal: deal_pb2.Deal) -> HandSize:
    return tuple(deal.hand_sizes) or deal.hand_size
