"""A table played on a virtual clock, with the records that a table server would write."""

import random

from cardhall_domain.cards import SeededRandom
from cardhall_domain.games import installed_games
from cardhall_domain.rules import Move
from cardhall_domain.table import Phase, Terms, Timing, decide, due_at, open_table
from cardhall_domain.table import commands as c
from cardhall_domain.table.views import offers_at
from cardhall_wire import Keyring, is_checkpoint, write_record

START = 1_800_000_000_000
SEAL_KEYS = {"test": bytes(range(32))}


class Journal:
    """`records[n]` led to `snapshots[n]`. Players are p0, p1, ... unless `entrants` names them."""

    def __init__(
        self, game="oh_hell", seats=0, options=None, *, seed=0, entrants=None, at=START, **terms
    ):
        self.random = random.Random(seed)
        self.keyring = Keyring(SEAL_KEYS, self.random.randbytes)
        self.signer = self.keyring.signer
        self.chance = SeededRandom(seed)
        self.now, self.records, self.snapshots, self.events = at, [], [], []
        self._checkpoint = 0
        game = installed_games().find(game) if isinstance(game, str) else game
        seats = seats or game.usual_seats
        terms = {"table_id": f"table-{seed}", "timing": Timing(), **terms}
        terms = Terms(game=game, seats=seats, options=options or {}, **terms)
        if entrants is None:
            holds = [f"hold-{terms.table_id}-{n}" if terms.stake else "" for n in range(seats)]
            entrants = [c.Entrant(f"p{n}", hold=hold) for n, hold in enumerate(holds)]
        commitment = self.keyring.commit(terms.table_id, 1)
        self._write(open_table(c.Open(at, terms, commitment, tuple(entrants))))

    @property
    def snapshot(self):
        return self.snapshots[-1]

    @property
    def table(self):
        return self.snapshot.table

    def run(self, command):
        decision = decide(self.table, command)
        if decision.events:
            self._write(decision)
        return decision

    def tick(self, stacked=None):
        """Let time pass until the table next does something by itself."""
        table, pack = self.table, None
        self.now = max(self.now, due_at(table))
        if table.phase is Phase.DEALING:
            table_id, round = table.terms.table_id, table.round_number + 1
            secret = self.keyring.secret_of(table.commitment, table_id, round)
            pack = c.Pack(secret, self.keyring.commit(table_id, round + 1), stacked)
        return self.run(c.Tick(self.now, self.random.getrandbits(32), pack))

    def add_entropy(self):
        for seat in self.table.seats:
            if seat.player and not seat.entropy:
                secret_hash, entropy = self.table.commitment.secret_hash, self.random.randbytes(32)
                self.run(c.AddEntropy(self.now, seat.player, secret_hash, entropy))

    def step(self, mischief=0.0):
        """A random legal move, or time passing. `mischief` is the chance of a drop or the like."""
        turns = [turn for turn in self.table.turns if not self.table.seats[turn.seat].bot]
        if self.random.random() < mischief:
            return self._mischief()
        offers = [each for each in offers_at(self.table) if not self.table.seats[each.seat].bot]
        if offers and self.random.random() < 0.5:
            offer = self.random.choice(offers)
            move = self.random.choice(offer.choices).at_random(self.chance)
            player = self.table.seats[offer.seat].player
            return self.run(c.Act(self.now, player, 0, move, offer.number))
        if not turns:
            self.add_entropy()
            return self.tick() if self.table.phase is not Phase.ENDED else None
        turn = self.random.choice(turns)
        self.now += self.random.randrange(1, 500)
        move = self.random.choice(turn.choices).at_random(self.chance)
        decision = self.run(c.Act(self.now, self.table.seats[turn.seat].player, turn.number, move))
        return self.tick() if decision.refusal and not decision.events else decision

    def play(self, until=lambda table: False, mischief=0.0):
        while self.table.phase is not Phase.ENDED and not until(self.table):
            self.step(mischief)
        return self

    def _mischief(self):
        seat = self.random.choice(self.table.seats)
        if self.random.random() < 0.3:
            return self.tick()
        if seat.proxy_move and self.random.random() < 0.5:
            return self.run(
                c.Act(self.now, seat.player, seat.proxy_move.turn, seat.proxy_move.move)
            )
        if self.random.random() < 0.1:
            return self.run(c.Resume(self.now, 60_000))
        kind = self.random.choice([c.Disconnect, c.Connect, c.Connect, c.Leave, c.Return, c.Return])
        return self.run(kind(self.now, seat.player))

    def _write(self, decision):
        snapshot = self.snapshots[-1] if self.snapshots else None
        data, snapshot = write_record(
            snapshot, decision, self._checkpoint, self.random.randbytes, self.signer
        )
        self.records.append(data)
        self.snapshots.append(snapshot)
        self.events.append(decision.events)
        if is_checkpoint(decision):
            self._checkpoint = snapshot.head.number  # as if the table had a stream to itself


class UnloggedJournal(Journal):
    """A quicker one, which writes no records."""

    table = None

    def _write(self, decision):
        self.table = decision.table


def check_down(journal, folder=None, until=lambda table: False):
    """Hold'em in which everyone sees each showdown, but for one who folds every hand."""
    while journal.table.phase is not Phase.ENDED and not until(journal.table):
        if not journal.table.turns:
            journal.step()
            continue
        turn = journal.table.turns[0]
        player, verbs = journal.table.seats[turn.seat].player, [each.verb for each in turn.choices]
        verb = "fold" if player == folder else "check" if "check" in verbs else "call"
        if journal.run(c.Act(journal.now, player, turn.number, Move(verb))).refusal:
            journal.tick()
    return journal
