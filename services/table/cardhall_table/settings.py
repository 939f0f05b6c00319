"""The table service's CARDHALL_* variables."""

import re
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from cardhall_domain.table import Timing
from cardhall_domain.table.terms import TURN_MS
from cardhall_runtime.settings import KeyList, NatsSettings

_USUAL = Timing()
_HOUR_MS = 3_600_000


def _versions(text: object) -> object:
    if not isinstance(text, str):
        return text
    entries = [entry for entry in "".join(text.lower().split()).split(",") if entry]
    if not all(re.fullmatch(r"[a-z0-9_]+:[1-9][0-9]{0,8}", entry) for entry in entries):
        raise ValueError("must be written game:version,game:version")
    return dict(entry.split(":") for entry in entries)


class TableSettings(NatsSettings):
    """A table keeps for life the times that were set when it opened."""

    seal_keys: KeyList
    """The keys that seal live cards and sign rounds. The first does both, and any opens."""
    rules_versions: Annotated[dict[str, int], BeforeValidator(_versions)] = {}  # noqa: RUF012
    """The rules version that new tables get, where it is not to be the newest installed."""
    max_tables: int = Field(default=20_000, ge=1)
    """New tables are refused while a server has this many."""
    turn_ms: int = Field(default=_USUAL.turn_ms, ge=TURN_MS[0], le=TURN_MS[-1])
    """The turn of a table that does not choose its own."""
    return_window_ms: int = Field(default=_USUAL.return_window_ms, ge=1_000, le=_HOUR_MS)
    """How long a dropped or absent player keeps their seat."""
    policy_delay_ms: int = Field(default=_USUAL.policy_delay_ms, ge=0, le=60_000)
    """How long the standing policy waits before it moves; never more than half a turn."""
    bot_delay_ms: int = Field(default=_USUAL.bot_delay_ms, ge=0, le=10_000)
    """How long a bot seems to think."""
    entropy_wait_ms: int = Field(default=_USUAL.entropy_wait_ms, ge=0, le=60_000)
    """How long a first deal waits for the players' entropy."""
    round_pause_ms: int = Field(default=_USUAL.round_pause_ms, ge=0, le=60_000)
    """How long a round's result stays on show."""
    wait_limit_ms: int = Field(default=_USUAL.wait_limit_ms, ge=1_000, le=24 * _HOUR_MS)
    """How long a table waits for players before it ends."""
    round_limit_ms: int = Field(default=_USUAL.round_limit_ms, ge=1_000, le=24 * _HOUR_MS)
    """How long a round may last before default moves play it out, or a solo game ends."""
    outage_limit_ms: int = Field(default=15 * 60_000, ge=1_000)
    """A table that an outage has kept waiting for longer than this ends."""

    @model_validator(mode="after")
    def _dials_as_it_serves(self) -> Self:
        if bool(self.tls_cert_file) != bool(self.tls_ca_file):
            raise ValueError(
                "Table servers call each other, so set both CARDHALL_TLS_CERT_FILE and "
                "CARDHALL_TLS_CA_FILE, or neither."
            )
        return self

    @property
    def timing(self) -> Timing:
        return Timing(*(getattr(self, name) for name in Timing._fields))
