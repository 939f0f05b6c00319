"""Choosing the table that ends so that a full server can open another."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple
from weakref import ref

from cardhall_domain.table import Phase, Table
from cardhall_domain.table.state import Absence
from cardhall_rpc.errors import HallError
from cardhall_runtime.limits import RateLimit
from cardhall_table import attendance
from cardhall_table.live import LiveTable

UNATTENDED_MS = 10_000
IDLE_MS = 60_000
TABLES_EACH = 3
"""How many tables a person may have to themselves on a full server."""
RANKING_LIFE_MS = 2_000
_EVICTIONS_PER_FOUNDER = 1 / 60, 3
"""Of tables where somebody is present: a second, and in a burst."""
_BUSY_MS = 10_000


class Claim(IntEnum):
    """A table's claim to its place. The weakest gives way first."""

    UNATTENDED = 0
    ONE_OF_MANY = 1
    IDLE = 2
    PLAYED_ALONE = 3
    GATHERING = 4
    """It has only just begun to wait for players, and stays."""


class _Candidate(NamedTuple):
    claim: Claim
    since: int
    holder: str
    """The table's one person, if it has only one."""


class Eviction:
    """It ranks the tables only while the server is full, and keeps a ranking for many opens."""

    def __init__(self, tables: Callable[[], Iterable[LiveTable]], now: Callable[[], int]) -> None:
        self._tables = tables
        self._now = now
        self._queues: dict[Claim, deque[ref[LiveTable]]] = {}
        self._holdings: Counter[str] = Counter()
        self._ranked_at = 0
        self._founders = RateLimit(*_EVICTIONS_PER_FOUNDER)

    def make_room_for(self, newcomer: Table, *, is_overloaded: bool) -> bool:
        """End one table, if any has a weaker claim than the newcomer."""
        now = self._now()
        if now - self._ranked_at >= RANKING_LIFE_MS:
            self._rank(now, is_overloaded=is_overloaded)
        is_for_company = sum(not seat.bot for seat in newcomer.seats) > 1
        for claim, queue in self._queues.items():
            if claim > (Claim.PLAYED_ALONE if is_for_company else Claim.IDLE):
                break
            while queue:
                live = queue[0]()
                if live is None or self._claim_of(live, now, is_overloaded) is not claim:
                    queue.popleft()  # It has changed since it was ranked.
                    continue
                if claim is not Claim.UNATTENDED and not self._may_displace(_people_at(newcomer)):
                    return False
                queue.popleft()
                self._holdings.subtract(_people_at(live.table)[:1])
                live.give_way()
                return True
        return False

    def _may_displace(self, founders: Sequence[str]) -> bool:
        """Or one caller could end everybody's tables by opening and leaving their own."""
        try:
            for founder in founders:
                self._founders.charge(founder)
        except HallError:
            return False
        return True

    def _rank(self, now: int, *, is_overloaded: bool) -> None:
        found = [
            (candidate, live)
            for live in self._tables()
            if (candidate := _as_candidate(live, now, is_overloaded))
        ]
        self._holdings = Counter(candidate.holder for candidate, _ in found if candidate.holder)
        self._queues, self._ranked_at = {claim: deque() for claim in Claim}, now
        for candidate, live in sorted(found, key=lambda pair: pair[0].since):
            self._queues[self._weighed(candidate)].append(ref(live))

    def _claim_of(self, live: LiveTable, now: int, is_overloaded: bool) -> Claim | None:
        candidate = _as_candidate(live, now, is_overloaded)
        return self._weighed(candidate) if candidate else None

    def _weighed(self, candidate: _Candidate) -> Claim:
        has_many = self._holdings[candidate.holder] > TABLES_EACH
        return min(candidate.claim, Claim.ONE_OF_MANY) if has_many else candidate.claim


def _people_at(table: Table) -> list[str]:
    return [seat.player for seat in table.seats if seat.player and seat.absence is not Absence.OUT]


def _as_candidate(live: LiveTable, now: int, is_overloaded: bool) -> _Candidate | None:
    """None for a table that must stay."""
    table = live.table
    is_waiting = table.phase is Phase.WAITING
    # Ending a table that does no work would not relieve an overloaded server.
    if not live.can_give_way or (is_overloaded and (is_waiting or now - table.at > _BUSY_MS)):
        return None
    if table.terms.stake and table.terms.seats > 1 and not is_waiting:
        return None  # Anywhere else, an ending gives each stake back.
    people = _people_at(table)
    is_shared = len(people) > 1
    holder = people[0] if len(people) == 1 else ""
    heard_at = live.heard_at(now)
    # A gateway's restart leaves its tables unattended for some seconds.
    if now - heard_at >= (attendance.SILENCE_MS if is_shared else UNATTENDED_MS):
        return _Candidate(Claim.UNATTENDED, heard_at, holder)
    if is_shared and not is_waiting:
        return None
    if now - live.played_at >= IDLE_MS:
        return _Candidate(Claim.IDLE, live.played_at, holder)
    if is_waiting:
        return _Candidate(Claim.GATHERING, live.played_at, holder)
    return _Candidate(Claim.PLAYED_ALONE, live.played_at, holder)
