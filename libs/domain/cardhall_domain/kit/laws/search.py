"""The search for a broken law."""

from collections.abc import Callable
from itertools import islice

from cardhall_domain.kit.laws.breach import BrokenLaw, Law, Tally
from cardhall_domain.kit.laws.examine import CHECKS, apply
from cardhall_domain.kit.laws.matches import played, settings
from cardhall_domain.kit.laws.script import Play, Script, Unplayable
from cardhall_domain.kit.laws.shrink import Shrinker
from cardhall_domain.rules import AnyGame

USUAL_MATCHES = 20


def check_laws(
    game: AnyGame,
    *,
    matches: int = USUAL_MATCHES,
    seed: int = 0,
    after_each: Callable[[], object] | None = None,
) -> Tally:
    """Play seeded random matches and check every law. Raises `BrokenLaw`, with a short scene."""
    if matches < 1:
        raise ValueError(f"The laws need at least one match, not {matches}.")
    tally = Tally()
    for setting in islice(settings(game, seed), matches):
        _check_match(played(setting), tally)
        if after_each:
            after_each()
    return tally


def _check_match(script: Script, tally: Tally) -> None:
    check = None
    try:
        scene = script.run()
        for check in CHECKS:
            apply(check, scene, tally)
    except Unplayable:
        sentence = "The same seed and moves gave another game. Draw on `chance` alone."
        raise BrokenLaw(Law.REPLAY, sentence) from None
    except BrokenLaw as broken:
        shrinker = Shrinker(script, broken, check)
        shrinker.shrink()
        least = shrinker.broken
        raise BrokenLaw(least.law, least.sentence, shrinker.script.source()) from least.__cause__
    tally.matches += 1
    tally.rounds += scene.table.round_number
    tally.moves += sum(isinstance(step, Play) for step in script.steps)
