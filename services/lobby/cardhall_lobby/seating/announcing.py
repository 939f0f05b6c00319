"""Telling players of the seats that a studio gives them, at whichever replica it does so.

A replica reads the matches that have just opened, so a player who listens costs next to nothing.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import suppress

import sqlalchemy as sql

from cardhall_lobby.seating.workflow import SeatingWorkflow
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import Store
from cardhall_lobby.tables import Table
from cardhall_lobby.tickets import State, Ticket
from cardhall_runtime.clock import now_ms
from cardhall_runtime.limits import Quota

MAX_WATCHES_A_PLAYER = 8

_COMMIT_MARGIN_MS = 3_000
_REREAD_S = 60
"""For a match whose commit took longer than the margin."""
_ticket, _table = schema.tickets.c, schema.tables.c
_OPENED = sql.select(_table.id, _table.players).where(_table.announced_at > sql.bindparam("since"))


class Announcer:
    def __init__(self, store: Store, seating: SeatingWorkflow) -> None:
        self._store = store
        self._seating = seating
        self._quota = Quota(MAX_WATCHES_A_PLAYER, "watches for matches")
        self._watches: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self._looked_at = now_ms()
        self._announced: set[str] = set()

    async def watch(self, player_id: str) -> AsyncGenerator[list[tuple[Ticket, Table]]]:
        """The player's live seats at such matches: now, and whenever there is a new one."""
        give_back, changed = self._quota.take(player_id), asyncio.Event()
        self._watches[player_id].add(changed)
        told: set[str] | None = None
        try:
            while True:
                changed.clear()
                tickets = await self._seats_of(player_id)
                if told is None or not told.issuperset(each.id for each in tickets):
                    told = {each.id for each in tickets}
                    yield await self._seating.live_seats(tickets)
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), _REREAD_S)
        finally:
            give_back()
            self._watches[player_id].discard(changed)
            if not self._watches[player_id]:
                del self._watches[player_id]

    async def announce_matches(self) -> None:
        now, since = now_ms(), self._looked_at - _COMMIT_MARGIN_MS
        rows = await self._store.rows(_OPENED, since=since) if self._watches else ()
        for row in rows:
            for player_id in () if row.id in self._announced else row.players:
                for changed in self._watches.get(player_id, ()):
                    changed.set()
        self._looked_at, self._announced = now, {row.id for row in rows}

    async def _seats_of(self, player_id: str) -> list[Ticket]:
        live = await self._store.tickets(_ticket.player_id == player_id, _ticket.slot.is_not(None))
        return [each for each in live if each.arranged and each.state == State.SEATED]
