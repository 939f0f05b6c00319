"""Tokens signed with HS256. Whoever can check one can forge one, so a table server checks them."""

import grpc
import jwt

from cardhall.v1.table_admin_pb2 import GetCallerRequest
from cardhall_gateway.owners import Owners
from cardhall_rpc.channels import bearer
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.blocks import key_of
from cardhall_runtime.auth.token_keys import SHARED_ALGORITHM
from cardhall_runtime.auth.tokens import MAX_TOKEN_CHARACTERS, Caller, Role, Tokens
from cardhall_runtime.limits import RateLimit
from cardhall_runtime.refusals import unavailable

CHECKS = 20, 200
"""A second, and in a burst, for one address."""
_PATIENCE_S = 3


class SharedTokens:
    def __init__(self, tokens: Tokens, owners: Owners) -> None:
        self._is_needed = not tokens.checks_shared
        self._owners = owners
        self._checks = RateLimit(*CHECKS)

    def must_ask_about(self, token: str) -> bool:
        if not self._is_needed or not self._owners.check_shared_tokens:
            return False
        if len(token) > MAX_TOKEN_CHARACTERS or not (token.isascii() and token.isprintable()):
            return False
        try:
            return jwt.get_unverified_header(token).get("alg") == SHARED_ALGORITHM
        except (jwt.PyJWTError, RecursionError):
            return False

    async def verify(self, token: str, address: str) -> Caller:
        """Raises HallError."""
        self._checks.charge(address)
        if server := self._owners.informant:
            try:
                named = await server.GetCaller(
                    GetCallerRequest(), metadata=bearer(token), timeout=_PATIENCE_S
                )
            except grpc.aio.AioRpcError as failed:
                error = HallError.from_rpc(failed)
                if error.reason != error.code.name:
                    raise error from None
            else:
                role, name = Role(named.role), named.player_id
                expires, issued = named.expires_at_ms, named.issued_at_ms
                return Caller(name, role, expires, token, issued, key_of(role, name))
        raise unavailable("TABLE_UNAVAILABLE", "No table server could check your token. Try again.")
