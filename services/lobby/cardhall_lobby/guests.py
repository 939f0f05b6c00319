"""Guests. What scoring is owed for one is stored first, so an outage loses no chips."""

import asyncio
import secrets
from contextlib import suppress
from typing import NamedTuple

import sqlalchemy as sql
from grpc import StatusCode

from cardhall_lobby.batching import MAX_BATCH
from cardhall_lobby.peers import Refused, Scoring
from cardhall_lobby.settings import LobbySettings
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import Store, insert_new
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import GUEST_GIFT_ID, GUEST_PREFIX
from cardhall_runtime.clock import now_ms
from cardhall_runtime.limits import RateLimit
from cardhall_runtime.refusals import invalid

RETRY_WINDOW_MS = 600_000
MAX_NAME_CHARACTERS = 256
"""As typed. Scoring has the rules for a name."""

_BURST_S = 10
_guest = schema.guests.c


class _Guest(NamedTuple):
    id: str
    request_key: str | None
    display_name: bytes
    chips: int
    due_at: int

    @property
    def is_owed(self) -> bool:
        return bool(self.display_name or self.chips)


class Guests:
    def __init__(self, store: Store, settings: LobbySettings, scoring: Scoring) -> None:
        self._store = store
        self._settings = settings
        self._scoring = scoring
        per_s = settings.guests_per_s
        self._limit = RateLimit(per_s, max(round(per_s * _BURST_S), 1))

    async def sign_in(self, display_name: str, request_key: str | None) -> str:
        if not self._settings.guests:
            sentence = "This hall has no guests. Sign in with its own identity service."
            raise HallError(StatusCode.PERMISSION_DENIED, "GUESTS_NOT_ALLOWED", sentence)
        if len(display_name) > MAX_NAME_CHARACTERS:
            raise invalid("BAD_DISPLAY_NAME", "That name is too long.")
        self._limit.charge("guests")
        guest = _Guest(
            id=GUEST_PREFIX + secrets.token_hex(10),
            request_key=request_key,
            display_name=display_name.strip().encode(),
            chips=self._settings.guest_chips,
            due_at=now_ms() + self._settings.lobby_retry_ms,
        )
        if not guest.is_owed:
            guest = guest._replace(due_at=now_ms() + RETRY_WINDOW_MS)
        async with self._store.writing() as connection:
            await insert_new(connection, schema.guests, [guest])
            if request_key:
                first = sql.select(schema.guests).where(_guest.request_key == request_key)
                guest = _Guest._make((await connection.execute(first)).one())
        try:
            await self._name(guest)
            await self._pay(guest)
        except Refused:
            await self._store.execute(schema.guests.delete().where(_guest.id == guest.id))
            raise
        except HallError:
            pass  # The row stays due, and `catch_up` finishes it.
        return guest.id

    async def catch_up(self) -> bool:
        """Tell scoring what it has missed, and forget old guests. Returns whether more are due."""
        now = now_ms()
        rows = await self._store.claim(
            schema.guests, now, now + self._settings.lobby_retry_ms, MAX_BATCH
        )
        guests = [_Guest._make(row) for row in rows]
        if done := [guest.id for guest in guests if not guest.is_owed]:
            await self._store.execute(schema.guests.delete().where(_guest.id.in_(done)))
        await asyncio.gather(*(self._try_to_deliver(guest) for guest in guests if guest.is_owed))
        return len(rows) == MAX_BATCH

    async def pay_if_new(self, player_id: str) -> bool:
        """Whether the player is a new guest. If so, they have their gift by now."""
        rows = await self._store.rows(sql.select(schema.guests).where(_guest.id == player_id))
        for row in rows:
            await self._deliver(_Guest._make(row))
        return bool(rows)

    async def _try_to_deliver(self, guest: _Guest) -> None:
        with suppress(HallError):
            await self._deliver(guest)

    async def _deliver(self, guest: _Guest) -> None:
        # The guest has their token by now, so a bad name costs them only the name.
        with suppress(Refused):
            await self._name(guest)
        await self._pay(guest)

    async def _name(self, guest: _Guest) -> None:
        if guest.display_name:
            await self._scoring.name(guest.id, guest.display_name.decode())

    async def _pay(self, guest: _Guest) -> None:
        if guest.chips:
            await self._scoring.grant(guest.id, guest.chips, GUEST_GIFT_ID)
        if guest.is_owed:
            paid = schema.guests.update().where(_guest.id == guest.id)
            forget_at = now_ms() + RETRY_WINDOW_MS
            await self._store.execute(paid.values(display_name=b"", chips=0, due_at=forget_at))
