"""The lobby's record of a table. The table service has the table itself."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple


class Stage(StrEnum):
    OPENING = "opening"
    OPEN = "open"
    ENDED = "ended"


class Table(NamedTuple):
    id: str
    game: str
    seats: int
    options: Mapping[str, str]
    turn_ms: int | None
    stake: int
    bot_seats: Sequence[int]
    created_at: int
    due_at: int | None
    pool: str = ""
    invite_digest: bytes | None = None
    rematch_of: str | None = None
    """The table that it follows, until it ends and another may."""
    stage: str = Stage.OPENING
    listed_at: int | None = None
    """`created_at`, while spectators can find it."""
    fills_from: str | None = None
    """The queue that fills its free seats, while it is a live cash table of a pool."""
    free_seats: int = 0
    players: Sequence[str] = ()
    """Those who have a seat there or are being sent to one."""
    version: int = 0
    checked_at: int = 0
    forget_at: int | None = None
    unrated: bool = False
    season: str = ""
    arranged_by: str = ""
    """For a studio's match, who asked for it."""
    request_key: str | None = None
    """What marks a retry of that request. A match that never opens gives it up."""
    request_digest: str = ""
    tags: Mapping[str, str] | None = None
    announced_at: int | None = None
    """When a studio's match was seen to have opened."""
