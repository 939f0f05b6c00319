"""The CARDHALL_* variables of the scoring service."""

from pydantic import Field

from cardhall_runtime.settings import DatabaseSettings, NatsSettings

SAFE_TRIM_MARGIN_S = 2 * 60 * 60
"""A table's id can be opened for an hour, and only its records stop it being opened twice."""
LEAST_ARCHIVE_KEEP_DAYS = 7
"""So that a dispute can be looked into, and a slip of the keyboard deletes nothing recent."""


class ScoringSettings(NatsSettings, DatabaseSettings):
    trim_margin_s: float = Field(default=48 * 60 * 60, ge=0, le=10 * 366 * 24 * 60 * 60)
    """How long archived records stay in the log. Longer than the time between SQL backups."""
    trim_interval_s: float = Field(default=5, ge=0.01, le=3_600)
    """The time between trims of a stream, each of at most 100,000 records."""
    archive_keep_days: int | None = Field(default=None, ge=LEAST_ARCHIVE_KEEP_DAYS, le=36_600)
    """How long after a table's end its records are deleted. Unset, they are kept for good."""
    feed_keep_s: float = Field(default=7 * 24 * 60 * 60, ge=1, le=366 * 24 * 60 * 60)
    """How long the feed keeps an event. A consumer that is further behind is told so."""
