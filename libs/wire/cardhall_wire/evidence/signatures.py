"""Ed25519 over a round's statement."""

from collections.abc import Iterable
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from google.protobuf.message import DecodeError

from cardhall.v1.deal_pb2 import SignedRound
from cardhall.v1.statement_pb2 import RoundStatement
from cardhall_domain.deal import fields, labelled_key

PUBLIC_KEY_BYTES = 32


class BadSignature(ValueError):
    """The key that a statement names did not sign it."""


class Signer:
    """Derived from a seal key, so a hall has no further secret to set up, guard or rotate."""

    def __init__(self, seal_key: bytes) -> None:
        info = fields(b"cardhall/v1", b"signing key")
        seed = HKDF(SHA256(), length=32, salt=None, info=info).derive(seal_key)
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public_key = self._key.public_key().public_bytes_raw()

    def sign(self, statement: RoundStatement) -> bytes:
        """A serialized `SignedRound`."""
        said = statement.SerializeToString(deterministic=True)
        signature = self._key.sign(_message(said))
        signed = SignedRound(statement=said, public_key=self.public_key, signature=signature)
        return signed.SerializeToString()


def statement_in(signed: SignedRound) -> RoundStatement:
    """Raises `BadSignature`. Whether the key is the hall's is for the caller to judge."""
    try:
        key = Ed25519PublicKey.from_public_bytes(signed.public_key)
        key.verify(signed.signature, _message(signed.statement))
        return RoundStatement.FromString(signed.statement)
    except (InvalidSignature, ValueError, DecodeError):
        raise BadSignature from None


def _message(statement: bytes) -> bytes:
    return fields(b"cardhall/v1", b"round", statement)


def play_hash(happenings: Iterable[bytes]) -> bytes:
    return sha256(fields(*happenings)).digest()


def entropy_hash(entropy: bytes) -> bytes:
    return entropy and sha256(entropy).digest()


def hand_salt(secret: bytes, seat: int) -> bytes:
    """Not one of the deck's salts, which a showdown gives to other players."""
    return labelled_key(secret, f"hand {seat}")


def hand_hash(salt: bytes, codes: Iterable[str]) -> bytes:
    return sha256(fields(salt, *sorted(code.encode() for code in codes))).digest()
