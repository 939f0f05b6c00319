"""Invite codes: easy to read aloud and type, and impractical to guess."""

import hashlib
import secrets
import unicodedata

from cardhall_runtime.refusals import invalid

# Crockford's base32: twelve of these carry 60 bits.
_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_LENGTH = 12
_GROUP = 4
_MAX_TYPED_CHARACTERS = 64
_LOOKALIKES = str.maketrans("OIL", "011")
# Dashes of every kind, and the invisible marks that come along when a code is pasted.
_IGNORED_CATEGORIES = ("Pd", "Cf")


def new_invite_code(entropy: bytes | None = None) -> str:
    """Make a code like 7GQ2-M0XD-41KC: at random, or the one that these secret bytes stand for."""
    chance = hashlib.sha256(entropy or secrets.token_bytes()).digest()
    return _grouped("".join(_ALPHABET[byte % len(_ALPHABET)] for byte in chance[:_LENGTH]))


def normalise(code: str) -> str:
    """Spell a typed code as it was issued, or refuse it with INVALID_INVITE_CODE."""
    if len(code) <= _MAX_TYPED_CHARACTERS:
        plain = unicodedata.normalize("NFKC", code).upper().translate(_LOOKALIKES)
        symbols = "".join(
            symbol
            for symbol in plain
            if not symbol.isspace() and unicodedata.category(symbol) not in _IGNORED_CATEGORIES
        )
        if len(symbols) == _LENGTH and all(symbol in _ALPHABET for symbol in symbols):
            return _grouped(symbols)
    raise invalid(
        "INVALID_INVITE_CODE",
        f"An invite code has {_LENGTH} letters and digits, like 7GQ2-M0XD-41KC.",
    )


def invite_digest(code: str) -> bytes:
    """What is stored in place of a code, so that reading a store invites nobody."""
    return hashlib.sha256(b"cardhall invite code:" + normalise(code).encode()).digest()


def _grouped(symbols: str) -> str:
    return "-".join(symbols[start : start + _GROUP] for start in range(0, _LENGTH, _GROUP))
