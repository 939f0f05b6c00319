"""What a service holds in place of the hall's token keys.

Each token key yields a P-256 pair for staff and for each service. A service gets every public key
and its own secret, so it can check any token, and sign only what `tokens.py` lets its key sign.
"""

from __future__ import annotations

import hmac
from functools import lru_cache
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from pydantic_core import core_schema

from cardhall_runtime.auth.keys import KeyList

STAFF = "staff"
SIGNERS = (STAFF, "lobby", "table", "scoring", "gateway")
"""In the order of the public keys in CARDHALL_SERVICE_KEYS."""

_CURVE = ec.SECP256R1()
_SECRET_BYTES = 32
_POINT_BYTES = 33
_NOT_SERVICE_KEYS = "is not what `cardhall admin service-keys` prints"


class KeyName(NamedTuple):
    key_id: str
    signer: str

    @property
    def kid(self) -> str:
        return f"{self.key_id}/{self.signer}"


class ServiceKeys:
    """One signer's keys, with an entry for each token key. The first signs."""

    def __init__(self, entries: KeyList) -> None:
        self._entries = entries
        self.secrets = KeyList({name: entry[:_SECRET_BYTES] for name, entry in entries.items()})
        self.public: dict[KeyName, ec.EllipticCurvePublicKey] = {}
        holders = set()
        for key_id, entry in entries.items():
            starts = range(_SECRET_BYTES, len(entry), _POINT_BYTES)
            points = [entry[start : start + _POINT_BYTES] for start in starts]
            try:
                for signer, point in zip(SIGNERS, points, strict=True):
                    public = ec.EllipticCurvePublicKey.from_encoded_point(_CURVE, point)
                    self.public[KeyName(key_id, signer)] = public
                holders.add(SIGNERS[points.index(_point_of(self.secrets[key_id]))])
            except ValueError:
                raise ValueError(_NOT_SERVICE_KEYS) from None
        if len(holders) > 1:
            raise ValueError("mixes the keys of different services")
        self.signer = holders.pop()

    @classmethod
    def derive(cls, root: KeyList, signer: str) -> ServiceKeys:
        return _derived(root.reveal(), signer)

    @property
    def signing(self) -> tuple[KeyName, ec.EllipticCurvePrivateKey]:
        key_id = self.secrets.current_id
        return KeyName(key_id, self.signer), _private_key(self.secrets[key_id])

    def reveal(self) -> str:
        return self._entries.reveal()

    def __repr__(self) -> str:
        return f"<ServiceKeys of {self.signer}: {', '.join(self.secrets)}>"

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            lambda value: value if isinstance(value, cls) else cls(KeyList.parse(str(value))),
            serialization=core_schema.plain_serializer_function_ser_schema(repr, when_used="json"),
        )


def service_keys(root: KeyList, service: str) -> str:
    """The text of that service's CARDHALL_SERVICE_KEYS."""
    return ServiceKeys.derive(root, service).reveal()


@lru_cache(maxsize=16)
def _derived(root: str, signer: str) -> ServiceKeys:
    entries = {}
    for key_id, key in KeyList.parse(root).items():
        secrets = {
            name: hmac.digest(key, f"cardhall token signer:{name}".encode(), "sha256")
            for name in SIGNERS
        }
        entries[key_id] = secrets[signer] + b"".join(map(_point_of, secrets.values()))
    return ServiceKeys(KeyList(entries))


@lru_cache(maxsize=16)
def _private_key(secret: bytes) -> ec.EllipticCurvePrivateKey:
    return ec.derive_private_key(int.from_bytes(secret) % (_CURVE.group_order - 1) + 1, _CURVE)


def _point_of(secret: bytes) -> bytes:
    public = _private_key(secret).public_key()
    return public.public_bytes(Encoding.X962, PublicFormat.CompressedPoint)
