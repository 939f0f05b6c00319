"""What the engine's scenes share. Seat 0 deals, so seat 1 acts first in `InTurn`."""

from functools import reduce

from cardhall_domain.games.holdem import Holdem
from cardhall_domain.kit import Scene
from cardhall_domain.table import Leaving, Phase, Terms, Timing, evolve, open_table
from cardhall_domain.table.commands import Entrant, Leave, Open, Sit
from tests.support.games import InTurn
from tests.support.shown import show

TIMING = Timing()
TURN_MS = TIMING.turn_ms
WINDOW_MS = TIMING.return_window_ms
HOLDEM = Holdem()


def in_turn(seats=2, rounds=100, **setting):
    return Scene(InTurn(), seats=seats, options={"rounds": rounds}, **setting)


def opened(game, seats, *players, stake=0, options=(), **terms):
    """An ordinary table with only these players seated, and nothing dealt."""
    scene = Scene(game, dealt=False)
    entrants = tuple(entrant(player, stake) for player in players)
    terms = Terms("scene", game, seats, dict(options), stake=stake, **terms)
    scene.decisions = [open_table(Open(scene.now, terms, scene.table.commitment, entrants))]
    return scene


def entrant(player, stake):
    return Entrant(player, hold=f"hold of {player}" if stake else "")


def sit(scene, player, **changes):
    return scene.run(Sit(scene.now, entrant(player, scene.table.terms.stake)._replace(**changes)))


def ask(scene, command, player, *arguments):
    """Send a player's command now."""
    return scene.run(command(scene.now, player, *arguments))


def forfeit(scene, player):
    return ask(scene, Leave, player, Leaving.FORFEIT)


def answer(scene, seat):
    """The command that makes a seat's first legal move."""
    return scene.act(seat, scene.table.turn_of(seat).choices[0].first())


def finish_round(scene):
    """Seats whose players are present move at once, and the server moves for the others."""
    while scene.table.phase is Phase.PLAYING:
        seats = scene.table.seats
        present = [n for n in scene.to_act if not seats[n].bot and not seats[n].absent_at]
        if present:
            assert scene.run(answer(scene, present[0])).refusal is None
        else:
            scene.tick()


def kinds(decision):
    return [type(event).__name__ for event in decision.events]


def logged(scene, kind):
    return [event for event in scene.events if isinstance(event, kind)]


def reason(decision):
    return decision.refusal and decision.refusal.reason


def fold(events):
    return reduce(evolve, events, None)


def cards_shown(table, seat=None):
    """Every card in a spectator's view, or in a seat's."""
    shown = show(table)
    parts = [shown.public] if seat is None else [shown.public, shown.private[seat]]
    in_zones = {card for part in parts for zone in part.zones for card in zone.cards if card}
    return in_zones | {c for part in parts for _, seen in part.happenings for c in seen.what.cards}
