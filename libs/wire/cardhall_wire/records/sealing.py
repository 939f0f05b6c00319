"""Keeping live cards out of the log: AES-256-GCM, a random nonce, bound to table and round."""

import os
from collections.abc import Callable, Mapping

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from cardhall_domain.deal import SECRET_BYTES, fields, labelled_key, secret_hash
from cardhall_domain.table import Commitment
from cardhall_wire.evidence.signatures import Signer
from cardhall_wire.records.errors import CannotRead

_NONCE_BYTES = 12

RandomBytes = Callable[[int], bytes]


def _seal(key: bytes, plain: bytes, context: bytes, random_bytes: RandomBytes) -> bytes:
    nonce = random_bytes(_NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, plain, context)


def _unseal(key: bytes, sealed: bytes, context: bytes) -> bytes:
    try:
        return AESGCM(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], context)
    except (InvalidTag, ValueError):
        raise ValueError("a sealed value does not open with the round's secret") from None


def _context(what: str, table_id: str, *numbers: int) -> bytes:
    return fields(what.encode(), table_id.encode(), *(number.to_bytes(4) for number in numbers))


class RoundSeal:
    """Seals a round's order and face-down moves, so that revealing its secret reveals them."""

    __slots__ = ("_round", "_table_id", "secret")

    def __init__(self, secret: bytes, table_id: str, round: int) -> None:
        self.secret, self._table_id, self._round = secret, table_id, round

    def seal(self, plain: bytes, random_bytes: RandomBytes, what: str, *numbers: int) -> bytes:
        context = _context(what, self._table_id, self._round, *numbers)
        return _seal(labelled_key(self.secret, "sealing"), plain, context, random_bytes)

    def unseal(self, sealed: bytes, what: str, *numbers: int) -> bytes:
        context = _context(what, self._table_id, self._round, *numbers)
        return _unseal(labelled_key(self.secret, "sealing"), sealed, context)


def key_id_of(commitment: Commitment) -> str:
    return _key_id_and_secret(commitment)[0]


def _key_id_and_secret(commitment: Commitment) -> tuple[str, bytes]:
    key_id, _, sealed = commitment.sealed.partition(b":")
    return key_id.decode(errors="replace"), sealed


class Keyring:
    """The keys that only table servers hold, by id. The first seals and signs, and any opens."""

    def __init__(self, keys: Mapping[str, bytes], random_bytes: RandomBytes = os.urandom) -> None:
        self._keys = keys
        self._current_id = next(iter(keys))
        self.random_bytes = random_bytes
        signers = list(map(Signer, keys.values()))
        self.signer, self.public_keys = signers[0], [each.public_key for each in signers]

    def commit(self, table_id: str, round: int, secret: bytes | None = None) -> Commitment:
        """Draw a round's secret, unless given one. It is kept nowhere but inside the commitment."""
        secret, key_id = secret or self.random_bytes(SECRET_BYTES), self._current_id
        context = _context("secret", table_id, round)
        sealed = _seal(self._table_key(key_id, table_id), secret, context, self.random_bytes)
        return Commitment(secret_hash(secret), key_id.encode() + b":" + sealed)

    def secret_of(self, commitment: Commitment, table_id: str, round: int) -> bytes:
        name, sealed = _key_id_and_secret(commitment)
        if name not in self._keys:
            raise CannotRead(f"the round is sealed under the key {name[:40]!r}, which is not set")
        try:
            key = self._table_key(name, table_id)
            return _unseal(key, sealed, _context("secret", table_id, round))
        except ValueError:
            raise CannotRead(f"the key {name!r} is not the one that sealed the round") from None

    def _table_key(self, key_id: str, table_id: str) -> bytes:
        info = fields(b"cardhall/v1", b"table key", table_id.encode())
        return HKDF(hashes.SHA256(), length=32, salt=None, info=info).derive(self._keys[key_id])
