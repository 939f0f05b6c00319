"""The law that default moves finish a round, and that some way of playing finishes a match."""

from collections.abc import Callable
from itertools import cycle

from cardhall_domain.cards import SeededRandom
from cardhall_domain.kit.laws.breach import BrokenLaw, Law, Tally, blaming
from cardhall_domain.kit.laws.deal_proof import check_deck
from cardhall_domain.kit.scene import Scene
from cardhall_domain.rules import Move
from cardhall_domain.table import Ending, Phase, Table, sight_of
from cardhall_domain.table.legality import objection_to
from cardhall_domain.table.play import default_move, open_round
from cardhall_domain.table.state import MAX_MOVES_IN_A_ROUND, Turn

MAX_ROUNDS = 200
_MOVES_BEFORE_DEFAULTS = MAX_MOVES_IN_A_ROUND // 4
"""Only default moves are bound to finish a round."""


_Policy = Callable[[Table, Turn], Move]


def check_endings(scene: Scene, tally: Tally) -> None:
    """Default moves must finish the open round, and also a match's first."""
    tables = (decision.table for decision in scene.decisions)
    first_deal = next((count for count, table in enumerate(tables, 1) if table.round), None)
    with blaming(Law.RUNS, "Playing on by default moves"):
        if scene.table.phase is Phase.PLAYING:
            _finish_round(scene.fork(), default_move, tally)
        if first_deal:
            _finish_match(scene.fork(first_deal), tally)


def _finish_match(scene: Scene, tally: Tally) -> None:
    """Harmless defaults may never score, so a round with no score hands over to other play."""
    must_end, policies = _has_usual_length(scene), cycle((default_move, _by_bot, _at_random))
    policy = next(policies)
    for _ in range(MAX_ROUNDS if must_end else 1):
        while scene.table.phase in (Phase.SCORING, Phase.DEALING):
            scene.tick()
        if scene.table.phase is Phase.PLAYING:
            check_deck(scene.table)  # Random play stops too soon to reach a match's late scores.
        scores = scene.scores
        _finish_round(scene, policy, tally)
        if scene.table.phase in (Phase.ENDED, Phase.WAITING):
            return
        policy = next(policies) if scene.scores == scores else policy
    if must_end:
        raise BrokenLaw(Law.ENDS, f"The match is not over after {MAX_ROUNDS} rounds.")


def _chance(table: Table, turn: Turn) -> SeededRandom:
    return SeededRandom(f"{table.round_number} {turn.seat} {turn.number}")


def _by_bot(table: Table, turn: Turn) -> Move:
    return table.terms.game.bot_move(sight_of(table, turn.seat), _chance(table, turn)).normalised()


def _at_random(table: Table, turn: Turn) -> Move:
    chance = _chance(table, turn)
    return turn.choices[chance.below(len(turn.choices))].at_random(chance)


def _has_usual_length(scene: Scene) -> bool:
    """A cash game need not end, and a number among the options may ask for a very long match."""
    chosen = scene.table.terms.options
    usual = (chosen[each.name] in (each.default, *each.words) for each in scene.game.options)
    return not scene.game.cash and all(usual)


def _finish_round(scene: Scene, policy: _Policy, tally: Tally) -> None:
    # The moves are made as the players' own: a solo table has no turn clock to make them, and
    # any other would end as abandoned.
    while scene.table.phase is Phase.PLAYING and not _is_too_long(scene.table):
        turn = next((t for t in scene.table.turns if not scene.table.seats[t.seat].bot), None)
        if turn is None:
            scene.tick()
            continue
        if policy is not default_move and open_round(scene.table).moves > _MOVES_BEFORE_DEFAULTS:
            policy = default_move
        move = policy(scene.table, turn)
        if refusal := objection_to(scene.table, turn, move):
            sentence = f"Playing on, a default move or a bot's is refused: {refusal.sentence}"
            raise BrokenLaw(Law.PROXIES, sentence)
        scene.play(turn.seat, move)
        tally.default_moves += policy is default_move
    if _is_too_long(scene.table):
        raise BrokenLaw(
            Law.ENDS,
            f"Playing on by default moves, round {scene.table.round_number} reaches the limit "
            f"of {MAX_MOVES_IN_A_ROUND:,} moves and pauses, or the limit of time.",
        )


def _is_too_long(table: Table) -> bool:
    return table.ending is Ending.ROUND_TOO_LONG or bool(table.round and table.round.is_overtime)
