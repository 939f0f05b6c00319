"""Logging as one line of JSON per event, on standard error."""

import json
import logging
from datetime import UTC, datetime

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
# Below WARNING these report statements and frames, with the values in them.
_TALKATIVE_LIBRARIES = ("aiosqlite", "alembic", "asyncio", "grpc", "nats", "sqlalchemy")


def configure_logging(service: str, level: str) -> None:
    """Take over the process's logging. What a call passes in `extra` becomes fields of its line."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines(service))
    logging.basicConfig(level=level, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for library in _TALKATIVE_LIBRARIES:
        logging.getLogger(library).setLevel(max(logging.WARNING, logging.root.level))


class _JsonLines(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "service": self._service,
            "logger": record.name,
            "message": record.getMessage(),
        }
        for name, value in vars(record).items():
            if name not in _STANDARD_FIELDS:
                line.setdefault(name, value)
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        # The output is ASCII, so nobody's text can start a line or steer a terminal.
        return json.dumps(line, default=str, skipkeys=True)
