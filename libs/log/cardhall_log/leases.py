"""Sharing work between processes that may die, freeze or be cut off.

A member trusts its shares for `_LEASE_S` after it sends a beat. The others evict it only after
watching that beat stand still for longer, and by compare-and-set, which fails if it has beaten
since. So it stops before another starts, and no two clocks are ever compared.

All time comes from the event loop, so that a simulation can run this on a virtual clock.
"""

import asyncio
import contextlib
import enum
import logging
import math
import random
from collections.abc import Callable, Sequence
from typing import Protocol

from cardhall_log.contract import (
    Doze,
    LogConflict,
    LogFull,
    LogUnavailable,
    RosterStore,
    stay_awake,
)
from cardhall_log.roster import BadRoster, Member, Roster, Silence, silences_after

logger = logging.getLogger(__name__)

_POLL_S = 0.25
_IDLE_POLL_S = 1.0
_BEAT_S = 0.85  # The first poll after this long beats, which makes about a second.
_LEASE_S = 3.0
_EVICT_S = 4.0
# Of a longer gap between polls the observer may have spent the rest frozen.
_MAX_WATCHED_S = 0.5
_CONFLICT_RETRY_S = 0.03
_STORE_TIMEOUT_S = 1.5
_LOST_TIMEOUT_S = 1.0
_LEAVE_TIMEOUT_S = 1.5
_PACED_LEAVE_LIMIT_S = 60.0

_TROUBLES = (LogUnavailable, LogFull, TimeoutError, BadRoster)


class _Step(enum.Enum):
    DONE = enum.auto()
    OUTRUN = enum.auto()
    FAILED = enum.auto()


class Holder(Protocol):
    def gained(self, share: int) -> None:
        """Start work on the share. `holds` is already true."""

    async def lost(self, share: int) -> None:
        """Stop work on the share. `holds` is already false. Cancelled after a second."""


class Pace(Protocol):
    """Hands shares over in waves, so that none waits long behind the others to be taken up."""

    def is_busy(self) -> bool:
        """Whether it is still taking up a share that it has gained."""

    def wave_of(self, shares: Sequence[int]) -> Sequence[int]:
        """The first of these shares, as many as another member can take up quickly."""


class RosterReader:
    """Knows who owns each share, for a process that only routes."""

    def __init__(self, store: RosterStore, on_change: Callable[[], None] | None = None) -> None:
        self._store = store
        self._on_change = on_change
        self._roster = Roster({}, ())
        self._has_read = False
        self._trouble = ""
        self.is_current = False
        """Whether the latest attempt to read it succeeded."""

    @property
    def roster(self) -> Roster:
        """As it was when it could last be read."""
        return self._roster

    def owner_address(self, share: int) -> str | None:
        """Where the share's owner was when the roster could last be read."""
        members, owners, _ = self._roster
        owner = owners[share] if 0 <= share < len(owners) else None
        return None if owner is None else members[owner].address

    async def run(self, doze: Doze = stay_awake) -> None:
        """Poll until cancelled, through any outage."""
        while True:
            try:
                await self._read()
                self._trouble = ""
            except _TROUBLES as error:
                self._report(error)
            await asyncio.sleep(_POLL_S)
            await doze(_IDLE_POLL_S)

    async def _read(self) -> tuple[Roster, int]:
        try:
            async with asyncio.timeout(_STORE_TIMEOUT_S):
                data, revision = await self._store.read()
        except _TROUBLES:
            self.is_current = False
            raise
        self._has_read = self.is_current = True
        self._learn(Roster.decode(data))
        return self._roster, revision

    def _learn(self, roster: Roster) -> None:
        before, self._roster = self._roster, roster
        if self._on_change and roster.owners != before.owners:
            try:
                self._on_change()
            except Exception:
                logger.exception("a listener failed on a change of owners")

    def _report(self, error: Exception) -> None:
        if isinstance(error, LogUnavailable) and not self._has_read:
            return  # Every process starts so, and the connection says if NATS stays away.
        if repr(error) != self._trouble:
            self._trouble = repr(error)
            logger.warning("cannot use the roster: %r", error)


class Leases(RosterReader):
    """One member of a group. `member_id` must be new for every process.

    `jitter` gives numbers from 0 to 1; by default they are drawn from the member's id.
    """

    def __init__(
        self,
        store: RosterStore,
        member_id: str,
        address: str,
        shares: int,
        holder: Holder,
        on_change: Callable[[], None] | None = None,
        jitter: Callable[[], float] | None = None,
        pace: Pace | None = None,
    ) -> None:
        super().__init__(store, on_change)
        self._id = member_id
        self._address = address
        self._shares = shares
        self._holder = holder
        self._jitter = jitter or random.Random(member_id).random
        self._pace = pace
        self._held: set[int] = set()
        self._declines: frozenset[int] = frozenset()
        self._notes: dict[int, str] = {}
        self._beats = 0
        self._beat_sent_at = -math.inf
        self._watching_since: float | None = None
        self._silences: dict[str, Silence] = {}
        self._newcomer = True
        self._draining = False
        self._is_store_full = False
        self._winding_down = False
        self._leaving = False
        self._stepping = asyncio.Lock()
        self._now: Callable[[], float] = lambda: math.inf

    def holds(self, share: int) -> bool:
        """Whether this process may serve the share at this instant."""
        return share in self._held and self._now() < self._beat_sent_at + _LEASE_S

    def decline(self, share: int) -> None:
        """From now on, leave the share to any member that has not declined it too."""
        self._declines |= {share}

    def note_on(self, share: int) -> str:
        """What an earlier owner left, or ""."""
        return self._roster.notes.get(share, "")

    def leave_note(self, share: int, note: str) -> None:
        """Have the roster carry a note on a share that is held, from the next step on."""
        if share in self._held:
            self._notes[share] = note

    def drain(self, draining: bool) -> None:
        """Give every share up, or stop doing so. It still takes them if nobody else will."""
        self._draining = draining

    @property
    def is_store_full(self) -> bool:
        """Whether the latest beat was refused for lack of storage, as everyone's must be."""
        return self._is_store_full

    async def run(self, doze: Doze = stay_awake) -> None:
        """Beat, evict, claim and release until cancelled, through any outage."""
        self._now = asyncio.get_running_loop().time
        while True:
            async with self._stepping:
                step = await self._try_step()
            await self._pause_after(step)
            # Only alone, since with company it must be as quick as ever to evict.
            if step is _Step.DONE and self._roster.members.keys() == {self._id}:
                await doze(_IDLE_POLL_S)

    async def leave(self) -> None:
        """Hand every share over and take no more. Gives up in seconds if the store is away."""
        self._now = asyncio.get_running_loop().time
        if self._pace:
            await self._wind_down()
        self._leaving = True
        async with self._stepping:
            await self._drop(set(self._held))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LEAVE_TIMEOUT_S):
                    while (step := await self._try_step()) is not _Step.DONE:
                        await self._pause_after(step)

    async def _wind_down(self) -> None:
        """Serve on while the shares go in waves, for as long as there is anyone to take them."""
        self._winding_down = True
        give_up_at = self._now() + _PACED_LEAVE_LIMIT_S
        while any(map(self.holds, self._held)) and self._now() < give_up_at:
            if not self._roster.staying().keys() - {self._id}:
                return
            async with self._stepping:
                step = await self._try_step()
            if self._held:
                await self._pause_after(step)

    async def _pause_after(self, step: _Step) -> None:
        pause_s = _CONFLICT_RETRY_S if step is _Step.OUTRUN else _POLL_S
        await asyncio.sleep(pause_s * (0.8 + 0.4 * self._jitter()))

    async def _try_step(self) -> _Step:
        try:
            await self._step()
        except LogConflict:
            return _Step.OUTRUN
        except _TROUBLES as error:
            # The others may be just as unable to beat, so this time is not held against them.
            self._watching_since = None
            self._is_store_full |= isinstance(error, LogFull)
            self._report(error)
            return _Step.FAILED
        self._trouble = ""
        return _Step.DONE

    async def _step(self) -> None:
        while True:
            roster, revision = await self._read()
            roster = roster.sized(self._shares)
            self._watch(roster)
            wanted = self._plan(roster).with_notes(self._notes)
            going = self._held - (roster.shares_of(self._id) & wanted.shares_of(self._id))
            if not going:
                break
            await self._drop(going)  # That takes time, so the roster is read again.
        if self._needs_writing(roster, wanted):
            await self._write(wanted, revision)

    def _watch(self, roster: Roster) -> None:
        now, since = self._now(), self._watching_since
        watched_s = 0 if since is None else min(now - since, _MAX_WATCHED_S)
        self._silences = silences_after(self._silences, roster, watched_s)
        self._watching_since = now

    def _plan(self, roster: Roster) -> Roster:
        if self._leaving:
            return roster.without({self._id})
        gone = {name for name, silence in self._silences.items() if silence.seconds >= _EVICT_S}
        if self._newcomer and self._address:
            gone |= roster.members_at(self._address)
        has_relief = bool(roster.staying().keys() - gone - {self._id})
        is_leaving = self._winding_down or (self._draining and has_relief)
        me = Member(self._address, self._beats + 1, self._declines, is_leaving=is_leaving)
        roster = roster.without(gone - {self._id}).with_member(self._id, me)
        wanted = roster.balanced_for(self._id)
        return self._paced(roster, wanted, self._pace) if self._pace else wanted

    def _paced(self, roster: Roster, wanted: Roster, pace: Pace) -> Roster:
        """The wanted roster, keeping for now what is not in this wave of shares to give up."""
        surplus = sorted(roster.shares_of(self._id) - wanted.shares_of(self._id))
        # A wave that has been dropped must still be written off, whatever has changed since.
        wave = [share for share in surplus if share not in self._held]
        if not wave and roster.is_at_rest_but_for(self._id):
            wave = list(pace.wave_of(surplus))
        wanted = wanted.giving(set(surplus) - set(wave), self._id)
        is_busy = pace.is_busy() or bool(wanted.shares_of(self._id) - self._held)
        return wanted.with_member(self._id, wanted.members[self._id]._replace(is_busy=is_busy))

    def _needs_writing(self, roster: Roster, wanted: Roster) -> bool:
        if wanted.members.keys() != roster.members.keys() or wanted.owners != roster.owners:
            return True
        if self._leaving:
            return False
        if wanted.notes != roster.notes:
            return True
        listed, me = roster.members[self._id], wanted.members[self._id]
        has_news = listed._replace(beat=me.beat) != me or wanted.shares_of(self._id) != self._held
        return has_news or self._now() >= self._beat_sent_at + _BEAT_S

    async def _write(self, roster: Roster, revision: int) -> None:
        self._beats += 1
        sent_at = self._now()
        async with asyncio.timeout(_STORE_TIMEOUT_S):
            await self._store.write(roster.encode(), revision)
        if self._held and (lapsed_s := self._now() - self._beat_sent_at - _LEASE_S) > 0:
            logger.warning("the lease had lapsed for %.1f s", lapsed_s)
        self._beat_sent_at = sent_at
        self._newcomer = self._is_store_full = False
        gained = set() if self._leaving else roster.shares_of(self._id) - self._held
        self._held |= gained
        for share in sorted(gained):
            try:
                self._holder.gained(share)
            except Exception:
                logger.exception("the holder failed to take share %d", share)
        self._learn(roster)

    async def _drop(self, shares: set[int]) -> None:
        self._held -= shares
        self._notes = {share: note for share, note in self._notes.items() if share in self._held}
        await asyncio.gather(*map(self._tell_lost, sorted(shares)))

    async def _tell_lost(self, share: int) -> None:
        try:
            async with asyncio.timeout(_LOST_TIMEOUT_S):
                await self._holder.lost(share)
        except Exception:
            logger.exception("the holder failed to let go of share %d", share)
