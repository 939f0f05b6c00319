from cardhall.v1.log_pb2 import Record
from cardhall_domain.rules import Outcome
from cardhall_domain.table import Ending, Leaving, Phase
from cardhall_domain.table import commands as c
from cardhall_domain.table.events import RoundScored
from cardhall_wire.records.reading import head_of
from tests.support.games import InTurn


class Partners(InTurn):
    """In Turn, for two sides. Partners both score what the two of them played."""

    name = "partners"
    seats = range(4, 5)
    usual_seats = 4
    teams = 2

    def outcome(self, state):
        if (own := super().outcome(state)) is None:
            return None
        return Outcome(tuple(sum(own.points[seat % 2 :: 2]) for seat in range(4)))


def after_round(number):
    return lambda table: table.last_result is not None and table.last_result.round >= number


def in_round(number, moves=1):
    def reached(table):
        playing = table.phase is Phase.PLAYING and table.round_number == number
        return playing and table.round.moves >= moves

    return reached


def forfeit(journal, player):
    journal.run(c.Leave(journal.now, player, Leaving.FORFEIT))
    return journal


def call_off(journal):
    journal.run(c.End(journal.now, Ending.OPERATOR))
    return journal


def points_played(journal):
    scored = (e for events in journal.events for e in events if isinstance(e, RoundScored))
    return [list(event.points) for event in scored]


def points_stored(answer):
    return [list(each.points) for each in answer.rounds if not each.void]


def forged(records, change):
    """The records after `change` has been at each of them, with their hash chain mended."""
    rewritten = []
    for data in records:
        record = Record.FromString(data)
        change(record)
        if rewritten:
            record.previous_hash = head_of(Record.FromString(rewritten[-1]), rewritten[-1]).hash
        rewritten.append(record.SerializeToString(deterministic=True))
    return rewritten


def inflate_round(number):
    def change(record):
        for event in record.events:
            if event.round_scored.round == number:
                event.round_scored.points[0] += 1

    return change


def alarms(caplog, words):
    found = (x for x in caplog.records if x.levelname == "ERROR" and words in x.getMessage())
    return [record.table_id for record in found]
