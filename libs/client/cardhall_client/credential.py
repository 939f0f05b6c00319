"""A player's token, and keeping it good."""

import asyncio
import base64
import json
import logging
import math
import time
import weakref
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias, TypeVar

import grpc

from cardhall.v1.lobby_pb2 import RenewGuestRequest
from cardhall_client.connection import Connection, is_refused_token
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import backoff

Refresh: TypeAlias = Callable[[], Awaitable[str]]
OnToken: TypeAlias = Callable[[str], object]

_GUEST_RENEWAL_S = 24 * 60 * 60
_REFRESH_AHEAD_S = 60
_LEAST_GAP_S = 0.25
_FIRST_RENEWAL_WAIT_S = 1
_MENDABLE = ("TOKEN_EXPIRED", "TOKEN_REVOKED")

_log = logging.getLogger("cardhall_client")
_Reply = TypeVar("_Reply")


class _Claims(NamedTuple):
    subject: str = ""
    is_guest: bool = False
    issued_s: float = 0
    expires_s: float = math.inf


class Credential:
    """Call it for the latest token."""

    def __init__(
        self,
        connection: Connection,
        token: str,
        refresh: Refresh | None,
        on_token: OnToken | None,
        *,
        is_new: bool = False,
    ) -> None:
        self._hall, self._refresh, self._on_token = connection, refresh, on_token
        self.token = token.strip()
        self.on_change: set[Callable[[], None]] = set()
        self._claims = _claims_of(self.token)
        self._renewing: asyncio.Task[None] | None = None
        self._cancel_timer: Callable[[], object] = lambda: None
        # `refresh` gave it in answer to a refusal, so asking again would not help.
        self._last_resort = ""
        self._first_renewal: asyncio.Task[None] | None = None
        if self._claims.is_guest and not is_new:
            self._first_renewal = self._renew()  # It may have been stored for weeks.
        else:
            self._plan()

    def __call__(self) -> str:
        return self.token

    def replace(self, token: str) -> None:
        if (token := token.strip()) != self.token:
            self.token, self._claims = token, _claims_of(token)
            for tell in list(self.on_change):
                tell()
        self._plan()

    async def ask(self, rpc: Callable[..., Awaitable[_Reply]], request: Any) -> _Reply:
        return await self.bearing(lambda token: self._hall.ask(rpc, request, token))

    async def bearing(self, call: Callable[[str], Awaitable[_Reply]]) -> _Reply:
        """Make a call with the token, and once more if that was refused and a new one comes."""
        if first := self._first_renewal:
            # So that a program which makes one call and exits has renewed its guest too.
            self._first_renewal = None
            await asyncio.wait([first], timeout=_FIRST_RENEWAL_WAIT_S)
        token = self.token
        try:
            return await call(token)
        except HallError as error:
            if not (is_refused_token(error) and self.will_mend(error, token)):
                raise
            if self._renewing and self.token == token:
                await asyncio.wait([self._renewing], timeout=self._hall.patience_s)
            if self.token == token:
                raise
        return await call(self.token)

    def will_mend(self, error: HallError, refused: str) -> bool:
        """Whether a token that was refused so has a successor, or one is now on its way."""
        if refused != self.token:
            return is_refused_token(error)
        if not self._refresh or error.reason not in _MENDABLE or refused == self._last_resort:
            return False
        self._renew(after_refusal=True)
        return True

    def _plan(self) -> None:
        self._cancel_timer()
        claims = self._claims
        if self._refresh:
            left_s = claims.expires_s - time.time()
            delay_s = max(left_s - _REFRESH_AHEAD_S, left_s / 2, _LEAST_GAP_S)
        elif claims.is_guest:  # By the token's own times, since this clock may be wrong.
            delay_s = min((claims.expires_s - claims.issued_s) / 2, _GUEST_RENEWAL_S)
        else:
            return
        if math.isfinite(delay_s):
            # The timer must not keep alive a player whom the program has let go of.
            renew = weakref.WeakMethod(self._renew)
            timer = asyncio.get_running_loop().call_later(delay_s, lambda: (x := renew()) and x())
            self._cancel_timer = weakref.finalize(self, timer.cancel)

    def _renew(self, *, after_refusal: bool = False) -> asyncio.Task[None] | None:
        if self._renewing is None and not self._hall.is_closed:
            self._renewing = self._hall.spawn(self._keep_asking(after_refusal))
        return self._renewing

    async def _keep_asking(self, after_refusal: bool) -> None:
        waits, before = backoff(first_s=_LEAST_GAP_S, longest_s=10), self.token
        try:
            while self.token == before:
                try:
                    token = await self._new_token()
                except Exception as error:
                    if not self._refresh and isinstance(error, HallError) and _is_final(error):
                        return  # The player's own calls are refused too, and say why.
                    _log.warning("A token could not be renewed (%s)", type(error).__name__)
                    await asyncio.sleep(next(waits))
                else:
                    if self.token == before:
                        self._last_resort = token if after_refusal else ""
                        self._take(token)
                    return
        finally:
            self._renewing = None

    async def _new_token(self) -> str:
        hall = self._hall
        if not self._refresh:
            return (await hall.ask(hall.lobby.RenewGuest, RenewGuestRequest(), self.token)).token
        token = (await self._refresh()).strip()
        if _claims_of(token).subject != self._claims.subject:
            raise ValueError("The new token is not this player's.")
        return token

    def _take(self, token: str) -> None:
        is_new = token != self.token
        self.replace(token)
        if is_new and self._on_token:
            try:
                self._on_token(token)
            except Exception:
                _log.exception("on_token failed")


def _is_final(error: HallError) -> bool:
    return not error.retryable and error.code is not grpc.StatusCode.UNIMPLEMENTED


def _claims_of(token: str) -> _Claims:
    """Unchecked, and only to know when to renew it."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        is_guest = claims["iss"] == "cardhall" and claims["sub"].startswith("guest-")
        return _Claims(claims["sub"], is_guest, float(claims.get("iat", 0)), float(claims["exp"]))
    return _Claims()
