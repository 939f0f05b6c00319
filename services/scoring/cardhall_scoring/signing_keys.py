"""The public keys that have signed rounds. They stay published after their secrets are gone."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

import grpc
from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.replay_pb2 import ListSigningKeysResponse
from cardhall.v1.table_admin_pb2 import GetSigningKeysRequest
from cardhall.v1.table_admin_pb2_grpc import TableAdminServiceStub
from cardhall_rpc.channels import open_channel
from cardhall_runtime.database.statements import insert_if_new
from cardhall_runtime.settings import Settings
from cardhall_scoring.fold.effects import Effect
from cardhall_scoring.schema import signing_keys
from cardhall_scoring.store import Store

MAX_KEYS = 1_000
_FRESH_S = 1
_PATIENCE_S = 1
_OLDEST_FIRST = select(signing_keys).order_by(signing_keys.c.first_signed_at).limit(MAX_KEYS)


async def keep_signing_keys(connection: AsyncConnection, effects: Sequence[Effect]) -> None:
    first = {each.signed_by: each.table.at for each in reversed(effects) if each.signed_by}
    if first:
        rows = [{"public_key": key, "first_signed_at": at} for key, at in sorted(first.items())]
        await connection.execute(insert_if_new(connection, signing_keys), rows)


class PublishedKeys:
    """Anyone may ask, so however many do, the database is asked once a second."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._turn = asyncio.Lock()
        self._answer = ListSigningKeysResponse()
        self._stale_at = 0.0

    async def list(self) -> ListSigningKeysResponse:
        now = asyncio.get_running_loop().time
        async with self._turn:
            if now() >= self._stale_at:
                self._answer = await self._gather()
                self._stale_at = now() + _FRESH_S
        return self._answer

    async def _gather(self) -> ListSigningKeysResponse:
        async with self._store.reading() as connection:
            found = await connection.execute(_OLDEST_FIRST)
            used = {row.public_key: row.first_signed_at for row in found}
        answer = ListSigningKeysResponse()
        for key in [*dict.fromkeys([*used, *await self._held_by_tables()])][:MAX_KEYS]:
            added = answer.keys.add(public_key=key.hex())
            if key in used:
                added.first_signed_at.FromMilliseconds(used[key])
        return answer

    async def _held_by_tables(self) -> Sequence[bytes]:
        """So that a key is known before it signs. Those that have signed need no table server."""
        settings = self._settings
        with suppress(grpc.aio.AioRpcError):
            async with open_channel(settings.table_address, settings.authorities) as channel:
                ask = TableAdminServiceStub(channel).GetSigningKeys
                return (await ask(GetSigningKeysRequest(), timeout=_PATIENCE_S)).public_keys
        return ()
