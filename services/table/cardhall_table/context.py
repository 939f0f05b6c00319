"""What all the tables of one server share."""

from collections.abc import Awaitable, Callable, Container, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from cardhall_domain.rules import Cards, Catalog
from cardhall_domain.table import Table, Timing
from cardhall_log import TableLog
from cardhall_runtime.auth.tokens import Caller
from cardhall_runtime.clock import now_ms
from cardhall_runtime.stalls import StallDetector
from cardhall_table.admission.closing import Closing
from cardhall_table.alarms import Alarms
from cardhall_table.batching import Batcher
from cardhall_wire import Keyring

SLOW_MS = 1_000
"""A delay of the hall's own that a player must not pay for."""


class Rig(Protocol):
    """Stacks the decks of a hall under test. Only code can pass one in, never a setting."""

    def dealer(self, table_id: str) -> int:
        """The seat that deals first."""

    def order(self, table: Table) -> Cards | None:
        """The coming round's deck, top first, or None to shuffle it."""

    def secret(self, round: int) -> bytes | None:
        """A round's secret, which drives any shuffle in mid-round, or None to draw one."""

    def bot_seed(self, table: Table) -> int:
        """What drives the moves of the bots that are to act."""


@dataclass
class ServerContext:
    log: TableLog
    games: Catalog
    keyring: Keyring
    """Also the source of all randomness."""
    timing: Timing
    outage_limit_ms: int
    max_tables: int
    rules_versions: Mapping[str, int] = field(default_factory=dict)
    emotes: Container[str] = ()
    rig: Rig | None = None
    now: Callable[[], int] = now_ms
    is_overloaded: Callable[[], bool] = lambda: False
    record_operation: Callable[[Caller, str, str, str], Awaitable[None]] | None = None
    """Takes an operator, an action, its subject and a detail. Raises HallError."""
    closing: Closing | None = None
    stalls: StallDetector = field(init=False)
    alarms: Alarms = field(init=False)
    batcher: Batcher = field(default_factory=Batcher)

    def __post_init__(self) -> None:
        self.stalls = StallDetector(self.now, SLOW_MS)
        self.alarms = Alarms(self.now)
