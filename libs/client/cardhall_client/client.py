"""The way into a hall."""

import os
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from cardhall.v1 import lobby_pb2, replay_pb2
from cardhall_client.connection import Connection, FindReceipt
from cardhall_client.credential import Credential, OnToken, Refresh
from cardhall_client.player import Player
from cardhall_client.studio import Studio
from cardhall_rpc.channels import read_authorities

_LOCAL_PORTS = {"lobby": 7400, "table": 7401, "scoring": 7402}


class Client:
    """Connections to one hall, which any number of players share. Use it with `async with`.

    An address is host:port. One that is not given comes from CARDHALL_LOBBY_ADDRESS and its like,
    or else is where `cardhall up` listens. `table` may be several, as a list or with commas.
    Calls to the lobby and scoring, and opening a table, give up after `patience_s`. Once a table
    is open, the client never gives up on it. `find_receipt(table_id, seat)` gives a receipt that
    was saved earlier, if there is one to carry on.

    With `ca_file`, or else CARDHALL_TLS_CA_FILE, every connection uses TLS and trusts the
    authorities in that PEM file. An empty `ca_file` means no TLS, whatever the variable says.
    """

    def __init__(
        self,
        lobby: str = "",
        table: str | Sequence[str] = "",
        scoring: str = "",
        *,
        ca_file: Path | str | None = None,
        patience_s: float = 60,
        find_receipt: FindReceipt | None = None,
    ) -> None:
        listed = _address("table", table if isinstance(table, str) else ",".join(table))
        tables = listed.replace(",", " ").split()
        if not tables:
            raise ValueError("A client needs the address of at least one table server.")
        self._connection = Connection(
            _address("lobby", lobby),
            tables,
            _address("scoring", scoring),
            _authorities(ca_file),
            patience_s,
            find_receipt,
        )

    def player(
        self, token: str, *, refresh: Refresh | None = None, on_token: OnToken | None = None
    ) -> Player:
        """Whoever the token names. A guest's token renews itself, and `refresh` renews others.

        `await refresh()` gives a new one, a minute before the old expires or if that is refused.
        `on_token(token)` hears of each new one, so that it can be stored.
        """
        credential = Credential(self._connection, token, refresh, on_token)
        return Player(self._connection, credential)

    def studio(self, token: str) -> Studio:
        """A studio's own backend, whose token has the role `service`."""
        return Studio(self._connection, token)

    async def guest(self, display_name: str = "", *, on_token: OnToken | None = None) -> Player:
        """A new player, at a hall that allows guests. Keep their latest token to come back.

        `on_token(token)` hears of the first, and of each that renews it.
        """
        hall = self._connection
        request = lobby_pb2.SignInAsGuestRequest(
            display_name=display_name, request_id=secrets.token_hex(16)
        )
        token = (await hall.ask(hall.lobby.SignInAsGuest, request, "")).token
        if on_token:
            on_token(token)
        return Player(hall, Credential(hall, token, None, on_token, is_new=True))

    async def signing_keys(self) -> list[bytes]:
        """The public keys with which the hall signs rounds, retired ones too."""
        hall, request = self._connection, replay_pb2.ListSigningKeysRequest()
        published = await hall.ask(hall.replay.ListSigningKeys, request, "")
        return [bytes.fromhex(key.public_key) for key in published.keys]

    async def aclose(self) -> None:
        """Close every table, as if the network had dropped: seats are kept for a while."""
        await self._connection.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.aclose()


def _authorities(given: Path | str | None) -> bytes | None:
    ca_file = os.environ.get("CARDHALL_TLS_CA_FILE", "").strip() if given is None else given
    try:
        return read_authorities(ca_file) if ca_file else None
    except ValueError as error:
        name = "CARDHALL_TLS_CA_FILE" if given is None else "ca_file"
        raise ValueError(f"{name}: {error}.") from None


def _address(service: str, given: str) -> str:
    from_env = os.environ.get(f"CARDHALL_{service.upper()}_ADDRESS", "")
    return given.strip() or from_env.strip() or f"127.0.0.1:{_LOCAL_PORTS[service]}"
