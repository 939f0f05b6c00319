"""An outside issuer's public keys, and the algorithms that each may check."""

import re
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import load_pem_public_key

MIN_RSA_BITS = 2_048

_RSA_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512")
_CURVE_ALGORITHMS = {"secp256r1": "ES256", "secp384r1": "ES384", "secp521r1": "ES512"}
_PEM_BLOCK = re.compile(rb"-----BEGIN ([A-Z ]+)-----.+?-----END \1-----", re.DOTALL)


class PublicKey(NamedTuple):
    key: rsa.RSAPublicKey | ec.EllipticCurvePublicKey | ed25519.Ed25519PublicKey
    algorithms: tuple[str, ...]
    """Never one with a shared secret, for which anyone could use the public key to sign."""


def public_key(key: object) -> PublicKey:
    """Raises ValueError for a key that is private, weak or of another kind."""
    if isinstance(key, rsa.RSAPublicKey) and key.key_size >= MIN_RSA_BITS:
        return PublicKey(key, _RSA_ALGORITHMS)
    if isinstance(key, ec.EllipticCurvePublicKey) and key.curve.name in _CURVE_ALGORITHMS:
        return PublicKey(key, (_CURVE_ALGORITHMS[key.curve.name],))
    if isinstance(key, ed25519.Ed25519PublicKey):
        return PublicKey(key, ("EdDSA",))
    raise ValueError(
        f"a key must be RSA of {MIN_RSA_BITS} bits or more, P-256, P-384, P-521 or Ed25519"
    )


def read_public_keys(file: Path) -> list[PublicKey]:
    """Every public key or certificate in a PEM file. Raises ValueError, which quotes none."""
    try:
        blocks = list(_PEM_BLOCK.finditer(file.read_bytes()))
    except OSError as error:
        raise ValueError(f"cannot be read ({error.strerror})") from None
    try:
        keys = [
            x509.load_pem_x509_certificate(block[0]).public_key()
            if block[1] == b"CERTIFICATE"
            else load_pem_public_key(block[0])
            for block in blocks
        ]
    except (ValueError, UnsupportedAlgorithm):
        keys = []
    if not keys:
        raise ValueError("must hold PEM public keys or certificates, and no private key")
    return list(map(public_key, keys))
