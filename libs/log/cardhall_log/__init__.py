"""The tables' log in NATS JetStream, and the leases that share it out. Records are only bytes."""

from cardhall_log.connection import split_urls
from cardhall_log.contract import (
    MAX_RECORD_BYTES,
    TOMBSTONE,
    Entry,
    Listing,
    LogConflict,
    LogFull,
    LogRefused,
    LogReplaced,
    LogUnavailable,
    Mark,
    RosterStore,
    Size,
    TableLog,
)
from cardhall_log.ids import (
    PARTITIONS,
    BadTableId,
    TableId,
    least_table_id,
    new_table_id,
    parse_table_id,
    partition_of,
)
from cardhall_log.jetstream import JetStreamLog, connect
from cardhall_log.leases import Holder, Leases, RosterReader

__all__ = [
    "MAX_RECORD_BYTES",
    "PARTITIONS",
    "TOMBSTONE",
    "BadTableId",
    "Entry",
    "Holder",
    "JetStreamLog",
    "Leases",
    "Listing",
    "LogConflict",
    "LogFull",
    "LogRefused",
    "LogReplaced",
    "LogUnavailable",
    "Mark",
    "RosterReader",
    "RosterStore",
    "Size",
    "TableId",
    "TableLog",
    "connect",
    "least_table_id",
    "new_table_id",
    "parse_table_id",
    "partition_of",
    "split_urls",
]
