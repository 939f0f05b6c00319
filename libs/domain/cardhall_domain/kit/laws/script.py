"""A scene as a value, which can be played again, cut down, and written out as Python."""

import json
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from cardhall_domain.deal import dealt_out
from cardhall_domain.kit.laws.breach import BrokenLaw, Law, blaming
from cardhall_domain.kit.scene import Scene
from cardhall_domain.kit.stacking import StackingError, stacked_order
from cardhall_domain.rules import NO_CARRY, AnyGame, Cards, Carry, Move, Setup
from cardhall_domain.table import Phase, Table, decide
from cardhall_domain.table.commands import Tick
from cardhall_domain.table.legality import objection_to
from cardhall_domain.table.play import next_setup
from cardhall_domain.table.views import offer_to

_LINE_WIDTH = 80


class Unplayable(Exception):
    """The script asks for a move or a deal that the table would rightly refuse."""


class Deal(NamedTuple):
    """With no cards, the shuffle that the seed gives."""

    hands: tuple[Cards, ...] = ()
    stock: Cards = ()

    @classmethod
    def at(cls, table: Table) -> "Deal":
        """The deal of the round that lies on a table."""
        if table.round is None:
            return cls()
        made = table.round.deal
        hands, stock = dealt_out(made.order, made.playing, made.hand_size, table.terms.seats)
        return cls(hands if made.hand_size else (), stock)

    def source(self) -> str:
        return _call("scene.deal", _deal_arguments(self))


class Play(NamedTuple):
    seat: int
    move: Move
    text: str
    waits: bool = True
    """Whether a pause that follows is waited out, or left open for an optional move."""

    def source(self) -> str:
        return f"scene.play({self.seat}, {json.dumps(self.text)})"


class Script(NamedTuple):
    game: AnyGame
    seats: int
    options: Mapping[str, str]
    seed: int
    dealer: int = 0
    stacks: tuple[int, ...] = ()
    carry: Carry = NO_CARRY
    steps: tuple[Deal | Play, ...] = ()

    def open(self) -> Scene:
        with blaming(Law.RUNS, "Opening the table"):
            return Scene(
                self.game,
                seats=self.seats,
                options=self.options,
                dealer=self.dealer,
                stacks=self.stacks,
                carry=self.carry,
                seed=self.seed,
                dealt=False,
            )

    def run(self) -> Scene:
        scene = self.open()
        for step in self.steps:
            take(scene, step)
        return scene

    def opening_source(self, deal: Deal) -> str:
        """Python that opens the table and makes its first deal."""
        defaults = {option.name: option.default for option in self.game.options}
        settings = {
            "seats": self.seats,
            "options": {name: v for name, v in self.options.items() if v != defaults[name]},
            "dealer": self.dealer,
            "stacks": self.stacks,
            "seed": self.seed,
        }
        arguments = [f"{name}={json.dumps(value)}" for name, value in settings.items() if value]
        if self.carry:
            arguments.append(f"carry={dict(self.carry)!r}")
        return _call("scene = Scene", ["game", *arguments, *_deal_arguments(deal)])

    def source(self) -> str:
        """Python that plays the script and then checks the laws."""
        opening, *steps = self.steps or (Deal(),)
        lines = [self.opening_source(opening if isinstance(opening, Deal) else Deal())]
        lines += [step.source() for step in steps]
        for index in _pausing_steps(self):
            lines[index] += "\nscene.wait_out_pauses()"
        return "\n".join([*lines, "check_scene(scene)"])


def take(scene: Scene, step: Deal | Play) -> None:
    """Take one step, and wait out any pause that follows."""
    if isinstance(step, Deal):
        with blaming(Law.RUNS, "Looking at the next deal"):
            can_deal = _can_deal(scene, step)
        if not can_deal:
            raise Unplayable
        with blaming(Law.RUNS, "The deal"):
            scene.deal(step.hands, step.stock)
            scene.wait_out_pauses()
        return
    with blaming(Law.RUNS, "Looking for optional moves"):
        asked = filter(None, (scene.table.turn_of(step.seat), offer_to(scene.table, step.seat)))
    fitting = (turn for turn in asked if any(choice.allows(step.move) for choice in turn.choices))
    with blaming(Law.CHOICES, f"Judging {step.text!r} by seat {step.seat}"):
        is_legal = any(not objection_to(scene.table, turn, step.move) for turn in fitting)
    if not is_legal:
        raise Unplayable
    with blaming(Law.CHOICES, f"The offered move {step.text!r} by seat {step.seat}"):
        scene.play(step.seat, step.move)
    if step.waits:
        wait_out_pauses(scene)


def wait_out_pauses(scene: Scene) -> None:
    with blaming(Law.RUNS, "The end of a pause"):
        scene.wait_out_pauses()


def coming_setup(scene: Scene) -> Setup | None:
    """What the next round starts from, if a deal is due."""
    if scene.table.phase not in (Phase.DEALING, Phase.SCORING):
        return None
    cleared = decide(scene.table, Tick(scene.table.phase_until)).table
    return next_setup(cleared) if cleared.phase is Phase.DEALING else None


def _can_deal(scene: Scene, deal: Deal) -> bool:
    setup = coming_setup(scene)
    if setup and any(deal):
        try:
            stacked_order(scene.game, setup, deal.hands, deal.stock)
        except StackingError:
            return False
    return setup is not None


def _pausing_steps(script: Script) -> set[int]:
    """The steps that a pause follows, as far as the script plays."""
    pausing = set()
    with suppress(BrokenLaw, Unplayable):
        scene = script.open()
        for index, step in enumerate(script.steps):
            known = len(scene.decisions)
            try:
                take(scene, step)
            finally:
                rounds = (decision.table.round for decision in scene.decisions[known:])
                waits = isinstance(step, Deal) or step.waits
                if waits and any(round and round.paused_until for round in rounds):
                    pausing.add(index)
    return pausing


def _deal_arguments(deal: Deal) -> list[str]:
    arguments = []
    if deal.hands:
        hands = [json.dumps(" ".join(map(str, hand))) for hand in deal.hands]
        arguments.append(_call("hands=", hands, "[]"))
    if deal.stock:
        codes = " ".join(map(str, deal.stock))
        rows = textwrap.wrap(codes, _LINE_WIDTH, drop_whitespace=False, break_on_hyphens=False)
        arguments.append("stock=" + "\n".join(map(json.dumps, rows)))
    return arguments


def _call(start: str, arguments: list[str], brackets: str = "()") -> str:
    inside = ", ".join(arguments)
    if len(start + inside) > _LINE_WIDTH or "\n" in inside:
        inside = "\n" + textwrap.indent("".join(f"{each},\n" for each in arguments), "    ")
    return f"{start}{brackets[0]}{inside}{brackets[1]}"
