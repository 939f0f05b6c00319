"""The operator's own identity service, whose tokens are checked by public key."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from cardhall_runtime.auth.public_keys import PublicKey, read_public_keys
from cardhall_runtime.settings import Settings


class KeySource(Protocol):
    @property
    def is_ready(self) -> bool: ...

    def find(self, key_id: str) -> Sequence[PublicKey]: ...

    async def run(self, on_withdrawal: Callable[[], None]) -> None: ...


class Issuer(NamedTuple):
    name: str
    audience: str
    keys: KeySource


class _FixedKeys(NamedTuple):
    """PEM keys have no ids, so any of them may have signed."""

    keys: Sequence[PublicKey]
    is_ready: bool = True

    def find(self, key_id: str) -> Sequence[PublicKey]:
        return self.keys

    async def run(self, on_withdrawal: Callable[[], None]) -> None:
        pass


def issuer_of(settings: Settings) -> Issuer | None:
    if not (settings.issuer and settings.issuer_audience):
        return None
    keys: KeySource
    if settings.issuer_key_file:
        keys = _FixedKeys(read_public_keys(settings.issuer_key_file))
    else:
        # aiohttp is slow to load, and most services need it for nothing else.
        from cardhall_runtime.auth.jwks import PublishedKeys  # noqa: PLC0415

        keys = PublishedKeys(str(settings.issuer_jwks_url))
    return Issuer(settings.issuer, settings.issuer_audience, keys)
