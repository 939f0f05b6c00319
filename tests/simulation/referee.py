"""Holds everything that is stored or told to the promises, at the moment that it happens."""

from collections import defaultdict

from grpc import StatusCode

from cardhall.v1 import table_admin_pb2 as admin
from cardhall.v1 import table_pb2 as pb
from cardhall.v1.view_pb2 import TableView
from cardhall_domain.rules import Mover
from cardhall_domain.table import Ending, Leaving, Phase, viewing_seat
from cardhall_domain.table import events as e
from cardhall_log import parse_table_id
from cardhall_wire import BadRecord, Keyring, Replayer, encode_views, replay
from cardhall_wire.values import move_from_proto
from tests.simulation.world import GAMES, SEAL_KEYS

EATEN_MS = 1_250
"""The hall makes up for a delay of its own of over a second, which it takes a pulse to notice."""
FRESH_TURNS_OWED = 3
"""After this many from one server, that server may let the clock run."""


class History:
    """One table, by the referee's own replay of the log."""

    def __init__(self, table_id):
        self.partition = parse_table_id(table_id).partition
        self.replayer = Replayer(GAMES, Keyring(SEAL_KEYS))
        self.snapshots = []
        self.views = {}
        self.newest_told = 0
        self.moved_at = 0.0
        self.writer = None
        self.resumes = 0
        self.answered_turns = set()
        self.missed_turns = set()
        self.own_moves = {}
        self.arrivals = defaultdict(list)
        self.holds = {}
        self.chips_taken_away = 0

    @property
    def has_ended(self):
        return bool(self.snapshots) and self.snapshots[-1].table.phase is Phase.ENDED


class Referee:
    def __init__(self, world, store):
        self._world, self._store, self._require = world, store, world.require
        self.histories = {}

    def expect(self, table_id):
        self.histories[table_id] = History(table_id)

    def serving(self, server, table_id):
        owner = self._store.owner(self.histories[table_id].partition)
        is_owner = owner == server.name or server.is_dead
        self._require(is_owner, f"{server.name} served a partition that belongs to {owner}")

    def stored(self, table_id, data, server, sent_at):
        history, counts = self.histories[table_id], self._world.counts
        try:
            steps = history.replayer.feed(data)
        except BadRecord as error:
            self._require(False, f"the log forked, or does not replay: {error}")
            return
        if not self._require(steps, "the log forked: two records have one number"):
            return
        (step,) = steps
        if history.writer is not server:
            if history.writer:
                counts["table adopted"] += 1
                is_taken_up = isinstance(step.events[0], e.Resumed | e.RoundVoided | e.Ended)
                self._require(is_taken_up, "a new owner played on without a fresh turn")
            history.writer, history.resumes = server, 0
        history.snapshots.append(step.snapshot)
        history.moved_at = self._world.loop.time()
        counts["record"] += 1
        for event in step.events:
            counts[f"event {type(event).__name__}"] += 1
            self._judge(history, step, event, sent_at)

    def received(self, server, caller, request):
        """Returns the oldest version that the answer may show."""
        history = self.histories[request.table_id]
        if isinstance(request, pb.ActRequest):
            history.arrivals[server, caller.player_id, request.turn].append(server.now_ms())
        return history.newest_told

    def shown(self, server, table_id, player, seen):
        self._told(server, table_id, player, seen, self.histories[table_id].newest_told)

    def _told(self, server, table_id, player, seen, oldest):
        history = self.histories[table_id]
        self.serving(server, table_id)
        self._world.counts["view checked"] += 1
        version = TableView.FromString(seen.table).version
        if not self._require(
            version <= len(history.snapshots), "a view was told before it was logged"
        ):
            return
        self._require(version >= oldest, "a stale view was told")
        history.newest_told, snapshot = (
            max(version, history.newest_told),
            history.snapshots[version - 1],
        )
        if version not in history.views:
            history.views[version] = encode_views(snapshot)
        views, seat = history.views[version], viewing_seat(snapshot.table, player)
        expected = views.table, b"" if seat is None else views.seats[seat]
        self._require(seen == expected, "a view was told that is not the logged one")

    def answered(self, server, caller, request, seen, oldest):
        history = self.histories[request.table_id]
        self._told(server, request.table_id, caller.player_id, seen, oldest)
        if isinstance(request, pb.ActRequest):
            self._world.counts["move acknowledged"] += 1
            logged = history.own_moves.get((caller.player_id, request.turn))
            sent = move_from_proto(request.move).normalised()
            self._require(logged == sent, "an acknowledged move is not in the log")
        elif isinstance(request, admin.SeatPlayerRequest) and request.entrant.hold_id:
            self._require(request.entrant.hold_id in history.holds, "a seat is not in the log")

    def refused(self, server, request, error, oldest):
        self._world.counts[f"refusal {error.reason}"] += 1
        if error.code is StatusCode.FAILED_PRECONDITION:
            self.serving(server, request.table_id)
        if error.reason == "UNKNOWN_TABLE":
            self._require(not oldest, "an opened table was said not to exist")

    def check_the_whole_log(self):
        for table_id, history in self.histories.items():
            steps = list(replay((entry.data for entry in self._store.read_table(table_id)), GAMES))
            is_same = [step.snapshot for step in steps] == history.snapshots
            self._require(is_same, "the log replays differently without a key")

    def _judge(self, history, step, event, sent_at):
        table, require = step.before, self._require
        match event:
            case e.Acted(seat=seat, turn=turn):
                require((seat, turn) not in history.answered_turns, "a turn was played twice")
                history.answered_turns.add((seat, turn))
                self._world.counts[f"move by {event.by.name.lower()}"] += 1
                if event.by is Mover.PLAYER:
                    history.own_moves[table.seats[seat].player, turn] = event.move
            case e.TimedOut():
                self._judge_timeout(history, table, event, sent_at)
            case e.Left(how=Leaving.WINDOW_PASSED):
                closed_at = table.seats[event.seat].return_by
                require(sent_at + 1 >= closed_at, "a return window was closed early")
                opened_at = closed_at - table.terms.timing.return_window_ms
                is_eaten = self._was_eaten(history, table, opened_at, closed_at)
                require(not is_eaten, "a seat was lost in a window that the hall ate")
            case e.Resumed():
                history.resumes += 1
            case e.Seated(hold=hold) if hold:
                require(hold not in history.holds, "a hold was seated twice")
                history.holds[hold] = event.stack
            case e.Vacated():
                history.chips_taken_away += event.stack
            case e.Ended():
                self._judge_ending(history, step.snapshot.table)

    def _judge_timeout(self, history, table, event, sent_at):
        require, key = self._require, (event.seat, event.turn)
        require(key not in history.missed_turns, "a turn was timed out twice")
        history.missed_turns.add(key)
        # The clock is read in whole milliseconds.
        require(sent_at + 1 >= event.deadline, "a turn was timed out before its deadline")
        began = event.deadline - table.terms.timing.turn_ms
        is_eaten = self._was_eaten(history, table, began, event.deadline)
        require(not is_eaten, "a player was timed out on a turn that the hall ate")
        arrivals = history.arrivals[history.writer, table.seats[event.seat].player, event.turn]
        came_in_time = any(began <= at < event.deadline for at in arrivals)
        require(not came_in_time, "a player was timed out whose move had come in time")

    def _was_eaten(self, history, table, began, ended):
        is_eaten = any(
            min(ended, until) - max(began, since) > EATEN_MS
            for table_id, since, until in history.writer.hindrances
            if table_id in (None, table.terms.table_id)
        )
        if is_eaten and history.resumes >= FRESH_TURNS_OWED:
            self._world.counts["eaten time excused by the limit on fresh turns"] += 1
            return False
        return is_eaten

    def _judge_ending(self, history, table):
        self._world.counts[f"ending {table.ending}"] += 1
        self._world.counts[f"game {table.terms.game.name}"] += 1
        may_fail = table.terms.game.name == "faulty"
        self._require(may_fail or table.ending is not Ending.RULES_FAILED, "sound rules failed")
        if table.terms.game.cash and table.terms.stake:
            paid = history.chips_taken_away + sum(seat.stack for seat in table.seats)
            self._require(paid == sum(history.holds.values()), "chips were made or lost")
