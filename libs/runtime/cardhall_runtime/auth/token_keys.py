"""The keys with which one process signs and checks the hall's own tokens."""

from typing import Any, NamedTuple, Self

from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.service_keys import STAFF, ServiceKeys
from cardhall_runtime.settings import Settings

SHARED_ALGORITHM = "HS256"
_ALGORITHM = "ES256"


class TokenKey(NamedTuple):
    kid: str
    key: Any
    algorithm: str
    signer: str


class TokenKeys(NamedTuple):
    signing: TokenKey
    checking: dict[str, TokenKey]
    """By `kid`."""

    @classmethod
    def of_staff(cls, root: KeyList) -> Self:
        own = ServiceKeys.derive(root, STAFF)
        return cls(_signing(own), _public(own) | _shared(root))

    @classmethod
    def of_service(cls, settings: Settings) -> Self:
        root, own = settings.token_keys, settings.service_keys
        shared = _shared(root) if root else {}
        if own:
            # A token key that was retired stays so, even if a service is still given it.
            kept = {kid: key for kid, key in shared.items() if kid in own.secrets}
            return cls(_signing(own), _public(own) | kept)
        assert root
        # Until it has keys of its own, its peers may be of a release that checks only HS256.
        return cls(shared[root.current_id], cls.of_staff(root).checking)

    @property
    def checks_shared(self) -> bool:
        return any(key.algorithm == SHARED_ALGORITHM for key in self.checking.values())


def _signing(own: ServiceKeys) -> TokenKey:
    name, key = own.signing
    return TokenKey(name.kid, key, _ALGORITHM, name.signer)


def _public(own: ServiceKeys) -> dict[str, TokenKey]:
    return {x.kid: TokenKey(x.kid, key, _ALGORITHM, x.signer) for x, key in own.public.items()}


def _shared(root: KeyList) -> dict[str, TokenKey]:
    return {kid: TokenKey(kid, key, SHARED_ALGORITHM, STAFF) for kid, key in root.items()}
