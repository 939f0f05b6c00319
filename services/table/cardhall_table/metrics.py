"""What a table server counts. No count can change how a table plays."""

from collections.abc import Iterable

from prometheus_client import Counter, Gauge

from cardhall_domain.rules import Mover
from cardhall_domain.table import Table
from cardhall_domain.table.events import Acted, TimedOut
from cardhall_runtime.telemetry.metrics import delay_histogram

TABLES = Gauge("cardhall_table_tables", "Live tables on this server.")
SEATS = Gauge("cardhall_table_seats", "Seats at those tables, taken or free.")
ACTIONS = Counter("cardhall_table_actions_total", "Players' own moves, once in the log.")
PROXY_MOVES = Counter("cardhall_table_proxy_moves_total", "Moves that the server made for a seat.")
TIMEOUTS = Counter("cardhall_table_timeouts_total", "Turns whose deadline passed.")
ADOPTIONS = Counter("cardhall_table_adoptions_total", "Tables taken over with a partition.")
EVICTIONS = Counter("cardhall_table_evictions_total", "Tables that were ended to make room.")
RECORDS = Counter("cardhall_table_records_total", "Records added to open tables.")
REPEATS = Counter("cardhall_table_repeats_total", "Commands that succeeded, and changed nothing.")
STALLS = Counter("cardhall_table_stalls_total", "Times that a table paused to wait for the log.")
APPEND = delay_histogram(
    "cardhall_table_append_seconds", "From sending a record to its being stored."
)
ACT = delay_histogram(
    "cardhall_table_act_seconds", "From receiving a move to having its views ready."
)


def count_record(events: Iterable[object], since_command_ms: int) -> None:
    RECORDS.inc()
    for event in events:
        if type(event) is Acted:
            if event.by is Mover.PLAYER:
                ACTIONS.inc()
                ACT.observe(since_command_ms / 1000)
            else:
                PROXY_MOVES.inc()
        elif type(event) is TimedOut:
            TIMEOUTS.inc()


def count_table(table: Table, change: int) -> None:
    TABLES.inc(change)
    SEATS.inc(change * len(table.seats))
