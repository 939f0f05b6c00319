"""Seeded storms of commands, sensible and not, at every installed game."""

from random import Random

import pytest

from cardhall_domain.cards import STANDARD, SeededRandom, Suit
from cardhall_domain.games import installed_games
from cardhall_domain.rules import Move
from cardhall_domain.table import Ending, Leaving, Phase, Timing, decide, due_at
from cardhall_domain.table import commands as c
from cardhall_domain.table import events as e
from cardhall_domain.table.views import offers_at
from tests.domain.table.helpers import fold, logged, opened
from tests.support.games import AllAtOnce, InTurn
from tests.support.shown import show

GAMES = [*installed_games(), InTurn(), AllAtOnce()]
SEEDS = range(12)
COMMANDS = 200
QUICK = Timing(turn_ms=4_000, return_window_ms=40_000, wait_limit_ms=100_000)


def random_table(game, chance):
    seats, stake = chance.choice(game.seats), chance.choice([0, 0, 100, 300])
    players = [f"p{n}" for n in range(chance.choice([seats, seats, chance.randrange(seats)]))]
    if not stake:
        players = [player if chance.random() < 0.8 else "" for player in players]
    return opened(game, seats, *players, stake=stake, timing=QUICK)


def random_command(scene, chance):
    table = scene.table
    due = due_at(table) or scene.now
    at = chance.choices([scene.now, scene.now + 40, scene.now - 9, due - 1, due], [8, 8, 1, 1, 1])[
        0
    ]
    player = chance.choice([*(seat.player for seat in table.seats), f"p{chance.randrange(9)}"])
    hold = f"hold {chance.randrange(40)}" if table.terms.stake or chance.random() < 0.1 else ""
    wild = Move(
        chance.choice([choice.verb for turn in table.turns for choice in turn.choices] or [""]),
        tuple(chance.choices(STANDARD.cards, k=chance.randrange(4))),
        tuple(chance.choices(range(-1, 99), k=chance.choice([0, 0, 1, 2]))),
        chance.choice([0, 0, -1, 3, 2**63]),
        chance.choice([None, None, Suit.HEARTS]),
        *chance.choice([(), (), (-1,), (1, "red"), (9, "9"), (None, "", (STANDARD.cards[:3],))]),
    )
    turn_number = table.seats[table.seat_of(player) or 0].turn + chance.choice([0, 0, 0, -1, 1])
    entropy = chance.randbytes(chance.choice([32, 32, 5]))
    weighted = [
        (30, c.Tick(max(at, due), chance.getrandbits(32), scene.pack())),
        (5, c.Tick(at)),
        (20, c.Act(at, player, turn_number, wild)),
        (12, c.Sit(at, c.Entrant(player, chance.choice([None, None, -1, 1, 9]), hold))),
        (8, c.AddEntropy(at, player, table.commitment.secret_hash, entropy)),
        (6, c.Connect(at, player)),
        (6, c.Disconnect(at, player)),
        (8, c.Return(at, player)),
        (4, c.Leave(at, player)),
        (2, c.SitOut(at, player)),
        (4, c.TopUp(at, player, hold, chance.choice([-1, 0, 5, 100, 2**63]))),
        (1, c.Leave(at, player, chance.choice([Leaving.FORFEIT, Leaving.REMOVED]))),
        (2, c.Resume(at + chance.randrange(50_000), 47_000)),
        (0.1, c.End(at, Ending.OPERATOR)),
    ]
    if table.turns:
        turn = chance.choice(table.turns)
        move = chance.choice(turn.choices).at_random(SeededRandom(chance.getrandbits(32)))
        weighted.append((100, c.Act(at, table.seats[turn.seat].player, turn.number, move)))
    for offer in offers_at(table):
        number = offer.number + chance.choice([0, 0, -1])
        move = chance.choice([wild, offer.choices[0].first()])
        weighted.append((30, c.Act(at, table.seats[offer.seat].player, 0, move, number)))
    weights, commands = zip(*weighted, strict=True)
    return chance.choices(commands, weights)[0]


def storm(game, seed):
    chance = Random(f"{game.name} {seed}")
    scene = random_table(game, chance)
    for _ in range(COMMANDS):
        before = scene.table
        decision = scene.run(random_command(scene, chance))
        assert decision.events or decision.table == before
        show(scene.table)
        if (due := due_at(scene.table)) is None:
            assert scene.table.phase is Phase.ENDED
            continue
        assert decide(scene.table, c.Tick(due, pack=scene.pack())).events, "stalled"
        if due > scene.table.at:
            assert not decide(scene.table, c.Tick(due - 1, pack=scene.pack())).events, "early"
    return scene


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
def test_no_commands_can_break_or_stall_a_table_lose_its_chips_or_spoil_its_replay(game, seed):
    scene = storm(game, seed)
    while scene.table.phase is not Phase.ENDED and any(seat.player for seat in scene.table.seats):
        scene.tick()
    assert fold(scene.events) == scene.table

    brought, taken = logged(scene, e.Seated), logged(scene, e.Vacated)
    held = sum(scene.stacks) + sum(each.stack for each in taken)
    added = logged(scene, e.ToppedUp)
    assert held == sum(each.stack for each in brought) + sum(each.amount for each in added)
    answered = [each.hold for each in [*brought, *added, *logged(scene, e.TurnedAway)] if each.hold]
    assert len(answered) == len(set(answered))
    moves = [(each.seat, each.turn, each.offer) for each in logged(scene, e.Acted)]
    assert len(moves) == len(set(moves))
