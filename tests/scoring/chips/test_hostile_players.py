"""Seeded matches for stakes, whose players quit, stall, drop, rejoin and play again at random."""

from collections import Counter
from itertools import count

import pytest

from cardhall_domain.games import installed_games
from cardhall_domain.table import Ending, Leaving, Phase, Timing, due_at
from cardhall_domain.table import commands as c
from cardhall_domain.table import events as e
from cardhall_domain.table.presence import is_willing
from cardhall_domain.table.seating import stake_due
from cardhall_scoring.chips.entries import Kind
from cardhall_scoring.fold.effects import effect_of
from cardhall_wire import replay
from tests.support.blinds import posted
from tests.support.journal import Journal

GAMES = [game for game in installed_games() if game.seats[-1] > 1]
HOLDEM = installed_games().find("holdem")
STAKE = 200
PEOPLE = [f"p{n}" for n in range(8)]
# A round's limit is within a staller's reach.
TIMING = Timing(turn_ms=10_000, return_window_ms=25_000, round_limit_ms=120_000)


class Hostile(Journal):
    def __init__(self, game, seed, players, quitting):
        self._holds, self._quitting = count(), quitting
        entrants = [c.Entrant(player, hold=self._hold()) for player in players]
        terms = {"stake": STAKE, "timing": TIMING, "entrants": entrants}
        super().__init__(game, game.seats[-1] if game.cash else len(players), seed=seed, **terms)

    def _hold(self):
        return f"hold {next(self._holds)}"

    def misbehave(self, steps):
        for _ in range(steps):
            if self.table.phase is Phase.ENDED:
                return self
            habits = {self.step: 30, self._stall: 8, self.tick: 3, self._come_or_go: 8}
            self.random.choices([*habits], [*habits.values()])[0]()
        for player in self.random.sample(PEOPLE, len(PEOPLE)):
            self.now += 1
            self.run(c.Leave(self.now, player, Leaving.FORFEIT))
        return self.play()

    def _stall(self):
        """Move at the last instant, with the last choice: in Crazy Eights, that is a draw."""
        if turn := next(iter(self.table.turns), None):
            self.now = max(self.now, due_at(self.table) - 1)
            player = self.table.seats[turn.seat].player
            self.run(c.Act(self.now, player, turn.number, turn.choices[-1].first()))

    def _come_or_go(self):
        now, player = self.now, self.random.choice(PEOPLE)
        due = self.random.choice([STAKE, stake_due(self.table, player, now)])
        seat = self.random.randrange(self.table.terms.seats)
        weighted = {
            c.Leave(now, player, Leaving.FORFEIT): self._quitting,
            c.Leave(now, player): 2,
            c.Disconnect(now, player): 2,
            c.SitOut(now, player): 2,
            c.Connect(now, player): 3,
            c.Return(now, player): 12,
            c.Sit(now, c.Entrant(player, seat, self._hold(), amount=due)): 12,
            c.TopUp(now, player, self._hold(), self.random.choice([5, 100, STAKE])): 4,
        }
        self.run(self.random.choices([*weighted], [*weighted.values()])[0])


def with_rematches(game, seed):
    """Three tables running, each for those who stayed at the last and whoever fills it."""
    players = PEOPLE[: max(2, game.seats[seed % len(game.seats)])]
    for number in range(3):
        journal = Hostile(game, 10 * seed + number, players, quitting=number).misbehave(150)
        yield journal
        stayed = [each.player for each in journal.table.standings if not each.left]
        players = list(dict.fromkeys([*stayed, *reversed(PEOPLE)]))[: len(players)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
def test_chips_add_up_and_neither_leaving_nor_stalling_undoes_a_loss(game, seed):
    for journal in with_rematches(game, seed):
        steps = replay(journal.records, installed_games())
        effects = [effect for effect in map(effect_of, steps) if effect]
        stakes = [stake for effect in effects for stake in effect.stakes]
        payments = [payment for effect in effects for payment in effect.payments]
        assert sorted(x.hold_id for x in stakes) == sorted(x.hold_id for x in payments)
        assert sum(x.amount for x in stakes) == sum(x.amount for x in payments)

        table, paid = journal.table, {x.hold_id: x.amount for x in payments}
        assert table.ending is not Ending.ROUND_TOO_LONG
        assert Kind.REFUND not in {payment.kind for payment in payments}
        if game.cash:
            assert not (table.last_result and table.last_result.void)
        elif not all(each.left for each in table.standings):
            assert not any(paid[table.seats[x.seat].hold] for x in table.standings if x.left)


def test_these_players_do_stall_until_the_limit_and_win_by_forfeit():
    eights = installed_games().find("crazy_eights")
    journals = [journal for seed in range(2) for journal in with_rematches(eights, seed)]
    happened = {type(event) for each in journals for events in each.events for event in events}
    assert {e.OvertimeBegan, e.TimedOut, e.Left} <= happened
    assert Ending.FORFEIT in {journal.table.ending for journal in journals}


@pytest.mark.parametrize("seed", range(12))
def test_over_any_seat_changes_the_big_blind_moves_on_by_one_and_nobody_dodges_it(seed):
    journal = Hostile(HOLDEM, seed, PEOPLE[: 2 + seed % 5], quitting=3).misbehave(700)
    deals = [
        snapshot.table
        for snapshot, events in zip(journal.snapshots, journal.events, strict=True)
        if isinstance(events[0], e.Dealt) and snapshot.table.round
    ]
    free_rounds, waited, last_big, last_payer = Counter(), Counter(), None, None
    for table in deals:
        _, big, entering = posted(table)
        setup, payer = table.round.setup, table.seats[big].player
        if last_big is not None:
            assert big == min(setup.playing, key=lambda seat: (seat - last_big - 1) % setup.seats)
            assert set(setup.newcomers) <= {big, *entering}
        assert payer != last_payer or big in setup.newcomers
        for seat in setup.playing:
            player = table.seats[seat].player
            free_rounds[player] = 0 if seat in (big, *entering) else free_rounds[player] + 1
            assert free_rounds[player] < setup.seats
        for number, seat in enumerate(table.seats):
            waits = is_willing(table.terms, seat) and number not in setup.playing
            waited[seat.hold] = waited[seat.hold] + 1 if waits else 0
            assert waited[seat.hold] <= 3
        last_big, last_payer = big, payer
    assert deals
