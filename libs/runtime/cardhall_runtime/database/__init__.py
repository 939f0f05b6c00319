"""SQL on SQLite or PostgreSQL, with the same behaviour on both."""

from cardhall_runtime.database.engines import open_engine, patient_engine, reading, writing
from cardhall_runtime.database.migrations import MigrationError, migrate
from cardhall_runtime.database.outages import reporting_outages
from cardhall_runtime.database.store import SqlStore

__all__ = [
    "MigrationError",
    "SqlStore",
    "migrate",
    "open_engine",
    "patient_engine",
    "reading",
    "reporting_outages",
    "writing",
]
