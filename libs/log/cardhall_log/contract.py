"""What users of the log rely on, whether it is JetStream or a simulation's stand-in."""

from collections.abc import Awaitable, Callable
from hashlib import sha256
from typing import Literal, NamedTuple, Protocol, TypeAlias

MAX_RECORD_BYTES = 256 * 1024

TOMBSTONE = b"\x08\x02"
"""As a table's last record, it means that the table may not be opened or played.

It is a `Record` with only its format, 2, so a release that does not know it leaves it alone.
"""


Doze: TypeAlias = Callable[[float], Awaitable[None]]
"""Waits for up to this many seconds if the process is idle, so that it polls less often."""


async def stay_awake(longest_s: float) -> None:
    """The `Doze` of a process that is never idle."""


class Mark(NamedTuple):
    """A record that has been read. A stream that has another in its place has gone back."""

    sequence: int
    hash: bytes


class Entry(NamedTuple):
    """A stored record. `sequence` counts through its stream, so one table's are not consecutive."""

    table_id: str
    sequence: int
    data: bytes

    @property
    def mark(self) -> Mark:
        return Mark(self.sequence, sha256(self.data).digest())


class LogUnavailable(Exception):
    """NATS gave no answer. A write may or may not be stored, and may yet be."""


class LogConflict(Exception):
    """The write was refused: its subject has moved on, perhaps by an earlier try of this write."""


class LogFull(Exception):
    """The write was refused for lack of storage."""


class LogReplaced(Exception):
    """The stream was made again, or has gone back, so a sequence from before may mean nothing."""


class LogRefused(RuntimeError):
    """This NATS server cannot be used with these settings, and waiting will not help."""

    def __init__(
        self, sentence: str, about: Literal["server", "credentials", "tls", "replicas"] = "server"
    ) -> None:
        super().__init__(sentence)
        self.about = about


class Size(NamedTuple):
    """Of a stream."""

    records: int
    bytes: int
    last_sequence: int


class Listing(NamedTuple):
    table_ids: list[str]
    identity: str
    """Of the index. It changes if the index is lost and made again."""


class LiveIndex(Protocol):
    """The tables that may be live. Each call is safe to repeat, and may raise `LogUnavailable`.

    A table is added before its first record is stored and removed after its last, so a crash can
    leave an entry too many, but never one too few.
    """

    async def add(self, table_id: str) -> None:
        """Raises `LogFull`."""

    async def remove(self, table_id: str) -> None: ...

    async def tables(self, partition: int) -> Listing:
        """Raises `LogFull`."""


class TableLog(Protocol):
    """One fenced sequence of records per table. Any call may raise `LogUnavailable`."""

    @property
    def index(self) -> LiveIndex: ...

    async def append(self, table_id: str, data: bytes, after: int) -> int:
        """Store a record if the table's last one has sequence `after` (0: it has none).

        Makes one attempt, and gives the new sequence. Raises `LogConflict`, `LogFull`, or
        `ValueError` for more than `MAX_RECORD_BYTES`.
        """

    async def last(self, table_id: str) -> Entry | None:
        """The latest record, or an earlier one from a deposed leader. None only if it has none."""

    async def stored_tables(self, partition: int) -> list[str]:
        """Every table that has a record, ended or not, oldest first. It grows with the log."""

    async def size_around(self, partition: int) -> Size:
        """Of the partition's whole stream."""

    async def read_partition(self, partition: int, since: int, until: int) -> list[Entry]:
        """The partition's records in that span, inclusive. It must have one at `until`."""

    async def read_table(self, table_id: str, since: int = 1) -> list[Entry]:
        """The table's records from sequence `since`, inclusive, at one request a record."""

    async def nearly_full(self) -> bool:
        """Whether over 90% of the allowed storage was in use a few seconds ago."""


class RosterStore(Protocol):
    """One value, changed only by compare-and-set. Either call may raise `LogUnavailable`."""

    async def read(self) -> tuple[bytes, int]:
        """The value and its revision, or `(b"", 0)` if it has never been written."""

    async def write(self, data: bytes, revision: int) -> int:
        """Replace that revision and return the new one, or raise `LogConflict` or `LogFull`."""
