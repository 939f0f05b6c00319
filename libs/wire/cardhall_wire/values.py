"""The small values that views and records share, to and from protobuf."""

from collections.abc import Iterable
from enum import Enum
from functools import lru_cache
from typing import Any, Generic, TypeVar

from cardhall.v1 import deal_pb2, game_pb2, log_pb2, view_pb2
from cardhall_domain.cards import Card, CardError, Suit
from cardhall_domain.refusal import Reason, Refusal
from cardhall_domain.rules import Cards, Choice, Fact, Happening, Move, Mover, ZoneKind
from cardhall_domain.rules.moves import has_gaps
from cardhall_domain.table import Absence, Ending, Leaving, Phase, Table, Terms, wording
from cardhall_domain.table.state import Deal, Standing

MAX_PICKS = 64
MAX_VERB_CHARACTERS = 32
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
    )


@lru_cache(maxsize=1_024)
def serialized_move(move: Move) -> bytes:
    return move_to_proto(move).SerializeToString()


def move_from_proto(move: game_pb2.Move) -> Move:
    """Read a move as a client wrote it, or refuse it as BAD_CARD or BAD_MOVE."""
    data = move.SerializeToString()
    return _usual_move(data) if len(data) <= _USUAL_MOVE_BYTES else _move(move)


@lru_cache(maxsize=1_024)
def _usual_move(data: bytes) -> Move:
    return _move(game_pb2.Move.FromString(data))


def _move(move: game_pb2.Move) -> Move:
    verb = move.verb.strip().lower()
    if not 0 < len(verb) <= MAX_VERB_CHARACTERS:
        raise Refusal(Reason.BAD_MOVE, "A move needs the verb of one of your choices.")
    if len(move.cards) > MAX_PICKS or len(move.positions) > MAX_PICKS:
        raise Refusal(Reason.BAD_MOVE, f"A move names at most {MAX_PICKS} cards or positions.")
    try:
        cards, suit = cards_from(move.cards), Suit.parse(move.suit) if move.suit else None
    except CardError as error:
        raise Refusal(Reason.BAD_CARD, str(error)) from None
    return Move(verb, cards, tuple(move.positions), move.amount, suit)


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
    )


def choice_from_proto(choice: game_pb2.Choice) -> Choice:
    has_amounts = choice.HasField("min_amount")
    return Choice(
        verb=choice.verb,
        cards=cards_from(choice.cards),
        positions=tuple(choice.positions),
        count=choice.count or 1,
        amounts=range(choice.min_amount, choice.max_amount + 1) if has_amounts else None,
        suits=tuple(map(Suit.parse, choice.suits)),
        label=choice.label,
        barred=choice.barred,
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
    out.unrated, out.season = terms.unrated, terms.season
    out.turn_timeout.FromMilliseconds(terms.timing.turn_ms)
    out.private, out.practice, out.test = bool(terms.invite_digest), terms.practice, terms.test
    out.cash, out.lowest_wins, out.teams = game.cash, game.lowest_wins, game.teams


def ending_to_proto(table: Table) -> view_pb2.Ending:
    assert table.ending is not None
    return view_pb2.Ending(
        reason=ENDINGS.number[table.ending],
        message=wording.ending(table),
        standings=map(standing_to_proto, table.standings),
    )


def write_deal(out: deal_pb2.Deal, deal: Deal) -> None:
    """Only the part that is shown before play."""
    out.deck_hash, out.hand_size = deal.deck_hash, deal.hand_size
    out.playing.extend(deal.playing)
