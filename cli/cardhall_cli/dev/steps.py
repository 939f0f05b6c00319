"""What an author does to a scene, and the same written out as a test."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from cardhall_domain.kit import Scene
from cardhall_domain.kit.laws.script import Deal, Play, Script, coming_setup
from cardhall_domain.notation import count_picks

_MOST_MOVES_LISTED = 20


class Wait(NamedTuple):
    """Until the table next does something by itself."""

    def source(self) -> str:
        return "scene.tick()"


Step: TypeAlias = Deal | Play | Wait


class OutOfPlace(Exception):
    """What was asked cannot be done at this point of the play. It is no fault of the game's."""


def is_paused(scene: Scene) -> bool:
    return bool(scene.table.round and scene.table.round.paused_until)


def is_deal_due(scene: Scene) -> bool:
    return coming_setup(scene) is not None


def take(scene: Scene, step: Step) -> None:
    match step:
        case Deal():
            if not is_deal_due(scene):
                raise OutOfPlace("No deal is due.")
            scene.deal(step.hands, step.stock)
        case Play():
            check_seat(scene, step.seat)
            scene.play(step.seat, step.text)
        case Wait():
            if not is_paused(scene):
                raise OutOfPlace("The table is not paused.")
            scene.tick()


def check_seat(scene: Scene, seat: int) -> None:
    if seat not in range(len(scene.table.seats)):
        raise OutOfPlace(f"There is no seat {seat}.")


def describe(step: Step) -> str:
    match step:
        case Deal():
            return "A stacked deal" if any(step) else "A shuffled deal"
        case Play():
            return f"Seat {step.seat}: {step.text}"
        case Wait():
            return "The pause ends"


def as_test(table: Script, steps: Sequence[Step], scene: Scene) -> str:
    """A pytest file that takes the steps, the first a deal, and expects what `scene` now shows."""
    first, *later = steps
    assert isinstance(first, Deal)
    lines = [table.opening_source(first), *(step.source() for step in later), ""]
    body = textwrap.indent("\n".join([*lines, *_expectations(scene)]), "    ")
    return (
        "from cardhall_domain.games import installed_games\n"
        "from cardhall_domain.kit import Scene\n\n"
        f"game = installed_games().find({json.dumps(table.game.name)})\n\n\n"
        f"def test_{table.game.name}_plays_as_it_did():\n{body}\n"
    )


def _expectations(scene: Scene) -> Iterator[str]:
    table = scene.table
    yield f"assert scene.to_act == {scene.to_act}"
    for turn in table.turns:
        if sum(map(count_picks, turn.choices)) <= _MOST_MOVES_LISTED:
            moves = ", ".join(map(json.dumps, sorted(scene.legal(turn.seat))))
            yield f"assert scene.legal({turn.seat}) == {{{moves}}}"
    if table.last_result and table.last_result.round == table.round_number:
        yield f"assert scene.result.points == {scene.result.points}"
    yield f"assert scene.scores == {scene.scores}"
    if table.terms.game.cash:
        yield f"assert scene.stacks == {scene.stacks}"
