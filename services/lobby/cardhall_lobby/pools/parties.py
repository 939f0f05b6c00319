"""The codes with which friends wait in a pool together.

A code outlives its members' tickets, so that its host can close the app to send it.
"""

import secrets
from typing import NamedTuple

import sqlalchemy as sql

from cardhall_domain.refusal import Reason
from cardhall_lobby.codes import WRONG_CODES_AT_ONCE, WRONG_CODES_PER_S, new_code
from cardhall_lobby.pools.config import Pool, Pools
from cardhall_lobby.settings import LobbySettings
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import PARTY_MEMBERS, Store
from cardhall_runtime.auth.invites import invite_digest, normalise
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import overwriting
from cardhall_runtime.limits import RateLimit
from cardhall_runtime.refusals import invalid, not_found, not_now

PARTY_LIFE_MS = 12 * 3_600_000

_party = schema.parties.c


class Party(NamedTuple):
    code: str
    pool: Pool
    size: int

    @property
    def digest(self) -> str:
        return invite_digest(self.code).hex()


class Parties:
    def __init__(self, store: Store, settings: LobbySettings, pools: Pools) -> None:
        self._store = store
        self._settings = settings
        self._pools = pools
        self._guesses = RateLimit(WRONG_CODES_PER_S, WRONG_CODES_AT_ONCE)

    async def create(self, player_id: str, pool: Pool, size: int, request_key: str | None) -> Party:
        """It takes the place of the player's last, which bounds how many there can be."""
        check_party(pool, size)
        subject = f"party {pool.queue} {request_key or secrets.token_hex(16)}"
        party = Party(new_code(self._settings.code_keys, subject), pool, size)
        due_at = now_ms() + PARTY_LIFE_MS
        row = {"digest": party.digest, "queue": pool.queue, "size": size, "due_at": due_at}
        async with self._store.writing() as connection:
            await connection.execute(
                overwriting(connection, schema.parties, row), row | {"id": player_id}
            )
        return party

    async def find(self, player_id: str, code: str) -> Party:
        query = sql.select(schema.parties).where(_party.digest == invite_digest(code).hex())
        self._guesses.charge(player_id)
        for row in await self._store.rows(query):
            if row.due_at > now_ms() and (pool := self._pools.by_queue.get(row.queue)):
                self._guesses.refund(player_id)
                return Party(normalise(code), pool, row.size)
        raise not_found("UNKNOWN_PARTY_CODE", "No party has that code.")

    async def members(self, party: Party) -> list[str]:
        rows = await self._store.rows(PARTY_MEMBERS, keys=[party.digest])
        return [row.player_id for row in sorted(rows, key=lambda row: row.created_at)]


def check_party(pool: Pool, size: int) -> None:
    if pool.seats == 1:
        raise invalid(Reason.BAD_SEATS, "The tables of that pool are for one player.")
    if not 2 <= size <= pool.seats:
        sentence = f"A party in that pool has at least 2 members and at most {pool.seats}."
        raise invalid(Reason.BAD_SEATS, sentence)
    if size > pool.largest_party:
        title, side = pool.game.title, pool.most_partners
        why = f"A side in {title} has {side}" if side > 1 else f"In {title} everyone plays alone"
        sentence = f"{why}, and this pool does not seat friends as rivals. Try a private table."
        raise not_now("PARTY_OF_RIVALS", sentence)
