"""The law that a table whose players do nothing still comes to an end."""

from cardhall_domain.kit.laws.breach import BrokenLaw, Law, Tally, blaming
from cardhall_domain.kit.scene import Scene
from cardhall_domain.table import Ending, Phase, Table
from cardhall_domain.table.play import default_move, objection_to
from cardhall_domain.table.state import MAX_MOVES_IN_A_ROUND

MAX_ROUNDS_BY_DEFAULT = 200


def check_endings(scene: Scene, tally: Tally) -> None:
    """Default moves must finish the open round, and also play a match from its first deal."""
    tables = (decision.table for decision in scene.decisions)
    first_deal = next((count for count, table in enumerate(tables, 1) if table.round), None)
    with blaming(Law.RUNS, "Playing on by default moves"):
        if scene.table.phase is Phase.PLAYING:
            _finish_round(scene.fork(), tally)
        if first_deal:
            _finish_match(scene.fork(first_deal), tally)


def _finish_match(scene: Scene, tally: Tally) -> None:
    must_end = _has_usual_length(scene)
    for _ in range(MAX_ROUNDS_BY_DEFAULT if must_end else 1):
        while scene.table.phase in (Phase.SCORING, Phase.DEALING):
            scene.tick()
        _finish_round(scene, tally)
        if scene.table.phase in (Phase.ENDED, Phase.WAITING):
            return
    if must_end:
        sentence = f"The match is not over after {MAX_ROUNDS_BY_DEFAULT} rounds of default moves."
        raise BrokenLaw(Law.ENDS, sentence)


def _has_usual_length(scene: Scene) -> bool:
    """A cash game need not end, and a number among the options may ask for a very long match."""
    chosen = scene.table.terms.options
    usual = (chosen[each.name] in (each.default, *each.words) for each in scene.game.options)
    return not scene.game.cash and all(usual)


def _finish_round(scene: Scene, tally: Tally) -> None:
    # The moves are made as the players' own: a solo table has no turn clock to make them, and
    # any other would end as abandoned.
    while scene.table.phase is Phase.PLAYING and not _is_too_long(scene.table):
        turn = next((t for t in scene.table.turns if not scene.table.seats[t.seat].bot), None)
        if turn is None:
            scene.tick()
            continue
        move = default_move(scene.table, turn)
        if refusal := objection_to(scene.table, turn, move):
            sentence = f"Playing on by default moves, one is refused: {refusal.sentence}"
            raise BrokenLaw(Law.PROXIES, sentence)
        scene.play(turn.seat, move)
        tally.default_moves += 1
    if _is_too_long(scene.table):
        raise BrokenLaw(
            Law.ENDS,
            f"Playing on by default moves, round {scene.table.round_number} reaches the limit "
            f"of {MAX_MOVES_IN_A_ROUND:,} moves and pauses, or the limit of time.",
        )


def _is_too_long(table: Table) -> bool:
    return table.ending is Ending.ROUND_TOO_LONG or bool(table.round and table.round.is_overtime)
