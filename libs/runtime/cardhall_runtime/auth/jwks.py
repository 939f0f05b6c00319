"""The keys that an issuer publishes, fetched in the background so that no call waits for them."""

import asyncio
import json
import logging
import ssl
from collections.abc import Callable, Sequence
from contextlib import suppress

import aiohttp
import jwt

from cardhall_runtime.auth.public_keys import PublicKey, public_key
from cardhall_runtime.refusals import unavailable

REFRESH_S = 300.0
MIN_INTERVAL_S = 5.0
"""Between fetches, however many unknown keys are asked for and however the last one ended."""
TIMEOUT_S = 5.0
MAX_BYTES = 256 * 1024

_MAX_WANTED = 1_000
_RETRY_AFTER_MS = 1_000

_log = logging.getLogger(__name__)


class PublishedKeys:
    """Keep `run` running. Through an outage the keys last fetched stay in use."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._keys: dict[str, list[PublicKey]] = {}
        self._wanted: set[str] = set()
        self._absent: set[str] = set()
        self._is_wanted = asyncio.Event()

    @property
    def is_ready(self) -> bool:
        return bool(self._keys)

    def find(self, key_id: str) -> Sequence[PublicKey]:
        """A key may be new, so it is denied only after a fetch that began once it was asked for."""
        if keys := self._keys.get(key_id):
            return keys
        if not key_id and len(self._keys) == 1:
            return next(iter(self._keys.values()))  # An issuer with one key need not name it.
        self._is_wanted.set()
        if len(self._wanted) < _MAX_WANTED:
            self._wanted.add(key_id)
        if key_id in self._absent:
            return ()
        raise unavailable(
            "ISSUER_KEY_PENDING",
            "The hall has yet to fetch the key that signed your token. Try again shortly.",
            retry_after_ms=_RETRY_AFTER_MS,
        )

    async def run(self, on_withdrawal: Callable[[], None]) -> None:
        tls = await asyncio.to_thread(ssl.create_default_context)
        while True:
            self._is_wanted.clear()
            wanted = self._wanted.copy()
            try:
                keys = _keys_in(await self._fetch(tls))
            except Exception as error:
                # aiohttp's own words may quote the URL, and a secret in it.
                cause = str(error) if type(error) is ValueError else type(error).__name__
                _log.warning("Cannot use CARDHALL_ISSUER_JWKS_URL", extra={"cause": cause})
                self._is_wanted.set()
            else:
                before, self._keys = self._keys, keys
                self._absent, self._wanted = wanted, self._wanted - wanted
                if any(keys.get(key_id) != older for key_id, older in before.items()):
                    on_withdrawal()
            await asyncio.sleep(MIN_INTERVAL_S)
            with suppress(TimeoutError):
                async with asyncio.timeout(REFRESH_S - MIN_INTERVAL_S):
                    await self._is_wanted.wait()

    async def _fetch(self, tls: ssl.SSLContext) -> bytes:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT_S)) as http,
            http.get(self._url, ssl=tls, allow_redirects=False) as response,
        ):
            if response.status != 200:
                raise ValueError(f"it answered with status {response.status}")
            body = b""
            async for chunk in response.content.iter_any():
                if len(body := body + chunk) > MAX_BYTES:
                    raise ValueError(f"its answer is over {MAX_BYTES} bytes")
            return body


def _keys_in(body: bytes) -> dict[str, list[PublicKey]]:
    document = json.loads(body)
    entries = document.get("keys") if isinstance(document, dict) else None
    keys: dict[str, list[PublicKey]] = {}
    for entry in entries if isinstance(entries, list) else ():
        if key := _signing_key(entry):
            keys.setdefault(str(entry.get("kid", "")), []).append(key)
    if not keys:
        raise ValueError("it lists no public key that can check a signature")
    return keys


def _signing_key(entry: object) -> PublicKey | None:
    # Checking a private RSA key takes long enough to hold up the loop.
    if not isinstance(entry, dict) or entry.get("use", "sig") != "sig" or "d" in entry:
        return None
    try:
        key, algorithms = public_key(jwt.PyJWK(entry).key)
    except (jwt.PyJWTError, ValueError, TypeError, KeyError, NotImplementedError):
        return None
    allowed = tuple(each for each in algorithms if entry.get("alg", each) == each)
    return PublicKey(key, allowed) if allowed else None
