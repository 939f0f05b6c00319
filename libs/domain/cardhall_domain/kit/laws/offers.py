"""The laws about a turn or an offer: its choices and refusals, and the moves made for a seat."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from cardhall_domain.cards import RandomSource, SeededRandom, Suit, shuffled
from cardhall_domain.kit.laws.breach import BrokenLaw, Law, Tally, blaming
from cardhall_domain.kit.laws.typed import check_returned
from cardhall_domain.kit.scene import Scene
from cardhall_domain.notation import count_picks, picks, write_move
from cardhall_domain.refusal import Reason
from cardhall_domain.rules import EVERYONE, Cards, Choice, Happening, Move
from cardhall_domain.rules.moves import MAX_PICKS, MAX_SUGGESTIONS, has_gaps
from cardhall_domain.table import Decision, Table, decide, sight_of
from cardhall_domain.table.commands import Act
from cardhall_domain.table.legality import objection_to
from cardhall_domain.table.play import open_round
from cardhall_domain.table.state import Turn
from cardhall_domain.table.views import offers_at

_PICKS_TRIED = 300
_AMOUNTS_TRIED = 16
_JUDGED_TRIED = 12
_BOT_MOVES_TRIED = 2


def check_choices(scene: Scene, tally: Tally) -> None:
    for table, turn, chance in _turns(scene):
        if table.seats[turn.seat].bot:
            continue
        for choice in turn.choices:
            if sentence := _flaw_in(choice):
                raise BrokenLaw(Law.CHOICES, sentence)
            offered = [*choice.suggestions] if choice.judged else _offered(choice, chance)
            if not offered:
                sentence = f"Seat {turn.seat} has a choice to {choice.verb} that allows no move."
                raise BrokenLaw(Law.CHOICES, sentence)
            for move in _fitting(choice, chance) if choice.judged else ():
                with blaming(Law.CHOICES, f"Judging {_named(turn, move)}"):
                    offered += [] if objection_to(table, turn, move) else [move]
            for move in offered:
                _check_offer(table, turn, move.normalised(), is_judged=choice.judged)
            tally.offers_tried += len(offered)
        for move in _near_misses(turn, open_round(table).deal.order, len(table.seats), chance):
            _check_refusal(table, turn, move)
            tally.refusals_tried += 1


def check_proxies(scene: Scene, tally: Tally) -> None:
    game = scene.game
    for table, turn, chance in _turns(scene):
        sight = sight_of(table, turn.seat)
        with blaming(Law.PROXIES, f"Choosing a move for seat {turn.seat}"):
            made: list[tuple[str, Move | None]]
            made = [] if turn.is_offer else [("default_move", game.default_move(sight))]
            bot = "bot_optional_move" if turn.is_offer else "bot_move"
            made += [(bot, getattr(game, bot)(sight, chance)) for _ in range(_BOT_MOVES_TRIED)]
        for method, move in made:
            check_returned(method, move)
            if move and (refusal := objection_to(table, turn, move.normalised())):
                sentence = f"`{method}` gave {_named(turn, move)}. {refusal.sentence}"
                raise BrokenLaw(Law.PROXIES, sentence)


def _flaw_in(choice: Choice) -> str:
    name = f"A choice to {choice.verb}"
    if has_gaps(choice.amounts):
        return f"The amounts to {choice.verb} do not rise by 1. Offer several choices."
    if choice.counts[-1] > MAX_PICKS or len(choice.suggestions) > MAX_SUGGESTIONS:
        return f"{name} may have {MAX_PICKS} picks and {MAX_SUGGESTIONS} suggestions at most."
    if choice.most > max(len(choice.cards), len(choice.positions)):
        return f"{name} has a `most` above the number of its cards or positions."
    if choice.groups and not choice.judged:
        return f"{name} has groups, so it must be judged."
    if choice.judged and not choice.suggestions:
        return f"{name} is judged, so it must suggest a legal move."
    if not all(map(choice.allows, choice.suggestions)):
        return f"{name} has a suggestion that does not fit it."
    return ""


def _fitting(choice: Choice, chance: RandomSource) -> Iterator[Move]:
    """Moves of any shape that a judged choice lets through to the judge."""
    for _ in range(_JUDGED_TRIED):
        move, rest = (
            choice._replace(judged=False).at_random(chance),
            [*shuffled(choice.cards, chance)],
        )
        for card in move.cards:
            rest.remove(card)
        cuts = sorted(chance.below(len(rest) + 1) for _ in range(choice.groups + 1))
        groups = tuple(tuple(rest[start:end]) for start, end in pairwise(cuts))
        yield move._replace(groups=groups).normalised()


def _near_misses(turn: Turn, deck: Cards, seats: int, chance: RandomSource) -> list[Move]:
    """Moves that are not on offer, each an offered move with one part changed."""
    moves = [Move("dance")]
    for choice in turn.choices:
        move, stranger = choice.at_random(chance), deck[chance.below(len(deck))]
        amounts = choice.amounts or range(1)
        beyond = max(choice.positions, default=0) + 1
        cards = (), (stranger, *move.cards[1:]), (stranger, *move.cards), move.cards * 2
        positions = (), (beyond,), (chance.below(beyond),), (-1,), move.positions * 2
        moves += (move._replace(cards=each) for each in cards)
        moves += (move._replace(positions=each) for each in positions)
        moves += (move._replace(amount=each) for each in (amounts[0] - 1, amounts[-1] + 1))
        moves += (move._replace(suit=each) for each in (None, tuple(Suit)[chance.below(4)]))
        moves += (move._replace(target=each) for each in (None, turn.seat, seats))
        moves += (move._replace(word=each) for each in ("", "dance"))
        moves.append(move._replace(groups=((stranger,), move.cards)))
    distinct = dict.fromkeys(move.normalised() for move in moves)
    return [move for move in distinct if not any(each.allows(move) for each in turn.choices)]


def _turns(scene: Scene) -> Iterator[tuple[Table, Turn, RandomSource]]:
    """Each turn or offer when it opens or changes, and a turn again if it is the last one open."""
    earlier: tuple[Turn, ...] = ()
    for decision in scene.decisions:
        table = decision.table
        for turn in table.turns:
            if turn not in earlier or len(table.turns) == 1 < len(earlier):
                moves = open_round(table).moves
                yield table, turn, SeededRandom(f"{scene.seed} {table.dealer} {moves} {turn.seat}")
        for offer in offers_at(table):
            yield table, offer, SeededRandom(f"{scene.seed} {offer.number} {offer.seat}")
        earlier = table.turns


def _offered(choice: Choice, chance: RandomSource) -> list[Move]:
    """Every move of a choice or, where there are very many, its extremes and a sample."""
    if count_picks(choice) > _PICKS_TRIED:
        return [choice.first(), *(choice.at_random(chance) for _ in range(_PICKS_TRIED))]
    span = range(1) if choice.amounts is None else choice.amounts
    amounts = list(span[:_AMOUNTS_TRIED])
    if len(span) > _AMOUNTS_TRIED:
        amounts = [*span[:2], *span[-2:], *(span[chance.below(len(span))] for _ in range(4))]
    return [move._replace(amount=amount) for move in picks(choice) for amount in amounts]


def _check_offer(table: Table, turn: Turn, move: Move, *, is_judged: bool) -> None:
    game, named = table.terms.game, _named(turn, move)
    with blaming(Law.CHOICES, f"The offered move {named}"):
        foul = None if is_judged else game.objection(open_round(table).state, turn.seat, move)
        decision = _answer(table, turn, move)
    if foul or decision.refusal:
        objection = foul.name if foul else decision.refusal
        raise BrokenLaw(Law.CHOICES, f"The move {named} is offered, yet draws {objection}.")
    # A void round's happenings are gathered up at once.
    if move.verb in game.open_verbs and decision.table.round:
        told = decision.table.happenings[len(table.happenings) :]
        if untold := _untold(move, turn.seat, told[0]) if told else "happening":
            sentence = f"The move {named} is open, but the public is not told its {untold}."
            raise BrokenLaw(Law.OPEN_VERBS, sentence)


def _untold(move: Move, seat: int, told: Happening) -> str:
    shown = told.cards if told.seen_by == EVERYONE else ()
    missing = {
        "seat": told.seat != seat,
        "cards": Counter(move.all_cards) - Counter(shown),
        "groups": move.groups,
        "target": move.target is not None and told.target != move.target,
        "word": move.word and told.word != move.word,
        "positions": set(move.positions) - set(told.positions),
        "amount": move.amount and told.amount != move.amount,
        "suit": move.suit and told.suit is not move.suit,
    }
    return " or ".join(part for part, is_missing in missing.items() if is_missing)


def _check_refusal(table: Table, turn: Turn, move: Move) -> None:
    named = _named(turn, move)
    with blaming(Law.CHOICES, f"Refusing {named}"):
        after, events, refusal = _answer(table, turn, move)
    if events or after != table or not refusal or refusal.reason is not Reason.ILLEGAL_MOVE:
        raise BrokenLaw(Law.CHOICES, f"The move {named} is not offered, yet is not just refused.")


def _answer(table: Table, turn: Turn, move: Move) -> Decision:
    player, offer = table.seats[turn.seat].player, turn.number if turn.is_offer else 0
    return decide(table, Act(table.at, player, turn.number, move, offer))


def _named(turn: Turn, move: Move) -> str:
    return f"{write_move(move, turn.choices)!r} by seat {turn.seat}"
