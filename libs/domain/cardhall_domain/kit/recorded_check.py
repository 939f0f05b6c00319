"""Playing a recorded round through the real engine, to find where the rules disagree."""

from collections.abc import Collection, Sequence

from cardhall_domain.kit.recorded import Difference, RecordedMove, RecordedRound, RecordError
from cardhall_domain.kit.scene import Scene
from cardhall_domain.kit.stacking import StackingError, hand_places
from cardhall_domain.notation import parse_move, write_move
from cardhall_domain.refusal import Refusal
from cardhall_domain.rules import AnyGame
from cardhall_domain.table import Phase
from cardhall_domain.table.legality import objection_to
from cardhall_domain.table.play import next_setup

_MOVES_NAMED = 12


def check_round(game: AnyGame, record: RecordedRound) -> Difference | None:
    """Compare whose turn it is, every legal set and the scores. None means that all agree."""
    scene, number = _opened(game, record), None
    try:
        _deal(scene, record)
        for number in range(1, len(record.moves) + 1):
            if sentence := _move_differs(scene, record.moves[number - 1 :]):
                return Difference(number, sentence)
        number = None
        scene.wait_out_pauses()
    except StackingError as error:
        return Difference(None, f"The rules cannot make this deal. {error}")
    except Exception as error:
        return Difference(number, f"The rules raised {type(error).__name__}: {error}")
    sentence = _end_differs(scene, record)
    return Difference(None, sentence) if sentence else None


def _opened(game: AnyGame, record: RecordedRound) -> Scene:
    if any(stack <= 0 for stack in record.stacks):
        raise RecordError("Each of 'stacks' must be above zero.")
    try:
        return Scene(
            game,
            seats=record.seats,
            options=record.options_for(game),
            dealer=record.dealer,
            stacks=record.stacks,
            carry=record.carry,
            dealt=False,
        )
    except Refusal as refusal:
        raise RecordError(refusal.sentence) from None


def _deal(scene: Scene, record: RecordedRound) -> None:
    places = hand_places(scene.game, next_setup(scene.table))
    for seat, hand in enumerate(record.hands):
        if len(hand) != (size := len(places[seat])):
            raise StackingError(f"Seat {seat} is dealt {size} cards, not {len(hand)}.")
    scene.deal(record.hands, record.stock)


def _move_differs(scene: Scene, coming: Sequence[RecordedMove]) -> str:
    """Make the first of the coming moves, or say why the rules would not."""
    made = coming[0]
    if scene.act(made.seat, made.move).offer:
        return _refusal_of(scene, made)
    scene.wait_out_pauses()
    awaited = scene.to_act
    if not awaited:
        return f"The record has seat {made.seat} to act, but by the rules the round is over."
    # Seats that choose at once are recorded one after another, in any order.
    recorded = {move.seat for move in coming[: len(awaited)]}
    if recorded != set(awaited):
        return f"The record has {_seats(recorded)} to act, but the rules have {_seats(awaited)}."
    if sentence := _legality_differs(scene, made) or _refusal_of(scene, made):
        return sentence
    if len(awaited) > 1 and made.seat in scene.to_act:
        return f"The rules have {_seats(awaited)} choose at once, yet ask seat {made.seat} again."
    return ""


def _refusal_of(scene: Scene, made: RecordedMove) -> str:
    refusal = scene.run(scene.act(made.seat, made.move)).refusal
    return f"The rules refuse it. {refusal.sentence}" if refusal else ""


def _legality_differs(scene: Scene, made: RecordedMove) -> str:
    table, turn = scene.table, scene.table.turn_of(made.seat)
    assert turn is not None
    if made.legal is not None:
        legal, judged = scene.legal(made.seat), {c.verb for c in turn.choices if c.judged}
        unlisted = (text for text in made.legal if text.split()[0] in judged and ".." not in text)
        legal |= {text for text in unlisted if not objection_to(table, turn, parse_move(text))}
        if made.legal != legal:
            sides = ("record", made.legal - legal), ("rules", legal - made.legal)
            only = (f"Only in the {side}: {_some(moves)}." for side, moves in sides if moves)
            return " ".join(["The legal moves differ.", *only])
    for move in made.allowed:
        if refusal := objection_to(table, turn, move):
            return (
                f"The record allows {write_move(move)!r}, and the rules do not. {refusal.sentence}"
            )
    for move in made.refused:
        if not objection_to(table, turn, move):
            return f"The record refuses {write_move(move)!r}, and the rules allow it."
    return ""


def _end_differs(scene: Scene, record: RecordedRound) -> str:
    if scene.table.phase is Phase.PLAYING:
        return f"The record ends, but the rules have {_seats(scene.to_act)} to act."
    if scene.result.void:
        return "By the rules the round went on too long, and is void."
    scores = scene.result.chips if scene.game.cash else scene.result.points
    if scores != record.scores:
        return f"The record scores {list(record.scores)}, but the rules score {list(scores)}."
    return ""


def _seats(seats: Collection[int]) -> str:
    return f"seat{'s' * (len(seats) > 1)} {', '.join(map(str, sorted(seats)))}"


def _some(moves: Collection[str]) -> str:
    more = f" and {len(moves) - _MOVES_NAMED} more" if len(moves) > _MOVES_NAMED else ""
    return ", ".join(sorted(moves)[:_MOVES_NAMED]) + more
