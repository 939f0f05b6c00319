"""The lobby's CARDHALL_* variables."""

from pathlib import Path

from pydantic import Field

from cardhall_domain.table.terms import MAX_STAKE
from cardhall_runtime.settings import DatabaseSettings


class LobbySettings(DatabaseSettings):
    pools_file: Path | None = None
    """A TOML file of waiting pools and private tables. Without one, each game gets the usual."""
    guests: bool = False
    """Whether anyone may sign in as a guest."""
    guest_chips: int = Field(default=0, ge=0, le=MAX_STAKE)
    guest_ttl_s: int = Field(default=30 * 86_400, ge=60, le=366 * 86_400)
    guests_per_s: float = Field(default=50, gt=0, le=1e6)
    """Sign-ins at one replica. Ten seconds' worth may come at once."""
    ticket_ttl_ms: int = Field(default=30_000, ge=100, le=600_000)
    """How long a ticket outlives the last sign of its player."""
    lobby_calls_per_s: float = Field(default=50, gt=0, le=1e6)
    """One player's calls to one replica. Four seconds' worth may come at once."""
    lobby_retry_ms: int = Field(default=5_000, ge=100, le=60_000)
    """How long an unfinished step is left to the replica that began it."""
    lobby_sweep_ms: int = Field(default=60_000, ge=100, le=3_600_000)
    """How long after the last look at a table the sweep looks again."""
    lobby_sweep_per_s: int = Field(default=100, ge=1, le=2_000)
    """The most tables that one replica's sweep looks at."""

    @property
    def code_keys(self) -> list[bytes]:
        """What invite codes are derived from. The first makes new ones."""
        lists = self.service_keys and self.service_keys.secrets, self.token_keys
        return [key for keys in lists if keys for key in keys.values()]
