"""All that the page draws, as JSON."""

import re
from typing import Any

from google.protobuf.json_format import MessageToDict
from rich.pretty import pretty_repr

from cardhall_cli.dev.faults import Declined, Fault, guarded
from cardhall_cli.dev.steps import describe, is_deal_due, is_paused
from cardhall_cli.dev.workshop import Workshop
from cardhall_domain.kit import Scene
from cardhall_domain.rules import AnyGame
from cardhall_wire import Head, encode_views
from cardhall_wire.records.snapshot import advanced

_STATE_WIDTH = 250
"""Before each card is cut down to its code."""


def picture(workshop: Workshop) -> dict[str, Any]:
    faults = [workshop.load_fault, workshop.play_fault]
    game = table = None
    try:
        with guarded():
            game = workshop.game and _game(workshop.game)
            table = workshop.scene and _table(workshop.scene)
    except (Fault, Declined) as error:
        faults.append(f"The table cannot be shown.\n{error}")
    return {
        "loads": workshop.loads,
        "faults": list(filter(None, faults)),
        "seating": workshop.seating._asdict(),
        "steps": list(map(describe, workshop.steps)),
        "taken": workshop.taken,
        "game": game,
        "table": table,
    }


def _game(game: AnyGame) -> dict[str, Any]:
    return {
        "name": game.name,
        "title": game.title,
        "seats": list(game.seats),
        "usualSeats": game.usual_seats,
        "faces": [face._asdict() for face in game.card_faces],
        "options": [
            {"name": option.name, "help": option.help, "usual": option.default}
            for option in game.options
        ],
    }


def _table(scene: Scene) -> dict[str, Any]:
    """The views are those that a hall would send, less their deadlines."""
    snapshot = None
    for number, decision in enumerate(scene.decisions, 1):
        snapshot = advanced(snapshot, decision.table, Head(number, b""))
    assert snapshot
    encoded, round = encode_views(snapshot), scene.table.round
    views = [encoded.of(seat) for seat in (*range(len(scene.table.seats)), None)]
    for view in views:
        for seat in view.table.seats:
            seat.ClearField("deadline")
    *seats, spectator = map(MessageToDict, views)
    return {
        "seats": seats,
        "spectator": spectator,
        "isPaused": is_paused(scene),
        "isDealDue": is_deal_due(scene),
        "state": _written(round.state) if round else "",
    }


def _written(state: object) -> str:
    text = pretty_repr(state, max_width=_STATE_WIDTH, indent_size=2)
    return re.sub(r"Card\.parse\('(.+?)'\)", r"\1", text)
