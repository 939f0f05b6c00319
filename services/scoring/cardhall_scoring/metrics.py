"""What a scoring replica counts, and what it reports of the streams that it folds."""

import asyncio
from collections.abc import Callable, Iterable, Sized
from contextlib import suppress

from prometheus_client import Counter, Gauge
from sqlalchemy import func, select, text

from cardhall_log import JetStreamLog, LogUnavailable
from cardhall_rpc.errors import HallError
from cardhall_runtime.dozing import doze
from cardhall_runtime.tasks import stop_if_cancelled
from cardhall_scoring.fold.table import Changes
from cardhall_scoring.schema import tables
from cardhall_scoring.store import Store

RECORDS = Counter("cardhall_scoring_records_total", "Records read from the log.")
ROUNDS = Counter("cardhall_scoring_rounds_total", "Rounds replayed and stored, void ones too.")
MOVES = Counter("cardhall_scoring_moves_total", "The moves and pauses in those rounds.")
ARCHIVED = Counter("cardhall_scoring_archived_bytes_total", "Packed records added to the archive.")
PRUNED = Counter("cardhall_scoring_pruned_tables_total", "Tables pruned from the archive.")
DATABASE_BYTES = Gauge("cardhall_scoring_database_bytes", "The size of its whole database on disk.")
FROZEN = Gauge("cardhall_scoring_frozen_settlements", "Tables that wait for an operator.")
TABLES = Gauge("cardhall_scoring_tables", "Live tables that it follows.", ["stream"])
LAG_RECORDS = Gauge("cardhall_scoring_lag_records", "Records not yet read.", ["stream"])
LAG = Gauge("cardhall_scoring_lag_seconds", "The longest wait of a record, lately.", ["stream"])
LOG_RECORDS = Gauge("cardhall_log_records", "Records stored in the log.", ["stream"])
LOG_BYTES = Gauge("cardhall_log_bytes", "Their size, on one replica.", ["stream"])
REPLACED = Gauge(
    "cardhall_log_replaced", "1 while a stream that lost records waits for an operator.", ["stream"]
)

_STREAM_INTERVAL_S = 1
_FROZEN_INTERVAL_S = 10
_SIZE_INTERVAL_S = 60
# Neither reads a row. Adding up the archive's own would take longer as it grew.
_SIZE = {
    "sqlite": text("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"),
    "postgresql": text("SELECT pg_database_size(current_database())"),
}
COUNT_FROZEN = select(func.count()).where(
    tables.c.frozen_reason.is_not(None), tables.c.resolved_at.is_(None)
)


def count_saved(saved: Iterable[Changes]) -> None:
    moves = [
        row["moves"] for changes in saved for effect in changes.effects for row in effect.rounds
    ]
    ROUNDS.inc(len(moves))
    MOVES.inc(sum(moves))


async def report_stream(
    log: JetStreamLog,
    stream: int,
    followed: Sized,
    progress: Callable[[], tuple[int, float]],
) -> None:
    """`progress` gives the first sequence not folded, and the lag since it was last called."""
    try:
        while True:
            stop_if_cancelled()
            size = None
            with suppress(LogUnavailable):
                size = await log.size(stream)
            unfolded, lag_s = progress()
            LAG.labels(stream).set(lag_s)
            TABLES.labels(stream).set(len(followed))
            if size is not None:
                LOG_RECORDS.labels(stream).set(size.records)
                LOG_BYTES.labels(stream).set(size.bytes)
                unread = size.last_sequence + 1 - unfolded
                LAG_RECORDS.labels(stream).set(min(max(0, unread), size.records))
            await asyncio.sleep(_STREAM_INTERVAL_S)
            await doze()
    finally:
        # The stream's next reader reports it, and a sum over replicas must not count it twice.
        for gauge in (TABLES, LAG_RECORDS, LAG, LOG_RECORDS, LOG_BYTES):
            gauge.remove(stream)


async def report_frozen(store: Store) -> None:
    while True:
        stop_if_cancelled()
        with suppress(HallError):
            async with store.reading() as connection:
                FROZEN.set(await connection.scalar(COUNT_FROZEN) or 0)
        await asyncio.sleep(_FROZEN_INTERVAL_S)


async def report_size(store: Store) -> None:
    while True:
        stop_if_cancelled()
        with suppress(HallError):
            async with store.reading() as connection:
                DATABASE_BYTES.set(await connection.scalar(_SIZE[connection.dialect.name]) or 0)
        await asyncio.sleep(_SIZE_INTERVAL_S)
