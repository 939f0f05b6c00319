"""Telling a database that is down or busy from a statement that is wrong."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from cardhall_runtime.refusals import unavailable
from cardhall_runtime.telemetry import troubles

_log = logging.getLogger(__name__)

_PASSING_SQLSTATES = (
    "08",  # The connection failed.
    "25006",  # The server is a standby, as after a failover.
    "25P03",  # The transaction sat idle for too long.
    "40",  # The transaction lost a deadlock or a serialization conflict.
    "53",  # The server is out of disk, memory or connections.
    "55P03",  # A lock did not come in time.
    "57",  # The server is starting or stopping, or the statement ran out of time.
    "58",  # The server's own I/O failed.
)
_PASSING_SQLITE_CODES = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PROTOCOL,
)
# A database with one of these still answers reads, so its service looks ready.
_STORAGE_SQLSTATES = ("25006", "53100", "58", "XX001", "XX002")
_STORAGE_SQLITE_CODES = (
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
)


@contextmanager
def reporting_outages() -> Iterator[None]:
    """Raise DATABASE_UNAVAILABLE for a failure that may pass, and let any other through.

    If it was the commit that failed, the transaction may or may not have been stored.
    """
    try:
        yield
    except Exception as error:
        if _is_among(driver_error(error), _STORAGE_SQLITE_CODES, _STORAGE_SQLSTATES):
            sentence = f"Its database cannot store anything: {driver_error(error)}."
            troubles.report(troubles.Kind.DATABASE_FAILING, sentence)
        if not _may_pass(error):
            raise
        _log.warning("The database is unavailable", extra={"cause": repr(driver_error(error))})
        raise unavailable(
            "DATABASE_UNAVAILABLE",
            "The hall's database is unavailable. Try again shortly.",
        ) from error


def driver_error(error: Exception) -> BaseException:
    """What the driver raised, without the statement that SQLAlchemy adds."""
    return error.orig if isinstance(error, DBAPIError) and error.orig else error


def _may_pass(error: Exception) -> bool:
    # asyncpg lets refused connections and timeouts out as plain OSErrors.
    if isinstance(error, OSError | PoolTimeoutError):
        return True
    if isinstance(error, DBAPIError) and error.connection_invalidated:
        return True
    return _is_among(driver_error(error), _PASSING_SQLITE_CODES, _PASSING_SQLSTATES)


def _is_among(
    cause: BaseException, sqlite_codes: tuple[int, ...], sqlstates: tuple[str, ...]
) -> bool:
    primary_sqlite_code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
    sqlstate = getattr(cause, "sqlstate", None) or ""
    return primary_sqlite_code in sqlite_codes or sqlstate.startswith(sqlstates)
