"""The hall's time as table servers last stored it, beside the time by NATS's own clock."""

from typing import NamedTuple

from cardhall_log import api
from cardhall_log.connection import Connection
from cardhall_log.topology import bucket_key


class Beat(NamedTuple):
    hall_ms: int
    log_ms: int
    """When it was stored, by NATS's clock."""


class StoredClock:
    """Any call may raise `LogUnavailable`."""

    def __init__(self, connection: Connection, namespace: str) -> None:
        self._connection = connection
        self._key = bucket_key(namespace, "clock")

    async def log_ms(self) -> int:
        info = await api.call(self._connection.session, f"STREAM.INFO.{self._key.stream}")
        return api.milliseconds(info["ts"])

    async def last_beat(self) -> Beat | None:
        query = {"last_by_subj": self._key.subjects}
        message = await api.find(self._connection.session, self._key.stream, query)
        if message is None or not (stored := api.data_of(message)).isdigit():
            return None
        return Beat(int(stored), api.milliseconds(message["time"]))

    async def beat(self, hall_ms: int) -> None:
        """Raises `LogFull`."""
        await api.store(self._connection.session, self._key.subjects, b"%d" % hall_ms, after=None)
