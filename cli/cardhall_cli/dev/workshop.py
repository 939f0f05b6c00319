"""The play so far, as steps that can be taken back and played again under new rules."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from cardhall_cli.dev.faults import Declined, Fault, guarded
from cardhall_cli.dev.rules_source import RulesSource
from cardhall_cli.dev.steps import OutOfPlace, Step, as_test, check_seat, describe, take
from cardhall_domain.cards import SeededRandom
from cardhall_domain.kit import Scene
from cardhall_domain.kit.laws.script import Deal, Play, Script
from cardhall_domain.notation import write_move
from cardhall_domain.rules import AnyGame, Move
from cardhall_domain.table.play import default_move
from cardhall_domain.table.views import offer_to

MOST_STEPS = 5_000


class Seating(NamedTuple):
    seats: int = 0
    options: Mapping[str, str] = {}
    dealer: int = 0
    seed: int = 0


class Workshop:
    """A step that fails is kept, with those after it, and is tried again at the next save."""

    def __init__(self, source: RulesSource) -> None:
        self._source = source
        self.game: AnyGame | None = None
        """The latest rules that loaded."""
        self.seating = Seating()
        self.steps: list[Step] = [Deal()]
        self.scene: Scene | None = None
        """After the first `taken` steps."""
        self.loads = 0
        self.revision = 0
        """Rises with every change."""
        self.load_fault = self.play_fault = ""
        self._wanted = 1
        self._ends: list[int] = []
        """How many decisions the scene had after each step taken."""
        self._reload()

    @property
    def taken(self) -> int:
        return len(self._ends)

    def notice_saves(self) -> None:
        # After a failed import, nobody knows which file will mend it.
        if self.load_fault or self._source.has_changed():
            self._reload()

    def start(self, seating: Seating, deal: Deal) -> None:
        """Raises `Declined`, and keeps the old table, if the game does not take these."""
        try:
            with guarded():
                take(self._open(seating), deal)
        except Fault:
            pass  # Playing it shows the fault.
        self.seating, self.steps, self._wanted = seating, [deal], 1
        self._replay()

    def add(self, step: Step) -> None:
        """Take a step in place of any that were taken back. Raises `Declined`."""
        if self.taken >= MOST_STEPS:
            raise Declined(f"A table here holds {MOST_STEPS:,} steps. Start a new one.")
        before, fault = self.taken, ""
        try:
            self._take(step)
        except Fault as error:
            fault = _at_step(before, step, error)
        self.steps[before:] = [step]
        self._wanted, self.play_fault = before + 1, fault
        self.revision += 1

    def play(self, seat: int, move: Move | Literal["bot", "default"]) -> None:
        """Raises `Declined`, or `Fault` if the game cannot choose the move."""
        scene = self._dealt()
        with guarded():
            check_seat(scene, seat)
            turn, offer = scene.table.turn_of(seat), offer_to(scene.table, seat)
            if isinstance(move, str):
                if turn is None:
                    raise OutOfPlace(f"Seat {seat} is not to act.")
                chance = SeededRandom(scene.seed + self.taken)
                move = (
                    scene.game.bot_move(scene.sight(seat), chance).normalised()
                    if move == "bot"
                    else default_move(scene.table, turn)
                )
            choices = [choice for asked in (turn, offer) if asked for choice in asked.choices]
            text = write_move(move, choices)
        self.add(Play(seat, move, text))

    def go_to(self, taken: int) -> None:
        """Back or forward, to just after that many steps."""
        self._wanted, self.play_fault = min(max(taken, 1), len(self.steps)), ""
        if self.scene and self._wanted <= self.taken:
            del self._ends[self._wanted :]
            self.scene = self.scene.fork(self._ends[-1])
        self._catch_up()

    def test(self) -> str:
        scene = self._dealt()
        with guarded():
            terms = scene.table.terms
            seating = self.seating
            table = Script(scene.game, terms.seats, terms.options, seating.seed, seating.dealer)
            return as_test(table, self.steps[: self.taken], scene)

    def _reload(self) -> None:
        try:
            with guarded():
                self.game = self._source.load()
        except (Fault, Declined) as error:
            fault = f"The rules did not load.\n{error}"
            self.revision += fault != self.load_fault
            self.load_fault = fault
        else:
            self.loads, self.load_fault = self.loads + 1, ""
            self._replay()

    def _replay(self) -> None:
        self.scene, self._ends, self.play_fault = None, [], ""
        self._catch_up()

    def _catch_up(self) -> None:
        self.revision += 1
        for step in self.steps[self.taken : self._wanted]:
            try:
                self._take(step)
            except (Fault, Declined) as error:
                self.play_fault = _at_step(self.taken, step, error)
                return

    def _take(self, step: Step) -> None:
        with guarded():
            scene = self.scene.fork() if self.scene else self._open(self.seating)
            take(scene, step)
        self.scene = scene
        self._ends.append(len(scene.decisions))

    def _open(self, seating: Seating) -> Scene:
        if self.game is None:
            raise OutOfPlace("The rules have not loaded.")
        seats = seating.seats or self.game.usual_seats
        if seating.dealer >= seats:
            raise OutOfPlace(f"There is no seat {seating.dealer} to deal.")
        return Scene(self.game, **seating._asdict(), dealt=False)

    def _dealt(self) -> Scene:
        if self.scene is None:
            raise Declined("No cards have been dealt.")
        return self.scene


def _at_step(index: int, step: Step, error: Exception) -> str:
    what = "was refused" if isinstance(error, Declined) else "failed"
    return f"Step {index + 1} ({describe(step)}) {what}.\n{error}"
