"""The law of types: a game's attributes and results are what `Game` declares."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cardhall_domain.kit.laws.breach import BrokenLaw, Law, Tally
from cardhall_domain.kit.scene import Scene
from cardhall_domain.rules import Game
from cardhall_domain.rules.misfits import misfit_among_attributes, misfit_in_result
from cardhall_domain.table import evolve
from cardhall_domain.table.events import Opened
from cardhall_domain.table.views import layout_of

_METHODS = [name for name, member in vars(Game).items() if callable(member) and name[0] != "_"]


def check_types(scene: Scene, tally: Tally) -> None:
    if sentence := misfit_among_attributes(scene.game):
        raise BrokenLaw(Law.TYPES, sentence)
    game, table = copy.copy(scene.game), None
    for name in _METHODS:
        vars(game)[name] = partial(_call_and_check, name, getattr(scene.game, name))
    for event in scene.events:
        if isinstance(event, Opened):
            table = evolve(None, replace(event, terms=event.terms._replace(game=game)))
        else:
            table = evolve(table, event)
        layout_of(table)


def check_returned(method: str, value: object) -> None:
    if sentence := misfit_in_result(method, value):
        raise BrokenLaw(Law.TYPES, sentence)


def _call_and_check(name: str, method: Callable[..., object], *arguments: object) -> object:
    value = method(*arguments)
    check_returned(name, value)
    return value
